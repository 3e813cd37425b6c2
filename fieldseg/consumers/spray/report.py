"""The try-before-filling report: one page, with a map of plants and spray."""

import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from fieldseg.consumers.spray.coverage import Trial, sides
from fieldseg.consumers.spray.events import Gap, Pulse
from fieldseg.consumers.spray.summary import summarise
from fieldseg.files import write_atomically
from fieldseg.report import figure_uri, render

_STRIP_ASPECT = 10
_MAX_STRIPS = 20
_MAX_LISTED = 100
_COLOURS = {
    "sprayed": "#a9d3f5",
    "unseen": "#f3d9a4",
    "weed": "#14532d",
    "weed not fully hit": "#d92b2b",
    "crop": "#7fc241",
}


def write_report(path: Path, trial: Trial) -> None:
    gaps = [e for e in trial.events if isinstance(e, Gap) and e.to_mm - e.from_mm >= 1]
    late = [e for e in trial.events if isinstance(e, Pulse) and e.late]
    figure, mapped_mm = _map(trial, gaps)
    page = render(
        "consumers/spray/report.html",
        trial=trial,
        summary=summarise(trial.figures),
        map_uri=figure_uri(figure),
        mapped_mm=mapped_mm,
        gaps=gaps,
        late=late,
        listed=_MAX_LISTED,
    )
    write_atomically(path, page)


def _map(trial: Trial, gaps: list[Gap]) -> tuple[Figure, float]:
    """The track, to scale, in strips that read like lines of text. Also how far they reach."""
    edges = np.array([sides(nozzle) for nozzle in trial.config.nozzles]) / 1000
    length = (trial.end_mm - trial.start_mm) / 1000
    strip = math.ceil(np.ptp(edges) * _STRIP_ASPECT)
    count = min(math.ceil(length / strip), _MAX_STRIPS)
    figure = Figure((11, 0.4 + count * (0.35 + 10.4 * np.ptp(edges) / strip)), layout="constrained")
    hit = np.ones(len(trial.weeds), bool) if trial.hit is None else trial.hit
    plants = {"crop": trial.crop, "weed": trial.weeds[hit], "weed not fully hit": trial.weeds[~hit]}
    unseen = np.reshape([(gap.from_mm, gap.to_mm) for gap in gaps], (-1, 2))
    for index, axes in enumerate(figure.subplots(count, squeeze=False)[:, 0]):
        # Driving towards the right of the page, the right-hand side is at the bottom.
        axes.set(xlim=(index * strip, (index + 1) * strip), ylim=(edges.max(), edges.min()))
        axes.set(aspect="equal", yticks=[])
        _draw_spans(axes, trial, unseen, (edges.min(), edges.max()), "unseen")
        for spans, lane in zip(trial.wet, edges, strict=True):
            _draw_spans(axes, trial, spans, tuple(lane), "sprayed")
        for kind, discs in plants.items():
            _draw_plants(axes, (discs - (0, trial.start_mm, 0)) / 1000, kind)
    shown = [kind for kind in _COLOURS if len(plants.get(kind, [kind]))]
    handles = [Patch(color=_COLOURS[kind], label=kind) for kind in shown]
    figure.legend(handles=handles, loc="outside upper left", ncols=len(shown), frameon=False)
    return figure, min(count * strip, length) * 1000


def _draw_spans(
    axes: Axes, trial: Trial, spans_mm: np.ndarray, lane: tuple[float, float], kind: str
) -> None:
    spans = (spans_mm.clip(trial.start_mm, trial.end_mm) - trial.start_mm) / 1000
    (first, last), (left, right) = axes.get_xlim(), lane
    spans = spans[(spans[:, 1] > first) & (spans[:, 0] < last)]
    boxes = [[(a, left), (b, left), (b, right), (a, right)] for a, b in spans.tolist()]
    axes.add_collection(PolyCollection(boxes, facecolor=_COLOURS[kind]), autolim=False)


def _draw_plants(axes: Axes, discs: np.ndarray, kind: str) -> None:
    first, last = axes.get_xlim()
    x, y, size = discs[(discs[:, 1] >= first) & (discs[:, 1] <= last)].T
    place = {"offsets": np.column_stack([y, x]), "offset_transform": axes.transData}
    shapes = EllipseCollection(size, size, 0, units="xy", color=_COLOURS[kind], **place)
    axes.add_collection(shapes, autolim=False)
