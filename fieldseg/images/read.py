"""Decoding picture files."""

import re
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np
import simplejpeg
from PIL.ImageFile import ImageFile

from fieldseg.errors import InputError
from fieldseg.frame import Image
from fieldseg.images.bands import GREY, fill_scale
from fieldseg.images.header import (
    GREY_MODES,
    TIFF_STARTS,
    opened,
    orientation_of,
    read_header,
    upright,
)

# libjpeg complains about these too, but the picture is whole. Many cameras pad with a few bytes.
_HARMLESS = re.compile(r"\b\d\d? extraneous bytes|unknown JFIF|Invalid SOS param|Unknown Adobe")


def decode(file: BinaryIO) -> Image:
    """A file's content, upright and without alpha. Call it within `decoding`."""
    start = file.read(2)
    file.seek(0)
    if start in TIFF_STARTS:
        from fieldseg.images.tiff import decode_tiff  # tifffile is slow to import

        return decode_tiff(file)
    header = read_header(file)
    grey, orientation = header.mode in GREY_MODES, orientation_of(header)
    file.seek(0)
    try:
        pixels = np.atleast_3d(_pixels(file, header, grey))
    except (OSError, ValueError, imagecodecs.PngError):
        raise InputError("the file is damaged or cut short") from None
    if grey or pixels.shape[2] < 3:
        return Image(upright(pixels[..., :1], orientation), GREY)
    return Image(upright(pixels[..., :3], orientation))


def _pixels(file: BinaryIO, header: ImageFile, grey: bool) -> np.ndarray:
    if header.format == "JPEG":
        return _decode_jpeg(file.read(), "GRAY" if grey else "RGB")
    if header.format == "PNG":
        return imagecodecs.png_decode(file.read())  # Pillow would drop 16-bit colour to 8
    return np.asarray(header.convert("L" if grey else "RGB"))


def _decode_jpeg(data: bytes, colours: str) -> np.ndarray:
    """Strictly, since other decoders pass a damaged JPEG off as one that is half grey."""
    try:
        return simplejpeg.decode_jpeg(data, colours)
    except ValueError as complaint:
        if not _HARMLESS.search(str(complaint)) or b"\xff\xd9" not in data[len(data) // 2 :]:
            raise
        return simplejpeg.decode_jpeg(data, colours, strict=False)


def read_image(path: Path) -> Image:
    """The picture in one file, with all its bands."""
    with opened(path) as file:
        return fill_scale(decode(file))


def read_rgb(path: Path) -> np.ndarray:
    """The picture as (H, W, 3) uint8 RGB, turned upright. One without colour comes as a preview."""
    return read_image(path).preview()
