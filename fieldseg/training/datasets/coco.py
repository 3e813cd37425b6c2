"""COCO instance files: polygons, run-length masks and bare boxes."""

from collections import defaultdict
from functools import partial

import numpy as np
from pydantic import Field

from fieldseg.errors import InputError
from fieldseg.training.datasets.shapes import (
    Coordinate,
    Extent,
    Foreign,
    Page,
    Patch,
    Shape,
    Size,
    box,
    polygon,
    unrolled,
)


class _Runs(Foreign):
    size: tuple[Extent, Extent]
    counts: list[int] | str

    def patch(self, size: Size) -> Patch:
        if self.size != size[::-1]:
            raise InputError(f"a mask is {self.size[1]}×{self.size[0]}, unlike its picture")
        runs = _unpacked(self.counts) if isinstance(self.counts, str) else self.counts
        columns = unrolled(runs, *size)
        used = np.flatnonzero(columns.any(axis=1))
        first, last = (used[0], used[-1]) if used.size else (0, 0)
        return Patch(first, 0, columns[first : last + 1].T)


def _unpacked(text: str) -> list[int]:
    """Compressed run lengths. pycocotools would fill out a mask that is cut short with garbage."""
    runs: list[int] = []
    value = shift = 0
    for character in text:
        code = ord(character) - ord("0")
        if not 0 <= code < 64 or shift > 30:
            raise InputError("a mask's compressed run lengths are damaged")
        value |= (code & 31) << shift
        shift += 5
        if not code & 32:
            value -= (1 << shift) if code & 16 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs


class _Annotation(Foreign):
    image_id: int | str = Field(union_mode="left_to_right")
    category_id: int | str = Field(union_mode="left_to_right")
    segmentation: list[list[Coordinate]] | _Runs | None = None
    bbox: list[Coordinate] | None = None
    area: float | None = None

    def shapes(self, label: str) -> list[Shape]:
        if isinstance(self.segmentation, _Runs):
            return [Shape(label, True, self.segmentation.patch)]
        if rings := [ring for ring in self.segmentation or () if ring]:
            if any(len(ring) % 2 for ring in rings):
                raise InputError(f"image {self.image_id}: a polygon has an x without a y")
            return [Shape(label, True, partial(polygon, np.reshape(r, (-1, 2)))) for r in rings]
        if not self.bbox or len(self.bbox) != 4:
            raise InputError(f"image {self.image_id}: an annotation has no segmentation or bbox")
        x, y, width, height = self.bbox
        return [Shape(label, False, partial(polygon, box(x, y, x + width, y + height)))]


class _Image(Foreign):
    id: int | str = Field(union_mode="left_to_right")
    file_name: str
    width: Extent
    height: Extent


class _Category(Foreign):
    id: int | str = Field(union_mode="left_to_right")
    name: str


class _Coco(Foreign):
    images: list[_Image] = Field(fail_fast=True)
    categories: list[_Category] = Field(fail_fast=True)
    annotations: list[_Annotation] = Field(fail_fast=True)


def read_coco(document: object) -> list[Page]:
    coco = _Coco.model_validate(document)
    names = {category.id: category.name for category in coco.categories}
    ids = {image.id for image in coco.images}
    if len(ids) < len(coco.images) or len(names) < len(coco.categories):
        raise InputError("two images or two categories have the same id")
    shapes: dict[object, list[Shape]] = defaultdict(list)
    # COCO has no layers. With the largest lowest, a plant shows on a patch of soil.
    for annotation in sorted(coco.annotations, key=lambda each: -(each.area or 0)):
        if annotation.category_id not in names:
            raise InputError(f"category {annotation.category_id} is used but not listed")
        if annotation.image_id not in ids:
            raise InputError(f"image {annotation.image_id} is annotated but not listed")
        shapes[annotation.image_id] += annotation.shapes(names[annotation.category_id])
    return [
        Page(each.file_name, (each.width, each.height), shapes[each.id]) for each in coco.images
    ]
