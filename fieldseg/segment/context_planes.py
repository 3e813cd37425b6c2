"""The context model's inputs, compiled: `context_features`, a row at a time."""

import numpy as np

from fieldseg.segment.context_features import (
    CELL,
    CHROMA_SCALE,
    DARK_OFFSET,
    GREEN_CAP,
    LOG_CENTRE,
    LOG_SHIFT,
    MEASURES,
    NINTH,
    PLANES,
    ROUGH_CAP,
)
from fieldseg.segment.jit import inlined
from fieldseg.segment.lanes import BLOCK, Vector, load, load_fours, multiply_high, store
from fieldseg.segment.unpack import Source, unpack_row

STEP = BLOCK // 2
"""16-bit lanes in a vector. Rows of planes and measures start after a margin of this many."""


@inlined
def fill_planes(source: Source, y: int, colours: np.ndarray, planes: np.ndarray) -> None:
    """Row `y`'s three planes, with its end pixels repeated into the margins."""
    unpack_row(source, min(max(y, 0), source.height - 1), colours)
    reds, greens, blues = colours[0], colours[1], colours[2]
    first, second, third = planes[0, STEP:], planes[1, STEP:], planes[2, STEP:]
    for x in range(np.uintp((source.width + BLOCK - 1) // BLOCK * BLOCK)):
        red, green, blue = np.float32(reds[x]), np.float32(greens[x]), np.float32(blues[x])
        total = red + green + blue + np.float32(DARK_OFFSET)
        scale = np.float32(CHROMA_SCALE) / total
        first[x] = np.int32((green - red) * scale)
        second[x] = np.int32((green - blue) * scale)
        third[x] = (np.float32(total).view(np.int32) >> LOG_SHIFT) - LOG_CENTRE
    for plane in range(PLANES):
        _repeat_ends(planes[plane], source.width)


@inlined
def _repeat_ends(row: np.ndarray, length: int) -> None:
    for step in range(1, CELL + 1):
        row[STEP - step] = row[STEP]
        row[STEP + length - 1 + step] = row[STEP + length - 1]


@inlined
def measure_cells(
    upper: np.ndarray, lower: np.ndarray, cells: int, columns: np.ndarray, out: np.ndarray
) -> None:
    """One row of cells' measures, from the planes of its two middle rows."""
    pitch = upper.shape[1]
    for x in range(0, cells * CELL, STEP):
        a, b, light = STEP + x, STEP + pitch + x, STEP + 2 * pitch + x
        store(columns[0], x, (load(upper, a) + load(lower, a)) >> 3)
        store(columns[1], x, (load(upper, b) + load(lower, b)) >> 3)
        store(columns[2], x, (load(upper, light) + load(lower, light)) >> 3)
        store(columns[3], x, _greenness(upper, a, b) + _greenness(lower, a, b))
        store(columns[4], x, min(_roughness(upper, lower, light), ROUGH_CAP))
        colour_roughness = _roughness(upper, lower, a) + _roughness(upper, lower, b)
        store(columns[5], x, min(colour_roughness, ROUGH_CAP))
    for measure in range(MEASURES):
        column, row = columns[measure], out[measure]
        for cell in range(0, cells, STEP):
            store(row, STEP + cell, load_fours(column, cell * CELL))
        _repeat_ends(row, cells)


@inlined
def _greenness(planes: np.ndarray, a: int, b: int) -> Vector:
    return min(max(load(planes, a) + (load(planes, b) >> 1), 0), GREEN_CAP)


@inlined
def _roughness(upper: np.ndarray, lower: np.ndarray, at: int) -> Vector:
    here, below, right = load(upper, at), load(lower, at), load(upper, at + 1)
    return max(here - below, below - here) + max(here - right, right - here)


@inlined
def gather_surroundings(
    measures: np.ndarray, row: int, cells: int, columns: np.ndarray, inputs: np.ndarray
) -> None:
    """The cell inputs of one row of cells, but for the frame's means."""
    last, pitch, near, far = len(measures) - 1, measures.shape[2], columns[0], columns[1]
    for measure in range(MEASURES):
        starts = columns[2].view(np.int64)
        for step in range(9):
            starts[step] = (min(max(row + step - 4, 0), last) * MEASURES + measure) * pitch
        for x in range(0, cells + 2 * STEP, STEP):
            three = load(measures, starts[3] + x) + load(measures, starts[4] + x)
            three = nine = three + load(measures, starts[5] + x)
            for step in range(3):
                nine = (
                    nine + load(measures, starts[step] + x) + load(measures, starts[step + 6] + x)
                )
            store(near, x, three)
            store(far, x, multiply_high(nine, NINTH))
        for x in range(0, cells, STEP):
            store(inputs[measure], x, load(measures, starts[4] + STEP + x) << 3)
            store(inputs[MEASURES + measure], x, sum_across(near, STEP + x, 1))
            store(inputs[2 * MEASURES + measure], x, sum_across(far, STEP + x, 4))


@inlined
def sum_across(row: np.ndarray, at: int, reach: int) -> Vector:
    total = load(row, at)
    for step in range(1, reach + 1):
        total = total + load(row, at - step) + load(row, at + step)
    return total
