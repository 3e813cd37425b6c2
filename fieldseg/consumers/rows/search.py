"""Finding the comb with no earlier frame to start from.

Rows put a peak in each band's spectrum. For the right spacing, taper and lean those peaks add up in
phase, so a few matrix products try every straight comb. The best are then fitted.
"""

import math
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from fieldseg.consumers.rows.comb import (
    BAND_T,
    COLUMN_X,
    COLUMNS,
    FINEST_SPACING,
    PIVOT,
    Comb,
    Fitter,
    Prior,
)
from fieldseg.consumers.rows.evidence import Evidence
from fieldseg.segment.jit import kernel

_MAX_LEAN = 0.45
_PADDED = 4 * COLUMNS
_FREQUENCIES = np.r_[1:8:0.25, 8:20:0.4]  # rows across the picture
_DRIFTS = np.sinh(np.linspace(-1.9, 1.9, 64)) * 1.2  # leans, in spacings
_SHRINKS = np.array([0, 0.2, 0.35, 0.48, 0.58, 0.66, 0.73, 0.8, 0.87, 0.94, 1.02, 1.12, 1.25, 1.4])
_TAPERS = tuple(_SHRINKS / (1 - PIVOT * _SHRINKS))  # a shrink is the loss from bottom to top
_LONE_SPACING = 1.3
_PEAKS, _FITTED = 4, 3


class Known(NamedTuple):
    """What a calibration and the user tell about the comb."""

    taper: float | None = None
    spacing: float | None = None


def prior(known: Known) -> Prior:
    """Straight rows seen from above are the simplest account, so others must fit better."""
    spacing = 1 / known.spacing**2 if known.spacing else 0.0
    taper = 0.002 if known.taper is None else 2.0
    return Prior(
        Comb(0, 0, 0, known.spacing or 0.0, known.taper or 0.0, 0),
        Comb(centre=0, lean=0.1, bend=1.0, spacing=4 * spacing, taper=taper, reach=0),
    )


def search(fitter: Fitter, known: Known) -> Evidence:
    """The most convincing comb, which may be no good."""
    belief, starts = prior(known), []
    for rank, peak in enumerate(_peaks(fitter, known)):
        variants = _variants(peak, known, lone=rank == 0)
        starts.append(max(fitter.fit(comb, belief, rounds=0) for comb in variants))
    fits = (fitter.fit(comb, belief, rounds=7) for _, comb in sorted(starts)[-_FITTED:])
    return max((Evidence(fitter.cover, fit) for fit in fits), key=attrgetter("confidence"))


def _variants(peak: Comb, known: Known, lone: bool) -> list[Comb]:
    """Thin rows are as strong at multiples of their frequency, and a lone row at every one."""
    combs = [peak]
    if not known.spacing:
        for every in (2, 3):
            wider = every * peak.spacing
            combs += [peak.from_tooth(k)._replace(spacing=wider) for k in range(every)]
        if lone:
            most = min(round(0.5 / peak.spacing), 3)
            teeth = range(-most, most + 1)
            combs += [peak.from_tooth(k)._replace(spacing=_LONE_SPACING) for k in teeth]
    combs = [comb.centred() for comb in combs]
    reach = max(peak.reach / 2.5, 1.5 / COLUMNS)
    return [*combs, *(comb._replace(reach=reach) for comb in combs)]


def _peaks(fitter: Fitter, known: Known) -> list[Comb]:
    grid = _grid(known)
    spectra = np.fft.rfft(fitter.contrast * fitter.weights[:, None].astype(np.float32), _PADDED)
    real, imaginary = np.zeros((2, *grid.bins.shape[:2], len(_DRIFTS)), np.float32)
    _add_up(spectra.take(grid.bins) * grid.gains, grid.cos, grid.sin, real, imaginary)
    strength = (real * real + imaginary * imaginary) * grid.allowed  # taper, frequency, drift
    best = strength.max(axis=0).max(axis=1)
    edged = np.r_[0, best, 0]
    tops = np.flatnonzero((best >= edged[:-2]) & (best >= edged[2:]) | bool(known.spacing))
    combs = []
    for f in tops[np.argsort(-best[tops] * grid.frequencies[tops])[:_PEAKS]]:
        taper, drift = divmod(int(strength[:, f].argmax()), len(_DRIFTS))
        spacing = 1 / grid.frequencies[f]
        centre = -math.atan2(imaginary[taper, f, drift], real[taper, f, drift]) / math.tau * spacing
        lean = _DRIFTS[drift] * spacing - centre * grid.tapers[taper]
        comb = Comb(centre, lean, 0, spacing, grid.tapers[taper], min(0.4 * spacing, 0.15))
        combs.append(comb)
    return combs


@kernel
def _add_up(
    terms: np.ndarray, cos: np.ndarray, sin: np.ndarray, real: np.ndarray, imaginary: np.ndarray
) -> None:
    """A complex matrix product per taper. NumPy's would wait for threads on a busy machine."""
    for taper in range(terms.shape[0]):
        for f in range(terms.shape[1]):
            for band in range(terms.shape[2]):
                a, b = terms[taper, f, band].real, terms[taper, f, band].imag
                for drift in range(cos.shape[2]):
                    c, s = cos[taper, band, drift], sin[taper, band, drift]
                    real[taper, f, drift] += a * c - b * s
                    imaginary[taper, f, drift] += a * s + b * c


class _Grid(NamedTuple):
    tapers: np.ndarray
    frequencies: np.ndarray
    bins: np.ndarray
    gains: np.ndarray
    cos: np.ndarray
    sin: np.ndarray
    allowed: np.ndarray


@lru_cache(8)
def _grid(known: Known) -> _Grid:
    tapers = np.array(_TAPERS if known.taper is None else [known.taper])
    frequencies = np.array([0.95, 1, 1.05]) / known.spacing if known.spacing else _FREQUENCIES
    scale = np.maximum(1 - tapers[:, None] * BAND_T, 1e-3)
    local = frequencies[:, None] / scale[:, None]
    bins = np.minimum(np.rint(local * _PADDED / COLUMNS).astype(int), _PADDED // 2)
    # Far bands count less, since a bend throws them out of phase first.
    weights = np.minimum(scale, 1)[:, None] * (local * FINEST_SPACING < 1)
    weights /= np.sqrt(np.square(weights).sum(axis=2, keepdims=True) + 1)
    to_middle = np.exp(-2j * np.pi * bins * COLUMNS / _PADDED * COLUMN_X[0])
    turns = math.tau * (BAND_T / scale)[..., None] * _DRIFTS
    return _Grid(
        tapers,
        frequencies,
        bins + np.arange(len(BAND_T)) * (_PADDED // 2 + 1),
        (weights * to_middle).astype(np.complex64),
        np.cos(turns).astype(np.float32),
        np.sin(turns).astype(np.float32),
        (np.abs(_DRIFTS) <= _MAX_LEAN * frequencies[:, None]).astype(np.float32),
    )
