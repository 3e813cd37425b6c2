"""Listing the pictures in a folder."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath

from fieldseg.errors import InputError
from fieldseg.frame import Image
from fieldseg.images.read import read_rgb

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp"})


def find_files(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES) -> Iterator[Path]:
    """Files under `folder` with one of `suffixes` in any case, by name. Hidden ones are skipped."""
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if entry.is_dir():
            yield from find_files(entry, suffixes)
        elif entry.suffix.lower() in suffixes:
            yield entry


@dataclass(frozen=True, slots=True)
class ImageSource:
    """One picture on disk, not yet read."""

    name: PurePath
    """Its path below the folder that was searched."""
    files: tuple[Path, ...]
    """One file, or one per band."""

    def read(self) -> Image:
        return Image(read_rgb(self.files[0]))


def find_images(path: Path) -> Iterator[ImageSource]:
    """The picture at `path`, or those under that folder, by name."""
    if not path.is_dir():
        yield ImageSource(PurePath(path.name), (path,))
        return
    for file in find_files(path):
        yield ImageSource(file.relative_to(path), (file,))
