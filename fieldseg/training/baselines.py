"""The untrained methods that a model should beat."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from fieldseg.frame import Image
from fieldseg.segment.features import colour_features
from fieldseg.segment.vote import median_filter

MEDIAN = 9


def _above_otsu(values: np.ndarray) -> np.ndarray:
    """Otsu's threshold on 256 levels between the picture's lowest and highest value."""
    levels = cv2.normalize(values, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1].view(bool)


def _segment(index: str, is_plant: Callable[[np.ndarray], np.ndarray], image: Image) -> np.ndarray:
    return median_filter(is_plant(colour_features(image.rgb(), [index])[..., 0]), MEDIAN)


BASELINES: dict[str, Callable[[Image], np.ndarray]] = {
    "exg-otsu": partial(_segment, "exg", _above_otsu),
    "mexg-otsu": partial(_segment, "mexg", _above_otsu),
    "exgr-zero": partial(_segment, "exgr", lambda values: values > 0),
}
