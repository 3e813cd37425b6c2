"""Whether a fitted comb shows crop rows, or only weeds that happen to line up."""

import numpy as np

from fieldseg.consumers.rows.comb import BANDS, COLUMNS, FULL, Comb, Fit

_STRETCHES = 8
_STRETCH = np.repeat(np.arange(BANDS) * _STRETCHES // BANDS, COLUMNS).reshape(BANDS, COLUMNS)
_CONVINCING = 1.8  # simulated fallow stays below this at every weed density
_ROW_SHARE = 0.45
_BINS_PER_REACH = 4


class Evidence:
    """One cover map, laid out along one comb."""

    def __init__(self, cover: np.ndarray, fit: Fit) -> None:
        self.fit = fit
        teeth = fit.comb.teeth()
        seen = np.isfinite(teeth)
        self._teeth, self._plant, self._stretch = teeth[seen], cover[seen] / FULL, _STRETCH[seen]
        self._reach = fit.comb.reach / fit.comb.spacing
        strength = fit.score * self._agreement() if fit.score > 0 else 0.0
        self.confidence = strength**2 / (strength**2 + _CONVINCING**2)

    def _agreement(self) -> float:
        """How consistently the stretches of all teeth match, as a t statistic.

        A few large weeds can correlate well with a comb, but leave most stretches empty.
        """
        nearest, plant = np.rint(self._teeth), self._plant
        shape = np.maximum(1 - np.abs(self._teeth - nearest) / self._reach, 0)
        tile = (nearest - nearest.min()).astype(int) * _STRETCHES + self._stretch
        terms = (None, shape, plant, shape * shape, plant * plant, shape * plant)
        sums = np.array([np.bincount(tile, term) for term in terms])
        n, s, p, ss, pp, sp = sums[:, sums[0] > 0]
        match = (sp - s * p / n) / np.sqrt((ss - s * s / n + 0.5) * (pp - p * p / n + 0.5))
        return max(float(match.sum() / np.sqrt(len(match) * match.var() + 0.3)), 0.0)

    def planted(self) -> list[float]:
        """Where lines of plants run, as tooth numbers: on the comb's teeth, or between them."""
        size, first = self._reach / _BINS_PER_REACH, self._teeth.min()
        bins = ((self._teeth - first) / size).astype(int)
        window = np.bartlett(2 * _BINS_PER_REACH - 1)
        cells, plants = (
            np.convolve(np.pad(np.bincount(bins, term), len(window)), window, "same")
            for term in (None, self._plant)
        )
        # A line that only cuts a corner of the picture is judged as if the rest were bare.
        profile = plants / np.maximum(cells, 0.6 * cells.max())
        floor = np.percentile(profile[cells > 0.6 * cells.max()], 25)
        enough = floor + _ROW_SHARE * (profile.max() - floor)
        lines, apart = [], 3 * _BINS_PER_REACH // 2
        while profile[top := int(profile.argmax())] > enough:
            lines.append(float(first + (top - len(window) + 0.5) * size))
            profile[max(top - apart, 0) : top + apart + 1] = 0
        return lines

    def strays(self, lines: list[float]) -> list[float]:
        """Those of `lines` that no tooth accounts for, as at the join of two drill passes."""
        return [line for line in lines if abs(line - round(line)) > self._reach]
