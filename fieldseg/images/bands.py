"""Naming bands, and bringing them to one grid and one scale."""

import re
from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np

from fieldseg.errors import InputError
from fieldseg.frame import RGB, Image
from fieldseg.images.header import MAX_BYTES

GREY = ("grey",)
MAX_BANDS = 64
MAX_STRETCH = 1.4  # a band that lies on its side is stretched more

_SPELLINGS = {
    **{band[0]: band for band in RGB},
    **dict.fromkeys(("red_edge", "re", "reg"), "rededge"),
    **dict.fromkeys(("near_infrared", "near_ir"), "nir"),
}


def band_name(text: str) -> str:
    """`Red edge` is `rededge` and `850 nm` is `nm850`. Text that holds no name gives ''."""
    name = "_".join(re.findall(r"[a-z0-9]+", text.lower()))
    name = re.sub(r"^(\d+)_?nm$", r"nm\1", name)
    name = f"band{name}" if name[:1].isdigit() else name
    return _SPELLINGS.get(name, name)[:32]


def check_volume(pixels: int, bands: int, itemsize: int) -> None:
    if bands > MAX_BANDS:
        raise InputError(f"more than the limit of {MAX_BANDS} bands")
    if pixels * bands * itemsize > MAX_BYTES:
        raise InputError(f"its bands hold more than the limit of {MAX_BYTES >> 30} GiB")


def stack(parts: Sequence[Image]) -> Image:
    """One picture on the grid of the largest part, in the widest of their types."""
    bands = tuple(band for part in parts for band in part.bands)
    if len(set(bands)) < len(bands):
        raise InputError(f"two bands are named {Counter(bands).most_common(1)[0][0]!r}")
    if len(parts) == 1:
        return parts[0]
    height, width = max((part.pixels.shape[:2] for part in parts), key=lambda s: s[0] * s[1])
    dtype = np.result_type(*(part.pixels for part in parts))
    check_volume(height * width, len(bands), dtype.itemsize)
    layers = []
    for pixels, names in parts:
        rows, columns = pixels.shape[:2]
        if not 1 / MAX_STRETCH <= (columns / rows) / (width / height) <= MAX_STRETCH:
            raise InputError(
                f"band {names[0]!r} is {columns}×{rows}, not the shape of {width}×{height}"
            )
        if pixels.dtype != dtype:
            pixels = pixels * dtype.type(_full_scale(dtype) / _full_scale(pixels.dtype))
        if (rows, columns) != (height, width):
            pixels = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR)
        layers.append(pixels)
    return Image(np.dstack(layers), bands)


def _full_scale(dtype: np.dtype) -> int:
    return 1 if dtype.kind == "f" else int(np.iinfo(dtype).max)


def widen(pixels: np.ndarray, bits: int) -> np.ndarray:
    """Values of so many bits, on the 16-bit scale."""
    scaled = pixels * np.float32(65535 / (2**bits - 1))
    return scaled.round(out=scaled).clip(0, 65535, out=scaled).astype(np.uint16)


def fill_scale(image: Image) -> Image:
    """Colour is judged in 8 bits, where a camera's 10 or 12 bits of 16 would be all but black.

    Pictures without colour keep their values, which may be measurements.
    """
    if image.pixels.dtype == np.uint8 or not set(RGB) <= set(image.bands):
        return image
    if image.pixels.dtype == np.uint16:
        bits = int(image.pixels.max()).bit_length()
        if bits <= 12:
            return Image(widen(image.pixels, 10 if bits <= 10 else 12), image.bands)
    elif np.mean(image.pixels[..., image.bands.index("green")] > 2) > 0.5:
        raise InputError("floating-point colours must run from 0 to 1, and these are far above")
    return image
