"""A network of the C API, made safe for Python's threads and for fork."""

import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from ctypes import c_void_p
from typing import Any

from ._errors import Error
from ._library import Shape, check, library, text_of


def _as_tuple(shape: Shape) -> tuple[int, int, int]:
    return shape.channels, shape.height, shape.width


class Handle:
    """Use it as `with handle.turn(): function(handle.pointer, ...)`."""

    def __init__(self, open_network: Callable[[c_void_p], int]) -> None:
        """`open_network` is given the place for the pointer, and returns a status."""
        self._pointer = c_void_p()
        self._lock = threading.RLock()
        self._is_training = False
        # At exit, another thread may still be using the network.
        weakref.finalize(self, library.dusknet_free, self._pointer).atexit = False  # type: ignore[misc]
        with _fork_guard.lock:
            check(open_network(self._pointer))
            _fork_guard.handles.add(self)
        self._describe()

    def _describe(self) -> None:
        pointer = self._pointer
        self.input_shape = _as_tuple(library.dusknet_input_shape(pointer))
        self.output_shape = _as_tuple(library.dusknet_output_shape(pointer))
        self.is_detector = bool(library.dusknet_is_detector(pointer))
        classes = range(library.dusknet_class_count(pointer))
        self.names = tuple(text_of(library.dusknet_class_name(pointer, index)) for index in classes)

    def turn(self) -> AbstractContextManager[Any]:
        if _fork_guard.is_waiting:  # or a busy thread could keep the fork waiting for ever
            with _fork_guard.lock:
                pass
        return self._lock

    @property
    def pointer(self) -> c_void_p:
        if self._is_training:
            raise Error("the model is being trained; to try it meanwhile, load the weights that the run has saved")
        return self._pointer

    @contextmanager
    def lent_to_training(self) -> Iterator[c_void_p]:
        """A run is too long to wait for, so other calls fail meanwhile, and a fork goes ahead."""
        with self.turn():
            pointer = self.pointer
            self._is_training = True
        try:
            yield pointer
        finally:
            try:
                self._describe()
            finally:
                self._is_training = False


class _ForkGuard:
    """Holds a fork back until no call is under way, since a child would inherit its half-done work."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.handles: weakref.WeakSet[Handle] = weakref.WeakSet()
        self.is_waiting = False
        self._held = ExitStack()
        os.register_at_fork(before=self._hold_all, after_in_parent=self._release, after_in_child=self._release)

    def _hold_all(self) -> None:
        self._held.enter_context(self.lock)
        self.is_waiting = True
        for handle in list(self.handles):
            self._held.enter_context(handle._lock)

    def _release(self) -> None:
        self.is_waiting = False
        self._held.pop_all().close()


_fork_guard = _ForkGuard()
