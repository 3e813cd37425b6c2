"""Trying every straight comb at once.

Rows put a peak in each band's spectrum. For the right spacing, taper and lean those peaks add up in
phase, which is a complex matrix product.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fieldseg.consumers.rows.comb import (
    BAND_T,
    BANDS,
    COLUMN_X,
    COLUMNS,
    FINEST_SPACING,
    PIVOT,
    Comb,
    Fitter,
    Known,
)
from fieldseg.segment.jit import inlined, kernel

_MAX_LEAN = 0.45
_PADDED = 4 * COLUMNS
_FREQUENCIES = np.r_[1:8:0.25, 8:20:0.4]  # rows across the picture
_DRIFTS = np.sinh(np.linspace(-1.9, 1.9, 64)[32:]) * 1.2  # leans in spacings, tried both ways
_SHRINKS = np.array([0, 0.2, 0.35, 0.48, 0.58, 0.66, 0.73, 0.8, 0.87, 0.94, 1.02, 1.12, 1.25, 1.4])
_TAPERS = tuple(_SHRINKS / (1 - PIVOT * _SHRINKS))  # a shrink is the loss from bottom to top
_BANDS_AT_A_TIME = 4


class _Grid(NamedTuple):
    tapers: np.ndarray
    frequencies: np.ndarray
    bins: np.ndarray
    """By taper, frequency and band, as are the gains."""
    gains: np.ndarray
    cos: np.ndarray
    """By taper, band and drift, as are the sines."""
    sin: np.ndarray


def peaks(fitter: Fitter, known: Known, count: int) -> list[Comb]:
    """The strongest combs of different spacings, best first."""
    grid = _grid(known)
    spectra = np.fft.rfft(fitter.contrast * fitter.weights[:, None].astype(np.float32), _PADDED)
    found = np.zeros((len(grid.frequencies), 5))
    _strongest(spectra, grid, found)
    best = found[:, 0]
    edged = np.concatenate([[0], best, [0]])
    tops = np.flatnonzero((best >= edged[:-2]) & (best >= edged[2:]) | bool(known.spacing))
    combs = []
    for f in tops[np.argsort(-best[tops] * grid.frequencies[tops])[:count]]:
        _, taper, drift, real, imaginary = found[f].tolist()
        spacing = 1 / float(grid.frequencies[f])
        centre = -math.atan2(imaginary, real) / math.tau * spacing
        lean = drift * spacing - centre * taper
        combs.append(Comb(centre, lean, 0, spacing, taper, min(0.4 * spacing, 0.15)))
    return combs


@kernel
def _strongest(spectra: np.ndarray, grid: _Grid, found: np.ndarray) -> None:
    """For each frequency: the highest strength, its taper and drift, and its complex sum."""
    terms, sums = np.empty(BANDS, np.complex64), np.empty((4, len(_DRIFTS)), np.float32)
    for taper in range(len(grid.tapers)):
        for f in range(len(grid.frequencies)):
            for band in range(BANDS):
                terms[band] = spectra[band, grid.bins[taper, f, band]] * grid.gains[taper, f, band]
            _add_up(terms, grid.cos[taper], grid.sin[taper], sums)
            best = found[f, 0]
            for k in range(len(_DRIFTS)):
                if _DRIFTS[k] > _MAX_LEAN * grid.frequencies[f]:
                    break
                for sign in (-1, 1):
                    real = sums[0, k] - np.float32(sign) * sums[3, k]
                    imaginary = sums[1, k] + np.float32(sign) * sums[2, k]
                    if real * real + imaginary * imaginary > best:
                        best = real * real + imaginary * imaginary
                        found[f, 0], found[f, 1] = best, grid.tapers[taper]
                        found[f, 2], found[f, 3], found[f, 4] = sign * _DRIFTS[k], real, imaginary


@inlined
def _add_up(terms: np.ndarray, cos: np.ndarray, sin: np.ndarray, sums: np.ndarray) -> None:
    """The four real products, which a drift shares with its opposite.

    NumPy's matrix product would wait for threads on a busy machine.
    """
    sums[:] = 0
    for first in range(0, BANDS, _BANDS_AT_A_TIME):
        for drift in range(cos.shape[1]):
            ac, bc, as_, bs = sums[0, drift], sums[1, drift], sums[2, drift], sums[3, drift]
            for k in range(_BANDS_AT_A_TIME):
                band = np.uintp(first + k)
                a, b, c, s = terms[band].real, terms[band].imag, cos[band, drift], sin[band, drift]
                ac, bc, as_, bs = ac + a * c, bc + b * c, as_ + a * s, bs + b * s
            sums[0, drift], sums[1, drift], sums[2, drift], sums[3, drift] = ac, bc, as_, bs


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
        bins.astype(np.uint16),
        (weights * to_middle).astype(np.complex64),
        np.cos(turns).astype(np.float32),
        np.sin(turns).astype(np.float32),
    )
