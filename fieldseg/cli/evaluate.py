"""`fieldseg evaluate`: score models on labelled pictures."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fieldseg.cli.labels import Ignore, Plant, Rest, Soil, classes_from
from fieldseg.cli.options import MODEL_HELP, AsJson

Data = Annotated[
    Path,
    Argument(metavar="DATA", help="images/ and masks/, or an annotation export; may be a zip."),
]
Models = Annotated[
    list[str] | None,
    Option(
        "--model",
        metavar="M",
        help=f"{MODEL_HELP} Or a baseline: exg-otsu, mexg-otsu, exgr-zero. Repeat to compare.",
    ),
]
Report = Annotated[Path | None, Option("--report", metavar="FILE", help="Write an HTML report.")]
Scores = Annotated[Path | None, Option("--csv", metavar="FILE", help="Write each image's scores.")]


def evaluate(
    data: Data,
    models: Models = None,
    as_json: AsJson = False,
    report: Report = None,
    csv: Scores = None,
    plant: Plant = None,
    soil: Soil = None,
    ignore: Ignore = None,
    rest: Rest = None,
) -> None:
    """Score models on labelled pictures, side by side."""
    import json

    from fieldseg.cli.terminal import progress, start_logging
    from fieldseg.files import write_atomically
    from fieldseg.training import evaluate as scoring
    from fieldseg.training.datasets import Problems, open_dataset

    start_logging()
    samples = open_dataset(data, classes_from(plant, soil, ignore, rest))
    methods = [scoring.Method.named(name) for name in dict.fromkeys(models or ["default"])]
    problems = Problems()
    results = scoring.evaluate(progress(samples, "Scoring", len(samples)), methods, problems)
    if as_json:
        print(json.dumps(scoring.as_json(results, problems)))
    else:
        print(*scoring.as_text(results), sep="\n")
    if csv:
        scoring.write_scores(csv, results)
    if report:
        from fieldseg.training.report.evaluation import evaluation_report

        write_atomically(report, evaluation_report(str(data), results, problems))
    problems.raise_if_any()
