"""Judging spray against the simulator's true plants, and the lane sprayer that ours is held to."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from fieldseg.consumers.spray.coverage import Position, Wet, area_m2, sides, wetted
from fieldseg.consumers.spray.settings import Nozzle, SprayConfig
from fieldseg.simulation.ground import Ground, Plant

_DELAYS_MS = range(0, 501, 20)
_DURATIONS_MS = range(5, 3001, 5)


class Judge:
    """A plant is its centre and its leaves' outlines, as far as they lie under the boom."""

    def __init__(self, ground: Ground, plants: Sequence[Plant], nozzles: Sequence[Nozzle]) -> None:
        parts = [_points(ground, plant) for plant in plants]
        self._plants = len(plants)
        owners = np.repeat(np.arange(len(parts)), [len(part) for part in parts]).astype(int)
        x, y = np.vstack([np.empty((0, 2)), *parts]).T
        edges = np.array([sides(nozzle) for nozzle in nozzles])
        kept = (edges.min() <= x) & (x <= edges.max())
        self._owners, x, y = owners[kept], x[kept], y[kept]
        under = [np.flatnonzero((left <= x) & (x <= right)) for left, right in edges]
        self._lanes = [(points, y[points]) for points in under]

    def soaked(self, wet: Wet) -> np.ndarray:
        """For each plant, whether all of it was wetted."""
        return np.bincount(self._owners[~self._is_wet(wet)], minlength=self._plants) == 0

    def touched(self, wet: Wet) -> np.ndarray:
        return np.bincount(self._owners[self._is_wet(wet)], minlength=self._plants) > 0

    def _is_wet(self, wet: Wet) -> np.ndarray:
        is_wet = np.zeros(len(self._owners), bool)
        for (points, along), spans in zip(self._lanes, wet, strict=True):
            is_wet[points] |= np.searchsorted(spans.ravel(), along) % 2 == 1
        return is_wet


def _points(ground: Ground, plant: Plant) -> np.ndarray:
    """A neighbour's leaves that lie within its diameter count too, which is only stricter."""
    centre, radius = np.array(plant[:2]), plant.diameter_mm / 2
    nearby = ground.shapes(plant.y_mm - radius, plant.y_mm + radius)
    points = np.vstack([centre, *(shape.outline for shape in nearby if shape.kind == "leaf")])
    return points[np.hypot(*(points - centre).T) <= radius * 1.001]


class LaneResult(NamedTuple):
    sprayed_m2: float
    hit_rate: float
    delay_ms: int
    duration_ms: int


class LaneSprayer:
    """Each mask with a plant in a lane opens its valve after a fixed delay, for a fixed time."""

    def __init__(
        self,
        config: SprayConfig,
        triggers: Sequence[Sequence[float]],
        position: Position,
        judge: Judge,
        stretch: tuple[float, float],
    ) -> None:
        self._config, self._position, self._judge, self._stretch = config, position, judge, stretch
        self._triggers = [np.array(times).reshape(-1, 1) for times in triggers]
        self.run = cache(self._run)

    def tuned(self, goal: float = 1.0) -> LaneResult:
        """The least area at which it reaches `goal`, or else its best hit rate."""
        longest = _DURATIONS_MS[-1]
        goal = min(goal, max(self.run(delay, longest).hit_rate for delay in _DELAYS_MS))
        results = []
        for delay in _DELAYS_MS:
            if self.run(delay, longest).hit_rate >= goal:  # a longer pulse never hits less
                least = bisect_left(_DURATIONS_MS, goal, key=lambda t: self.run(delay, t).hit_rate)
                results.append(self.run(delay, _DURATIONS_MS[least]))
        return min(results)

    def _run(self, delay_ms: int, duration_ms: int) -> LaneResult:
        offsets = np.array([delay_ms, delay_ms + duration_ms]) / 1000
        wet = wetted(self._config, [times + offsets for times in self._triggers], self._position)
        area = area_m2(self._config.nozzles, wet, *self._stretch)
        return LaneResult(area, float(self._judge.soaked(wet).mean()), delay_ms, duration_ms)
