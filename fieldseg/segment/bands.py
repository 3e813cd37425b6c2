"""Features of multiband pictures and of a pixel's neighbourhood, as in the second paper.

A feature's name is a band (`nir`), a colour feature (`hsv_h`), `ndvi`, a ratio of two bands
(`nir/red`), or the median of a band or channel over 15×15 pixels (`hsv_h@15`).
"""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Annotated, Self

import cv2
import numpy as np
from pydantic import Field, StringConstraints, model_validator

from fieldseg.files import Document
from fieldseg.frame import RGB, Image
from fieldseg.segment.features import CHANNELS, COLOUR_FEATURES, colour_features

MAX_BANDS = 64
MAX_FEATURES = 256
MEDIAN_SIZE = 15

_MEDIAN = f"@{MEDIAN_SIZE}"
_HSV = ("hsv_h", "hsv_s", "hsv_v")
_MOST_BANDS_FOR_RATIOS = 6  # their number grows with the square

HSV_FEATURES = _HSV + tuple(name + _MEDIAN for name in _HSV)

BandName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,31}$")]


class BandClassifier(Document):
    """What the classifiers on these features have in common."""

    bands: tuple[BandName, ...] = Field(min_length=1, max_length=MAX_BANDS)
    features: tuple[str, ...] = Field(min_length=1, max_length=MAX_FEATURES)

    @model_validator(mode="after")
    def _features_have_their_bands(self) -> Self:
        for name in self.features:
            if not _is_known(name, self.bands):
                raise ValueError(f"no feature {name!r} from the bands {', '.join(self.bands)}")
        return self

    def classify(self, image: Image) -> np.ndarray:
        """The plain NumPy reference: an (H, W) bool mask."""
        planes = band_features(image, self.features)
        return self.classify_columns(planes.reshape(len(planes), -1)).reshape(planes.shape[1:])

    def classify_columns(self, columns: np.ndarray) -> np.ndarray:
        """Which pixels are plant, for float32 features of shape (features, pixels)."""
        raise NotImplementedError


def all_features(bands: Sequence[str]) -> tuple[str, ...]:
    """Every band, what can be derived from them, and a view of the neighbourhood."""
    has_colour = set(RGB) <= set(bands)
    names = [*bands, *(HSV_FEATURES if has_colour else (band + _MEDIAN for band in bands))]
    if {"nir", "red"} <= set(bands) and "ndvi" not in bands:
        names.append("ndvi")
    if len(bands) <= _MOST_BANDS_FOR_RATIOS:
        names += [f"{a}/{b}" for a, b in combinations(bands, 2) if not {a, b} <= set(RGB)]
    return tuple(names)


def band_features(
    image: Image,
    names: Sequence[str],
    median: Callable[[np.ndarray, int], np.ndarray] = cv2.medianBlur,
) -> np.ndarray:
    """Shape (features, H, W), float32. Bands are on the scale of 0 to 255, whatever their type."""
    plain = {name.removesuffix(_MEDIAN) for name in names}
    coloured = sorted(plain.intersection(COLOUR_FEATURES).difference(image.bands, RGB))
    colours = np.moveaxis(colour_features(image.rgb(), coloured), -1, 0) if coloured else ()
    ready = dict(zip(coloured, colours, strict=True))

    def plane(name: str) -> np.ndarray:
        if name in ready:
            return ready[name]
        if name.endswith(_MEDIAN):
            levels = cv2.convertScaleAbs(np.maximum(plane(name.removesuffix(_MEDIAN)), 0))
            return median(levels, MEDIAN_SIZE)
        if name == "ndvi" and name not in image.bands:
            nir, red = plane("nir"), plane("red")
            return (nir - red) / np.maximum(nir + red, 1)
        if "/" in name:
            above, below = name.split("/")
            return plane(above) / np.maximum(plane(below), 1)
        return image.levels(name).astype(np.float32, copy=False)

    planes = np.empty((len(names), *image.pixels.shape[:2]), np.float32)
    for index, name in enumerate(names):
        planes[index] = plane(name)
    return planes


def _is_known(name: str, bands: Sequence[str]) -> bool:
    has_colour = set(RGB) <= set(bands)
    if name.endswith(_MEDIAN):
        plain = name.removesuffix(_MEDIAN)
        return plain in bands or (has_colour and plain in CHANNELS)
    if name == "ndvi" and {"nir", "red"} <= set(bands):
        return True
    parts = name.split("/")
    return (len(parts) <= 2 and set(parts) <= set(bands)) or (
        has_colour and name in COLOUR_FEATURES
    )
