"""A Gaussian SVM in float32 vectors. The few pixels too close to call go to the reference."""

import math

import numpy as np

from fieldseg.segment.jit import inlined, kernel
from fieldseg.segment.svm import GaussianSvm

_TILE = 256
_PASS = 6  # features summed per pass over a tile: all of the paper's
_RELATIVE_ERROR = 3e-5  # of a sum's terms, from float32 distances and the series below
_F = np.float32
_C1, _C2, _C3, _C4, _C5 = (_F((-math.log(2)) ** n / math.factorial(n)) for n in range(1, 6))


class CompiledGaussianSvm:
    def __init__(self, svm: GaussianSvm) -> None:
        self._svm = svm
        self._stretch = math.sqrt(svm.gamma / math.log(2))  # then the kernel is 2^−distance²
        self._padding = (0, -len(svm.features) % _PASS)
        vectors = np.array(svm.vectors) * self._stretch
        self._vectors = np.pad(vectors, ((0, 0), self._padding)).astype(_F)
        self._weights = np.array(svm.weights, _F)

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        count = columns.shape[1]
        points = (self._svm.standardised(columns) * self._stretch).astype(_F)
        points = np.pad(points, (self._padding, (0, -count % _TILE)))
        tiles = points.reshape(len(points), -1, _TILE).swapaxes(0, 1).copy()
        sums = np.zeros((len(tiles), 2, _TILE), _F)
        _sum_kernels(tiles, self._vectors, self._weights, np.empty(_TILE, _F), sums)
        against, in_favour = sums.swapaxes(0, 1).reshape(2, -1)[:, :count].astype(float)
        score = in_favour + against + self._svm.bias
        plant = score > 0
        close = np.flatnonzero(~(abs(score) > _RELATIVE_ERROR * (in_favour - against)))
        if len(close):
            plant[close] = self._svm.classify_columns(columns[:, close])
        return plant


@kernel
def _sum_kernels(
    tiles: np.ndarray,
    vectors: np.ndarray,
    weights: np.ndarray,
    distances: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Sum the negative and the positive terms apart, since their sizes bound the error."""
    for tile in range(len(tiles)):
        for index in range(len(vectors)):
            weight = weights[index]
            total = sums[tile, int(weight > 0)]
            distances[:] = 0
            for first in range(0, vectors.shape[1], _PASS):
                _add_distances(tiles[tile, first:], vectors[index, first:], distances)
            for pixel in range(_TILE):
                total[pixel] += weight * _half_to_the(distances[pixel])


@inlined
def _add_distances(points: np.ndarray, vector: np.ndarray, distances: np.ndarray) -> None:
    centre = vector[0], vector[1], vector[2], vector[3], vector[4], vector[5]
    for pixel in range(_TILE):
        total = distances[pixel]
        for axis in range(_PASS):
            step = points[axis, pixel] - centre[axis]
            total += step * step
        distances[pixel] = total


@inlined
def _half_to_the(power: np.float32) -> np.float32:
    """2^−power, in arithmetic that vectorises: the exponent's bits, and a series for the rest."""
    power = power if power < _F(100) else _F(100)
    whole = np.int32(power + _F(0.5))
    rest = power - _F(whole)
    series = _F(1) + rest * (_C1 + rest * (_C2 + rest * (_C3 + rest * (_C4 + rest * _C5))))
    return series * np.int32((127 - whole) << 23).view(_F)
