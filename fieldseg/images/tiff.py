"""TIFF files, which may hold any number of named bands as pages or channels."""

import math
import re
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile

from fieldseg.errors import InputError
from fieldseg.frame import RGB, Image
from fieldseg.images.bands import GREY, MAX_BANDS, band_name, check_volume, stack, widen
from fieldseg.images.header import ORIENTATION_TAG, check_size, upright

_ALPHA = {EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA}
_OME_NAME = re.compile(r'<Channel\b[^<>]*?\sName="([^"]*)"')
_GDAL_NAME = re.compile(r'<Item name="DESCRIPTION" sample="\d+"[^<>]*>([^<]*)')


def decode_tiff(file: BinaryIO) -> Image:
    with TiffFile(file) as tiff:
        listed: list[Any] = list(islice(tiff.pages, 16 * MAX_BANDS))
        pages = [page for page in listed if not (page.is_reduced or page.is_mask)]
        if not pages:
            raise InputError("damaged or cut short: the TIFF has no page")
        for page in pages:
            _check(page, tiff.filehandle.size)
        check_volume(
            max(page.imagewidth * page.imagelength for page in pages),
            sum(page.samplesperpixel for page in pages),
            max(page.dtype.itemsize for page in pages),
        )
        layers = [_pixels(page) for page in pages]
        names = _listed_names(tiff)
        if len(names) != sum(layer.shape[2] for layer in layers):
            layers = [_opaque(page, layer) for page, layer in zip(pages, layers, strict=True)]
            names = [
                name
                for page, layer in zip(pages, layers, strict=True)
                for name in _page_names(page, layer.shape[2])
            ]
    if names == [""]:
        return Image(layers[0], GREY)
    bands = (band_name(name) or f"band{number}" for number, name in enumerate(names, 1))
    return stack([Image(layer, tuple(islice(bands, layer.shape[2]))) for layer in layers])


def _check(page: Any, file_size: int) -> None:
    check_size(page.imagewidth, page.imagelength)
    check_size(page.tilewidth, page.tilelength)
    parts = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    if max(map(sum, parts)) > file_size or not page.size:
        raise InputError("the file is cut short")
    # tifffile would paint them black. Only a sparse file's gaps, which have no place, mean that.
    lost = len(parts) < math.prod(page.chunked) or any(place and not size for place, size in parts)
    if lost or not any(page.databytecounts):
        raise InputError("the file is damaged: parts of the picture are missing")
    if page.imagedepth != 1 or (page.dtype.kind != "f" and page.dtype not in ("u1", "u2", "?")):
        raise InputError(f"{page.dtype} {page.shape} is not a flat 8-bit, 16-bit or float picture")


def _is_colour(page: Any) -> bool:
    return page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE) or (
        page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
    )


def _pixels(page: Any) -> np.ndarray:
    """The page as upright (H, W, N) uint8, uint16 or float32."""
    if not _is_colour(page) and page.photometric > PHOTOMETRIC.MINISBLACK:
        raise InputError("its colours are neither RGB nor grey; save it as RGB")
    planes, _, height, width, channels = page.shaped
    stored = page.asarray(maxworkers=1).reshape(planes, height, width, channels)
    pixels = np.moveaxis(stored, 0, 2).reshape(height, width, -1)
    if page.photometric == PHOTOMETRIC.PALETTE:
        pixels = (page.colormap.T >> 8).astype(np.uint8)[pixels[..., 0].astype(np.uint16)]
    elif pixels.dtype.kind == "f":
        pixels = pixels.astype(np.float32, copy=False)
    else:
        if page.bitspersample not in (8, 16):
            pixels = widen(pixels, page.bitspersample)
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            pixels = ~pixels
    return upright(pixels, page.tags.valueof(ORIENTATION_TAG, 1))


def _opaque(page: Any, pixels: np.ndarray) -> np.ndarray:
    undeclared = _is_colour(page) and pixels.shape[2] == 4 and not page.extrasamples
    if undeclared or _ALPHA.intersection(page.extrasamples[-1:]):
        return np.ascontiguousarray(pixels[..., :-1])
    return pixels


def _listed_names(tiff: TiffFile) -> list[str]:
    """The band names as tifffile, ImageJ, OME or GDAL keep them."""
    for metadata in (*(tiff.shaped_metadata or ())[:1], tiff.imagej_metadata or {}):
        for key in ("bands", "band_names", "channels", "Labels"):
            if isinstance(names := metadata.get(key), list):
                return list(map(str, names))
    gdal = tiff.pages.first.tags.valueof("GDAL_METADATA", "")
    return _OME_NAME.findall(tiff.ome_metadata or "") or _GDAL_NAME.findall(gdal)


def _page_names(page: Any, count: int) -> list[str]:
    if _is_colour(page):
        return [*RGB, *[""] * (count - 3)]
    if count > 1:
        return [""] * count
    described = page.description if re.fullmatch(r"[\w -]{1,32}", page.description) else ""
    return [page.tags.valueof("PageName", described)]
