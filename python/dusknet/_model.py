"""The model, and the two ways to get one."""

import copy
import ctypes
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import (
    Option,
    Path,
    address_of,
    as_numbers,
    checked_count,
    checked_fraction,
    encode_options,
    encode_path,
    encode_text,
    type_name,
)
from ._data import Arrays, DataSet, GivenData, as_inputs
from ._errors import BadType, BadValue
from ._handle import Handle
from ._images import Image, PlainImage, as_plain, source_of
from ._jobs import BackgroundJob, Event
from ._library import EventKind, Mask, ResultList, Source, check, copy_figures, library, text_of
from ._progress import Progress
from ._results import History, Results, Row, read_prediction, read_results
from ._tracker import Tracker

_TABLE_ENDINGS = ".csv", ".tsv", ".txt", ".svm", ".libsvm"


def _checked_selection(top: int | None, threshold: float | None, overlap: float) -> dict[str, float | None]:
    return {
        "top": None if top is None else min(checked_count(top, "top"), 10**9),
        "thresh": None if threshold is None else checked_fraction(threshold, "threshold"),
        "nms": checked_fraction(overlap, "overlap"),
    }


class Model:
    """A network with its weights and class names. `load` and `import_model` make one.

    Threads may share a model, and then take turns with it. It can be pickled and copied.
    """

    def __init__(self, cfg: Path, weights: Path | None = None, **options: Option) -> None:
        # The cfg's own paths start from its folder, which must not move with the working directory.
        cfg_path = encode_path(cfg, "cfg")
        if os.path.exists(cfg_path):  # or else it may be a name on the hub
            cfg_path = os.path.join(os.getcwdb(), cfg_path)
        weights_path = None if weights is None else encode_path(weights, "weights")
        encoded = encode_options({"backbone": True, **options})
        self._handle = Handle(lambda place: library.dusknet_load(cfg_path, weights_path, encoded, place))
        for line in text_of(library.dusknet_warnings(self._handle.pointer)).splitlines():
            warnings.warn(line, stacklevel=3)

    @property
    def input_shape(self) -> tuple[int, int, int]:
        """Channels, height and width."""
        return self._handle.input_shape

    @property
    def output_shape(self) -> tuple[int, int, int]:
        """Of the last layer."""
        return self._handle.output_shape

    @property
    def names(self) -> tuple[str, ...]:
        """Of the classes. A class that has no name goes by its number."""
        return self._handle.names

    @property
    def is_detector(self) -> bool:
        return self._handle.is_detector

    def __repr__(self) -> str:
        outputs = f"boxes of {len(self.names)} classes" if self.is_detector else self.output_shape
        return f"<dusknet.Model from {self.input_shape} to {outputs}>"

    def __call__(self, x: ArrayLike) -> NDArray[np.float32]:
        """The last layer's output for a batch, with no preprocessing. Both are N×C×H×W."""
        handle = self._handle
        with handle.turn():
            pointer = handle.pointer
            inputs = as_inputs(x, handle.input_shape)
            outputs = np.empty((len(inputs), *handle.output_shape), np.float32)
            if len(inputs) > 0:
                check(library.dusknet_run(pointer, address_of(inputs), len(inputs), address_of(outputs)))
        return outputs

    @overload
    def predict(  # type: ignore[overload-overlap]  # a str is a sequence too
        self,
        image: Image,
        top: int | None = None,
        threshold: float | None = None,
        *,
        overlap: float = 0.45,
        tile: bool = False,
        classes: str | Sequence[str | int] | None = None,
    ) -> Results: ...

    @overload
    def predict(
        self,
        image: Sequence[Image],
        top: int | None = None,
        threshold: float | None = None,
        *,
        overlap: float = 0.45,
        tile: bool = False,
        classes: str | Sequence[str | int] | None = None,
    ) -> list[Results]: ...

    def predict(
        self,
        image: Any,
        top: int | None = None,
        threshold: float | None = None,
        *,
        overlap: float = 0.45,
        tile: bool = False,
        classes: str | Sequence[str | int] | None = None,
    ) -> Results | list[Results]:
        """An image's classes, objects or mask. A list of images, or a table's path, gives a list of those.

        Args:
            image: A path, a file's bytes, a Pillow image, or an array of height × width × channels. Channels are
                grey, RGB or RGBA, and floats run from 0 to 1.
            top: The most results to give: by default, 5 classes or all boxes.
            threshold: The probability that a result must pass: by default, 0 for a class and 0.25 for a box.
            overlap: A box is dropped if its IoU with a likelier one of its class is over this.
            tile: Also look at overlapping parts at full resolution, for small objects.
            classes: The names or numbers of the only classes of objects to give.
        """
        selection = _checked_selection(top, threshold, overlap)
        is_list = isinstance(image, (list, tuple))
        images = [as_plain(one) for one in image] if is_list else [as_plain(image)]
        if not images:
            return []
        is_table = not is_list and isinstance(images[0], str) and images[0].lower().endswith(_TABLE_ENDINGS)
        for one in images:
            if isinstance(one, str) and os.path.isdir(one):
                raise BadValue(f"{one} is a folder; use stream")
        handle = self._handle
        with handle.turn():
            if tile or is_table or classes is not None:
                results = []
                for result in self._test(images, {**selection, "tile": tile, "classes": classes}):
                    if result.frame is not None:
                        raise BadValue(f"{result.source} is a video; use stream")
                    results.append(result)
            else:
                count = len(images)
                sources, found = (Source * count)(*map(source_of, images)), (ResultList * count)()
                limits = selection["top"] or 0, -1 if threshold is None else threshold, overlap
                check(library.dusknet_predict(handle.pointer, sources, count, *limits, found))
                results = [read_results(one.copy(), handle, plain) for one, plain in zip(found, images)]
                mask, figures = Mask(), ctypes.c_void_p()
                for index, result in enumerate(results):
                    if handle.is_detector:
                        check(library.dusknet_result_figures(handle.pointer, index, figures))
                        result._add_figures(copy_figures(figures.value, len(result)))
                    else:
                        check(library.dusknet_result_mask(handle.pointer, index, mask))
                        result.mask = mask.copy()
        return results if is_list or is_table else results[0]

    def embed(self, image: Image | Sequence[Image]) -> NDArray[np.float32]:
        """A classifier's or a backbone's features of an image, or a row of them for each image in a list."""
        is_list = isinstance(image, (list, tuple))
        images = [as_plain(one) for one in image] if isinstance(image, (list, tuple)) else [as_plain(image)]
        sources, size = (Source * len(images))(*map(source_of, images)), ctypes.c_size_t()
        with self._handle.turn():
            check(library.dusknet_embed(self._handle.pointer, None, 0, None, size))
            features = np.empty((len(images), size.value), np.float32)
            check(library.dusknet_embed(self._handle.pointer, sources, len(images), features.ctypes.data, size))
        return features if is_list else features.reshape(-1)

    def stream(
        self,
        source: Path,
        top: int | None = None,
        threshold: float | None = None,
        *,
        overlap: float = 0.45,
        **options: Option,
    ) -> Iterator[Results]:
        """The results for each frame of a video, camera or stream, each image in a folder, or each row of a table.

        They are worked out as they are wanted, by a copy of the model. Leaving the loop ends the work.
        The arguments are those of `predict`, and the `test` command's `tile`, `classes`, `draw`, `labels`, `masks`,
        `track`, `line`, `zone`, `reconnect` and `force`.
        """
        path = os.fsdecode(encode_path(source, "source"))
        selection = _checked_selection(top, threshold, overlap)
        pace = 256 if path.lower().endswith(_TABLE_ENDINGS) else 1  # rows are too quick to wait at each
        yield from copy.copy(self)._test([path], {**selection, **options}, pace)

    def tracker(self, threshold: float | None = None, *, overlap: float = 0.45, **options: Option) -> Tracker:
        """Follows and counts a detector's objects in frames that you supply. For a video's path, use `stream`.

        The options are the `test` command's `line`, `zone`, `classes`, `top` and `tile`.
        """
        return Tracker(self._handle, {**_checked_selection(None, threshold, overlap), **options})

    def _test(
        self, images: list[PlainImage], options: Mapping[str, object], pace: int | None = None
    ) -> Iterator[Results]:
        pointer, count = self._handle.pointer, len(images)
        sources = (Source * count)(*map(source_of, images))
        job = BackgroundJob(lambda steering: library.dusknet_test(pointer, sources, count, steering), options, pace)
        with closing(job.events()) as events:
            for event in events:
                if event.kind == EventKind.RESULT:
                    yield read_prediction(event, self._handle, images)

    def train(
        self,
        data: DataSet | None = None,
        out: Path = "backup",
        resume: bool = False,
        callback: Callable[[Row], object] | None = None,
        *,
        valid: Arrays | None = None,
        progress: bool = True,
        **options: Option,
    ) -> History:
        """Trains as the `train` command does, from the weights that the model has, and keeps the new ones.

        Ctrl-C saves a checkpoint, and then raises KeyboardInterrupt.

        Args:
            data: A data set's path, or arrays as (x, y). By default, the cfg's.
            out: The folder for the weights, the checkpoint, the log and the chart.
            resume: Go on from the checkpoint in `out`. Give the same data and options as before.
            callback: Is given each epoch's row of the history. If it returns True, the run stops.
            valid: Arrays to validate with, if `data` is arrays.
            progress: Whether to show a bar, and a line for each epoch.
            options: Those of `load`, for this run, such as `epochs=5` or `fit=True`. Also `weights`, a file or
                a model to start from, `task`, `keep_layers`, `add_classes` and `force`.
        """
        if callback is not None and not callable(callback):
            raise BadType(f"callback must be a function, not {type_name(callback)}")
        given = GivenData(data, valid)
        options.update(out=os.fsdecode(encode_path(out, "out")), resume=resume)
        rows: list[Row] = []

        def follow(event: Event) -> None:
            shown(event)
            if event.kind == EventKind.EPOCH:
                rows.append(event.row())
                answer = callback(event.row()) if callback else None
                if answer is True or answer is np.True_:
                    job.stop()

        with self._handle.lent_to_training() as pointer, Progress(progress) as shown:
            job = BackgroundJob(lambda steering: library.dusknet_train(pointer, given.struct, steering), options)
            try:
                report = job.run(follow)
            finally:
                if job.report and not job.report["finished"]:
                    shown.screen.write_line(
                        f"Stopped after step {job.report['steps']}, and saved {job.report['weights']}. "
                        "To go on, train again with resume=True."
                    )
        return History(rows, report)

    def validate(self, data: DataSet | None = None, **options: Option) -> dict[str, Any]:
        """What `valid --json` prints. The options are that command's, such as `all=True` or `iou=0.7`.

        By default, the data is the last that was given to `train` as a path, or else the cfg's.
        """
        given = GivenData(data)
        with self._handle.turn():
            pointer = self._handle.pointer
            job = BackgroundJob(lambda steering: library.dusknet_validate(pointer, given.struct, steering), options)
            return job.run(Progress(is_shown=False))

    def generate(
        self,
        prompt: str = "",
        length: int | None = None,
        temperature: float | None = None,
        top: int | None = None,
        seed: int | None = None,
        callback: Callable[[str], object] | None = None,
    ) -> str:
        """The text with which a model of the next byte continues the prompt.

        Args:
            length: How many bytes to add: by default, 500.
            temperature: Lower is tamer, and 0 takes the likeliest byte: by default, 0.8.
            top: Draw only from this many of the likeliest bytes.
            seed: Of the draws: by default, 1.
            callback: Is given each character as it comes. If it returns True, the text ends there.
        """
        start = encode_text(prompt, "prompt")
        if callback is not None and not callable(callback):
            raise BadType(f"callback must be a function, not {type_name(callback)}")
        options = {"length": length, "temperature": temperature, "top": top, "seed": seed}
        pieces: list[str] = []

        def follow(event: Event) -> None:
            if event.kind == EventKind.TEXT and not job.is_stopping:
                pieces.append(event.text)
                answer = callback(event.text) if callback else None
                if answer is True or answer is np.True_:
                    job.stop()

        with self._handle.turn():
            pointer = self._handle.pointer
            job = BackgroundJob(lambda steering: library.dusknet_generate(pointer, start, steering), options)
            job.run(follow)
        return "".join(pieces)

    def quantize(self, path: Path, data: DataSet | None = None, **options: Option) -> dict[str, Any]:
        """Writes an 8-bit copy, as a .safetensors or an .int8 file, and returns what `quantize --json` prints.

        The option `max_drop` is the most accuracy or mAP50 to lose, in percentage points. It is 1 by default.
        With `force=True`, it may replace a file that is not a quantized model.
        """
        output = encode_path(path, "path")
        given = GivenData(data)
        with self._handle.turn():
            pointer = self._handle.pointer
            job = BackgroundJob(
                lambda steering: library.dusknet_quantize(pointer, output, given.struct, steering), options
            )
            return job.run(Progress(is_shown=False))

    def save(self, path: Path) -> None:
        """Writes the whole model if the path ends with .safetensors, and otherwise Darknet's weights alone."""
        with self._handle.turn():
            check(library.dusknet_save(self._handle.pointer, encode_path(path, "path")))

    def export(self, path: Path) -> None:
        """By the path's ending, writes an .onnx file, a .safetensors file, or .weights with a cfg and names."""
        with self._handle.turn():
            check(library.dusknet_export(self._handle.pointer, encode_path(path, "path")))

    def parameters(self) -> dict[str, NDArray[np.float32]]:
        """Copies of the parameters in PyTorch's layouts, under names such as "0.weights" and "0.rolling_mean"."""
        with self._handle.turn():
            arrays = {name: np.empty(shape, np.float32) for name, shape in self._parameter_shapes().items()}
            pointers = (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays.values()))
            check(library.dusknet_read_parameters(self._handle.pointer, pointers))
        return arrays

    def set_parameters(self, parameters: Mapping[str, ArrayLike]) -> None:
        """Replaces any of those that `parameters()` gives. If one is wrong, none is replaced."""
        if not isinstance(parameters, Mapping):
            raise BadType(f"parameters must be a dict of arrays, not {type_name(parameters)}")
        with self._handle.turn():
            shapes = self._parameter_shapes()
            arrays = {}
            for name, value in parameters.items():
                if name not in shapes:
                    raise BadValue(f"there is no parameter {name!r}; expected a key of parameters()")
                arrays[name] = np.ascontiguousarray(as_numbers(value, name), np.float32)
                if arrays[name].shape != shapes[name]:
                    raise BadValue(f"{name} must have the shape {shapes[name]}, not {arrays[name].shape}")
            pointers = [arrays[name].ctypes.data if name in arrays else None for name in shapes]
            check(library.dusknet_write_parameters(self._handle.pointer, (ctypes.c_void_p * len(shapes))(*pointers)))

    def _parameter_shapes(self) -> dict[str, tuple[int, ...]]:
        pointer = self._handle.pointer
        shapes = {}
        for index in range(library.dusknet_parameter_count(pointer)):
            parameter = library.dusknet_describe_parameter(pointer, index)
            name = text_of(parameter.name).replace(" ", "_")
            shapes[f"{parameter.layer}.{name}"] = tuple(parameter.shape[: parameter.rank])
        return shapes

    def __copy__(self) -> "Model":
        pointer = ctypes.c_void_p()
        with self._handle.turn():
            check(library.dusknet_copy(self._handle.pointer, pointer))

        def adopt(place: ctypes.c_void_p) -> int:
            place.value = pointer.value
            return 0

        copied = object.__new__(type(self))
        copied._handle = Handle(adopt)
        return copied

    def __getstate__(self) -> bytes:
        address = ctypes.c_void_p()
        size = ctypes.c_size_t()
        try:
            with self._handle.turn():
                check(library.dusknet_serialize(self._handle.pointer, address, size))
            return bytes((ctypes.c_char * size.value).from_address(address.value or 0))
        finally:
            library.dusknet_free_bytes(address)

    def __setstate__(self, state: bytes) -> None:
        self._handle = Handle(lambda place: library.dusknet_deserialize(state, len(state), place))


def load(cfg: Path, weights: Path | None = None, **options: Option) -> Model:
    """Opens a model: a .safetensors file, an ONNX file, or a name or folder from the hub. Or opens a cfg, whose
    weights are random, ready for training, unless they are given.

    The options are keys of [net], such as `width=416` or `names="coco.names"`, and `device`, `threads` and `seed`.
    """
    return Model(cfg, weights, **options)


def import_model(source: Path, out: Path, *, progress: bool = True, **options: Option) -> Model:
    """Converts an ONNX file, or a model of the Hugging Face hub, and loads the result.

    That is `out` if it ends with .safetensors, and otherwise OUT.cfg and OUT.weights.

    The options are the `import` command's, such as `size=(320, 240)` or `crop_fraction=0.9`.
    """
    paths = encode_path(source, "source"), encode_path(out, "out")
    with Progress(progress) as shown:
        report = BackgroundJob(lambda steering: library.dusknet_import(*paths, steering), options).run(shown)
        for note in report["notes"]:
            shown.screen.write_line(note)
    return load(report["cfg"], None if report["weights"] == report["cfg"] else report["weights"])
