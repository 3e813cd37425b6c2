"""Painting a strip of ground: first what each pixel is made of, then its light in each band."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from fieldseg.simulation.ground import Ground, Shape
from fieldseg.simulation.settings import FieldSettings

BANDS = ("red", "green", "blue", "nir", "fluorescence")
STRIP_ROWS = 128


class Material(NamedTuple):
    """A run of palette entries, from a dark tone to a light one, with a level for each band."""

    first: int
    tones: int
    dark: tuple[int, ...]
    light: tuple[int, ...]


# In painting order. Moss and algae have the colours of leaves, and less chlorophyll signal.
_MATERIALS = {
    "soil": Material(0, 96, (62, 48, 38, 55, 6), (178, 150, 122, 150, 14)),
    "algae": Material(96, 32, (53, 95, 43, 80, 30), (104, 156, 70, 130, 60)),
    "moss": Material(128, 32, (44, 84, 38, 110, 45), (116, 170, 76, 190, 100)),
    "stone": Material(160, 16, (105, 100, 96, 95, 8), (190, 183, 172, 170, 14)),
    "straw": Material(176, 16, (165, 140, 100, 150, 12), (220, 196, 150, 200, 20)),
    "leaf": Material(192, 64, (44, 84, 38, 160, 120), (116, 170, 76, 235, 210)),
}
_PALETTES = dict(
    zip(
        BANDS,
        np.vstack([np.linspace(m.dark, m.light, m.tones) for m in _MATERIALS.values()])
        .T.round()
        .astype(np.uint8, order="C"),
        strict=True,
    )
)
_TEXTURE_ROWS = 11 * STRIP_ROWS
_MARGIN = 16  # painted above and below a strip, so that blurs leave no seam
_SHADOW_SCALE = 8
_SHADOW_LEVEL = 125
_SUBPIXEL_BITS = 4


class Painter:
    """Strip `n` covers the pixel rows from `n * STRIP_ROWS` on; rows count against the travel."""

    def __init__(self, settings: FieldSettings, ground: Ground) -> None:
        self._settings, self._ground = settings, ground
        self._texture = _soil_texture(settings)

    def materials(self, strip: int) -> np.ndarray:
        """Each pixel's palette entry, with margins."""
        top = strip * STRIP_ROWS - _MARGIN
        rows = np.arange(top, top + STRIP_ROWS + 2 * _MARGIN)
        soil = self._texture.take(rows, axis=0, mode="wrap")
        canvas = soil.copy()
        shapes = self._shapes(top)
        for kind, material in _MATERIALS.items():
            chosen = [shape for shape in shapes if shape.kind == kind]
            for shape in chosen:
                entry = material.first + int(shape.tone * material.tones)
                cv2.fillPoly(canvas, [self._pixels(shape, top)], entry, shift=_SUBPIXEL_BITS)
            if kind == "moss" and chosen:  # moss is as rough as the soil under it
                np.copyto(canvas, soil // 3 + material.first, where=canvas >= material.first)
        return canvas

    def mask(self, materials: np.ndarray) -> np.ndarray:
        return materials[_MARGIN:-_MARGIN] >= _MATERIALS["leaf"].first

    def planes(self, strip: int, materials: np.ndarray, bands: Sequence[str]) -> list[np.ndarray]:
        light = self._light(strip * STRIP_ROWS - _MARGIN)
        inner = materials[_MARGIN - 1 : 1 - _MARGIN]
        planes = [cv2.blur(cv2.LUT(inner, _PALETTES[band]), (3, 3))[1:-1] for band in bands]
        return planes if light is None else [cv2.multiply(p, light, scale=1 / 255) for p in planes]

    def _light(self, top: int) -> np.ndarray | None:
        shadows = [shape for shape in self._shapes(top) if shape.kind == "shadow"]
        if not shadows:
            return None
        width = self._settings.width
        size = (STRIP_ROWS + 2 * _MARGIN) // _SHADOW_SCALE, width // _SHADOW_SCALE + 1
        coarse = np.full(size, 255, np.uint8)
        for shape in shadows:
            outline = self._pixels(shape, top) // _SHADOW_SCALE
            cv2.fillPoly(coarse, [outline], _SHADOW_LEVEL, shift=_SUBPIXEL_BITS)
        light = cv2.resize(cv2.blur(coarse, (3, 3)), None, fx=_SHADOW_SCALE, fy=_SHADOW_SCALE)
        return light[_MARGIN:-_MARGIN, :width]

    def _shapes(self, top: int) -> list[Shape]:
        scale = self._settings.mm_per_pixel
        return self._ground.shapes(-(top + STRIP_ROWS + 2 * _MARGIN) * scale, -top * scale)

    def _pixels(self, shape: Shape, top: int) -> np.ndarray:
        settings = self._settings
        points = shape.outline * (1, -1) / settings.mm_per_pixel + ((settings.width - 1) / 2, -top)
        return (points * 2**_SUBPIXEL_BITS).round().astype(np.int32)


def _soil_texture(settings: FieldSettings) -> np.ndarray:
    """Clods, crumbs and grain. It repeats along the track without a seam."""
    rng = np.random.default_rng([settings.seed, 2**32])
    texture = np.full((_TEXTURE_ROWS, settings.width), 48, np.float32)
    for size, strength in ((128, 7), (32, 7), (8, 9), (2, 8)):
        coarse = rng.standard_normal(
            (_TEXTURE_ROWS // size, settings.width // size + 1), np.float32
        )
        wrapped = np.pad(coarse * strength, ((1, 1), (0, 0)), "wrap")
        texture += cv2.resize(wrapped, None, fx=size, fy=size)[size:-size, : settings.width]
    return texture.clip(0, _MATERIALS["soil"].tones - 1).astype(np.uint8)
