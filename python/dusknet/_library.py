"""dusknet.h, as ctypes has it. ctypes lets go of the GIL during every call."""

import ctypes
import struct
from ctypes import CFUNCTYPE, POINTER, Structure, c_char_p, c_double, c_float, c_int, c_int64, c_size_t, c_void_p
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import BadValue, Error, OutOfMemory
from ._files import LIBRARY


class Shape(Structure):
    _fields_ = [("channels", c_int), ("height", c_int), ("width", c_int)]


class Source(Structure):
    """With the fields of its dusknet_image in line."""

    _fields_ = [
        ("path", c_char_p),
        ("bytes", c_char_p),
        ("byte_count", c_size_t),
        ("pixels", c_void_p),
        ("width", c_int),
        ("height", c_int),
        ("channels", c_int),
        ("row_bytes", c_size_t),
    ]


# struct reads a list of these several times as fast as ctypes does.
RESULT = struct.Struct("@iP5f0P")


class ResultList(Structure):
    _fields_ = [("items", c_void_p), ("count", c_size_t)]

    def copy(self) -> bytes:
        return ctypes.string_at(self.items, self.count * RESULT.size)


class Mask(Structure):
    _fields_ = [("classes", c_void_p), ("width", c_int), ("height", c_int)]

    def copy(self) -> NDArray[np.uint8] | None:
        if not self.classes:
            return None
        classes = np.empty((self.height, self.width), np.uint8)
        ctypes.memmove(classes.ctypes.data, self.classes, classes.size)
        return classes


class Figure(NamedTuple):
    """What an object has besides its box. Each of the mask's stripes is y, and the x at which it begins and ends."""

    stripes: NDArray[np.int32] | None
    keypoints: NDArray[np.float32] | None
    corners: NDArray[np.float32] | None
    image: tuple[int, int]


_FIGURE = struct.Struct("@PNPNPii0P")


def copy_figures(address: int | None, count: int) -> list[Figure]:
    def rows(place: int, length: int, kind: type[Any]) -> NDArray[Any] | None:
        if not place:
            return None
        values = np.empty((length, 3), kind)
        ctypes.memmove(values.ctypes.data, place, values.nbytes)
        return values

    listed = ctypes.string_at(address, count * _FIGURE.size) if address else b""
    return [
        Figure(rows(mask, stripes, np.int32), rows(pose, points, np.float32), rows(box, 4, np.float32), (height, width))
        for mask, stripes, pose, points, box, width, height in _FIGURE.iter_unpack(listed)
    ]


class Parameter(Structure):
    _fields_ = [("layer", c_int), ("name", c_char_p), ("rank", c_int), ("shape", c_int64 * 4)]


ARRAY_TYPES = ["uint8", "int64", "float32"]


class Array(Structure):
    _fields_ = [("values", c_void_p), ("type", c_int), ("rank", c_int), ("shape", POINTER(c_int64))]


class Data(Structure):
    _fields_ = [("path", c_char_p), ("x", Array), ("y", Array), ("valid_x", Array), ("valid_y", Array)]


class EventKind(IntEnum):
    NOTE = 0
    WARNING = 1
    STEP = 2
    EPOCH = 3
    DOWNLOAD = 4
    TEXT = 5
    RESULT = 6
    WAITING = 7


class RawEvent(Structure):
    _fields_ = [
        ("kind", c_int),
        ("text", c_char_p),
        ("done", c_int64),
        ("total", c_int64),
        ("loss", c_double),
        ("results", ResultList),
        ("mask", Mask),
        ("figures", c_void_p),
    ]


class Tracks(Structure):
    _fields_ = [("numbers", POINTER(c_int64)), ("counts", c_char_p)]


Callback = CFUNCTYPE(c_int, POINTER(RawEvent), c_void_p)
Strings = POINTER(c_char_p)


class Job(Structure):
    _fields_ = [("options", Strings), ("callback", Callback), ("context", c_void_p), ("report", Strings)]


_Status = c_int
_Network = c_void_p

# For each function, what it returns and then what it takes.
_PROTOTYPES: dict[str, list[Any]] = {
    "version": [c_char_p],
    "error": [c_char_p],
    "spell_as_python": [None],
    "load": [_Status, c_char_p, c_char_p, Strings, POINTER(_Network)],
    "copy": [_Status, _Network, POINTER(_Network)],
    "serialize": [_Status, _Network, POINTER(c_void_p), POINTER(c_size_t)],
    "deserialize": [_Status, c_char_p, c_size_t, POINTER(_Network)],
    "free_bytes": [None, c_void_p],
    "free": [None, _Network],
    "input_shape": [Shape, _Network],
    "output_shape": [Shape, _Network],
    "is_detector": [c_int, _Network],
    "class_count": [c_int, _Network],
    "class_name": [c_char_p, _Network, c_int],
    "warnings": [c_char_p, _Network],
    "predict": [_Status, _Network, POINTER(Source), c_size_t, c_int, c_float, c_float, POINTER(ResultList)],
    "result_mask": [_Status, _Network, c_size_t, POINTER(Mask)],
    "result_figures": [_Status, _Network, c_size_t, POINTER(c_void_p)],
    "new_tracker": [_Status, _Network, Strings, POINTER(c_void_p)],
    "free_tracker": [None, c_void_p],
    "track": [_Status, _Network, c_void_p, POINTER(Source), c_double, POINTER(ResultList), POINTER(Tracks)],
    "embed": [_Status, _Network, POINTER(Source), c_size_t, c_void_p, POINTER(c_size_t)],
    "draw": [_Status, POINTER(Source), POINTER(ResultList), c_int, c_char_p],
    "run": [_Status, _Network, c_void_p, c_size_t, c_void_p],
    "save": [_Status, _Network, c_char_p],
    "parameter_count": [c_int, _Network],
    "describe_parameter": [Parameter, _Network, c_int],
    "read_parameters": [_Status, _Network, POINTER(c_void_p)],
    "write_parameters": [_Status, _Network, POINTER(c_void_p)],
    "train": [_Status, _Network, POINTER(Data), POINTER(Job)],
    "test": [_Status, _Network, POINTER(Source), c_size_t, POINTER(Job)],
    "validate": [_Status, _Network, POINTER(Data), POINTER(Job)],
    "generate": [_Status, _Network, c_char_p, POINTER(Job)],
    "quantize": [_Status, _Network, c_char_p, POINTER(Data), POINTER(Job)],
    "export": [_Status, _Network, c_char_p],
    "import": [_Status, c_char_p, c_char_p, POINTER(Job)],
}


def _open_library() -> ctypes.CDLL:
    opened = ctypes.CDLL(LIBRARY)
    for name, (result, *arguments) in _PROTOTYPES.items():
        function = getattr(opened, f"dusknet_{name}")
        function.restype = result
        function.argtypes = arguments
    return opened


library = _open_library()
library.dusknet_spell_as_python()  # so that messages advise fit=True

_ERROR_OF_STATUS: dict[int, type[Error]] = {2: BadValue, 3: OutOfMemory}


def text_of(raw: bytes) -> str:
    return raw.decode(errors="replace")


def check(status: int) -> None:
    """Raises the failure that a call on this thread has just reported, if it has."""
    if status != 0:
        raise _ERROR_OF_STATUS.get(status, Error)(text_of(library.dusknet_error()))
