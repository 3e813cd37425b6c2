"""The shapes that annotation tools draw, and the pixels that each covers."""

from collections.abc import Callable, Sequence
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw
from pycocotools import mask as coco_mask
from pydantic import BaseModel, ConfigDict, Field

from fieldseg.errors import InputError
from fieldseg.frame import Image
from fieldseg.images.header import check_size

MAX_COORDINATE = 100_000
MAX_PERIMETER = 2_000_000
LINE_WIDTH = 3  # narrow enough to stay on the leaf that was meant

Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Extent = Annotated[int, Field(ge=1, le=MAX_COORDINATE)]
Size: TypeAlias = tuple[int, int]
"""Width and height."""


class Foreign(BaseModel):
    """Part of another tool's file, of which we read only what we need."""

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)


class Patch(NamedTuple):
    """Covered pixels within a rectangle, which may reach past the picture."""

    left: int
    top: int
    covered: np.ndarray

    def paint(self, labels: np.ndarray, value: int) -> None:
        covered = self.covered[max(-self.top, 0) :, max(-self.left, 0) :]
        area = labels[max(self.top, 0) :, max(self.left, 0) :][: len(covered), : covered.shape[1]]
        np.copyto(area, np.uint8(value), where=covered[: len(area), : area.shape[1]])


class Shape(NamedTuple):
    label: str
    outline: bool
    """Whether it traces an object. A box, ellipse, line or point only samples one."""
    patch: Callable[[Size], Patch]


class Page(NamedTuple):
    """One picture's annotations. Later shapes cover earlier ones."""

    picture: str
    """As the tool wrote its path."""
    size: Size | None
    shapes: Sequence[Shape]
    embedded: Callable[[], Image] | None = None


def _window(points: np.ndarray, size: Size, margin: int) -> tuple[np.ndarray, Size]:
    """The corner and size of the part of the picture around `points`."""
    if np.abs(np.diff(points, axis=0)).sum() > MAX_PERIMETER:
        raise InputError(f"a shape is longer than the limit of {MAX_PERIMETER:,} pixels")
    corner = np.clip(np.floor(points.min(axis=0)) - margin, 0, size).astype(int)
    end = np.clip(np.ceil(points.max(axis=0)) + margin, 0, size).astype(int)
    width, height = np.maximum(end - corner, 1).tolist()
    return corner, (width, height)


def polygon(points: np.ndarray, size: Size) -> Patch:
    """As COCO and CVAT fill it: whole numbers lie on the corners of pixels."""
    if len(points) < 3:
        return Patch(0, 0, np.zeros((0, 0), bool))
    corner, (width, height) = _window(points, size, 1)
    (runs,) = coco_mask.frPyObjects([(points - corner).ravel().tolist()], height, width)
    return Patch(corner[0], corner[1], coco_mask.decode(runs).view(bool))


def box(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def drawn(kind: str, points: np.ndarray, size: Size) -> Patch:
    """As LabelMe draws a polygon, ellipse, line or points: whole numbers lie on pixels."""
    corner, window = _window(points, size, LINE_WIDTH)
    canvas = Pillow.new("1", window)
    pen, places = ImageDraw.Draw(canvas), (points - corner).tolist()
    if kind == "points" or len(places) == 1:
        for place in places:
            pen.circle(place, LINE_WIDTH // 2, fill=1)
    elif kind == "line":
        pen.line(places, fill=1, width=LINE_WIDTH)
    else:
        getattr(pen, kind)(places, fill=1, outline=1)
    return Patch(corner[0], corner[1], np.asarray(canvas))


def unrolled(runs: Sequence[int], rows: int, columns: int) -> np.ndarray:
    """Run lengths that start with the background, as a bool array."""
    check_size(columns, rows)
    if min(runs, default=0) < 0 or sum(runs) != rows * columns:
        raise InputError("a mask's run lengths do not add up to its size")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(rows, columns)
