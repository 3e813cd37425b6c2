"""The engine for the second paper's models: features, then a compiled classifier."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fieldseg.frame import Image
from fieldseg.segment.bands import MEDIAN_SIZE, band_features
from fieldseg.segment.engine import Picture, RowTask, write_rows
from fieldseg.segment.forest import Forest
from fieldseg.segment.forest_kernel import CompiledForest
from fieldseg.segment.grey_median import grey_median
from fieldseg.segment.svm import GaussianSvm, LinearSvm
from fieldseg.segment.svm_kernel import CompiledGaussianSvm
from fieldseg.segment.vote import median_filter

_PIXELS_AT_A_TIME = 400_000
_FEWEST_ROWS = 64


class BandEngine:
    def __init__(self, classifier: Forest | LinearSvm | GaussianSvm, median: int) -> None:
        self._classifier, self._median = classifier, median
        self._classify: Callable[[np.ndarray], np.ndarray] = classifier.classify_columns
        if isinstance(classifier, Forest):
            self._classify = CompiledForest(classifier)
        elif isinstance(classifier, GaussianSvm):
            self._classify = CompiledGaussianSvm(classifier)

    def prepare(self, picture: Picture) -> RowTask:
        image = picture.image()
        image.require(self._classifier.bands)
        return partial(self._run, image)

    def _run(self, image: Image, first: int, stop: int, out: np.ndarray) -> int:
        step = max(_PIXELS_AT_A_TIME // image.pixels.shape[1], _FEWEST_ROWS)
        parts = (slice(top, min(top + step, stop)) for top in range(first, stop, step))
        return sum(write_rows(self._segment(image, rows), out[rows]) for rows in parts)

    def _segment(self, image: Image, rows: slice) -> np.ndarray:
        voters, wanted = _with_margin(rows, self._median // 2)
        neighbours, inner = _with_margin(voters, MEDIAN_SIZE // 2)
        part = image._replace(pixels=image.pixels[neighbours])
        planes = band_features(part, self._classifier.features, grey_median)[:, inner]
        plant = self._classify(planes.reshape(len(planes), -1))
        return median_filter(plant.reshape(planes.shape[1:]), self._median)[wanted]


def _with_margin(rows: slice, margin: int) -> tuple[slice, slice]:
    """The rows with a margin on both sides, and where in those the rows themselves are."""
    top = max(rows.start - margin, 0)
    return slice(top, rows.stop + margin), slice(rows.start - top, rows.stop - top)
