"""Whether a fitted comb shows crop rows, or only weeds that happen to line up."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fieldseg.consumers.rows.comb import BAND_T, BANDS, COLUMNS, FINEST_SPACING, FULL, Fit
from fieldseg.segment.jit import kernel

_STRETCHES = 8
_CONVINCING = 2.0  # simulated fallow stays far below this, and 99 % of random blotches below it
_ROW_SHARE = 0.45  # of the fullest row's cover
_OFF_PATTERN = 0.25  # of a tooth's reach; less is taken for the scatter of plants
_BINS_PER_REACH = 4
_WINDOW = np.bartlett(2 * _BINS_PER_REACH - 1)


class Lines(NamedTuple):
    """Drills are not perfect, least of all where two passes meet."""

    planted: dict[int, float]
    """The teeth that have plants, and where those really stand."""
    strays: list[float]
    """Rows between the teeth."""


class Evidence:
    """One cover map, laid out along one comb. Places across it are in teeth, with a fraction."""

    def __init__(self, cover: np.ndarray, fit: Fit) -> None:
        self.comb = comb = fit.comb
        self.score = fit.score
        spacing = comb.spacing * comb.scale(BAND_T)
        seen = spacing >= FINEST_SPACING
        steps = 1 / (COLUMNS * spacing[seen])
        starts = (0.5 - COLUMNS * (0.5 + comb.x(0, BAND_T[seen]))) * steps
        self._first = math.floor(starts.min()) - 1
        starts -= self._first
        teeth = math.ceil((starts + COLUMNS * steps).max()) + 1
        self._reach = comb.reach / comb.spacing
        tiles = np.zeros((teeth, _STRETCHES, 6))
        self._profile = np.zeros((2, math.ceil(teeth * _BINS_PER_REACH / self._reach)))
        _tally(cover, np.flatnonzero(seen), starts, steps, self._reach, tiles, self._profile)
        strength = max(fit.score, 0) * max(_agreement(tiles), 0)
        self.confidence = strength**2 / (strength**2 + _CONVINCING**2)

    @cached_property
    def lines(self) -> Lines:
        cells, plants = (np.convolve(sums, _WINDOW, "same") for sums in self._profile)
        # A line that only cuts a corner of the picture is judged as if the rest were bare.
        most = 0.6 * cells.max()
        profile = plants / np.maximum(cells, most)
        levels = np.sort(profile[cells > most])
        soil = levels[len(levels) // 4]
        enough = soil + _ROW_SHARE * (profile.max() - soil)
        lines, left, half = Lines({}, []), profile.copy(), _BINS_PER_REACH
        while left[top := int(left.argmax())] > enough:
            left[max(top - 3 * half // 2, 0) : top + 3 * half // 2 + 1] = 0
            near = np.arange(max(top - half, 0), min(top + half + 1, len(profile)))
            mass = np.maximum(profile[near] - enough, 0)
            place = self._first + float(near @ mass / mass.sum() + 0.5) * self._reach / half
            tooth = round(place)
            off = abs(place - tooth) / self._reach
            if off > 1 or tooth in lines.planted:
                lines.strays.append(place)
            else:
                whole = cells[near].min() > most  # a row cut by the picture's edge looks shifted
                lines.planted[tooth] = place if whole and off > _OFF_PATTERN else tooth
        return lines


@kernel
def _agreement(tiles: np.ndarray) -> float:
    """How consistently each stretch of each tooth matches, as a t statistic.

    A few large weeds can correlate well with a comb, but leave most stretches empty.
    """
    count = total = squares = 0.0
    for tile in tiles.reshape(-1, 6):
        n, s, p, ss, pp, sp = tile
        if n > 0:
            match = (sp - s * p / n) / math.sqrt((ss - s * s / n + 0.5) * (pp - p * p / n + 0.5))
            count, total, squares = count + 1, total + match, squares + match * match
    return total / math.sqrt(squares - total**2 / count + 0.3)


@kernel
def _tally(
    cover: np.ndarray,
    bands: np.ndarray,
    starts: np.ndarray,
    steps: np.ndarray,
    reach: float,
    tiles: np.ndarray,
    profile: np.ndarray,
) -> None:
    """Sum each tile's moments of tooth shape and plant cover, and the cover along the rows."""
    sharpness = 1 / reach
    for k in range(len(bands)):
        stretch = bands[k] * _STRETCHES // BANDS
        for column in range(COLUMNS):
            place = starts[k] + column * steps[k]
            tooth, slot = int(place + 0.5), int(place * sharpness * _BINS_PER_REACH)
            shape = max(1 - abs(place - tooth) * sharpness, 0.0)
            plant = cover[bands[k], column] * (1 / FULL)
            tiles[tooth, stretch, 0] += 1
            tiles[tooth, stretch, 1] += shape
            tiles[tooth, stretch, 2] += plant
            tiles[tooth, stretch, 3] += shape * shape
            tiles[tooth, stretch, 4] += plant * plant
            tiles[tooth, stretch, 5] += shape * plant
            profile[0, slot] += 1
            profile[1, slot] += plant
