"""Cross-validation over whole pictures, at a cost that does not grow with the data set."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np
from sklearn.model_selection import GroupKFold

from fieldseg.frame import Image
from fieldseg.segment.tree import Tree
from fieldseg.segment.vote import median_filter
from fieldseg.training.datasets import Problems, load_each
from fieldseg.training.metrics import confusion
from fieldseg.training.paper import by_data_set, checked_cover
from fieldseg.training.sample import UNLABELLED, Labelled, Sample
from fieldseg.training.verdicts import Verdicts

FOLDS = 3
MAX_PICTURES = 120
MAX_PIXELS = 50_000_000
_STRIP_ROWS = 64
_DATE = re.compile(r"(?<!\d)20\d\d[-_.]?[01]\d[-_.]?[0-3]\d")

Masker: TypeAlias = Callable[[Labelled], Iterable[np.ndarray]]
"""Gives each candidate's mask of a picture, before the median."""


class Fold(NamedTuple):
    """Samples that are held in memory, so that `load()` costs nothing."""

    train: list[Sample]
    held_out: list[Sample]


def working_set(samples: Sequence[Sample], seed: int, problems: Problems) -> list[Sample]:
    """The labelled pictures in memory: all of a small set, and a fair draw from a large one."""
    data_sets = by_data_set(samples)
    allowance = MAX_PIXELS // min(len(samples), MAX_PICTURES)
    rng = np.random.default_rng(seed)
    held = []
    for data_set, quota in zip(data_sets, _quotas(list(map(len, data_sets))), strict=True):
        order = rng.permutation(len(data_set))
        read = load_each([data_set[n] for n in order], partial(_hold, allowance), problems)
        drawn = {s.name: s for s in islice((s for _, s in read if s is not None), quota)}
        held += [drawn[sample.name] for sample in data_set if sample.name in drawn]
    checked_cover(held or samples, problems)
    return held


def _quotas(sizes: list[int]) -> list[int]:
    """The same for every set, and what a small one leaves goes to the others."""
    level = max(n for n in range(MAX_PICTURES + 1) if np.minimum(sizes, n).sum() <= MAX_PICTURES)
    return [max(level, 1)] * len(sizes)


def _hold(allowance: int, sample: Sample, labelled: Labelled) -> Sample | None:
    """Of a picture above its allowance of pixels, evenly spaced strips that have labels."""
    labels = labelled.labels
    has_labels = (labels != UNLABELLED).any(axis=1)
    if not has_labels.any():
        return None
    if labels.size <= allowance:
        return _rows(sample, labelled, slice(None))
    strips = np.arange(len(labels)) // _STRIP_ROWS
    useful = np.unique(strips[has_labels])
    count = np.clip(allowance // (_STRIP_ROWS * labels.shape[1]), 1, len(useful))
    kept = useful[((np.arange(count) + 0.5) * len(useful) / count).astype(int)]
    return _rows(sample, labelled, np.isin(strips, kept))


def _rows(sample: Sample, labelled: Labelled, rows: slice | np.ndarray) -> Sample:
    image, labels = labelled
    part = Labelled(Image(image.pixels[rows], image.bands), labels[rows])
    return Sample(sample.name, lambda: part, sample.group)


def make_folds(held: Sequence[Sample]) -> list[Fold]:
    """Each data set spread over the folds, with pictures that look alike kept together."""
    numbered = [pair for data_set in by_data_set(held) for pair in _number(data_set)]
    folds = [
        Fold([s for n, s in numbered if n != fold], [s for n, s in numbered if n == fold])
        for fold in range(FOLDS)
    ]
    return [fold for fold in folds if fold.train and fold.held_out]


def _number(samples: list[Sample]) -> list[tuple[int, Sample]]:
    """By the date in their names, else in runs of neighbours. Too few are cut into thirds."""
    if len(samples) < FOLDS:
        return [pair for sample in samples for pair in _thirds(sample)]
    dates = [found[0] if (found := _DATE.search(sample.name)) else "" for sample in samples]
    numbers = np.arange(len(samples)) * FOLDS // len(samples)
    if len(set(dates)) >= FOLDS:
        for fold, (_, members) in enumerate(GroupKFold(FOLDS).split(dates, groups=dates)):
            numbers[members] = fold
    return list(zip(numbers.tolist(), samples, strict=True))


def _thirds(sample: Sample) -> list[tuple[int, Sample]]:
    labelled = sample.load()
    thirds = np.array_split(np.flatnonzero((labelled.labels != UNLABELLED).any(axis=1)), FOLDS)
    return [(n, _rows(sample, labelled, rows)) for n, rows in enumerate(thirds) if len(rows)]


def mean_iou(
    judges: Iterable[tuple[Fold, Masker]], medians: Sequence[int], problems: Problems
) -> np.ndarray:
    """Mean held-out IoU by [candidate, median]. Data sets count equally."""

    def score(masks: Masker, _: Sample, labelled: Labelled) -> list[list[float]]:
        return [
            [confusion(median_filter(mask, size), labelled.labels).iou for size in medians]
            for mask in masks(labelled)
        ]

    by_set: dict[str, list[list[list[float]]]] = {}
    for fold, masks in judges:
        for sample, iou in load_each(fold.held_out, partial(score, masks), problems):
            by_set.setdefault(sample.group, []).append(iou)
    return np.mean([np.mean(scores, axis=0) for scores in by_set.values()], axis=0)


def held_out_iou(
    trials: Sequence[tuple[Fold, Sequence[Tree]]], medians: Sequence[int], problems: Problems
) -> np.ndarray:
    """`mean_iou` of the trees fitted to each fold."""

    def masker(trees: Sequence[Tree]) -> Masker:
        verdicts = Verdicts(trees)
        return lambda labelled: verdicts.masks(labelled.image.rgb())

    return mean_iou(((fold, masker(trees)) for fold, trees in trials), medians, problems)
