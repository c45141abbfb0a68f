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
PlainImage = str | bytes | NDArray[np.uint8]


def _as_bytes(levels: NDArray[Any]) -> NDArray[Any]:
    if levels.dtype.kind == "u" and levels.dtype.itemsize == 2:
        return levels >> 8
    if levels.dtype.kind != "f":
        raise BadType(f"an image must be an array of uint8, uint16 or floats, not of {levels.dtype}")
    scaled = np.rint(levels * np.float32(255))
    if not 0 <= scaled.min() <= scaled.max() <= 255:
        raise BadValue(
            f"an image of floats must run from 0 to 1, but this runs from {levels.min():g} to {levels.max():g}"
        )
    return scaled


def _as_pixels(array: NDArray[Any]) -> NDArray[np.uint8]:
    if array.size == 0 or not (array.ndim == 2 or array.ndim == 3 and array.shape[2] <= 4):
        advice = "; for several images, give a list" if array.ndim in (3, 4) else ""
        raise BadValue(
            "an image must have the shape (height, width), or (height, width, channels) with 1 to 4 channels, "
            f"not {array.shape}{advice}"
        )
    return np.ascontiguousarray(array if array.dtype == np.uint8 else _as_bytes(array), np.uint8)


def _from_pillow(image: "PIL.Image.Image") -> NDArray[np.uint8]:
    from PIL import ImageOps

    try:
        upright = ImageOps.exif_transpose(image)  # as its file would be
        is_plain = upright.mode in ("L", "LA", "RGB", "RGBA", "F", "I") or upright.mode.startswith("I;16")
        return _as_pixels(np.asarray(upright if is_plain else upright.convert("RGBA")))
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
    return Source(None, None, 0, address_of(image), shape[1], shape[0], shape[2] if len(shape) == 3 else 1)
