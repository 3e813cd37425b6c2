"""Drawing masks over pictures, and writing both to files."""

import struct
import zlib
from pathlib import Path
from typing import cast

import cv2
import imagecodecs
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
        if suffix.lower() == ".png":
            return _mask_png(picture)
        picture = picture.view(np.uint8) * np.uint8(255)
    elif picture.ndim == 3:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(suffix, picture)[1].tobytes()


def _mask_png(mask: np.ndarray) -> bytes:
    """With OpenCV's PNG writer and its older zlib, a mask costs more to save than to compute."""
    height, width = mask.shape
    rows = np.zeros((height, 1 + width), np.uint8)  # each starts with 0, for "not filtered"
    np.negative(mask.view(np.uint8), out=rows[:, 1:])
    header = struct.pack(">IIB4x", width, height, 8)
    chunks = (
        b"IHDR" + header,
        b"IDAT" + imagecodecs.zlibng_encode(cast(bytes, rows.data), level=1),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def write_picture(path: Path, picture: np.ndarray) -> None:
    write_atomically(path, encode(picture, path.suffix), durable=False)
