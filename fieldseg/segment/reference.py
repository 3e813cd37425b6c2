"""The plain, slow definition of a mask, and the check that compiled models agree with it."""

from collections.abc import Iterator

import numpy as np

from fieldseg.frame import NEUTRAL, Gains, Layout
from fieldseg.segment.codegen import colour_slabs
from fieldseg.segment.develop import as_image
from fieldseg.segment.model import Model
from fieldseg.segment.segmenter import Segmenter
from fieldseg.segment.tree import Tree
from fieldseg.segment.vote import median_filter


def segment(
    model: Model, pixels: np.ndarray, pixel_format: Layout = "RGB8", gains: Gains = NEUTRAL
) -> np.ndarray:
    """What `Segmenter` must return. Nothing is compiled, so it starts at once."""
    image, classifier = as_image(pixels, pixel_format, gains), model.classifier
    plant = (
        classifier.classify(image.rgb())
        if isinstance(classifier, Tree)
        else classifier.classify(image)
    )
    return median_filter(plant, model.median)


def disagreements(model: Model) -> Iterator[int]:
    """For each of 256 pictures, the number of pixels that the compiled model gets wrong.

    For a tree, the pictures hold every colour. Other models see their neighbourhood, so no list of
    inputs is complete: they get seeded patches and noise.
    """
    plain = model.replace(median=1)
    compiled, bands = Segmenter(plain), model.classifier.bands
    pictures = colour_slabs() if isinstance(model.classifier, Tree) else _patchwork(len(bands))
    for pixels in pictures:
        yield int(np.count_nonzero(compiled(pixels, bands) != segment(plain, pixels, bands)))


def _patchwork(bands: int) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    for _ in range(256):
        patches = rng.uniform(20, 220, (2, 12, 1)) + rng.normal(0, 25, (2, 12, bands))
        pixels = rng.normal(patches.repeat(11, axis=0).repeat(11, axis=1), rng.uniform(1, 20))
        yield pixels.clip(0, 255).astype(np.uint8)
