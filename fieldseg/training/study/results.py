"""The study's tables, as CSV files and as a report."""

from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from fieldseg.files import write_atomically
from fieldseg.tables import write_csv
from fieldseg.training.report import figure_uri, render
from fieldseg.training.selection import SELECTIONS
from fieldseg.training.study.design import CELLS, COVERS, FEATURES, Cell
from fieldseg.training.study.run import Scores
from fieldseg.training.study.statistics import ALPHA, EPSILON, Term, anova, logit, tukey

FACTORS = Cell._fields
_GROUPS = list(product(COVERS, FEATURES))


class Ranked(NamedTuple):
    """A row of the paper's Table 4."""

    rank: int
    plant_cover: str
    features: str
    mean_iou: float
    sd_iou: float
    mean_logit: float
    groups: str


class Results:
    def __init__(self, scores: Scores) -> None:
        self.scores = scores
        self.anova = anova(logit(scores.iou), FACTORS)
        self.blocked = anova(logit(scores.iou), FACTORS, block="image")
        iou = scores.iou[:, :, SELECTIONS.index("ALL")].reshape(len(_GROUPS), -1)
        self.tukey = tukey(logit(iou))
        columns = iou.mean(axis=1), iou.std(axis=1, ddof=1), self.tukey.means
        self.ranking = [
            Ranked(rank, *_GROUPS[n], *(float(c[n]) for c in columns), self.tukey.letters[n])  # type: ignore[call-arg]
            for rank, n in enumerate(np.argsort(-self.tukey.means, kind="stable"), 1)
        ]

    def write(self, out: Path, **about: object) -> None:
        """`about` tells the report of the data."""
        images, iou = self.scores
        rows = zip(product(CELLS, images), iou.ravel().tolist(), strict=True)
        write_csv(
            out / "scores.csv",
            (*FACTORS, "image", "iou"),
            ((*cell, image, score) for (cell, image), score in rows),
        )
        for name, terms in (("anova", self.anova), ("anova-blocked", self.blocked)):
            write_csv(out / f"{name}.csv", ("term", *Term._fields[1:]), terms)
        write_csv(out / "tukey.csv", Ranked._fields, self.ranking)
        self._write_pairs(out / "tukey-pairs.csv")
        page = render(
            "study.html",
            results=self,
            means=iou.mean(axis=3),
            levels=(list(COVERS), FEATURES, SELECTIONS),
            figure=figure_uri(_figure(iou)),
            alpha=ALPHA,
            epsilon=EPSILON,
            **about,
        )
        write_atomically(out / "report.html", page)

    def _write_pairs(self, path: Path) -> None:
        means, margin, p, _ = self.tukey
        header = "plant_cover_1", "features_1", "plant_cover_2", "features_2"
        rows = []
        for one, two in combinations(range(len(_GROUPS)), 2):
            gap = float(means[two] - means[one])
            interval = float(gap - margin), float(gap + margin)
            rows.append((*_GROUPS[one], *_GROUPS[two], gap, *interval, float(p[one, two])))
        write_csv(path, (*header, "difference", "lower", "upper", "p"), rows)


def _figure(iou: np.ndarray) -> Figure:
    """The paper's Figure 3: pixel selection at 5 % cover, and with ExG."""
    figure = Figure(figsize=(11, 4), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=iou.shape[1::-1])
    panels = (
        (left, iou[list(COVERS).index("5")], FEATURES, "Input features, at 5 % plant cover"),
        (right, iou[:, FEATURES.index("ExG")], COVERS, "Plant cover (%), with ExG"),
    )
    for axes, scores, levels, title in panels:
        for n, colour in enumerate(("#56b4e9", "#e69f00", "#009e73")):
            axes.boxplot(
                scores[:, n].T,
                positions=np.arange(len(levels)) + (n - 1) * 0.26,
                widths=0.22,
                patch_artist=True,
                boxprops={"facecolor": colour},
                medianprops={"color": "black"},
                flierprops={"markersize": 3},
                label=SELECTIONS[n],
            )
        axes.set_xticks(range(len(levels)), list(levels))
        axes.set_xlabel(title)
        axes.spines[["top", "right"]].set_visible(False)
    left.set(ylabel="IoU", ylim=(-0.02, 1.02))
    figure.legend(*left.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure
