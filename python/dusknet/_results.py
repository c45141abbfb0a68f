"""What `predict` and `train` return, and how a notebook shows it."""

import ctypes
import html
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import Error
from ._handle import Handle
from ._images import PlainImage, source_of
from ._jobs import Event
from ._library import RESULT, Figure, ResultList, check, library
from ._progress import is_in_notebook


class Box(NamedTuple):
    """In the image's pixels."""

    left: float
    top: float
    width: float
    height: float


@dataclass(slots=True)
class Result:
    """A class, or with a `box` an object."""

    name: str
    index: int
    probability: float
    box: Box | None = None
    track: int | None = None
    """The object's lasting number, if it is being tracked."""
    _figure: Figure | None = field(default=None, repr=False, compare=False)

    @property
    def mask(self) -> NDArray[np.bool_] | None:
        """The object's pixels, as height × width of the image. It is made at each use, and not kept."""
        if self._figure is None or self._figure.stripes is None:
            return None
        height, width = self._figure.image
        mask, stripes = np.zeros(height * width, np.bool_), self._figure.stripes
        if len(stripes):
            edges = (stripes[:, 1:] + stripes[:, :1] * np.int64(width)).ravel()
            mask[edges[0] : edges[-1]] = np.repeat(np.arange(len(edges) - 1) % 2 == 0, np.diff(edges))
        return mask.reshape(height, width)

    @property
    def keypoints(self) -> NDArray[np.float32] | None:
        """A row of x, y and a score for each."""
        return None if self._figure is None else self._figure.keypoints

    @property
    def corners(self) -> NDArray[np.float32] | None:
        """A row of x and y for each corner of the turned box, clockwise."""
        return None if self._figure is None or self._figure.corners is None else self._figure.corners[:, :2]


def read_results(found: bytes, handle: Handle, image: PlainImage | None) -> "Results":
    names = handle.names
    rows = RESULT.iter_unpack(found)
    if handle.is_detector:
        results = Results([Result(names[row[0]], row[0], row[2], Box._make(row[3:])) for row in rows])
    else:
        results = Results([Result(names[row[0]], row[0], row[2]) for row in rows])
    if is_in_notebook():
        results._image = image
    return results


def read_prediction(event: Event, handle: Handle, images: Sequence[PlainImage]) -> "Results":
    fields = json.loads(event.text)
    image = images[event.done] if len(images) > 1 or not isinstance(images[0], str) else fields.get("image")
    results = read_results(b"" if "value" in fields else event.results, handle, image)
    results.source = fields.get("video") or fields.get("file") or (image if isinstance(image, str) else None)
    results._add_figures(event.figures)
    if "counts" in fields:
        results._add_tracks([one["track"] for one in fields["detections"]], fields["counts"])
    if event.mask is not None:
        results.mask = event.mask
    vars(results).update({key: fields[key] for key in ("frame", "time", "row", "value") if key in fields})
    return results


def _draw_as_jpeg(image: PlainImage, results: Sequence[Result]) -> bytes:
    import tempfile

    longest_side = 640
    names = [ctypes.create_string_buffer(result.name.encode()) for result in results]
    rows = ctypes.create_string_buffer(
        b"".join(
            RESULT.pack(result.index, ctypes.addressof(name), result.probability, *(result.box or (0, 0, 0, 0)))
            for result, name in zip(results, names)
        )
    )
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "drawn.jpg")
        drawn = ResultList(ctypes.addressof(rows), len(results))
        check(library.dusknet_draw(source_of(image), drawn, longest_side, os.fsencode(path)))
        with open(path, "rb") as file:
            return file.read()


class Results(list[Result]):
    """The results of an image, a frame or a row, the likeliest first. A notebook shows them with the image."""

    source: str | None = None
    """From `stream`, the path of the image, video or table."""
    frame: int | None = None
    """The number of a video's frame, from 0."""
    time: float | None = None
    """Its time in seconds."""
    row: int | None = None
    """The number of a table's row, from 1."""
    value: float | None = None
    """What a model of numbers predicts for that row."""
    counts: dict[str, Any] | None = None
    """When tracking, what has been counted up to this frame, as in the `test` command's JSON."""
    mask: NDArray[np.uint8] | None = None
    """From a segmenter, the class of each pixel, as height × width. Each result's probability is its share of them."""

    # Only a notebook needs it, and a list of a video's results should not hold all of its frames.
    _image: PlainImage | None = None

    def _add_figures(self, figures: Sequence[Figure]) -> None:
        for result, figure in zip(self, figures):
            result._figure = figure

    def _add_tracks(self, numbers: Sequence[int], counts: dict[str, Any]) -> None:
        self.counts = counts
        for result, number in zip(self, numbers):
            result.track = number

    def __reduce__(self) -> tuple[Any, ...]:
        return Results, (list(self),), {**vars(self), "_image": None}

    def __repr__(self) -> str:
        return super().__repr__() if self.value is None else f"Results(value={self.value})"

    def _repr_html_(self) -> str:
        most_rows = 10
        rows = [
            f'<tr><td>{html.escape(result.name)}</td><td><meter value="{result.probability:.3f}"></meter></td>'
            f"<td>{result.probability:.1%}</td></tr>"
            for result in self[:most_rows]
        ]
        if len(self) > most_rows:
            rows.append(f'<tr><td colspan="3">and {len(self) - most_rows} more</td></tr>')
        table = f"<table>{''.join(rows)}</table>" if rows else "<p>Nothing was found.</p>"
        return f'<div style="display:flex;gap:1em;align-items:flex-start">{self._picture()}{table}</div>'

    def _picture(self) -> str:
        import base64

        if self._image is None:
            return ""
        try:
            jpeg = _draw_as_jpeg(self._image, self)
        except Error as error:  # as when its file has gone
            return f"<p>{html.escape(str(error))}</p>"
        return f'<img src="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}" style="min-width:112px">'


Row = dict[str, float]


class History(list[Row]):
    """A row for each epoch of a call to `train`. A notebook shows it as the run's chart."""

    def __init__(self, rows: Iterable[Row], report: dict[str, Any]) -> None:
        super().__init__(rows)
        self.finished: bool = report["finished"]
        """False if the callback stopped the run."""
        self.model: str = report["model"]
        """The file of the whole model, with the best weights."""
        self.cfg: str = report["cfg"]
        """The cfg as it was trained, to load the weights with."""
        self.weights: str = report["weights"]
        """The file of the weights that the run ended with."""
        self.best: str | None = report["best"]
        """The file of those that validated best."""
        self.report: str = report["report"]
        """The run's report, as an HTML file."""
        with open(report["chart"], encoding="utf-8") as chart:
            self._chart = chart.read()

    def _repr_svg_(self) -> str:
        return self._chart
