"""LabelMe: one JSON file for each picture."""

import base64
import io
from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from fieldseg.errors import InputError
from fieldseg.frame import Image
from fieldseg.images.header import decoding
from fieldseg.images.read import decode
from fieldseg.training.datasets.shapes import (
    Coordinate,
    Extent,
    Foreign,
    Page,
    Patch,
    Shape,
    Size,
    box,
    drawn,
)

_Kind = Literal[
    "polygon", "mask", "rectangle", "oriented_rectangle", "circle", "line", "linestrip",
    "point", "points",
]  # fmt: skip


class _Shape(Foreign):
    label: str
    points: list[tuple[Coordinate, Coordinate]] = Field(min_length=1, fail_fast=True)
    shape_type: _Kind | None = None
    mask: str | None = None

    def patch(self, size: Size) -> Patch:
        points = np.array(self.points)
        match self.shape_type:
            case "mask":
                covered = _decoded(self.mask or "", "a mask").pixels[..., 0] > 0
                return Patch(int(points[0, 0]), int(points[0, 1]), covered)
            case "rectangle":
                return drawn("polygon", box(*points.min(axis=0), *points.max(axis=0)), size)
            case "circle":
                radius = np.linalg.norm(points[-1] - points[0])
                return drawn("ellipse", np.array([points[0] - radius, points[0] + radius]), size)
            case "line" | "linestrip":
                return drawn("line", points, size)
            case "point" | "points":
                return drawn("points", points, size)
        return drawn("polygon", points, size)


class _LabelMe(Foreign):
    shapes: list[_Shape] = Field(fail_fast=True)
    picture: str = Field(alias="imagePath")
    data: str | None = Field(None, alias="imageData")
    width: Extent | None = Field(None, alias="imageWidth")
    height: Extent | None = Field(None, alias="imageHeight")


def _decoded(text: str, what: str) -> Image:
    with decoding(what):
        return decode(io.BytesIO(base64.b64decode(text)))


def _embedded(read: Callable[[], object]) -> Image:
    if not (data := _LabelMe.model_validate(read()).data):
        raise InputError("imageData is gone")
    return _decoded(data, "imageData")


def read_labelme(document: object, read_again: Callable[[], object]) -> list[Page]:
    """A picture inside the file is read again when needed, so that memory holds only shapes."""
    page = _LabelMe.model_validate(document)
    shapes = [
        Shape(s.label, s.shape_type in (None, "polygon", "mask"), s.patch) for s in page.shapes
    ]
    size = (page.width, page.height) if page.width and page.height else None
    return [Page(page.picture, size, shapes, partial(_embedded, read_again) if page.data else None)]
