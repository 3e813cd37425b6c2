"""Whether a fitted comb shows crop rows, or only weeds that happen to line up."""

import math
from functools import cached_property

import numpy as np

from fieldseg.consumers.rows.comb import BAND_T, BANDS, COLUMNS, FINEST_SPACING, FULL, Fit
from fieldseg.segment.jit import kernel

_STRETCHES = 8
_CONVINCING = 1.8  # simulated fallow stays well below this at every weed density
_ROW_SHARE = 0.45
_BINS_PER_REACH = 4
_WINDOW = np.bartlett(2 * _BINS_PER_REACH - 1)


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
    def lines(self) -> tuple[set[int], list[float]]:
        """The teeth that are planted, and stray rows, as where two drill passes meet."""
        cells, plants = (np.convolve(sums, _WINDOW, "same") for sums in self._profile)
        # A line that only cuts a corner of the picture is judged as if the rest were bare.
        most = 0.6 * cells.max()
        profile = plants / np.maximum(cells, most)
        levels = np.sort(profile[cells > most])
        soil = levels[len(levels) // 4]
        enough = soil + _ROW_SHARE * (profile.max() - soil)
        planted, strays, apart = set(), [], 3 * _BINS_PER_REACH // 2
        while profile[top := int(profile.argmax())] > enough:
            profile[max(top - apart, 0) : top + apart + 1] = 0
            place = self._first + (top + 0.5) * self._reach / _BINS_PER_REACH
            if abs(place - round(place)) <= self._reach:
                planted.add(round(place))
            else:
                strays.append(place)
        return planted, strays


def _agreement(tiles: np.ndarray) -> float:
    """How consistently each stretch of each tooth matches, as a t statistic.

    A few large weeds can correlate well with a comb, but leave most stretches empty.
    """
    n, s, p, ss, pp, sp = tiles[tiles[..., 0] > 0].T
    match = (sp - s * p / n) / np.sqrt((ss - s * s / n + 0.5) * (pp - p * p / n + 0.5))
    total = float(match.sum())
    return total / math.sqrt(match @ match - total**2 / len(match) + 0.3)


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
