"""A captured picture, and the pixel formats it may come in."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from fieldseg.errors import InputError

MAX_PIXELS = 120_000_000
MAX_GAIN = 16.0

Layout: TypeAlias = str | tuple[str, ...]
"""A GenICam pixel format or, for a multiband picture, the names of its bands."""


class Gains(NamedTuple):
    """White balance: each channel's multiplier, applied after demosaicing. Not for bands."""

    red: float = 1.0
    green: float = 1.0
    blue: float = 1.0

    def in_256ths(self) -> tuple[int, int, int]:
        """The gains as they are applied, so that every path gives the same bits."""
        if self is NEUTRAL:
            return 256, 256, 256
        if not all(0 < gain <= MAX_GAIN for gain in self):
            raise InputError(f"gains must be above 0 and at most {MAX_GAIN:g}, not {tuple(self)}")
        return round(self.red * 256), round(self.green * 256), round(self.blue * 256)


NEUTRAL = Gains()


@dataclass(frozen=True, slots=True)
class PixelFormat:
    """How a GenICam pixel format lies in memory."""

    name: str
    order: str
    """The channels of one pixel or, for Bayer, the top-left 2×2 cell in reading order."""
    bayer: bool = False
    bits: int = 8

    @property
    def channels(self) -> int:
        return 1 if self.bayer else len(self.order)

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.uint8 if self.bits == 8 else np.uint16)

    def shape(self, height: int, width: int) -> tuple[int, ...]:
        return (height, width) if self.bayer else (height, width, self.channels)

    def check(self, pixels: np.ndarray) -> None:
        """Refuse an array that is not a picture in this format."""
        fits = pixels.ndim >= 2 and pixels.shape == self.shape(*pixels.shape[:2])
        if not fits or pixels.dtype != self.dtype or pixels.size == 0:
            wanted = "(H, W)" if self.bayer else f"(H, W, {self.channels})"
            raise InputError(
                f"{self.name} needs a non-empty {self.dtype} array of shape {wanted}, "
                f"not {pixels.dtype} {pixels.shape}"
            )


PIXEL_FORMATS = {
    f"{order}8": PixelFormat(f"{order}8", order) for order in ("RGB", "BGR", "RGBa", "BGRa")
} | {
    f"Bayer{cell[:2]}{bits}": PixelFormat(f"Bayer{cell[:2]}{bits}", cell, bayer=True, bits=bits)
    for bits in (8, 10, 12, 16)
    for cell in ("RGGB", "GRBG", "GBRG", "BGGR")
}


def find_format(name: str) -> PixelFormat:
    """The pixel format with this GenICam name."""
    try:
        return PIXEL_FORMATS[name]
    except KeyError:
        known = ", ".join(PIXEL_FORMATS)
        raise InputError(f"unknown pixel format {name!r}; use one of {known}") from None


RGB = ("red", "green", "blue")


class Image(NamedTuple):
    """A picture with named bands. `segmenter(*image)` segments it.

    Full scale is 255 for uint8, 65535 for uint16 and 1 for floats.
    """

    pixels: np.ndarray
    """Shape (H, W, bands)."""
    bands: tuple[str, ...] = RGB

    def require(self, bands: Iterable[str]) -> None:
        """Refuse a picture that lacks one of these bands, or is no picture."""
        pixels = self.pixels
        if pixels.shape[2:] != (len(self.bands),) or not pixels.size:
            raise InputError(
                f"bands {self.bands} need shape (H, W, {len(self.bands)}), not {pixels.shape}"
            )
        if pixels.dtype not in (np.uint8, np.uint16) and pixels.dtype.kind != "f":
            raise InputError(f"bands must be uint8, uint16 or float, not {pixels.dtype}")
        if missing := [repr(band) for band in bands if band not in self.bands]:
            raise InputError(
                f"no band {' or '.join(missing)}; the picture has {', '.join(self.bands)}"
            )

    def levels(self, band: str) -> np.ndarray:
        """One band on the scale of 0 to 255: as it is if 8-bit, else as float32."""
        self.require([band])
        plane = self.pixels[..., self.bands.index(band)]
        if plane.dtype == np.uint8:
            return plane
        if plane.dtype == np.uint16:
            return plane / np.float32(257)
        return np.nan_to_num(plane.astype(np.float32), posinf=1, neginf=0) * np.float32(255)

    def rgb(self) -> np.ndarray:
        """The red, green and blue bands as (H, W, 3) uint8."""
        self.require(RGB)
        if self.bands == RGB and self.pixels.dtype == np.uint8:
            return self.pixels
        return self._to_bytes(RGB)

    def preview(self) -> np.ndarray:
        """Something to look at: true colour if there is any, else the first bands."""
        return self.rgb() if set(RGB) <= set(self.bands) else self._to_bytes((self.bands * 3)[:3])

    def _to_bytes(self, bands: tuple[str, ...]) -> np.ndarray:
        planes = (self.levels(band) for band in bands)
        if self.pixels.dtype != np.uint8:
            planes = (plane.round().clip(0, 255).astype(np.uint8) for plane in planes)
        return np.dstack(list(planes))


@dataclass(frozen=True, slots=True)
class Frame:
    """One picture. It owns its pixels: nothing overwrites them while the frame is held."""

    pixels: np.ndarray
    pixel_format: Layout
    frame_id: int
    """Rises by one per exposure, so a gap is a lost frame."""
    captured_ns: int
    """The exposure's time on this host's monotonic clock."""
    captured_unix_ns: int
    gains: Gains = NEUTRAL
    source: str = ""
    """Where a replayed frame came from, for people to read."""
    simulated: bool = False
    replayed: bool = False
