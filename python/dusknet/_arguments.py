"""Paths, options and numbers, checked and put as the C API takes them."""

import ctypes
import numbers
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._errors import BadType, BadValue

Path = str | os.PathLike[str]
Option = Path | bool | int | float | Sequence[Any] | None


def type_name(value: object) -> str:
    return "None" if value is None else type(value).__name__


def encode_path(path: object, role: str) -> bytes:
    if not isinstance(path, str | os.PathLike):
        raise BadType(f"{role} must be a path, not {type_name(path)}")
    encoded = os.fsencode(path)
    if not encoded or b"\0" in encoded:
        raise BadValue(f"{role} must be a path, not {path!r}")
    return encoded


def encode_text(text: object, role: str) -> bytes:
    if not isinstance(text, str):
        raise BadType(f"{role} must be a string, not {type_name(text)}")
    if "\0" in text:
        raise BadValue(f"{role} must not hold a null character")
    return text.encode(errors="replace")


def _encode_value(key: str, value: object) -> bytes:
    if isinstance(value, bool | np.bool_):
        return b"1" if value else b"0"
    if isinstance(value, numbers.Real):
        return str(value).encode()
    if isinstance(value, str | os.PathLike):
        return os.fsencode(value)
    if isinstance(value, np.ndarray):
        return _encode_value(key, value.tolist())
    if isinstance(value, list | tuple):
        if key == "names":
            raise BadType("names must be the path of a file with one name on each line, not a list")
        return b",".join(_encode_value(key, item) for item in value)
    raise BadType(f"{key} must be a number, a string, a path or a list of numbers, not {type_name(value)}")


def _repeats(key: str, value: Any) -> list[object]:
    """A line or a zone is a list of numbers or of x, y pairs. There may also be a list of those."""
    if key in ("line", "zone") and isinstance(value, list | tuple | np.ndarray):
        if all(np.size(item) > 2 or isinstance(item, str) for item in value):
            return list(value)
    return [] if value is None else [value]


def encode_options(options: Mapping[str, object]) -> "ctypes.Array[ctypes.c_char_p]":
    """As KEY=VALUE strings and then a null. An option that is None is left out."""
    encoded = [key.encode() + b"=" + _encode_value(key, one) for key in options for one in _repeats(key, options[key])]
    for option in encoded:
        if b"\0" in option or b"\n" in option:
            raise BadValue(f"{os.fsdecode(option)!r}: an option must be one line of text")
    return (ctypes.c_char_p * (len(encoded) + 1))(*encoded)


def checked_count(value: object, role: str) -> int:
    if not isinstance(value, int | np.integer) or isinstance(value, bool):
        raise BadType(f"{role} must be a whole number, not {type_name(value)}")
    if value < 1:
        raise BadValue(f"{role} must be at least 1, not {value}")
    return min(int(value), 2**31 - 1)


def checked_fraction(value: object, role: str) -> float:
    if not isinstance(value, (float, int, np.floating, np.integer)):
        raise BadType(f"{role} must be a number from 0 to 1, not {type_name(value)}")
    if not 0 <= value <= 1:
        raise BadValue(f"{role} must be from 0 to 1, not {value}")
    return float(value)


def as_numbers(value: object, role: str) -> "np.ndarray[Any, Any]":
    """Whatever NumPy takes for an array of numbers, such as a list or a PyTorch tensor."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise BadType(f"{role} must be an array of numbers: {error}") from None
    if array.dtype.kind not in "fiub":
        found = f"an array of {array.dtype}" if array.ndim > 0 else type_name(value)
        raise BadType(f"{role} must be an array of numbers, not {found}")
    return array


def address_of(array: Any) -> int:
    """It must be in C order, and not empty. The first way is three times as fast, but needs a writeable array."""
    return ctypes.addressof(ctypes.c_char.from_buffer(array)) if array.flags.writeable else array.ctypes.data
