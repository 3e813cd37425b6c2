"""The simulated field as a top-down camera sees it."""

from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np

from fieldseg.errors import InputError
from fieldseg.frame import RGB, Layout, find_format
from fieldseg.segment.develop import mosaic
from fieldseg.simulation.ground import Ground
from fieldseg.simulation.painter import BANDS, STRIP_ROWS, Painter
from fieldseg.simulation.settings import FieldSettings

_NOISE_OFFSETS = 65521  # a prime, so that no two nearby frames share their noise


class Field:
    """A view is centred on `position_mm` along the track. New ground enters at its top.

    Ground is painted once, in strips, so a frame costs one pass to add its noise.

    >>> field = Field(FieldSettings(width=320, height=240, mm_per_pixel=2))
    >>> field.pixels(1000).shape, field.mask(1000).shape
    ((240, 320, 3), (240, 320))
    """

    def __init__(self, settings: FieldSettings) -> None:
        self.settings = settings
        self.ground = Ground(settings)
        self._painter = Painter(settings, self.ground)
        in_view = settings.height // STRIP_ROWS + 3
        self._materials = lru_cache(in_view)(self._painter.materials)
        self._planes = lru_cache(in_view)(self._paint)
        self._strip = lru_cache(2 * in_view)(self._lay_out)
        self._noise = lru_cache(2)(self._noise_bank)
        self._noise_mean = round(3 * settings.noise)

    def to_ground(self, x: float, y: float, position_mm: float) -> tuple[float, float]:
        """The ground position that a pixel's centre shows."""
        scale = self.settings.mm_per_pixel
        return (x - (self.settings.width - 1) / 2) * scale, -(self._top(position_mm) + y) * scale

    def mask(self, position_mm: float) -> np.ndarray:
        """The true (H, W) bool mask."""
        pieces = self._pieces(position_mm)
        return np.vstack([self._painter.mask(self._materials(n))[rows] for n, rows, _ in pieces])

    def pixels(self, position_mm: float, layout: Layout = "RGB8", exposure: int = 0) -> np.ndarray:
        """The picture in a pixel format, or in named `BANDS`. `exposure` picks the noise."""
        # A Bayer mosaic is fixed to the sensor, so each strip comes in two phases.
        phase = self._top(position_mm) % 2 if str(layout).startswith("Bayer") else 0
        pieces = [(self._strip(n, layout, phase)[a], b) for n, a, b in self._pieces(position_mm)]
        out = np.empty((self.settings.height, *pieces[0][0].shape[1:]), np.uint8)
        start = exposure * 7919 % _NOISE_OFFSETS
        noise = self._noise(out.size)[start : start + out.size].reshape(out.shape)
        for piece, rows in pieces:
            cv2.add(_rows(piece), _rows(noise[rows]), dst=_rows(out[rows]))
        spare_bits = find_format(layout).bits - 8 if isinstance(layout, str) else 0
        return out.astype(np.uint16) << spare_bits if spare_bits else out

    def _top(self, position_mm: float) -> int:
        return round(-position_mm / self.settings.mm_per_pixel - (self.settings.height - 1) / 2)

    def _pieces(self, position_mm: float) -> Iterator[tuple[int, slice, slice]]:
        """Each strip in view, its rows in view, and where they are in the picture."""
        top = self._top(position_mm)
        bottom = top + self.settings.height
        for strip in range(top // STRIP_ROWS, (bottom - 1) // STRIP_ROWS + 1):
            start = strip * STRIP_ROWS
            first, stop = max(top, start), min(bottom, start + STRIP_ROWS)
            yield strip, slice(first - start, stop - start), slice(first - top, stop - top)

    def _paint(self, strip: int, bands: tuple[str, ...]) -> np.ndarray:
        if unknown := set(bands) - set(BANDS):
            raise InputError(f"the simulator has no band {min(unknown)!r}, only {', '.join(BANDS)}")
        planes = self._painter.planes(strip, self._materials(strip), bands)
        darker = [cv2.addWeighted(plane, 1, plane, 0, -self._noise_mean) for plane in planes]
        return cv2.merge(darker).reshape(*planes[0].shape, -1)

    def _lay_out(self, strip: int, layout: Layout, phase: int) -> np.ndarray:
        if not isinstance(layout, str):
            return self._planes(strip, layout)
        rgb, wanted = self._planes(strip, RGB), find_format(layout)
        if wanted.bayer:
            cell = wanted.order[2:] if phase else wanted.order[:2]
            return mosaic(rgb, f"Bayer{cell}8")
        if layout == "RGB8":
            return rgb
        return cv2.cvtColor(rgb, getattr(cv2, f"COLOR_RGB2{wanted.order.upper()}"))

    def _noise_bank(self, size: int) -> np.ndarray:
        rng = np.random.default_rng([self.settings.seed, 2**32 + 1])
        noise = rng.standard_normal(size + _NOISE_OFFSETS, np.float32)
        noise *= self.settings.noise
        noise += self._noise_mean + 0.5
        return noise.clip(0, 255, out=noise).astype(np.uint8)


def _rows(pixels: np.ndarray) -> np.ndarray:
    return pixels.reshape(len(pixels), -1)
