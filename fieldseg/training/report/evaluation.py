"""The report of `fieldseg evaluate`."""

from collections.abc import Sequence

import cv2
import numpy as np

from fieldseg.images.write import encode
from fieldseg.segment.model import Model
from fieldseg.segment.tree import Tree
from fieldseg.training.datasets import Problems, load_each
from fieldseg.training.evaluate import Result, shown
from fieldseg.training.metrics import SCORES
from fieldseg.training.report import data_uri, figure_uri, render
from fieldseg.training.report.charts import ERROR_COLOURS, error_map, importance_chart, tree_drawing
from fieldseg.training.sample import Labelled, Sample

WORST_SHOWN = 4
PICTURE_SIDE = 720


def evaluation_report(data: str, results: Sequence[Result], problems: Problems) -> str:
    sections = [
        {"result": result, "worst": _worst(result, problems)} | _model_parts(result.method.model)
        for result in results
    ]
    return render(
        "evaluation.html",
        data=data,
        results=results,
        sections=sections,
        scores=SCORES,
        best={score: max(result.spread(score).mean for result in results) for score in SCORES},
        skipped=problems.messages,
        colours=ERROR_COLOURS,
        shown=shown,
    )


def _worst(result: Result, problems: Problems) -> list[dict[str, object]]:
    worst = dict(sorted(result.pictures, key=lambda each: each[1].iou)[:WORST_SHOWN])

    def draw(sample: Sample, labelled: Labelled) -> dict[str, object]:
        rgb = labelled.image.preview()
        errors = error_map(rgb, labelled.labels, result.method.segment(labelled.image))
        return {"counts": worst[sample], "pictures": [_picture_uri(rgb), _picture_uri(errors)]}

    return [{"name": sample.name} | drawn for sample, drawn in load_each(worst, draw, problems)]


def _picture_uri(rgb: np.ndarray) -> str:
    height, width = rgb.shape[:2]
    if (scale := PICTURE_SIDE / max(height, width)) < 1:
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    return data_uri(encode(rgb, ".jpg"), "image/jpeg")


def _model_parts(model: Model | None) -> dict[str, object]:
    parts: dict[str, object] = {}
    if model and isinstance(model.classifier, Tree):
        parts["tree"] = figure_uri(tree_drawing(model.classifier))
        parts["outline"] = "\n".join(model.classifier.outline())
    if model and isinstance(importance := model.provenance.get("importance"), dict):
        shares = {k: v for k, v in importance.items() if isinstance(v, int | float) and 0 <= v <= 1}
        if shares:
            parts["importance"] = figure_uri(importance_chart(shares))
    return parts
