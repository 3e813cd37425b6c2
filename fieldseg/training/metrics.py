"""How well a mask agrees with its labels."""

from typing import NamedTuple

import cv2
import numpy as np

from fieldseg.training.sample import PLANT, SOIL

SCORES = {
    "iou": "IoU",
    "dice": "Dice",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "npv": "NPV",
    "accuracy": "Accuracy",
}
"""The properties of `Confusion` that are reported, and their headings."""

SIZE_EDGES = (16, 64, 256, 1024, 4096, 16384)
"""Areas in pixels at which the next class of plant size begins."""


class Confusion(NamedTuple):
    """Counts of labelled pixels, with plant as the positive class.

    With no plants and none predicted, IoU and Dice are 1. Any other share of nothing is NaN.
    """

    tp: int
    fp: int
    fn: int
    tn: int

    @property
    def iou(self) -> float:
        return _share(self.tp, self.fp + self.fn, of_nothing=1.0)

    @property
    def dice(self) -> float:
        return _share(2 * self.tp, self.fp + self.fn, of_nothing=1.0)

    @property
    def sensitivity(self) -> float:
        return _share(self.tp, self.fn)

    @property
    def specificity(self) -> float:
        return _share(self.tn, self.fp)

    @property
    def precision(self) -> float:
        return _share(self.tp, self.fp)

    @property
    def npv(self) -> float:
        """Negative predictive value."""
        return _share(self.tn, self.fn)

    @property
    def accuracy(self) -> float:
        return _share(self.tp + self.tn, self.fp + self.fn)


def _share(right: int, wrong: int, of_nothing: float = float("nan")) -> float:
    return right / (right + wrong) if right + wrong else of_nothing


def confusion(mask: np.ndarray, labels: np.ndarray) -> Confusion:
    """Compare a bool mask with labels of the same shape. Unlabelled pixels do not count."""
    plant, soil = labels == PLANT, labels == SOIL
    plants, soils = int(np.count_nonzero(plant)), int(np.count_nonzero(soil))
    tp = int(np.count_nonzero(np.logical_and(plant, mask, out=plant)))
    fp = int(np.count_nonzero(np.logical_and(soil, mask, out=soil)))
    return Confusion(tp, fp, plants - tp, soils - fp)


class Plants:
    """The separate plants in one picture's labels: patches of plant pixels that touch."""

    def __init__(self, labels: np.ndarray) -> None:
        self._plant = labels == PLANT
        _, numbers = cv2.connectedComponents(self._plant.view(np.uint8))
        self._numbers = numbers[self._plant] - 1
        self._areas = np.bincount(self._numbers)
        self._sizes = np.digitize(self._areas, SIZE_EDGES)

    def tally(self, mask: np.ndarray) -> np.ndarray:
        """Four rows by size class: plants, those at least half found, pixels, and pixels found."""
        found = np.bincount(self._numbers[mask[self._plant]], minlength=len(self._areas))
        rows = (None, 2 * found >= self._areas, self._areas, found)
        return np.array([np.bincount(self._sizes, row, len(SIZE_EDGES) + 1) for row in rows], int)
