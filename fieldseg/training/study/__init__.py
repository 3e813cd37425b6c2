"""The first paper's whole study, on any data: 105 models, ANOVA and Tukey's HSD."""

from collections.abc import Sequence
from pathlib import Path

from fieldseg.errors import InputError
from fieldseg.training.datasets import Problems
from fieldseg.training.options import Progress, quietly
from fieldseg.training.paper import checked_cover
from fieldseg.training.sample import Sample
from fieldseg.training.study.results import Results
from fieldseg.training.study.run import fit_models, score_models


def run_study(
    train: Sequence[Sample],
    test: Sequence[Sample],
    out: Path,
    problems: Problems,
    seed: int = 0,
    show: Progress = quietly,
) -> Results:
    """Write the tables and the report into `out`, resuming from what is there."""
    _check_replicates(len(test))
    cover = checked_cover(train, problems)
    models = fit_models(train, seed, out / "work", problems, show)
    scores = score_models(models, test, out / "work", problems, show)
    _check_replicates(len(scores.images))
    results = Results(scores)
    results.write(out, pictures=len(train), cover=cover, seed=seed, skipped=problems.messages)
    return results


def _check_replicates(count: int) -> None:
    if count < 2:
        raise InputError(f"the study needs at least 2 labelled test pictures, and has {count}")
