"""`fieldseg train`: a model from labelled pictures."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fieldseg.cli.labels import Ignore, Plant, Rest, Soil, classes_from
from fieldseg.errors import InputError

_DATA = "Folders with images/ and masks/, or annotation exports. Each counts equally."
_METHODS = (
    "auto, colour, context; the first paper's exg, exr, cive, exgr, ngrdi, veg, mexg, cidtc, "
    "csdtc; or the second's forest, svm-linear, svm-rbf."
)
_COVER = "Plant share of the training pixels, in percent, or natural."


def train(
    data: Annotated[list[Path], Argument(metavar="DATA...", help=_DATA)],
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    method: Annotated[str, Option(metavar="NAME", help=_METHODS)] = "auto",
    selection: Annotated[str, Option(metavar="ALL|BRD|ROI", help="Which pixels.")] = "ALL",
    cover: Annotated[str | None, Option(metavar="PERCENT", help=_COVER)] = None,
    depth: Annotated[int | None, Option(metavar="N", help="The tree's depth.")] = None,
    median: Annotated[int | None, Option(metavar="N", help="The median's size.")] = None,
    features: Annotated[str | None, Option(metavar="hsv|all", help="For a forest or SVM.")] = None,
    seed: Annotated[int, Option(metavar="N", help="Random seed.")] = 0,
    fps: Annotated[float, Option(metavar="N", help="The frame rate to hold.")] = 165.0,
    plant: Plant = None,
    soil: Soil = None,
    ignore: Ignore = None,
    rest: Rest = None,
) -> None:
    """Train a model on labelled pictures.

    What you leave open is chosen by cross-validation or, for the paper's methods, as in the paper.
    """
    from fieldseg.cli.terminal import console, log, start_logging
    from fieldseg.training.datasets import Problems, load_each, open_dataset

    start_logging()
    _check_out(out)
    classes, problems = classes_from(plant, soil, ignore, rest), Problems()
    samples = [sample for path in dict.fromkeys(data) for sample in open_dataset(path, classes)]

    # scikit-learn is slow to load, and bad data should be refused at once.
    from fieldseg.training.methods import find_method, train_model
    from fieldseg.training.options import Options, parse_cover
    from fieldseg.training.speed import HEIGHT, WIDTH, frames_per_second

    options = Options(selection.upper(), parse_cover(cover), depth, median, features, seed, fps)
    find_method(method)
    with console.status(f"Training on {len(samples):,} pictures"):
        model = train_model(samples, method, options, problems)
        model.save(out)
        _, image = next(load_each(samples, lambda _, labelled: labelled.image, problems))
        rate = frames_per_second(model, image)
    print(*_summary(model.provenance), sep="\n")
    print(f"Speed         about {rate:,.0f} fps at {WIDTH}×{HEIGHT}, on this machine")
    print(f"Saved         {out}")
    if rate < fps:
        log.warning("that is below %g fps: the daemon will drop frames", fps)
    problems.raise_if_any()


def _check_out(out: Path) -> None:
    """A slip of the hand must not put a model in place of a day's labels."""
    from fieldseg.segment.model import load_model

    if out.exists() and out.stat().st_size:
        try:
            load_model(out)
        except InputError:
            raise InputError(f"{out}: exists and is not a model; choose another --out") from None


def _summary(story: dict[str, Any]) -> list[str]:
    chosen = dict(story["chosen"])
    if isinstance(cover := chosen.get("cover"), float):
        chosen["cover"] = f"{100 * cover:.3g} %"
    guarded = chosen.pop("guarded", True)
    iou = story.get("cross_validated_iou")
    expected = (
        "unknown; use fieldseg evaluate"
        if iou is None
        else f"{iou:.3f}, on held-out labelled pixels"
    )
    return [
        f"Method        {story['method']}{'' if guarded else ', with plants that are not green'}",
        f"Picked        {', '.join(f'{name} {value}' for name, value in chosen.items())}",
        f"Expected IoU  {expected}",
    ]
