"""Decoding picture files."""

import re
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np

from fieldseg.errors import InputError
from fieldseg.frame import Image
from fieldseg.images.bands import GREY, fill_scale
from fieldseg.images.complaints import complaints
from fieldseg.images.header import GREY_MODES, TIFF_STARTS, opened, read_header

_JPEG_END = b"\xff\xd9"
# Many cameras pad a sound JPEG with a few bytes, which libjpeg also calls corrupt.
_JPEG_DAMAGE = re.compile(
    rb"(?i)premature end.*|bad \w+ code|instead of RST|\d{3,} extraneous bytes before marker 0xd9"
)

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_FATAL)


def decode(file: BinaryIO) -> Image:
    """A file's content, upright and without alpha. Call it within `decoding`."""
    start = file.read(2)
    file.seek(0)
    if start in TIFF_STARTS:
        from fieldseg.images.tiff import decode_tiff  # tifffile is slow to import

        return decode_tiff(file)
    header = read_header(file)
    header_end = file.tell()
    file.seek(0)
    data = file.read()
    if header.format == "JPEG" and data.rfind(_JPEG_END) < header_end:
        raise InputError("the file is cut short")
    grey = header.mode in GREY_MODES
    flags = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_COLOR_RGB)
    with complaints() as said:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if pixels is None or _JPEG_DAMAGE.search(said):
        raise InputError("the file is damaged or cut short")
    return Image(pixels[..., None], GREY) if grey else Image(pixels)


def read_image(path: Path) -> Image:
    """The picture in one file, with all its bands."""
    with opened(path) as file:
        return fill_scale(decode(file))


def read_rgb(path: Path) -> np.ndarray:
    """The picture as (H, W, 3) uint8 RGB, turned upright. One without colour comes as a preview."""
    return read_image(path).preview()
