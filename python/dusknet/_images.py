"""Images in any form, checked and put as the C API takes them."""

import os
import sys
from typing import TYPE_CHECKING, Any, Union

import numpy as np
from numpy.typing import NDArray

from ._arguments import Path, address_of, encode_path, type_name
from ._errors import BadType, BadValue, Error
from ._library import Source

if TYPE_CHECKING:
    import PIL.Image

Image = Union[Path, bytes, bytearray, memoryview, NDArray[Any], "PIL.Image.Image"]

# A path, a file's bytes, or pixels in C order.
PlainImage = str | bytes | NDArray[Any]

# What dusknet.h adds to an image's channels, by the bytes of a level: uint8, uint16 or float32.
_LEVEL_FLAGS = {1: 0, 2: 0x10000, 4: 0x20000}


def _type_for(levels: NDArray[Any]) -> type[np.generic]:
    kind, size = levels.dtype.kind, levels.dtype.itemsize
    if kind == "u" and size <= 2:
        return np.uint8 if size == 1 else np.uint16
    if kind == "f" or kind in "iu" and size in (2, 4):
        return np.float32
    raise BadType(f"an image must be an array of uint8, of 16- or 32-bit integers, or of floats, not of {levels.dtype}")


def _as_pixels(array: NDArray[Any]) -> NDArray[Any]:
    if array.size == 0 or not (array.ndim == 2 or array.ndim == 3 and array.shape[2] < _LEVEL_FLAGS[2]):
        advice = "; for several images, give a list" if array.ndim == 4 else ""
        raise BadValue(
            f"an image must have the shape (height, width), or (height, width, channels), not {array.shape}{advice}"
        )
    return np.ascontiguousarray(array, _type_for(array))


def _from_pillow(image: "PIL.Image.Image") -> NDArray[Any]:
    from PIL import ImageOps

    try:
        upright = ImageOps.exif_transpose(image)  # as its file would be
        is_plain = upright.mode in ("L", "LA", "RGB", "RGBA", "F", "I") or upright.mode.startswith("I;16")
        levels = np.asarray(upright if is_plain else upright.convert("RGBA"))
        # Pillow opens some 16-bit files as 32-bit integers.
        is_16_bit = upright.mode == "I" and 0 <= levels.min() <= levels.max() <= 0xFFFF
        return _as_pixels(levels.astype(np.uint16) if is_16_bit else levels)
    except OSError as error:
        raise Error(f"Pillow cannot read the image: {error}") from error


def as_plain(image: Any) -> PlainImage:
    if isinstance(image, np.ndarray):
        return _as_pixels(image)
    if isinstance(image, str | os.PathLike):
        return os.fsdecode(image)
    if isinstance(image, bytes | bytearray | memoryview):
        return bytes(image)
    # Whoever has such an image has imported Pillow, which the package itself does not need.
    pillow = sys.modules.get("PIL.Image")
    if pillow and isinstance(image, pillow.Image):
        return _from_pillow(image)
    raise BadType(f"an image must be a path, a file's bytes, a Pillow image or a NumPy array, not {type_name(image)}")


def source_of(image: PlainImage) -> Source:
    """It may point into `image`."""
    if isinstance(image, str):
        return Source(encode_path(image, "an image"))
    if isinstance(image, bytes):
        return Source(None, image, len(image))
    shape = image.shape
    channels = shape[2] if len(shape) == 3 else 1
    return Source(None, None, 0, address_of(image), shape[1], shape[0], channels | _LEVEL_FLAGS[image.itemsize])
