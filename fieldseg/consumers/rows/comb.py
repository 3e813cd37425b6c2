"""Rows as a comb of evenly spaced teeth, and fitting one to a coarse map of plant cover.

Flat ground keeps parallel rows evenly spaced along each line of a picture, however the camera is
tilted, so one shape serves top-down and forward-looking views. Here x runs from -0.5 to 0.5 across
the picture, and t up it, in picture heights from `PIVOT`.
"""

from typing import NamedTuple

import cv2
import numpy as np

from fieldseg.segment.jit import inlined, kernel
from fieldseg.segment.lanes import BLOCK, add_up, load, load_widened, multiply_pairs
from fieldseg.wire import Mask

BANDS, COLUMNS = 48, 160
PIVOT = 0.4  # above the bottom; near the middle, each of a comb's numbers can move alone
BAND_T = (np.arange(BANDS)[::-1] + 0.5) / BANDS - PIVOT
COLUMN_X = (np.arange(COLUMNS) + 0.5) / COLUMNS - 0.5
FINEST_SPACING = 5 / COLUMNS
TAPERS = (-1.0, 8.0)
FULL = 240
"""A cell that is all plant."""

_LINES_PER_BAND = 5
_LANE_NUMBERS = np.arange(BLOCK // 2, dtype=np.int16)
_WIDEST_TOOTH = 0.25
_FARTHEST = 0.2  # beyond this scale a bend grows no faster, or it would be endless at the horizon


class Comb(NamedTuple):
    centre: float
    """The x of one tooth at the pivot."""
    lean: float
    bend: float
    spacing: float
    """At the pivot."""
    taper: float
    """How fast everything shrinks up the picture: 0 from above, else 1 / t of the horizon."""
    reach: float
    """From the middle of a tooth to where it fades out, at the pivot."""

    def scale(self, t: np.ndarray) -> np.ndarray:
        return 1 - self.taper * t

    def x(self, tooth: np.ndarray | float, t: np.ndarray) -> np.ndarray:
        scale = self.scale(t)
        bend = self.bend * t * t / np.maximum(scale, _FARTHEST)
        return self.centre + self.lean * t + bend + tooth * self.spacing * scale

    def from_tooth(self, tooth: float) -> "Comb":
        """The same comb, counted from another tooth."""
        shift = tooth * self.spacing
        return Comb(self.centre + shift, self.lean - shift * self.taper, *self[2:])

    def centred(self) -> "Comb":
        return self.from_tooth(round(-self.centre / self.spacing))


class Known(NamedTuple):
    """What a calibration and the user tell about the comb."""

    taper: float | None = None
    spacing: float | None = None


class Prior(NamedTuple):
    """What is believed before looking: straying costs `stiffness` times the distance squared."""

    comb: Comb
    stiffness: Comb


class Fit(NamedTuple):
    score: float
    comb: Comb


def cover_map(mask: Mask) -> np.ndarray:
    """(BANDS, COLUMNS) plant cover from 0 to `FULL`. It reads a sample of the lines."""
    count = BANDS * _LINES_PER_BAND
    lines = mask.bits[(2 * np.arange(count) + 1) * mask.height // (2 * count)]
    if mask.width % 8 == 0 and mask.width >= 8 * COLUMNS:
        plants, each = np.bitwise_count(lines), 8
    else:
        plants, each = np.unpackbits(lines, axis=1, count=mask.width), 1
    sums = plants.reshape(BANDS, _LINES_PER_BAND, -1).sum(axis=1, dtype=np.uint8)
    sums *= FULL // (_LINES_PER_BAND * each)
    return cv2.resize(sums, (COLUMNS, BANDS), interpolation=cv2.INTER_AREA)


class _Target(NamedTuple):
    cover: np.ndarray
    mean: np.ndarray
    weights: np.ndarray
    energy: float
    prior: np.ndarray


class Fitter:
    """Moves combs to where they correlate best with one cover map."""

    def __init__(self, cover: np.ndarray, weights: np.ndarray | float = 1.0) -> None:
        mean = cover.mean(axis=1)
        self.contrast = cover - mean[:, None].astype(np.float32)
        # Far ground often closes up into solid green, which speaks neither for rows nor against.
        self.weights = weights * np.clip((1 - mean / FULL) * 10, 0, 1)
        self._energy = float(self.weights @ np.square(self.contrast).sum(axis=1))
        self.cover, self._mean = cover, mean

    def scores(self, combs: np.ndarray, prior: Prior) -> np.ndarray:
        """How well each row of `combs` fits as it stands."""
        scores = np.empty(len(combs))
        _score_all(self._target(prior), combs, scores)
        return scores

    def fit(self, start: Comb, prior: Prior, rounds: int, stride: float = 1.0) -> Fit:
        """The first steps are `stride` times the usual."""
        step = stride * min(start.reach, start.spacing / 4) / 2
        steps = [step, 3 * step, 6 * step, step * min(2 * start.spacing, 1), 8 * step, step]
        comb = np.array(start, float)
        score = _climb(self._target(prior), comb, np.array(steps), rounds)
        return Fit(score, Comb(*comb.tolist()))

    def _target(self, prior: Prior) -> _Target:
        return _Target(self.cover, self._mean, self.weights, self._energy, np.array(prior, float))


@inlined
def _score(target: _Target, comb: np.ndarray) -> float:
    """The correlation of triangular teeth with the cover, less the prior's cost."""
    centre, lean, bend, spacing, taper, reach = comb[0], comb[1], comb[2], comb[3], comb[4], comb[5]
    fits = 1 / COLUMNS <= reach <= min(0.6 * spacing, _WIDEST_TOOTH)
    if not (fits and 1.2 * FINEST_SPACING < spacing < 4 and TAPERS[0] < taper < TAPERS[1]):
        return -np.inf
    height, lanes = np.int16(reach / spacing * 2048), load(_LANE_NUMBERS, 0)
    match = norm = 0.0
    for band in range(BANDS):
        t = BAND_T[band]
        scale = 1 - taper * t
        if spacing * scale < FINEST_SPACING:
            continue
        # A spacing is 2¹⁶, so integer overflow finds the nearest tooth.
        x = centre + lean * t + bend * t * t / max(scale, _FARTHEST)
        turn = 2.0**16 / (spacing * scale)
        start, step = np.int64((COLUMN_X[0] - x) * turn), np.int64(turn * (1 / COLUMNS) + 0.5)
        phase, teeth = lanes * step + start, lanes & 0
        squares = products = multiply_pairs(teeth, teeth)
        for column in range(0, COLUMNS, BLOCK // 2):
            away = phase >> 5
            tooth = max(min(away, away * -1) + height, 0)
            plants = load_widened(target.cover, band * COLUMNS + column)
            teeth, squares = teeth + tooth, squares + multiply_pairs(tooth, tooth)
            products = products + multiply_pairs(tooth, plants)
            phase = phase + step * (BLOCK // 2)
        total = add_up(multiply_pairs(teeth, (lanes & 0) + 1))
        match += target.weights[band] * (add_up(products) - total * target.mean[band])
        norm += target.weights[band] * (add_up(squares) - total * total * (1 / COLUMNS))
    cost = 0.0
    for k in range(len(comb)):
        cost += target.prior[1, k] * (comb[k] - target.prior[0, k]) ** 2
    return match / np.sqrt(norm * target.energy + 1) - cost


@kernel
def _score_all(target: _Target, combs: np.ndarray, scores: np.ndarray) -> None:
    for k in range(len(combs)):
        scores[k] = _score(target, combs[k])


@kernel
def _climb(target: _Target, comb: np.ndarray, steps: np.ndarray, rounds: int) -> float:
    """A compass search, which moves `comb`."""
    best = _score(target, comb)
    for trial in range(rounds * len(comb)):
        k = trial % len(comb)
        kept = comb[k]
        for _ in range(2):
            comb[k] = kept + steps[k]
            score = _score(target, comb)
            if score > best:
                best = score
                steps[k] *= 1.2
                break
            steps[k] = -steps[k]
        else:
            comb[k] = kept
            steps[k] /= 2
    return best
