"""Training the context model: cells drawn under many lights, and a cut by cross-validation."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from fieldseg.batch import Problems, each
from fieldseg.segment.context_features import CELL, PLANES, context_inputs
from fieldseg.segment.model import Model
from fieldseg.training.datasets import load_each
from fieldseg.training.network import Cells, Fitted, fit_network
from fieldseg.training.options import Options
from fieldseg.training.paper import by_data_set
from fieldseg.training.sample import PLANT, SOIL, UNLABELLED, Labelled, Sample
from fieldseg.training.selection import picture_rng
from fieldseg.training.validation import make_folds, mean_iou, working_set

CUTS = (-1.2, -0.9, -0.6, -0.3, 0.0, 0.3, 0.6)  # log-odds
MEDIANS = (1, 3, 5, 7, 9)
DRAWN_CELLS = 300_000
PIXELS_PER_CELL = 4
VIEWS = 8
BALANCE_JITTER, EXPOSURE_STOPS, ZOOM_OCTAVES = 0.12, 1.1, 0.5
# How often a cell is shown as if its frame were all soil, and again as if all plant. Without it the
# model would learn that whatever is greener than its frame is plant.
PURE_FRAMES = 0.1


def train_context(samples: Sequence[Sample], options: Options, problems: Problems) -> Model:
    held = working_set(samples, options.seed, problems)
    folds, drawn = make_folds(held), _Drawn(len(held), options.seed, problems)
    training_sets = [drawn.cells(part) for part in (held, *(fold.train for fold in folds))]
    with threadpool_limits(1):  # the products are too small to share
        fit = partial(fit_network, seed=options.seed)
        final, *trials = (fitted for _, fitted in each(training_sets, fit, problems))
    medians = [options.median] if options.median else MEDIANS
    cut, median, iou = 0.0, options.median or 3, None
    if folds:
        judges = [
            (fold, partial(_masks, fitted)) for fold, fitted in zip(folds, trials, strict=True)
        ]
        table = mean_iou(judges, medians, problems)
        best_cut, best_median = np.unravel_index(table.argmax(), table.shape)
        cut, median, iou = CUTS[best_cut], medians[best_median], round(float(table.max()), 4)
    story = {
        "method": "context",
        "chosen": {"cut": cut, "median": median},
        "counts": {"pictures": len(held), "cells": len(training_sets[0].inputs)},
        "cross_validated_iou": iou,
    }
    return Model(median=median, provenance=story, classifier=final.cut_at(cut))


def _masks(fitted: Fitted, labelled: Labelled) -> list[np.ndarray]:
    scores = fitted.even.scores(context_inputs(labelled.image.rgb()))
    return [scores > fitted.cut_at(cut).threshold for cut in CUTS]


class _Drawn:
    """Each picture's cells, drawn once for all folds."""

    def __init__(self, pictures: int, seed: int, problems: Problems) -> None:
        self._draw = partial(_draw_cells, DRAWN_CELLS // pictures // VIEWS, seed)
        self._problems = problems
        self._known: dict[Sample, Cells] = {}

    def cells(self, samples: list[Sample]) -> Cells:
        """Data sets weigh the same."""
        new = [sample for sample in samples if sample not in self._known]
        self._known.update(load_each(new, self._draw, self._problems))
        sets = [
            _joined([self._known[s] for s in part if s in self._known])
            for part in by_data_set(samples)
        ]
        return _joined([part._replace(weights=part.weights / part.weights.sum()) for part in sets])


def _joined(parts: list[Cells]) -> Cells:
    return Cells(*map(np.concatenate, zip(*parts, strict=True)))


def _draw_cells(count: int, seed: int, _: Sample, labelled: Labelled) -> Cells:
    rgb, labels = labelled.image.rgb(), labelled.labels
    rng = picture_rng(labels, seed)
    # A wrong pixel costs more IoU in a picture with few plants.
    worth = (np.mean(labels[labels != UNLABELLED] == PLANT) + 0.02) ** -0.5
    views = (_another_view(rgb, labels, rng) if view else (rgb, labels) for view in range(VIEWS))
    cells = _joined([_cells_of(*view, count, rng) for view in views if view[1].min() < UNLABELLED])
    return cells._replace(weights=cells.weights * np.float32(worth))


def _another_view(
    rgb: np.ndarray, labels: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The scene from another height and side, through another lens, under another light."""
    zoom, turns = 2 ** rng.uniform(-ZOOM_OCTAVES, ZOOM_OCTAVES), int(rng.integers(4))
    size = [max(round(side * zoom), 1) for side in labels.shape[::-1]]
    rgb = cv2.resize(rgb, size)
    labels = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
    if rng.random() < 0.3:
        rgb = cv2.GaussianBlur(rgb, (3, 3), rng.uniform(0.3, 0.9))
    balance = 1 + rng.uniform(-BALANCE_JITTER, BALANCE_JITTER, 3) * (1, 0, 1)
    rgb = cv2.transform(rgb, np.diag(balance * 2 ** rng.uniform(-EXPOSURE_STOPS, EXPOSURE_STOPS)))
    return np.rot90(rgb, turns), np.rot90(labels, turns)


def _cells_of(rgb: np.ndarray, labels: np.ndarray, count: int, rng: np.random.Generator) -> Cells:
    inputs = context_inputs(rgb)
    row, column = np.divmod(
        rng.choice(np.flatnonzero(labels != UNLABELLED), count), labels.shape[1]
    )
    within = rng.integers(CELL, size=(2, count, PIXELS_PER_CELL))
    y = np.minimum((row // CELL * CELL)[:, None] + within[0], labels.shape[0] - 1)
    x = np.minimum((column // CELL * CELL)[:, None] + within[1], labels.shape[1] - 1)
    y[:, 0], x[:, 0] = row, column  # so that at least one is labelled
    cells = inputs.cells[:, row // CELL, column // CELL].T
    for kind in (SOIL, PLANT):
        if (pure := labels[::CELL, ::CELL] == kind).any():
            cells[rng.random(count) < PURE_FRAMES, -PLANES:] = inputs.cells[:PLANES, pure].mean(1)
    pixels, classes = np.moveaxis(inputs.pixels[:, y, x], 0, -1), labels[y, x]
    return Cells(cells, pixels, classes == PLANT, classes != UNLABELLED)
