"""`fieldseg study`: the first paper's experiment, on your data."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fieldseg.cli.labels import Ignore, Plant, Rest, Soil, classes_from


def study(
    train: Annotated[Path, Argument(metavar="TRAIN", help="Labelled pictures to fit on.")],
    test: Annotated[Path, Argument(metavar="TEST", help="Labelled pictures to score on.")],
    out: Annotated[Path, Option(metavar="DIR", help="For the report and the tables.")],
    seed: Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="Random seed.")] = 0,
    plant: Plant = None,
    soil: Soil = None,
    ignore: Ignore = None,
    rest: Rest = None,
) -> None:
    """Test how plant cover, features and pixel selection matter.

    Fits and scores 105 models. Run it again with the same --out to resume.
    """
    from fieldseg.cli.terminal import progress, start_logging
    from fieldseg.training.datasets import Problems, open_dataset
    from fieldseg.training.study import run_study

    start_logging()
    classes, problems = classes_from(plant, soil, ignore, rest), Problems()
    samples = open_dataset(train, classes), open_dataset(test, classes)
    results = run_study(*samples, out, problems, seed, progress)
    for term, blocked in zip(results.anova[:3], results.blocked, strict=False):
        print(f"{term.name:<12} p = {term.p:.4f}, blocked by image {blocked.p:.4f}")
    best = results.ranking[0]
    print(f"Ranked first: {best.features}, cover {best.plant_cover}, IoU {best.mean_iou:.3f}")
    print(f"Report: {out / 'report.html'}")
    problems.raise_if_any()
