"""Pictures, videos and recordings on disk, as one sequence of frames."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, partial
from itertools import count
from pathlib import Path, PurePath
from typing import NamedTuple

import cv2

from fieldseg.batch import Problems
from fieldseg.errors import InputError
from fieldseg.frame import RGB, Frame, Image
from fieldseg.images.find import ImageSource, find_files, find_images
from fieldseg.images.write import write_picture
from fieldseg.recording.reader import SUFFIX, read_recording
from fieldseg.segment.develop import develop
from fieldseg.segment.model import Model

VIDEO_SUFFIXES = frozenset({".mp4", ".avi", ".mov", ".mkv", ".m4v", ".mts", ".webm"})
_STILL_INTERVAL_NS = 100_000_000


class Shot(NamedTuple):
    name: PurePath
    """A relative path ending in `.png`, and no other shot's."""
    load: Callable[[], Frame]
    """May be called from any thread."""
    model: Model | None = None
    """In a recording, the model that was live."""
    still: bool = False


class _Clip(NamedTuple):
    name: PurePath
    path: Path


class Playlist:
    """Each path's pictures by name, then its videos and recordings by name."""

    def __init__(self, paths: Sequence[Path], problems: Problems, skip: Collection[Path] = ()):
        """Folders in `skip` hold our own output, and are not searched."""
        self._problems = problems
        self._items = [item for path in paths for item in _find(path, skip)]
        self._names = _unique_names(self._items)

    @property
    def length(self) -> int | None:
        """The number of frames, if it is known without reading them."""
        return None if any(isinstance(i, _Clip) for i in self._items) else len(self._items)

    def check_output(self, folder: Path) -> None:
        """Refuse a folder where a shot's name could be that of an input."""
        if not folder.exists():
            return
        if not folder.is_dir():
            raise InputError(f"{folder}: is a file; name a folder for the output")
        real_folder = cache(os.path.realpath)

        def real(path: Path) -> tuple[str, str]:
            parent, name = os.path.split(os.path.realpath(path) if path.is_symlink() else path)
            return real_folder(parent), name

        sources = (item for item in self._items if isinstance(item, ImageSource))
        inputs = {real(file) for source in sources for file in source.files}
        for name in self._names:
            for target in (folder / name, folder / name.with_suffix(".jpg")):
                if real(target) in inputs:
                    raise InputError(f"{folder}: holds the input {target}; write somewhere else")

    def __iter__(self) -> Iterator[Shot]:
        for index, (item, name) in enumerate(zip(self._items, self._names, strict=True)):
            if isinstance(item, ImageSource):
                yield Shot(name, partial(_read_still, item, index), still=True)
                continue
            shots = _recording if item.path.suffix.lower() == SUFFIX else _video
            try:
                yield from shots(item.path, name)
            except InputError as error:
                self._problems.add(error)


def export_shot(shot: Shot, folder: Path) -> None:
    """Write the frame as a model sees it. A multiband frame gets a file per band."""
    frame, path = shot.load(), folder / shot.name
    if isinstance(frame.pixel_format, str):
        write_picture(path, develop(frame.pixels, frame.pixel_format, frame.gains))
        return
    image = Image(frame.pixels, frame.pixel_format)
    for index, band in enumerate(image.bands):
        plane = image.pixels[..., index]
        if plane.dtype.kind == "f":
            plane = (image.levels(band) * 257).round().clip(0, 65535).astype("uint16")
        write_picture(path.with_stem(f"{path.stem}_{band}"), plane)


def _find(path: Path, skip: Collection[Path]) -> list[ImageSource | _Clip]:
    suffixes = VIDEO_SUFFIXES | {SUFFIX}
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if not path.is_dir():
        is_clip = path.suffix.lower() in suffixes
        return [_Clip(PurePath(path.name), path)] if is_clip else list(find_images(path))
    root = path.resolve()
    inner = [f.relative_to(root) for f in map(Path.resolve, skip) if root in f.parents]
    clips = (_Clip(file.relative_to(path), file) for file in find_files(path, suffixes))
    everything: list[ImageSource | _Clip] = [*find_images(path), *clips]
    found = [item for item in everything if not any(map(item.name.is_relative_to, inner))]
    if not found:
        raise InputError(f"{path}: holds no pictures, videos or recordings")
    return found


def _unique_names(items: Sequence[ImageSource | _Clip]) -> list[PurePath]:
    """A picture's file, or a clip's folder. Case is ignored, as it is on a memory card."""
    ends = [".png" if isinstance(item, ImageSource) else "" for item in items]
    natural = [item.name.with_suffix(end) for item, end in zip(items, ends, strict=True)]
    keys = [str(name).casefold() for name in natural]
    folders = {key.rpartition("/")[0] for key in keys}
    taken = {str(path) for folder in map(PurePath, folders) for path in (folder, *folder.parents)}
    reserved = taken.union(keys)
    copies: dict[str, Iterator[int]] = {}
    names = []
    for item, name, key, end in zip(items, natural, keys, ends, strict=True):
        if key in taken:
            numbers = copies.setdefault(key, count(2))
            name = PurePath(f"{item.name}{end}")
            while str(name).casefold() in reserved:
                name = item.name.with_name(f"{item.name.stem}-{next(numbers)}{end}")
            reserved.add(str(name).casefold())
        taken.add(key)
        names.append(name)
    return names


def _read_still(source: ImageSource, index: int) -> Frame:
    pixels, bands = source.read()
    layout = "RGB8" if bands == RGB and pixels.dtype == "uint8" else bands
    time_ns, origin = index * _STILL_INTERVAL_NS, str(source.files[0])
    return Frame(pixels, layout, index, time_ns, 0, source=origin, replayed=True)


def _recording(path: Path, folder: PurePath) -> Iterator[Shot]:
    for frame, model in read_recording(path):
        yield Shot(folder / f"{frame.frame_id:08d}.png", partial(_ready, frame), model)


def _video(path: Path, folder: PurePath) -> Iterator[Shot]:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    try:
        index = 0
        while (result := capture.read())[0]:
            time_ns = round(capture.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
            origin = f"{path}#{index}"
            frame = Frame(result[1], "BGR8", index, time_ns, 0, source=origin, replayed=True)
            yield Shot(folder / f"{index:08d}.png", partial(_ready, frame))
            index += 1
        promised = capture.get(cv2.CAP_PROP_FRAME_COUNT)
    finally:
        capture.release()
    if index == 0:
        raise InputError(f"{path}: not a readable video")
    if index < 0.95 * promised - 1:  # some containers only estimate their length
        raise InputError(f"{path}: ends after {index} of its {promised:.0f} frames")


def _ready(frame: Frame) -> Frame:
    return frame
