"""CVAT for images 1.1."""

import re
from functools import partial
from pathlib import Path
from typing import Annotated, TypeVar
from xml.etree.ElementTree import Element, ParseError

import cv2
import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse
from pydantic import BeforeValidator, Field

from fieldseg.errors import InputError
from fieldseg.files import validating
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
    polygon,
    unrolled,
)

MAX_DEPTH = 64

T = TypeVar("T")
_Numbers = Annotated[
    list[T], Field(fail_fast=True), BeforeValidator(lambda text: re.split("[,;]", text))
]


class _Image(Foreign):
    name: str
    subset: str = ""
    width: Extent
    height: Extent


class _Shape(Foreign):
    label: str
    z_order: int = 0
    rotation: float = 0

    def turned(self, points: np.ndarray, size: Size) -> Patch:
        centre = tuple((points.min(axis=0) + points.max(axis=0)) / 2)
        turn = cv2.getRotationMatrix2D(centre, -self.rotation, 1)
        return polygon(points @ turn[:, :2].T + turn[:, 2], size)

    def shape(self, tag: str) -> Shape:
        raise NotImplementedError


class _Box(_Shape):
    xtl: Coordinate
    ytl: Coordinate
    xbr: Coordinate
    ybr: Coordinate

    def shape(self, tag: str) -> Shape:
        corners = box(self.xtl, self.ytl, self.xbr, self.ybr)
        return Shape(self.label, False, partial(self.turned, corners))


class _Ellipse(_Shape):
    cx: Coordinate
    cy: Coordinate
    rx: Coordinate
    ry: Coordinate

    def shape(self, tag: str) -> Shape:
        angles = np.radians(np.arange(0, 360, 3))
        rim = np.column_stack([self.rx * np.cos(angles), self.ry * np.sin(angles)])
        return Shape(self.label, False, partial(self.turned, np.add(rim, (self.cx, self.cy))))


class _Path(_Shape):
    points: _Numbers[Coordinate]

    def shape(self, tag: str) -> Shape:
        if len(self.points) % 2:
            raise InputError(f"a {tag} has an x without a y")
        points = np.reshape(self.points, (-1, 2))
        if tag == "polygon":
            return Shape(self.label, True, partial(polygon, points))
        return Shape(self.label, False, partial(drawn, tag.removeprefix("poly"), points))


class _Mask(_Shape):
    rle: _Numbers[int]
    left: Coordinate
    top: Coordinate
    width: Extent
    height: Extent

    def shape(self, tag: str) -> Shape:
        return Shape(self.label, True, self._patch)

    def _patch(self, _size: Size) -> Patch:
        return Patch(int(self.left), int(self.top), unrolled(self.rle, self.height, self.width))


_KINDS: dict[str, type[_Shape]] = {
    **dict.fromkeys(("polygon", "polyline", "points"), _Path),
    "box": _Box,
    "ellipse": _Ellipse,
    "mask": _Mask,
}


def read_cvat(path: Path) -> list[Page]:
    """The file's pages: none if it is some other XML."""
    pages, depth = [], 0
    try:
        with path.open("rb") as file:
            for event, element in iterparse(file, ("start", "end")):
                if depth == 0 and element.tag != "annotations":
                    return []
                depth += 1 if event == "start" else -1
                if depth > MAX_DEPTH:
                    raise InputError(f"nested deeper than the limit of {MAX_DEPTH}")
                if element.tag == "track":
                    raise InputError("this is CVAT for video; export as CVAT for images 1.1")
                if (event, depth, element.tag) == ("end", 1, "image"):
                    pages.append(_page(element))
                    element.clear()
    except InputError:
        raise
    except DefusedXmlException:
        raise InputError("XML entities are not allowed") from None
    except (ParseError, LookupError, ValueError) as error:  # the last two for odd encodings
        raise InputError(f"not valid XML: {error}") from None
    return pages


def _page(element: Element) -> Page:
    with validating(f"image {element.get('name')!r}"):
        image = _Image.model_validate(element.attrib)
        parts = [
            (_KINDS[e.tag].model_validate(e.attrib), e.tag) for e in element if e.tag in _KINDS
        ]
    shapes = [part.shape(tag) for part, tag in sorted(parts, key=lambda each: each[0].z_order)]
    return Page(f"{image.subset}/{image.name}".lstrip("/"), (image.width, image.height), shapes)
