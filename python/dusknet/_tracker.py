"""Tracking in the caller's own frames."""

import ctypes
import json
import weakref
from collections.abc import Mapping
from time import monotonic

from ._arguments import encode_options
from ._handle import Handle
from ._images import Image, as_plain, source_of
from ._library import ResultList, Tracks, check, copy_figures, library
from ._results import Results, read_results


class Tracker:
    """Follows the objects of one video. `Model.tracker` makes one."""

    def __init__(self, handle: Handle, options: Mapping[str, object]) -> None:
        self._handle = handle
        self._pointer = ctypes.c_void_p()
        self._start = monotonic()
        weakref.finalize(self, library.dusknet_free_tracker, self._pointer).atexit = False  # type: ignore[misc]
        with handle.turn():
            check(library.dusknet_new_tracker(handle.pointer, encode_options(options), self._pointer))

    def update(self, frame: Image, time: float | None = None) -> Results:
        """The next frame's objects, each with its `track`, and the `counts` so far.

        Args:
            frame: An image, as for `predict`.
            time: When it was taken, in seconds. By default it is now, which suits a camera but not a recording.
        """
        plain, handle = as_plain(frame), self._handle
        seconds = monotonic() - self._start if time is None else float(time)
        found, tracks, figures = ResultList(), Tracks(), ctypes.c_void_p()
        with handle.turn():
            check(library.dusknet_track(handle.pointer, self._pointer, source_of(plain), seconds, found, tracks))
            check(library.dusknet_result_figures(handle.pointer, 0, figures))
            results = read_results(found.copy(), handle, plain)
            results._add_figures(copy_figures(figures.value, len(results)))
            results._add_tracks(tracks.numbers[: len(results)], json.loads(tracks.counts))
        results.time = seconds
        return results
