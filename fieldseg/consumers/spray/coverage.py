"""Where spray landed, and what came of a trial run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldseg.consumers.spray.bench import Bench
from fieldseg.consumers.spray.events import Event
from fieldseg.consumers.spray.settings import Nozzle, SprayConfig

Position = Callable[[np.ndarray], np.ndarray]
"""Where the camera really is at given times."""

Wet = list[np.ndarray]
"""For each nozzle, the (N, 2) stretches that it wetted, in order and apart."""


def wetted(config: SprayConfig, times: Sequence[np.ndarray], position: Position) -> Wet:
    """`times` holds, for each valve, the (N, 2) moments at which it was told to open and close."""
    lags = np.array([config.valves.open_lag_ms, config.valves.close_lag_ms]) / 1000
    wet = []
    for nozzle, pulses in zip(config.nozzles, times, strict=True):
        spans = position(pulses + lags) - nozzle.behind_mm
        spans = spans[spans[:, 0] < spans[:, 1]]
        apart = spans[1:, 0] > spans[:-1, 1]
        edges = np.r_[True, apart][: len(spans)], np.r_[apart, True][: len(spans)]
        wet.append(np.column_stack([spans[edges[0], 0], spans[edges[1], 1]]))
    return wet


def sides(nozzle: Nozzle) -> tuple[float, float]:
    return nozzle.x_mm - nozzle.width_mm / 2, nozzle.x_mm + nozzle.width_mm / 2


def area_m2(nozzles: Sequence[Nozzle], wet: Wet, start: float, end: float) -> float:
    """Each nozzle's share, added up: ground under two nozzles takes twice the chemical."""
    lengths = [np.diff(spans.clip(start, end)).sum() for spans in wet]
    return float(np.dot(lengths, [nozzle.width_mm for nozzle in nozzles])) / 1e6


@dataclass(frozen=True)
class Trial:
    title: str
    config: SprayConfig
    start_mm: float
    end_mm: float
    wet: Wet
    weeds: np.ndarray
    """(N, 3): x, y and diameter."""
    crop: np.ndarray
    hit: np.ndarray | None
    """For each weed, if the truth is known."""
    events: list[Event]
    figures: dict[str, Any]


def common_figures(config: SprayConfig, bench: Bench, wet: Wet, start: float, end: float) -> dict:
    everything = [np.array([[start, end]])] * len(wet)
    sprayed, blanket = (area_m2(config.nozzles, each, start, end) for each in (wet, everything))
    top_speed = bench.sprayer.top_speed_m_s()
    return {
        "distance_m": round((end - start) / 1000, 2),
        "sprayed_m2": round(sprayed, 3),
        "blanket_m2": round(blanket, 3),
        "chemical_saved": round(1 - sprayed / blanket, 4),
        "pulses": bench.sprayer.pulses,
        "late_pulses": bench.sprayer.late_pulses,
        "unseen_m": round(bench.sprayer.unseen_mm / 1000, 3),
        "top_speed_m_s": None if top_speed is None else round(top_speed, 1),
    }
