"""The pictures on offer: a bounded, evenly spread choice, and all that already have strokes."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath

import numpy as np

from fieldseg.batch import Problems
from fieldseg.cameras.playlist import VIDEO_SUFFIXES, Playlist
from fieldseg.errors import InputError
from fieldseg.files import write_atomically
from fieldseg.frame import Frame
from fieldseg.images.find import ImageSource, find_files, find_images
from fieldseg.images.write import encode
from fieldseg.recording.reader import SUFFIX
from fieldseg.segment.develop import develop
from fieldseg.training.datasets.pairs import split_masks
from fieldseg.training.datasets.strokes import strokes_path
from fieldseg.training.teach.learn import spread

MAX_STILLS = 200
MAX_FRAMES = 64
MAX_FRAME_BYTES = 256 << 20

_CLIP_SUFFIXES = VIDEO_SUFFIXES | {SUFFIX}

NamedFrame = tuple[PurePath, Frame]


@dataclass(frozen=True, eq=False)
class Picture:
    folder: Path
    name: PurePath
    source: ImageSource | Frame

    @property
    def id(self) -> str:
        """The same in every run, so that an open page outlasts a restart."""
        return hashlib.sha256(os.fsencode(self.name)).hexdigest()[:16]

    @property
    def strokes_file(self) -> Path:
        return _inside(self.folder, strokes_path(self.folder, self.name))

    def read(self) -> np.ndarray:
        """The RGB that a model sees."""
        if isinstance(source := self.source, Frame):
            return develop(source.pixels, source.pixel_format, source.gains)
        for file in source.files:
            _inside(self.folder, file)
        return np.ascontiguousarray(source.read().rgb())

    def keep(self, rgb: np.ndarray) -> None:
        """Give a clip's frame a file, without which its strokes could not be trained on."""
        path = _inside(self.folder, self.folder / self.name)
        if isinstance(self.source, Frame) and not path.exists():
            write_atomically(path, encode(rgb, ".png"))


def teaching_folder(path: Path) -> Path:
    """Where the strokes for `path` go, and so what `fieldseg train` is given."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_dir():
        return path
    return _frames_folder(path) if path.suffix.lower() in _CLIP_SUFFIXES else path.parent


def find_pictures(
    path: Path, progress: Callable[[Iterable[NamedFrame]], Iterable[NamedFrame]] = iter
) -> list[Picture]:
    folder = teaching_folder(path)
    if path.is_dir():
        clips = [clip for clip in find_files(path, _CLIP_SUFFIXES) if _is_inside(path, clip)]
        stills = list(find_images(path))
    elif path.suffix.lower() in _CLIP_SUFFIXES:
        clips, stills = [path], list(find_images(folder)) if folder.is_dir() else []
    else:
        clips, stills = [], list(find_images(_inside(folder, path)))
    stills = [still for still in stills if all(_is_inside(folder, file) for file in still.files)]
    photos = split_masks(stills)[0]
    chosen = [photos[index] for index in spread(np.arange(len(photos)), MAX_STILLS)]
    chosen += [still for still in stills if strokes_path(folder, still.name).exists()]
    sources: dict[PurePath, ImageSource | Frame] = {}
    sources.update(_thin(progress(_frames(clips, folder))) if clips else ())
    sources.update((still.name, still) for still in chosen)
    if not sources:
        raise InputError(f"{path}: holds no readable pictures, videos or recordings")
    return [Picture(folder, name, sources[name]) for name in sorted(sources)]


def _frames_folder(clip: Path) -> Path:
    return clip.with_name(f"{clip.name}-frames")


def _frames(clips: list[Path], folder: Path) -> Iterator[NamedFrame]:
    problems = Problems()
    for clip in clips:
        below = PurePath(_frames_folder(clip).relative_to(folder))
        for shot in Playlist([clip], problems):
            yield below / shot.name.name, shot.load()


def _thin(frames: Iterable[NamedFrame]) -> list[NamedFrame]:
    """Every 2ⁿth frame, in one pass over a clip of unknown length."""
    kept: list[NamedFrame] = []
    step = 1
    for index, named in enumerate(frames):
        if index % step == 0:
            kept.append(named)
            held = sum(frame.pixels.nbytes for _, frame in kept)
            if len(kept) > MAX_FRAMES or (held > MAX_FRAME_BYTES and len(kept) > 2):
                kept, step = kept[::2], 2 * step
    return kept


def _is_inside(folder: Path, path: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _inside(folder: Path, path: Path) -> Path:
    if not _is_inside(folder, path):
        raise InputError(f"{path}: a link leads out of {folder}; copy the files in instead")
    return path
