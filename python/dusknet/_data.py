"""Data sets and tensors, checked and put as the C API takes them."""

import os
import warnings
from ctypes import c_int64
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import Path, as_numbers, encode_path, type_name
from ._errors import BadType, BadValue
from ._library import ARRAY_TYPES, Array, Data

Arrays = tuple[ArrayLike, ArrayLike | None]
DataSet = Path | Arrays


def _as_stored(value: object, role: str) -> NDArray[Any]:
    """In one of the types that the library takes. Bytes stay bytes, since they stand for pixels."""
    array = as_numbers(value, role)
    if not 1 <= array.ndim <= 4:
        raise BadValue(f"{role} must have 1 to 4 dimensions, with samples in the first, but its shape is {array.shape}")
    stored_type = np.float32 if array.dtype.kind == "f" else np.uint8 if array.dtype == np.uint8 else np.int64
    return np.ascontiguousarray(array, stored_type)


def _warn_of_unscaled_pixels(x: NDArray[Any]) -> None:
    if x.dtype.kind == "f" and x.ndim >= 3 and x.size > 0 and x.min() >= 0 and 100 < x.max() <= 255:
        warnings.warn(
            f"x holds floats up to {x.max():g}, which are taken as they are, but predict scales images to 0 to 1; "
            "if these are pixels, give them as uint8",
            stacklevel=5,
        )


class GivenData:
    """A dusknet_data, with the arrays that it points into."""

    def __init__(self, data: object, valid: object = None) -> None:
        self.struct = Data()
        self._arrays: list[NDArray[Any]] = []
        if data is not None and not isinstance(data, str | os.PathLike):
            self.struct.x, self.struct.y = self._take_pair(data, "data must be a path or a pair of arrays, (x, y)")
        elif valid is not None:
            raise BadValue("valid goes only with data that is arrays; a data set on disk has its own validation part")
        elif data is not None:
            self.struct.path = encode_path(data, "data")
        if valid is not None:
            self.struct.valid_x, self.struct.valid_y = self._take_pair(valid, "valid must be a pair of arrays, (x, y)")

    def _take_pair(self, pair: object, rule: str) -> tuple[Array, Array]:
        if not isinstance(pair, tuple | list):
            raise BadType(f"{rule}, not {type_name(pair)}")
        if len(pair) != 2:
            raise BadValue(f"{rule}, but its length is {len(pair)}")
        x, y = pair
        _warn_of_unscaled_pixels(as_numbers(x, "x"))
        return self._take(x, "x"), Array() if y is None else self._take(y, "y")

    def _take(self, value: object, role: str) -> Array:
        array = _as_stored(value, role)
        self._arrays.append(array)
        shape = (c_int64 * array.ndim)(*array.shape)
        return Array(array.ctypes.data, ARRAY_TYPES.index(array.dtype.name), array.ndim, shape)


def as_inputs(x: object, shape: tuple[int, int, int]) -> NDArray[np.float32]:
    """A batch for a network whose input has this shape. If that is C×1×1, N×C will do."""
    array = as_numbers(x, "x")
    if array.dtype.kind != "f":
        raise BadType(f"x must be an array of float32, not of {array.dtype}; for the pixels of an image, call predict")
    if array.shape[1:] != shape and (*array.shape[1:], 1, 1) != shape:
        raise BadValue(f"x must have the shape (N, {shape[0]}, {shape[1]}, {shape[2]}), not {array.shape}")
    return np.ascontiguousarray(array, np.float32)
