"""The ways to train a model, and the one entry point to them."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np

from fieldseg.errors import InputError
from fieldseg.frame import RGB
from fieldseg.segment.model import Model, load_model
from fieldseg.training import paper
from fieldseg.training.colour import has_outlines, train_colour
from fieldseg.training.context import train_context
from fieldseg.training.datasets import Problems
from fieldseg.training.fitting import PRUNING_PIXELS, thin
from fieldseg.training.multiband import ESTIMATORS, train_multiband
from fieldseg.training.options import Options, library_versions
from fieldseg.training.sample import Sample
from fieldseg.training.speed import frames_per_second
from fieldseg.training.validation import held_out_iou, make_folds, working_set

Method: TypeAlias = Callable[[Sequence[Sample], Options, Problems], Model]
"""Provenance holds method, chosen and counts, and maybe cross_validated_iou and importance."""

_HEADROOM = 1.15  # for the rest of a frame's way through the daemon

log = logging.getLogger(__name__)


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
    if isinstance(only := cart.branches(), bool):
        raise InputError(
            f"this {method} tree would call every pixel {'plant' if only else 'soil'}: "
            "try a --cover nearer 50, or --method auto"
        )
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


def train_auto(samples: Sequence[Sample], options: Options, problems: Problems) -> Model:
    """The better of a colour tree and a context model, if that holds the camera's rate here."""
    held = working_set(samples, options.seed, problems)
    image = held[0].load().image
    if not set(RGB) <= set(image.bands):
        return train_multiband("forest", held, options, problems)
    tree = train_colour(held, options, problems)
    wants_a_tree = options.depth or options.cover or options.selection != "ALL"
    # A context model learns from edges, which strokes and boxes do not show.
    if wants_a_tree or not any(has_outlines(sample.load().labels) for sample in held):
        return tree
    if (rate := frames_per_second(load_model("context"), image)) < options.fps * _HEADROOM:
        log.info("A context model would hold about %.0f fps here; lower --fps to allow it", rate)
        return tree
    return max(tree, train_context(held, options, problems), key=_expected_iou)


def _expected_iou(model: Model) -> float:
    iou = model.provenance["cross_validated_iou"]
    return iou if isinstance(iou, float) else 0


METHODS: dict[str, Method] = {
    "auto": train_auto,
    "colour": train_colour,
    "context": train_context,
    **{name: partial(train_paper, name) for name in paper.FEATURE_SETS},
    **{name: partial(train_multiband, name) for name in ESTIMATORS},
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
