"""Scoring models on labelled pictures."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fieldseg.errors import InputError
from fieldseg.frame import Image
from fieldseg.segment.model import Model
from fieldseg.segment.segmenter import Segmenter
from fieldseg.tables import write_csv
from fieldseg.training.baselines import BASELINES
from fieldseg.training.datasets import Problems, load_each
from fieldseg.training.metrics import SCORES, SIZE_EDGES, Confusion, Plants, confusion
from fieldseg.training.sample import Labelled, Sample

SIZE_NAMES = (
    *(f"{low:,}–{high - 1:,}" for low, high in pairwise((1, *SIZE_EDGES))),
    f"{SIZE_EDGES[-1]:,}+",
)


class Method(NamedTuple):
    """A model, or an untrained baseline."""

    name: str
    segment: Callable[[Image], np.ndarray]
    model: Model | None = None

    @classmethod
    def named(cls, name: str) -> "Method":
        if name in BASELINES:
            return cls(name, BASELINES[name])
        segmenter = Segmenter(name)
        return cls(name, lambda image: segmenter(*image), segmenter.model)


class Spread(NamedTuple):
    """Over the pictures on which a score is defined. NaN if they are too few."""

    mean: float
    sd: float

    def __str__(self) -> str:
        return shown(self.mean) + ("" if math.isnan(self.sd) else f" ± {self.sd:.3f}")


def shown(score: float) -> str:
    return "–" if math.isnan(score) else f"{score:.3f}"


class SizeRecall(NamedTuple):
    area: str
    plants: int
    plant_recall: float
    """The share of plants of which at least half is found."""
    pixel_recall: float


@dataclass
class Result:
    """How one method did."""

    method: Method
    pictures: list[tuple[Sample, Confusion]] = field(default_factory=list)
    tally: np.ndarray = field(default_factory=lambda: np.zeros((4, len(SIZE_NAMES)), int))

    def spread(self, score: str) -> Spread:
        values = np.array([getattr(counts, score) for _, counts in self.pictures])
        values = values[~np.isnan(values)]
        return Spread(
            float(values.mean()) if len(values) else math.nan,
            float(values.std(ddof=1)) if len(values) > 1 else math.nan,
        )

    def by_size(self) -> list[SizeRecall]:
        return [
            SizeRecall(area, plants, found / plants, hits / pixels)
            for area, plants, found, pixels, hits in zip(
                SIZE_NAMES, *self.tally.tolist(), strict=True
            )
            if plants
        ]


def evaluate(
    samples: Iterable[Sample], methods: Sequence[Method], problems: Problems
) -> list[Result]:
    """Every method on the same pictures: one that any of them cannot take is left out for all."""

    def score(_sample: Sample, labelled: Labelled) -> list[tuple[Confusion, np.ndarray]]:
        plants = Plants(labelled.labels)
        masks = (method.segment(labelled.image) for method in methods)
        return [(confusion(mask, labelled.labels), plants.tally(mask)) for mask in masks]

    results = [Result(method) for method in methods]
    for sample, scores in load_each(samples, score, problems):
        for result, (counts, tally) in zip(results, scores, strict=True):
            if any(counts):  # with nothing labelled, it would score a perfect 1
                result.pictures.append((sample, counts))
                result.tally += tally
    if not results[0].pictures:
        problems.raise_if_any()
        raise InputError("no pixel is labelled as plant or soil")
    return results


def _scores(counts: Confusion) -> dict[str, float | None]:
    return counts._asdict() | {score: _defined(getattr(counts, score)) for score in SCORES}


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else value


def as_json(results: Sequence[Result], problems: Problems) -> dict[str, object]:
    models = [
        {
            "model": result.method.name,
            **{
                f"{statistic}_{score}": _defined(value)
                for score in SCORES
                for statistic, value in result.spread(score)._asdict().items()
            },
            "recall_by_size": [row._asdict() for row in result.by_size()],
            "per_image": [{"image": s.name} | _scores(counts) for s, counts in result.pictures],
        }
        for result in results
    ]
    return {
        "version": 1,
        "mean_iou": models[0]["mean_iou"],
        "images": len(results[0].pictures),
        "skipped": problems.messages,
        "models": models,
    }


def write_scores(path: Path, results: Sequence[Result]) -> None:
    rows = (
        (result.method.name, sample.name, *_scores(counts).values())
        for result in results
        for sample, counts in result.pictures
    )
    write_csv(path, ("model", "image", *Confusion._fields, *SCORES), rows)


def as_text(results: Sequence[Result]) -> Iterator[str]:
    """The methods side by side, for a terminal."""
    count = len(results[0].pictures)
    rows = [
        [f"{count} image{'s' * (count != 1)}, mean ± SD", *(r.method.name for r in results)],
        *([title, *(str(r.spread(score)) for r in results)] for score, title in SCORES.items()),
    ]
    if results[0].by_size():
        rows += [[""], ["Plants found, by area"]]
    for same in zip(*(result.by_size() for result in results), strict=True):
        rows.append(
            [f"{same[0].area} px ({same[0].plants:,})", *(shown(s.plant_recall) for s in same)]
        )
    widths = [max(len(row[i]) for row in rows if i < len(row)) for i in range(len(rows[0]))]
    for row in rows:
        yield "   ".join(map(str.ljust, row, widths)).rstrip()
