"""Where the package keeps what `make` has built."""

import os

from ._arguments import encode_path
from ._errors import BadValue

_PACKAGE = os.path.dirname(__file__)
_SAMPLES = os.path.join(_PACKAGE, "share", "dusknet")
PROGRAM = os.path.join(_PACKAGE, "bin", "dusknet")
LIBRARY = os.path.join(_PACKAGE, "lib", "libdusknet.so.0")


def bundled(name: str) -> str:
    """The path of a sample that comes with the package, such as "cfg/mnist.cfg" or "data/digit-scenes"."""
    path = os.path.join(_SAMPLES, os.fsdecode(encode_path(name, "name")))
    if not os.path.exists(path):
        raise BadValue(f"{name} is not bundled; expected a path in {_SAMPLES}, such as cfg/mnist.cfg")
    return path
