"""Reading a mask file as a few flat colours, however it was saved."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ImageOps

from fieldseg.errors import InputError
from fieldseg.images.header import GREY_MODES, opened, read_header

BLACK, WHITE, GREY_STEP = 0, 0xFFFFFF, 0x010101
TRANSPARENT = 1 << 24
MAX_COLOURS = 256


class MaskFile(NamedTuple):
    places: np.ndarray
    """(H, W) uint8: each pixel's place in `colours`."""
    colours: dict[int, int]
    """The places in use, and the colour of each: 0xRRGGBB or `TRANSPARENT`."""
    indexed: bool = False
    """Whether the places are the file's own palette indices."""


def channels(colours: np.ndarray | int) -> np.ndarray:
    return (np.asarray(colours)[..., None] >> np.array([16, 8, 0])) & 255


def colour_name(colour: int) -> str:
    """As users type it: a grey's value, or #rrggbb."""
    if colour == TRANSPARENT:
        return "transparent"
    return f"#{colour:06x}" if colour % GREY_STEP else str(colour // GREY_STEP)


def read_mask(path: Path) -> MaskFile:
    with opened(path) as file:
        picture = read_header(file)
        ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode == "P":
            swatch = picture.crop((0, 0, 256, 1))
            swatch.putdata(range(256))
            places, table = np.asarray(picture), _packed(np.asarray(swatch.convert("RGBA")))[0]
        elif picture.mode in GREY_MODES - {"LA"}:
            places, table = _grey_bytes(np.asarray(picture)), np.arange(256) * GREY_STEP
        else:
            packed = _packed(np.asarray(picture.convert("RGBA")))
            # Masks are long runs of one colour, so the ends of the runs hold every colour.
            table = np.union1d(packed[:, 0], packed[:, 1:][packed[:, 1:] != packed[:, :-1]])
            places = np.searchsorted(table, packed)
        if len(table) <= MAX_COLOURS:
            places = places.astype(np.uint8, copy=False)
            counts = cv2.calcHist([places], [0], None, [len(table)], [0, len(table)]).ravel()
        else:
            counts = np.bincount(places.ravel())
        if sharp := _sharpened(places, table, counts):
            return sharp
        if len(table) > MAX_COLOURS:
            raise InputError(f"{len(table):,} colours are too many for a mask; save it as PNG")
        colours = {int(place): int(table[place]) for place in np.flatnonzero(counts)}
        return MaskFile(places, colours, picture.mode == "P")


def _packed(rgba: np.ndarray) -> np.ndarray:
    words = rgba.view(">u4")[..., 0]
    return np.where(rgba[..., 3] < 128, TRANSPARENT, words >> 8).astype(np.int32)


def _grey_bytes(values: np.ndarray) -> np.ndarray:
    if values.dtype == np.uint8:
        return values
    peak = values.max()
    if not 0 <= values.min() <= peak <= 65535:
        raise InputError("a mask's values must be from 0 to 65535")
    if values.dtype.kind in "bf" and peak <= 1:
        return (values * np.float32(255)).round().astype(np.uint8)
    # Rounding up keeps a class numbered 1 apart from 0.
    return np.ceil(values / 257 if peak > 255 else values).astype(np.uint8)


def _sharpened(places: np.ndarray, table: np.ndarray, counts: np.ndarray) -> MaskFile | None:
    """The two colours of a mask with edges blended by anti-aliasing or JPEG, if it is one."""
    used = counts > 0
    if used.sum() <= 3 or (table[used] == TRANSPARENT).any():
        return None
    rgb = channels(table)
    first = counts.argmax()
    from_first = np.linalg.norm(rgb - rgb[first], axis=1)
    second = (counts * (from_first >= 0.75 * from_first[used].max())).argmax()
    from_second = np.linalg.norm(rgb - rgb[second], axis=1)
    span = from_first[second]
    if span < 64:
        return None
    noise = 0.15 * span if used.sum() > 16 else 0
    between = (np.minimum(from_first, from_second) > noise)[places]
    flat = cv2.morphologyEx(places.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3))) == 0
    astray = counts[from_first + from_second > 1.4 * span].sum()
    # A third class has flat patches, or a colour that is no blend of the two.
    if np.count_nonzero(between & flat) > 0.1 * between.sum() or astray > 0.1 * between.sum():
        return None
    ends = [int(table[first]), int(table[second])]
    if not any(end % GREY_STEP for end in ends):
        ends = [BLACK, WHITE] if ends[0] < ends[1] else [WHITE, BLACK]
    halfway = (from_second == from_first) & (ends[1] > ends[0])
    nearer_second = (from_second < from_first) | halfway
    return MaskFile(nearer_second.view(np.uint8)[places], dict(enumerate(ends)))
