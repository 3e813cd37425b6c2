"""Decoding picture files."""

from pathlib import Path

import cv2
import numpy as np

from fieldseg.errors import InputError


def read_rgb(path: Path) -> np.ndarray:
    """The picture as (H, W, 3) uint8 RGB, turned upright."""
    try:
        rgb = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if rgb is None:
        raise InputError(f"{path}: not a readable picture")
    return rgb
