"""What a picture file says about itself, checked before any pixel is decoded."""

import logging
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL.BmpImagePlugin import BmpImageFile
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile

from fieldseg.errors import InputError
from fieldseg.frame import MAX_PIXELS

MAX_BYTES = 1 << 30
ORIENTATION_TAG = 274
GREY_MODES = frozenset({"1", "L", "LA", "I", "I;16", "I;16B", "F"})
TIFF_STARTS = (b"II", b"MM")

_SMALL_BYTES = 1 << 20
_READERS: dict[bytes, type[ImageFile]] = {
    b"\xff\xd8": JpegImageFile,
    b"\x89P": PngImageFile,
    b"BM": BmpImageFile,
    **dict.fromkeys(TIFF_STARTS, TiffImageFile),
}

# What matters in their remarks about a file comes back as an error.
warnings.filterwarnings("ignore", module=r"PIL\.")
for _library in ("PIL", "imagecodecs", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


@contextmanager
def decoding(source: object) -> Iterator[None]:
    """Name `source` in any failure. On a damaged file, decoders raise errors of every type."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except Exception as error:
        cause = getattr(error, "strerror", None) or f"damaged or unreadable picture ({error})"
        raise InputError(f"{source}: {cause}") from None


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """A picture file, within `decoding`."""
    with decoding(path):
        status = path.stat()
        if status.st_size > MAX_BYTES:
            raise InputError(f"larger than the limit of {MAX_BYTES >> 30} GiB")
        if not stat.S_ISREG(status.st_mode):
            raise InputError("not a file")
        # Each system call hands over the GIL, so a small file is read in one.
        small = status.st_size <= _SMALL_BYTES
        with path.open("rb", buffering=0 if small else -1) as file:
            yield BytesIO(file.read(status.st_size)) if small else file


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")


def read_header(file: BinaryIO) -> ImageFile:
    """The picture as Pillow sees it, not yet decoded. Its content gives the format."""
    start = file.read(2)
    if start not in _READERS:
        raise InputError("not a JPEG, PNG, TIFF or BMP picture" if start else "the file is empty")
    file.seek(0)
    header = _READERS[start](file)
    check_size(*header.size)
    return header


def is_grey(path: Path) -> bool:
    try:
        with opened(path) as file:
            return read_header(file).mode in GREY_MODES
    except InputError:
        return False


def orientation_of(header: ImageFile) -> int:
    if header.format == "PNG" and "exif" not in header.info:
        return 1  # Pillow would decode every pixel to look further
    return header.getexif().get(ORIENTATION_TAG, 1)


def read_orientation(path: Path) -> int:
    """The file's EXIF orientation: 1 if it is stored upright."""
    try:
        with opened(path) as file:
            return orientation_of(read_header(file))
    except InputError:
        return 1


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Stored pixels, turned and mirrored as their EXIF orientation asks."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)
