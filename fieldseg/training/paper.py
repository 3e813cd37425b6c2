"""The first paper's models: a threshold on one index, CIDTC and CSDTC."""

from collections.abc import Iterator, Sequence

import numpy as np

from fieldseg.errors import InputError
from fieldseg.segment.features import CHANNELS, INDICES
from fieldseg.training.datasets import Problems, load_each
from fieldseg.training.fitting import Cart, fit_cart, prune_depth
from fieldseg.training.pixels import Pixels, merge_colours, pool, pool_equally
from fieldseg.training.sample import PLANT, SOIL, Labelled, Sample
from fieldseg.training.selection import picture_rng, select_pixels

FEATURE_SETS = {index: (index,) for index in INDICES} | {"cidtc": INDICES, "csdtc": CHANNELS}
COVER = 0.33
MEDIAN = 9


def by_data_set(samples: Sequence[Sample]) -> list[list[Sample]]:
    groups = dict.fromkeys(sample.group for sample in samples)
    return [[sample for sample in samples if sample.group == group] for group in groups]


def natural_cover(samples: Sequence[Sample], problems: Problems) -> float:
    """The share of all labelled pixels that are plant."""

    def count(_: Sample, labelled: Labelled) -> list[int]:
        return [int(np.count_nonzero(labelled.labels == label)) for label in (PLANT, SOIL)]

    plant, soil = sum((counts for _, counts in load_each(samples, count, problems)), np.zeros(2))
    return float(plant / max(plant + soil, 1))


def checked_cover(samples: Sequence[Sample], problems: Problems) -> float:
    """The natural cover of pictures that can be trained on."""
    cover = natural_cover(samples, problems)
    if cover in (0, 1):
        raise missing_class(samples, "soil" if cover else "plant")
    return cover


def missing_class(samples: Sequence[Sample], name: str) -> InputError:
    sources = ", ".join(dict.fromkeys(sample.group for sample in samples))
    return InputError(f"{sources}: no pixel is labelled {name}; training needs plant and soil")


def training_pixels(
    samples: Sequence[Sample], selection: str, cover: float | None, seed: int, problems: Problems
) -> Pixels:
    """The paper's training data. With no `cover`, each data set keeps its natural one."""

    def parts(data_set: list[Sample]) -> Iterator[Pixels]:
        aim = cover
        # Leaving pixels out takes more from plants than from soil, so the cover must be restored.
        if aim is None and selection != "ALL":
            aim = natural if 0 < (natural := natural_cover(data_set, problems)) < 1 else None

        def select(_: Sample, labelled: Labelled) -> Pixels:
            image, labels = labelled
            positions = select_pixels(labels, selection, aim, picture_rng(labels, seed))
            return merge_colours(*positions.take(image.rgb()))

        return (pixels for _, pixels in load_each(data_set, select, problems))

    return pool_equally(pool(parts(data_set)) for data_set in by_data_set(samples))


def check_selected(pixels: Pixels, selection: str) -> Pixels:
    if not pixels.has_both_classes:
        raise InputError(
            f"pixel selection {selection} finds no picture with both plant and soil pixels: "
            "the labelled areas are too thin, or the two classes are in separate pictures"
        )
    return pixels


def fit_paper(pixels: Pixels, method: str, seed: int, depth: int | None = None) -> Cart:
    """One split for a single index; otherwise as deep as pre-pruning says."""
    features = FEATURE_SETS[method]
    depth = depth or (1 if len(features) == 1 else prune_depth(pixels, features, seed))
    return fit_cart(pixels, features, depth, seed)
