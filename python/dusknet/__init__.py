"""Trains and runs neural networks that are written as Darknet cfg files.

>>> model = dusknet.load("resnet18.cfg", "resnet18.weights")
>>> history = model.train("my-photos", fit=True, epochs=5)
>>> model.predict("cat.jpg")[0].name
"""

from . import _library
from ._errors import Error
from ._files import bundled
from ._model import Model, import_model, load
from ._results import Box, History, Result, Results
from ._tracker import Tracker

__all__ = ["Box", "Error", "History", "Model", "Result", "Results", "Tracker", "bundled", "import_model", "load"]
__version__: str = _library.library.dusknet_version().decode()
