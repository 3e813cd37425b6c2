"""Reading labelled pictures in the forms that users have."""

from functools import partial
from pathlib import Path

import cv2

from fieldseg.images.find import ImageSource, find_images
from fieldseg.training.datasets.batch import Problems, load_each
from fieldseg.training.datasets.classes import Classes
from fieldseg.training.sample import Labelled, Sample

__all__ = ["Classes", "Problems", "load_each", "open_dataset"]


def open_dataset(path: Path, classes: Classes = Classes()) -> list[Sample]:  # noqa: B008
    def load(source: ImageSource) -> Labelled:
        mask = cv2.imread(str(path / "masks" / source.name.with_suffix(".png")), 0)
        return Labelled(source.read(), (mask > 127).view("u1"))

    return [Sample(str(s.name), partial(load, s), str(path)) for s in find_images(path / "images")]
