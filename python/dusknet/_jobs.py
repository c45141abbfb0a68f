"""The library's long calls.

Each runs on a thread of its own while the caller's thread follows it. So Ctrl-C, the user's callback and all
drawing happen in plain Python, where an exception can be caught, and not within a call from C.
"""

import atexit
import json
import os
import queue
import threading
import time
import warnings
from collections.abc import Callable, Generator, Mapping
from contextlib import closing, suppress
from ctypes import c_char_p, pointer
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._arguments import encode_options
from ._library import Callback, EventKind, Figure, Job, check, copy_figures, text_of

_SECONDS_BETWEEN_UPDATES = 0.1
_COUNTS = "epoch", "step"


class Event(NamedTuple):
    kind: int
    text: str
    done: int
    total: int
    loss: float
    results: bytes
    mask: NDArray[np.uint8] | None
    figures: list[Figure]
    is_awaited: bool

    def metrics(self) -> dict[str, float]:
        """Of an epoch. JSON has null for NaN, and writes a whole number as an integer."""
        row = json.loads(self.text)
        return {key: float("nan" if value is None else value) for key, value in row.items() if key not in _COUNTS}

    def row(self) -> dict[str, float]:
        return {**json.loads(self.text), **self.metrics()}


class BackgroundJob:
    def __init__(self, call: Callable[[Job], int], options: Mapping[str, object], pace: int | None = None) -> None:
        """With a `pace`, the job is lazy: after each so many results, it waits until the next is wanted."""
        is_lazy = pace is not None
        self._pace = pace or 1
        self.report: dict[str, Any] = {}
        self._call = call
        self._options = encode_options(options)
        self._failure: BaseException | None = None
        self._events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        self._awaited = EventKind.RESULT if is_lazy else EventKind.EPOCH
        self._worker = threading.Thread(target=self._work, name="dusknet", daemon=is_lazy or None)
        self._process = os.getpid()
        self._seen: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._ended = threading.Event()
        self.is_stopping = False
        self._next_update = 0.0

    def stop(self) -> None:
        self.is_stopping = True
        self._seen.put(None)

    def run(self, show: Callable[[Event], None]) -> dict[str, Any]:
        """Returns the report."""
        with closing(self.events()) as events:
            for event in events:
                show(event)
        return self.report

    def events(self) -> Generator[Event, None, None]:
        """On any exception, or if they are left unread, the job is stopped and waited for, so that it can save."""
        try:
            if self._awaited == EventKind.RESULT:
                atexit.register(self._end)
            self._worker.start()
            while event := self._events.get():
                if event.kind == EventKind.WARNING:
                    warnings.warn(event.text, stacklevel=4)
                else:
                    yield event
                if event.is_awaited:
                    self._seen.put(None)
        finally:
            self._end()
            atexit.unregister(self._end)
        if self._failure:
            raise self._failure

    def _end(self) -> None:
        self.stop()
        if self._worker.ident is not None and os.getpid() == self._process:  # a fork's child has no worker
            while not self._ended.is_set():
                with suppress(KeyboardInterrupt):
                    self._ended.wait()
            self._worker.join()

    def _work(self) -> None:
        report = c_char_p()
        try:
            check(self._call(Job(self._options, Callback(self._hear), None, pointer(report))))
            self.report = json.loads(report.value or b"{}")
        except BaseException as failure:
            self._failure = failure
        finally:
            self._ended.set()
            self._events.put(None)

    def _hear(self, raw_event: Any, _context: object) -> bool:
        raw = raw_event.contents
        if raw.kind in (EventKind.STEP, EventKind.DOWNLOAD) and raw.done != raw.total:
            if time.monotonic() < self._next_update:
                return self.is_stopping
            self._next_update = time.monotonic() + _SECONDS_BETWEEN_UPDATES
        found = raw.results.copy(), raw.mask.copy(), copy_figures(raw.figures, raw.results.count)
        is_awaited = raw.kind == self._awaited and raw.done % self._pace == 0
        self._events.put(Event(raw.kind, text_of(raw.text), raw.done, raw.total, raw.loss, *found, is_awaited))
        if is_awaited and not self.is_stopping:
            self._seen.get()  # so that the user's callback can stop the run at this very step
        return self.is_stopping
