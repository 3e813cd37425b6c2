"""Drawing masks over pictures, and writing both to files."""

from pathlib import Path

import cv2
import numpy as np

from fieldseg.files import write_atomically

OVERLAY_COLOUR = (255, 0, 200)  # nothing in a field is magenta


def overlay(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """A copy of the picture with its plants tinted."""
    tinted = cv2.transform(rgb, np.column_stack([np.eye(3), OVERLAY_COLOUR]) / 2)
    return cv2.copyTo(tinted, np.ascontiguousarray(mask).view(np.uint8), rgb.copy())


def encode(picture: np.ndarray, suffix: str) -> bytes:
    """An RGB picture, a grey one or a bool mask (as 0/255) in the format of `suffix`."""
    if picture.dtype == bool:
        picture = picture.view(np.uint8) * np.uint8(255)
    elif picture.ndim == 3:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(suffix, picture)[1].tobytes()


def write_picture(path: Path, picture: np.ndarray) -> None:
    write_atomically(path, encode(picture, path.suffix), durable=False)
