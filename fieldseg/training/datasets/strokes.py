"""Brush strokes, kept beside the pictures that they label."""

from functools import partial
from pathlib import Path, PurePath
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from fieldseg.errors import InputError
from fieldseg.files import Document, read_text, validating, write_atomically
from fieldseg.images.find import ImageSource, find_files, find_images
from fieldseg.images.header import check_size, decoding
from fieldseg.training.datasets.batch import broken
from fieldseg.training.datasets.evidence import align
from fieldseg.training.datasets.shapes import Coordinate, Extent
from fieldseg.training.sample import PLANT, SOIL, UNLABELLED, Labelled, Sample

FOLDER, SUFFIX = "labels", ".strokes.json"
MAX_FILE_BYTES = 16 << 20
MAX_STROKES = MAX_POINTS = 20_000
MAX_RADIUS = 1000

_LABELS = {"plant": PLANT, "soil": SOIL, "erase": UNLABELLED}


class Stroke(Document):
    label: Literal["plant", "soil", "erase"]
    radius: float = Field(gt=0, le=MAX_RADIUS)
    points: tuple[tuple[Coordinate, Coordinate], ...] = Field(
        min_length=1, max_length=MAX_POINTS, fail_fast=True
    )
    """(x, y) on the upright picture. Its top left pixel reaches from (0, 0) to (1, 1)."""


class Strokes(Document):
    """One picture's strokes. Later ones cover earlier ones."""

    format: Literal["fieldseg-strokes"] = "fieldseg-strokes"
    version: Literal[1] = 1
    width: Extent
    height: Extent
    strokes: tuple[Stroke, ...] = Field((), max_length=MAX_STROKES, fail_fast=True)

    @classmethod
    def load(cls, path: Path) -> "Strokes":
        with validating(path):
            return cls.model_validate_json(read_text(path, MAX_FILE_BYTES))

    def save(self, path: Path) -> None:
        text = self.model_dump_json() + "\n"
        if len(text) > MAX_FILE_BYTES:
            raise InputError(f"{path}: more strokes than fit in {MAX_FILE_BYTES >> 20} MiB")
        write_atomically(path, text)

    def rasterise(self, rest: int = UNLABELLED) -> np.ndarray:
        """The (H, W) labels, with `rest` wherever nothing is painted."""
        check_size(self.width, self.height)
        labels = np.full((self.height, self.width), UNLABELLED, np.uint8)
        for stroke in self.strokes:
            # The first point comes twice, so that a single click leaves a dot.
            points = np.floor([stroke.points[0], *stroke.points]).astype(np.int32)
            thickness = max(2 * round(stroke.radius - 0.5), 1)
            cv2.polylines(labels, [points], False, _LABELS[stroke.label], thickness)
        labels[labels == UNLABELLED] = rest
        return labels


def strokes_path(folder: Path, picture: PurePath) -> Path:
    """Where the strokes of the picture with this `ImageSource.name` are kept."""
    return folder / FOLDER / f"{picture}{SUFFIX}"


def stroke_samples(folder: Path, rest: int) -> list[Sample]:
    """The pictures in `folder` that have strokes."""
    if not (folder / FOLDER).is_dir():
        return []
    paths = [path for path in find_files(folder / FOLDER, {".json"}) if path.name.endswith(SUFFIX)]
    pictures = {strokes_path(folder, each.name): each for each in find_images(folder)}
    samples = []
    for path in paths:
        name = path.relative_to(folder / FOLDER).as_posix().removesuffix(SUFFIX)
        try:
            if all(stroke.label == "erase" for stroke in Strokes.load(path).strokes):
                continue
            if path not in pictures:
                raise InputError(f"{path}: its picture {name!r} is missing")
            samples.append(Sample(name, partial(_load, pictures[path], path, rest)))
        except InputError as error:
            samples.append(broken(name, error))
    return samples


def _load(picture: ImageSource, path: Path, rest: int) -> Labelled:
    image, strokes = picture.read(), Strokes.load(path)
    with decoding(path):
        return align(image, None, strokes.rasterise(rest))
