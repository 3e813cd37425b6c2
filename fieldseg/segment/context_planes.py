"""The context model's inputs, compiled: `context_features`, a row at a time."""

import numpy as np

from fieldseg.segment.context_features import (
    CELL,
    DARK_OFFSET,
    GREEN_CAP,
    LOG_CENTRE,
    LOG_SHIFT,
    MEASURES,
    NINTH,
    PLANES,
    RECIPROCAL,
    ROUGH_CAP,
)
from fieldseg.segment.jit import inlined
from fieldseg.segment.lanes import (
    BLOCK,
    Vector,
    float_bits,
    load,
    load_fours,
    load_widened,
    multiply_high,
    quotient,
    store,
    view,
)
from fieldseg.segment.unpack import Source, fetch_ahead, unpack_row

STEP = BLOCK // 2
"""16-bit lanes in a vector. Rows of planes and measures start after a margin of this many."""


@inlined
def fill_planes(source: Source, y: int, colours: np.ndarray, planes: np.ndarray) -> None:
    """Row `y`'s three planes, with its end pixels repeated into the margins."""
    unpack_row(source, min(max(y, 0), source.height - 1), colours)
    pitch, colour_pitch = planes.shape[1], colours.shape[1]
    for x in range(0, source.width, STEP):
        red, green = load_widened(colours, x), load_widened(colours, colour_pitch + x)
        blue = load_widened(colours, 2 * colour_pitch + x)
        fetch_ahead(source, y, x)
        totals = view(red + green + blue + DARK_OFFSET, np.uint32)
        even, odd = totals & 0xFFFF, totals >> 16
        inverse = view(quotient(RECIPROCAL, even) | quotient(RECIPROCAL, odd) << 16, np.int16)
        store(planes, STEP + x, multiply_high((green - red) << 7, inverse))
        store(planes, STEP + pitch + x, multiply_high((green - blue) << 7, inverse))
        logs = float_bits(even) >> LOG_SHIFT & 0xFFFF | float_bits(odd) >> LOG_SHIFT << 16
        store(planes, STEP + 2 * pitch + x, view(logs, np.int16) - LOG_CENTRE)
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
        store(columns[0], x, (load(upper, a) + load(lower, a)) >> 2)
        store(columns[1], x, (load(upper, b) + load(lower, b)) >> 2)
        store(columns[2], x, (load(upper, light) + load(lower, light)) >> 2)
        store(columns[3], x, (_greenness(upper, a, b) + _greenness(lower, a, b)) << 1)
        store(columns[4], x, min(_roughness(upper, lower, light), ROUGH_CAP) << 1)
        colour_roughness = _roughness(upper, lower, a) + _roughness(upper, lower, b)
        store(columns[5], x, min(colour_roughness, ROUGH_CAP) << 1)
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
            store(inputs[MEASURES + measure], x, _sum_across(near, STEP + x, 1))
            store(inputs[2 * MEASURES + measure], x, _sum_across(far, STEP + x, 4))


@inlined
def _sum_across(row: np.ndarray, at: int, reach: int) -> Vector:
    total = load(row, at)
    for step in range(1, reach + 1):
        total = total + load(row, at - step) + load(row, at + step)
    return total
