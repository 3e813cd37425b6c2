"""Telling the annotation formats apart, and finding the pictures that they name."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import takewhile
from operator import eq
from os.path import normpath
from pathlib import Path, PurePath, PureWindowsPath
from typing import NamedTuple

from pydantic_core import from_json

from fieldseg.errors import InputError
from fieldseg.files import read_text, validating
from fieldseg.images.find import ImageSource
from fieldseg.training.datasets.classes import folded
from fieldseg.training.datasets.coco import read_coco
from fieldseg.training.datasets.cvat import read_cvat
from fieldseg.training.datasets.labelme import read_labelme
from fieldseg.training.datasets.shapes import Page

EXPORT_SUFFIXES = frozenset({".json", ".xml"})
MAX_EXPORT_BYTES = 128 << 20


class Entry(NamedTuple):
    document: Path
    page: Page
    picture: ImageSource | None


def read_export(path: Path) -> list[Page]:
    """The pages of a COCO, LabelMe or CVAT file: none if it is something else."""
    try:
        if not path.is_file():
            raise InputError("not a file")
        if path.stat().st_size > MAX_EXPORT_BYTES:
            raise InputError(f"larger than the limit of {MAX_EXPORT_BYTES >> 20} MiB")
        if path.suffix.lower() == ".xml":
            return read_cvat(path)
        document = _read_json(path)
        with validating(""):
            if isinstance(document, dict) and "annotations" in document:
                return read_coco(document)
            if isinstance(document, dict) and "shapes" in document:
                return read_labelme(document, partial(_read_json, path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
    return []


def _read_json(path: Path) -> object:
    text = read_text(path, MAX_EXPORT_BYTES)
    try:
        return from_json(text)
    except ValueError as error:
        raise InputError(f"not valid JSON: {error}") from None


def locate(pages: Sequence[tuple[Path, Page]], pictures: Iterable[ImageSource]) -> list[Entry]:
    """Give each page its picture. Tools write paths from another folder, or another machine."""
    by_name = defaultdict(list)
    for picture in pictures:
        for file in {*picture.files, picture.files[0].with_name(picture.name.name)}:
            by_name[folded(file.name)].append((file, picture))
    chosen: list[tuple[tuple[int, ...], ImageSource | None]] = []
    best: dict[ImageSource | None, tuple[int, ...]] = {}
    for document, page in pages:
        written = PurePath(PureWindowsPath(page.picture).as_posix())
        ranked = sorted(
            ((_likeness(document, written, f), p) for f, p in by_name[folded(written.name)]),
            key=lambda each: each[0],
        )
        if len(ranked) > 1 and ranked[-1][0] == ranked[-2][0]:
            both = " or ".join(str(picture.files[0]) for _, picture in ranked[-2:])
            raise InputError(f"{document}: {page.picture!r} could be {both}")
        score, found = ranked[-1] if ranked else ((), None)
        chosen.append((score, found))
        best[found] = max(best.get(found, ()), score)
    # A page whose own picture is missing must not take a namesake from another folder.
    return [
        Entry(document, page, found if score == best[found] else None)
        for (document, page), (score, found) in zip(pages, chosen, strict=True)
    ]


def _likeness(document: Path, written: PurePath, file: Path) -> tuple[int, ...]:
    def shared(first: Sequence[str], second: Sequence[str]) -> int:
        return sum(takewhile(bool, map(eq, map(folded, first), map(folded, second))))

    subset = folded(document.stem).rpartition("_")[2]  # instances_train.json
    return (
        normpath(document.parent / written) == normpath(file),
        shared(written.parts[::-1], file.parts[::-1]),
        subset in map(folded, file.parts[-3:-1]),
        shared(document.parts, file.parts),
        file.name == written.name,
    )
