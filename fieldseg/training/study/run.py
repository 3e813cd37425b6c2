"""Fitting and scoring the study's models.

Each result is saved as it arrives, under a hash of all that it depends on. An interrupted study
therefore resumes, and one with other pictures, labels or options can never pick it up.
"""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, NamedTuple, cast

import numpy as np
from pydantic import Field, ValidationError

from fieldseg.batch import cores
from fieldseg.errors import InputError
from fieldseg.files import Document, read_text, write_atomically
from fieldseg.segment.model import Model, load_model
from fieldseg.segment.tree import Tree
from fieldseg.segment.vote import median_filter
from fieldseg.training import paper
from fieldseg.training.datasets import Problems, load_each
from fieldseg.training.metrics import confusion
from fieldseg.training.options import Progress, library_versions, quietly
from fieldseg.training.pixels import Pixels
from fieldseg.training.sample import UNLABELLED, Labelled, Sample
from fieldseg.training.study.design import CELLS, COVERS, SHAPE, Cell
from fieldseg.training.verdicts import Verdicts


class Scores(NamedTuple):
    images: list[str]
    iou: np.ndarray
    """Indexed by [cover, features, selection, image]."""


class _SavedScores(Document):
    version: Literal[1] = 1
    iou: list[float] = Field(min_length=len(CELLS), max_length=len(CELLS))


def fit_models(
    samples: Sequence[Sample], seed: int, work: Path, problems: Problems, show: Progress = quietly
) -> list[Model]:
    """The model of each of `CELLS`."""
    pictures = load_each(samples, lambda _, labelled: _picture_digest(labelled), problems)
    folder = work / _digest([[digest for _, digest in pictures], seed, library_versions()])
    paths = {cell: folder / f"{'-'.join(cell)}.json" for cell in CELLS}

    def fit(cell: Cell, pixels: Pixels) -> None:
        cart = paper.fit_paper(pixels, cell.features.lower(), seed)
        story = cell._asdict() | {"seed": seed, "depth": cart.estimator.max_depth}
        Model(median=paper.MEDIAN, provenance=story, classifier=cart.tree()).save(paths[cell])

    missing: dict[tuple[str, str], list[Cell]] = {}
    for cell in CELLS:
        if not paths[cell].exists():
            missing.setdefault((cell.plant_cover, cell.selection), []).append(cell)
    threads = ThreadPoolExecutor(cores(), "fit")
    try:
        fits = []
        for cover, selection in show(missing, "Selecting pixels", len(missing)):
            pixels = paper.training_pixels(samples, selection, COVERS[cover], seed, problems)
            paper.check_selected(pixels, selection)
            fits += [threads.submit(fit, cell, pixels) for cell in missing[cover, selection]]
        for running in show(fits, "Fitting", len(fits)):
            running.result()
    finally:
        threads.shutdown(cancel_futures=True)
    return [load_model(paths[cell]) for cell in CELLS]


def score_models(
    models: Sequence[Model],
    samples: Sequence[Sample],
    work: Path,
    problems: Problems,
    show: Progress = quietly,
) -> Scores:
    """Every model's IoU on every picture that has labels."""
    verdicts = Verdicts([cast(Tree, model.classifier) for model in models])
    folder = work / _digest([model.hash for model in models])

    def score(_: Sample, labelled: Labelled) -> list[float]:
        if (labelled.labels == UNLABELLED).all():
            return []
        path = folder / f"{_picture_digest(labelled)}.json"
        try:
            return _SavedScores.model_validate_json(read_text(path, 1 << 16)).iou
        except (InputError, ValidationError):
            pass  # not scored yet, or cut short by a power failure
        masks = verdicts.masks(labelled.image.rgb())
        iou = [confusion(median_filter(m, paper.MEDIAN), labelled.labels).iou for m in masks]
        write_atomically(path, _SavedScores(iou=iou).model_dump_json(), durable=False)
        return iou

    scored = show(load_each(samples, score, problems), "Scoring", len(samples))
    columns = {sample.name: iou for sample, iou in scored if iou}
    return Scores(list(columns), np.transpose(list(columns.values())).reshape(*SHAPE, len(columns)))


def _picture_digest(labelled: Labelled) -> str:
    arrays = labelled.image.rgb(), labelled.labels
    return _digest([(a.shape, hashlib.sha256(a.tobytes()).hexdigest()) for a in arrays])


def _digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:24]
