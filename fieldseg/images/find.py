"""Listing the pictures in a folder, and the files that are bands of one picture."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath

import numpy as np

from fieldseg.errors import InputError
from fieldseg.frame import RGB, Image
from fieldseg.images.bands import band_name, fill_scale, stack
from fieldseg.images.header import decoding, is_grey, opened
from fieldseg.images.read import decode, read_image

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp"})
MASK_WORDS = frozenset({"mask", "label", "labels", "gt", "seg", "annotation"})
MAX_FOLDER_DEPTH = 100

_LITTER = frozenset(
    {"__MACOSX", "@eaDir", "lost+found", "$RECYCLE.BIN", "System Volume Information"}
)
_ENDING = re.compile(r"(?i)(.+?)[_-](red[_-]edge|[a-z][a-z0-9]{0,31}|\d{3,4}nm)")
_KNOWN_BAND = re.compile(
    r"red|green|blue|rededge|n?ir|[sl]wir|uv|thermal|fluo|fluorescence|band\d+|nm\d+"
)


def _walk(folder: Path, suffixes: Collection[str]) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with its sorted file names. One that links lead back to is visited once."""
    seen = set()
    waiting = [folder]
    while waiting:
        here = waiting.pop()
        if len(here.parts) - len(folder.parts) > MAX_FOLDER_DEPTH:
            raise InputError(f"{folder}: folders nest deeper than the limit of {MAX_FOLDER_DEPTH}")
        names, folders = [], []
        try:
            status = here.stat()
            if (status.st_dev, status.st_ino) in seen:
                continue
            seen.add((status.st_dev, status.st_ino))
            with os.scandir(here) as entries:
                for entry in entries:
                    if entry.name.startswith(".") or entry.name in _LITTER:
                        continue
                    if _is_folder(entry):
                        folders.append(here / entry.name)
                    elif entry.name[entry.name.rfind(".") :].lower() in suffixes:
                        names.append(entry.name)
        except OSError as error:
            raise InputError(f"{here}: {error.strerror}") from None
        yield here, sorted(names)
        waiting += sorted(folders, reverse=True)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link to itself
        return False


def find_files(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES) -> Iterator[Path]:
    """Files under `folder` with one of `suffixes` in any case, by name. Hidden ones are skipped."""
    for here, names in _walk(folder, suffixes):
        yield from map(here.joinpath, names)


@dataclass(frozen=True, slots=True)
class ImageSource:
    """One picture on disk, not yet read."""

    name: PurePath
    """Its path below the folder that was searched."""
    files: tuple[Path, ...]
    """One file, or one per band."""
    bands: tuple[str, ...] = ()
    """With one file per band, the band of each: '' for a file that names its own."""

    def read(self) -> Image:
        if not self.bands:
            return read_image(self.files[0])
        parts = list(map(_read_band, self.files, self.bands))
        with decoding(self.files[0].with_name(self.name.name)):
            return fill_scale(stack(parts))


def _read_band(path: Path, band: str) -> Image:
    with opened(path) as file:
        image = decode(file)
    if not band:
        return image
    plane = image.pixels
    if len(image.bands) > 1:  # grey saved as RGB
        plane = plane.mean(axis=2, keepdims=True, dtype=np.float32).astype(plane.dtype)
    return Image(plane, (band,))


def find_images(path: Path) -> Iterator[ImageSource]:
    """The picture at `path`, or those under that folder, by name."""
    if not path.is_dir():
        yield ImageSource(PurePath(path.name), (path,))
        return
    for here, names in _walk(path, IMAGE_SUFFIXES):
        below = PurePath(here.relative_to(path))
        groups = _band_groups(here, names)
        for name in names:
            if name not in groups:
                yield ImageSource(below / name, (here / name,))
            elif name == next(iter(group := groups[name])):
                stem, band = _split(name)
                whole = stem + PurePath(name).suffix if group[name] or band == "rgb" else name
                files = tuple(map(here.joinpath, group))
                yield ImageSource(below / whole, files, tuple(group.values()))


def _split(name: str) -> tuple[str, str]:
    """`001_NIR.png` is ('001', 'nir'), and `001.png` is ('001', '')."""
    stem = name.rpartition(".")[0]
    match = _ENDING.fullmatch(stem)
    return (match[1], band_name(match[2])) if match else (stem, "")


def _band_groups(folder: Path, names: list[str]) -> dict[str, dict[str, str]]:
    """For each file that is part of a picture, all that picture's files with their bands."""
    stems = {stem for stem, band in map(_split, names) if _KNOWN_BAND.fullmatch(band)}
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names if stems else ():
        stem, band = _split(name)
        if stem in stems and band not in MASK_WORDS:
            families[stem][name] = "" if band == "rgb" else band
        elif (whole := name.rpartition(".")[0]) in stems:
            families[whole][name] = ""
    groups: dict[str, dict[str, str]] = {}
    for family in families.values():
        # A name alone proves little: `lettuce_red.jpg` may be a colour photograph.
        group = {
            name: band
            for name, band in sorted(family.items(), key=lambda item: _band_order(item[1]))
            if not band
            or (_KNOWN_BAND.fullmatch(band) and band not in RGB and len(family) > 1)
            or is_grey(folder / name)
        }
        if any(map(_KNOWN_BAND.fullmatch, group.values())):
            groups |= dict.fromkeys(group, group)
    return groups


def _band_order(band: str) -> tuple[int, str]:
    first = ("", *RGB)
    return first.index(band) if band in first else len(first), band
