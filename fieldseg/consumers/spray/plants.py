"""The hot loops: from packed bits to boxes on the ground, and from boxes to each nozzle's spans.

A box is left, right, near and far, in mm.
"""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from fieldseg.consumers.calibration import Calibration
from fieldseg.segment.jit import inlined, kernel

_LINE, _START, _STOP, _PARENT = range(4)


class PlantFinder:
    """For the packed masks of one camera."""

    def __init__(self, calibration: Calibration) -> None:
        width, height = calibration.width, calibration.height
        self._homography = np.array(calibration.homography, float)
        # Each line ends in soil, so that its last run ends too.
        self._bytes = np.zeros((height, width // 64 * 8 + 8), np.uint8)
        self._last_byte = 0xFF << -width % 8 & 0xFF
        self._words = np.zeros((height, width // 64 + 1), np.uint64)
        # Room for the most runs that a mask can hold. Memory that is never touched costs nothing.
        self._runs = np.empty((height * (width // 2 + 1), 4), np.int32)
        _patch_boxes(self._words, self._homography, self._runs)  # compile now

    def boxes(self, bits: np.ndarray) -> np.ndarray:
        """The (N, 4) boxes of the 8-connected patches. One that lies in the sky is left out."""
        self._bytes[:, : bits.shape[1]] = bits
        self._bytes[:, bits.shape[1] - 1] &= self._last_byte
        self._words[:] = self._bytes.view(">u8")
        return _patch_boxes(self._words, self._homography, self._runs)


@kernel
def _patch_boxes(words: np.ndarray, homography: np.ndarray, runs: np.ndarray) -> np.ndarray:
    count = _find_runs(words, runs)
    _join_runs(runs, count)
    labels, plants = np.empty(count, np.int32), 0
    for run in range(count):
        parent = runs[run, _PARENT]  # an earlier run, and so already labelled
        labels[run] = plants if parent == run else labels[parent]
        plants += parent == run
    boxes = np.empty((plants, 4))
    boxes[:, ::2], boxes[:, 1::2] = np.inf, -np.inf
    for run in range(count):
        _widen(boxes, labels[run], homography, runs, run)
    return boxes[boxes[:, 0] < np.inf]


@inlined
def _find_runs(words: np.ndarray, runs: np.ndarray) -> int:
    count, one, top = 0, np.uint64(1), np.uint64(63)
    for line in range(words.shape[0]):
        inside = 0
        for index in range(words.shape[1]):
            word = words[line, index]
            changes = word ^ (word >> one | np.uint64(inside) << top)
            while changes:
                bit = leading_zeros(changes)
                changes ^= one << (top - bit)
                runs[count, _LINE] = line
                runs[count, _START + inside] = 64 * index + np.int64(bit)
                count += inside
                inside = 1 - inside
    return count


@inlined
def _join_runs(runs: np.ndarray, count: int) -> None:
    """Union-find, in which a patch's root is its first run."""
    above = 0
    for run in range(count):
        runs[run, _PARENT] = run
        line, start, stop = runs[run, _LINE] - 1, runs[run, _START], runs[run, _STOP]
        while runs[above, _LINE] < line or (
            runs[above, _LINE] == line and runs[above, _STOP] < start
        ):
            above += 1
        other, mine = above, run
        while runs[other, _LINE] == line and runs[other, _START] <= stop:
            theirs = _root(runs, other)
            mine, later = min(mine, theirs), max(mine, theirs)
            runs[later, _PARENT] = mine
            other += 1


@inlined
def _root(runs: np.ndarray, run: int) -> int:
    while runs[run, _PARENT] != run:
        runs[run, _PARENT] = runs[runs[run, _PARENT], _PARENT]
        run = runs[run, _PARENT]
    return run


@inlined
def _widen(boxes: np.ndarray, plant: int, h: np.ndarray, runs: np.ndarray, run: int) -> None:
    """Make the plant's box hold the run's four corners, unless they are in the sky."""
    left, right, near, far = np.inf, -np.inf, np.inf, -np.inf
    for corner in range(4):
        column, line = runs[run, _START + corner // 2] - 0.5, runs[run, _LINE] + corner % 2 - 0.5
        scale = h[2, 0] * column + h[2, 1] * line + h[2, 2]
        if scale > 0:
            inverse = 1 / scale
            x = (h[0, 0] * column + h[0, 1] * line + h[0, 2]) * inverse
            y = (h[1, 0] * column + h[1, 1] * line + h[1, 2]) * inverse
            left, right, near, far = min(left, x), max(right, x), min(near, y), max(far, y)
    boxes[plant, 0], boxes[plant, 1] = min(boxes[plant, 0], left), max(boxes[plant, 1], right)
    boxes[plant, 2], boxes[plant, 3] = min(boxes[plant, 2], near), max(boxes[plant, 3], far)


@kernel
def nozzle_spans(boxes: np.ndarray, reaches: np.ndarray, join_mm: float) -> np.ndarray:
    """(nozzle, near, far) for the boxes within each nozzle's (left, right) reach.

    `boxes` are in order of their near edge. Spans less than `join_mm` apart become one.
    """
    spans, count = np.empty((len(boxes) * len(reaches), 3)), 0
    for nozzle in range(len(reaches)):
        first = count
        for box in range(len(boxes)):
            if boxes[box, 1] <= reaches[nozzle, 0] or boxes[box, 0] >= reaches[nozzle, 1]:
                continue
            near, far = boxes[box, 2], boxes[box, 3]
            if count > first and near <= spans[count - 1, 2] + join_mm:
                spans[count - 1, 2] = max(spans[count - 1, 2], far)
            else:
                spans[count, 0], spans[count, 1], spans[count, 2] = nozzle, near, far
                count += 1
    return spans[:count]
