"""Checking what was assumed about labels against the pictures themselves.

Greenness never changes a label. It picks between two ways up, or stops with a question.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fieldseg.errors import InputError
from fieldseg.frame import RGB, Image
from fieldseg.images.header import read_orientation, upright
from fieldseg.segment.indices import exg
from fieldseg.training.sample import PLANT, SOIL, Labelled, Sample

CLEAR_MARGIN = 0.05  # of ExG or NDVI
MAX_UNMARKED = 3.0  # area that looks like plant and is not marked, over the area marked
PICTURES_CHECKED = 6
_PIXELS_CHECKED = 40_000


class Evidence(NamedTuple):
    margin: float = 0.0
    """How much greener the plant pixels are than the soil pixels."""
    marked: int = 0
    unmarked: int = 0
    """An estimate of the soil pixels that look like plant."""


def weigh(labelled: Labelled) -> Evidence:
    step = max(round((labelled.labels.size / _PIXELS_CHECKED) ** 0.5), 1)
    image = Image(labelled.image.pixels[::step, ::step], labelled.image.bands)
    labels = labelled.labels[::step, ::step]
    if {"red", "nir"} <= set(image.bands):
        red, nir = (image.levels(band).astype(float) for band in ("red", "nir"))
        green = (nir - red) / np.maximum(nir + red, 1e-6)
    elif set(RGB) <= set(image.bands):
        green = exg(*(image.levels(band).astype(float) for band in RGB))
    else:
        return Evidence()
    plant, soil = green[labels == PLANT], green[labels == SOIL]
    if not plant.size or not soil.size:
        return Evidence()
    typical = np.median(plant)
    margin = float(typical - np.median(soil))
    alike = 2 * np.count_nonzero(soil > typical) + np.count_nonzero(soil == typical)
    return Evidence(margin, plant.size, int(alike) if margin > CLEAR_MARGIN else 0)


def survey(samples: Sequence[Sample]) -> list[Evidence]:
    """What a few pictures across the data set show. Broken ones are reported when they are used."""
    found = []
    for sample in samples[:: max(-(-len(samples) // PICTURES_CHECKED), 1)]:
        with suppress(InputError):
            found.append(weigh(sample.load()))
    return [evidence for evidence in found if evidence.marked]


def check_complete(source: object, found: Sequence[Evidence]) -> None:
    """Refuse to take the rest for soil if most of the plants seem to lie in it."""
    if 2 * sum(each.unmarked > MAX_UNMARKED * each.marked for each in found) > len(found):
        raise InputError(
            f"{source}: the labels look partial, as most of what looks like plant is unmarked; "
            "label some soil too, or give --rest soil if all that is unmarked is soil"
        )


def align(
    image: Image, picture: Path | None, labels: np.ndarray, *, either_way: bool = False
) -> Labelled:
    """Lay labels on an upright picture, though they may have been drawn on it as it is stored.

    Mostly their size tells. Where it does not, labels made `either_way` go where the plants are.
    """
    height, width = image.pixels.shape[:2]
    ways = [labels]
    if picture and (either_way or labels.shape != (height, width)):
        orientation = read_orientation(picture)
        ways += [upright(labels, orientation)] if orientation != 1 else []
    fitting = [Labelled(image, way) for way in ways if way.shape == (height, width)]
    if not fitting:
        raise InputError(
            f"the labels are {labels.shape[1]}×{labels.shape[0]}, "
            f"but the picture is {width}×{height}"
        )
    if len(fitting) == 2 and abs(weigh(fitting[1]).margin) > 1.5 * abs(weigh(fitting[0]).margin):
        return fitting[1]
    return fitting[0]
