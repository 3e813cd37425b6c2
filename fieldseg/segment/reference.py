"""The plain, slow definition of a mask, and the check that compiled models agree with it."""

from collections.abc import Iterator

import cv2
import numpy as np

from fieldseg.frame import NEUTRAL, Gains, Layout
from fieldseg.segment.codegen import colour_slabs
from fieldseg.segment.develop import develop
from fieldseg.segment.model import Model
from fieldseg.segment.segmenter import Segmenter


def median_filter(plant: np.ndarray, size: int) -> np.ndarray:
    """The median of a bool mask, with its borders repeated: a majority vote."""
    ones = np.ascontiguousarray(plant).view(np.uint8)
    votes = cv2.boxFilter(ones, -1, (size, size), normalize=False, borderType=cv2.BORDER_REPLICATE)
    return votes > size * size // 2


def segment(
    model: Model, pixels: np.ndarray, pixel_format: Layout = "RGB8", gains: Gains = NEUTRAL
) -> np.ndarray:
    """What `Segmenter` must return. Nothing is compiled, so it starts at once."""
    plant = model.classifier.classify(develop(pixels, pixel_format, gains))
    return median_filter(plant, model.median)


def disagreements(model: Model) -> Iterator[np.ndarray]:
    """For each of 256 slabs of the colour cube, the (N, 3) colours that compile wrongly."""
    compiled = Segmenter(model.replace(median=1))
    for slab in colour_slabs():
        yield slab[compiled(slab) != model.classifier.classify(slab)]
