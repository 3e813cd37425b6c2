"""The ways to train a model, and the one entry point to them."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np

from fieldseg.errors import InputError
from fieldseg.segment.model import Model
from fieldseg.training import paper
from fieldseg.training.colour import train_colour
from fieldseg.training.datasets import Problems
from fieldseg.training.fitting import PRUNING_PIXELS, thin
from fieldseg.training.options import Options, library_versions
from fieldseg.training.sample import Sample
from fieldseg.training.validation import held_out_iou, make_folds, working_set

Method: TypeAlias = Callable[[Sequence[Sample], Options, Problems], Model]
"""Its provenance holds method, chosen, counts, cross_validated_iou and importance."""


def train_paper(
    method: str, samples: Sequence[Sample], options: Options, problems: Problems
) -> Model:
    """As in the paper, on every picture. Cross-validation only says how good it is."""
    seed, median = options.seed, options.median or paper.MEDIAN
    cover = None if options.cover == "natural" else options.cover or paper.COVER
    select = partial(
        paper.training_pixels,
        selection=options.selection,
        cover=cover,
        seed=seed,
        problems=problems,
    )
    folds = make_folds(working_set(samples, seed, problems))
    pixels = paper.check_selected(select(samples), options.selection)
    cart = paper.fit_paper(pixels, method, seed, options.depth)
    depth = cart.estimator.max_depth
    rng = np.random.default_rng(seed)
    trials = [
        (fold, [paper.fit_paper(subset, method, seed, depth).tree()])
        for fold in folds
        if (subset := thin(select(fold.train), 4 * PRUNING_PIXELS, rng)).has_both_classes
    ]
    iou = round(held_out_iou(trials, [median], problems).item(), 4) if trials else None
    chosen = {"features": method, "depth": depth, "cover": cover or "natural", "median": median}
    story = {
        "method": method,
        "chosen": chosen | {"selection": options.selection},
        "counts": {"pixels": round(pixels.weights.sum()), "colours": len(pixels.weights)},
        "cross_validated_iou": iou,
        "importance": cart.importance(),
    }
    return Model(median=median, provenance=story, classifier=cart.tree())


METHODS: dict[str, Method] = {
    "auto": train_colour,
    "colour": train_colour,
    **{name: partial(train_paper, name) for name in paper.FEATURE_SETS},
}


def find_method(name: str) -> Method:
    try:
        return METHODS[name.lower()]
    except KeyError:
        raise InputError(f"unknown method {name!r}; use one of {', '.join(METHODS)}") from None


def train_model(
    samples: Sequence[Sample], method: str, options: Options, problems: Problems
) -> Model:
    """The same samples and options give the same model, byte for byte."""
    model = find_method(method)(samples, options, problems)
    story = {
        "options": {"method": method.lower()} | asdict(options),
        "data": [
            {"name": _short_name(data_set[0].group), "pictures": len(data_set)}
            for data_set in paper.by_data_set(samples)
        ],
        "skipped": len(problems.messages),
        "libraries": library_versions(),
    }
    return model.replace(provenance=model.provenance | story)


def _short_name(data_set: str) -> str:
    """Enough to know it by, without the folders of the machine that it was on."""
    path = Path(data_set).resolve()
    name = f"{path.parent.name}/{path.name}" if path.stem.lower() == "train" else path.name
    return name.encode(errors="backslashreplace").decode()
