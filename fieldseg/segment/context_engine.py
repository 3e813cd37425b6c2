"""The engine for context models: one quick pass measures the cells, a second one classifies."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fieldseg.segment.context import HIDDEN_CAP, HIDDEN_SHIFT, Context
from fieldseg.segment.context_features import (
    CELL,
    CELL_INPUTS,
    MEASURES,
    PIXEL_INPUTS,
    PLANES,
    frame_means,
)
from fieldseg.segment.context_planes import (
    STEP,
    fill_planes,
    gather_surroundings,
    measure_cells,
)
from fieldseg.segment.engine import Picture, RowTask, per_thread, write_rows
from fieldseg.segment.jit import inlined, kernel
from fieldseg.segment.lanes import (
    BLOCK,
    SPAN,
    Vector,
    add_saturating,
    load,
    load_spread,
    multiply_high,
    narrow,
    store,
    subtract_saturating,
    with_neighbours,
)
from fieldseg.segment.unpack import Source
from fieldseg.segment.vote import (
    Ballot,
    count_row,
    decide_row,
    median_filter,
    new_ballot,
    scratch_rows,
    slot,
)


class _Weights(NamedTuple):
    """The layers, with each number repeated across a vector."""

    hidden: np.ndarray
    steering: np.ndarray
    voters: np.ndarray
    threshold: int


class _Rows(NamedTuple):
    """One thread's working rows."""

    colours: np.ndarray
    planes: np.ndarray
    columns: np.ndarray
    inputs: np.ndarray
    active: np.ndarray
    biases: np.ndarray


class ContextEngine:
    def __init__(self, context: Context, median: int) -> None:
        self._context, self._median = context, median
        layers = context.hidden, context.steering, context.voters
        hidden, steering, voters = (np.array(rows, np.int16).repeat(STEP, 1) for rows in layers)
        self._weights = _Weights(hidden, steering, voters, context.threshold)
        self._workspace = per_thread(self._new_workspace)

    def prepare(self, picture: Picture) -> RowTask:
        height, width = picture.pixels.shape[:2]
        if width < SPAN:  # widening it would change the context
            mask = median_filter(self._context.classify(picture.image()), self._median)
            return lambda first, stop, out: write_rows(mask[first:stop], out[first:stop])
        source, cells = picture.source(), -(-width // CELL)
        measures = np.empty((-(-height // CELL), MEASURES, (cells // STEP + 3) * STEP), np.int16)
        _measure_frame(source, self._workspace(width)[0], measures)
        means = frame_means(measures[..., STEP : STEP + cells].swapaxes(0, 1))
        return partial(self._run, source, measures, means)

    def _run(
        self,
        source: Source,
        measures: np.ndarray,
        means: np.ndarray,
        first: int,
        stop: int,
        out: np.ndarray,
    ) -> int:
        rows, ballot = self._workspace(source.width)
        rows.inputs[-PLANES:] = means[:, None]
        return _segment_rows(source, self._weights, measures, rows, ballot, first, stop, out)

    def _new_workspace(self, width: int) -> tuple[_Rows, Ballot]:
        counts = CELL_INPUTS, len(self._context.hidden), len(self._context.voters)
        inputs, active, biases = (scratch_rows(n, width // CELL, np.int16) for n in counts)
        planes = scratch_rows(3 * PLANES, width, np.int16).reshape(3, PLANES, -1)
        columns = scratch_rows(MEASURES, width, np.int16)
        rows = _Rows(scratch_rows(3, width), planes, columns, inputs, active, biases)
        return rows, new_ballot(self._median, width)


@kernel
def _measure_frame(source: Source, rows: _Rows, measures: np.ndarray) -> None:
    cells = (source.width + CELL - 1) // CELL
    for row in range(len(measures)):
        for half in range(2):
            fill_planes(source, row * CELL + 1 + half, rows.colours, rows.planes[half])
        measure_cells(rows.planes[0], rows.planes[1], cells, rows.columns, measures[row])


@kernel
def _segment_rows(
    source: Source,
    weights: _Weights,
    measures: np.ndarray,
    rows: _Rows,
    ballot: Ballot,
    first: int,
    stop: int,
    out: np.ndarray,
) -> int:
    reach, width, cells = ballot.size // 2, source.width, (source.width + CELL - 1) // CELL
    plants, filled, steered = 0, max(first - reach, 0) - 2, -1
    for turn in range(stop - first + 2 * reach):
        y = min(max(first - reach + turn, 0), source.height - 1)
        while filled <= y:  # a ring of this row's planes and its neighbours'
            filled += 1
            fill_planes(source, filled, rows.colours, rows.planes[filled % 3])
        if steered != y // CELL:
            steered = y // CELL
            gather_surroundings(measures, steered, cells, rows.columns, rows.inputs)
            _layer(weights.hidden, rows.inputs, cells, rows.active, True)
            _layer(weights.steering, rows.active, cells, rows.biases, False)
        _classify_row(weights, rows, y, width, ballot.ring[slot(ballot, turn)])
        count_row(ballot, turn, width)
        if turn >= 2 * reach:
            plants += decide_row(ballot, width, out[first + turn - 2 * reach])
    return plants


@inlined
def _layer(
    weights: np.ndarray, inputs: np.ndarray, cells: int, out: np.ndarray, hidden: bool
) -> None:
    for x in range(0, cells, 4 * STEP):
        for unit in range(len(weights)):
            row = weights[unit]
            a = b = c = d = load(row, 0)
            for index in range(len(inputs)):
                weight, at = load(row, (index + 1) * STEP), index * inputs.shape[1] + x
                a = _accumulate(a, load(inputs, at), weight)
                b = _accumulate(b, load(inputs, at + STEP), weight)
                c = _accumulate(c, load(inputs, at + 2 * STEP), weight)
                d = _accumulate(d, load(inputs, at + 3 * STEP), weight)
            if hidden:
                a, b, c, d = _activate(a), _activate(b), _activate(c), _activate(d)
            store(out[unit], x, a)
            store(out[unit], x + STEP, b)
            store(out[unit], x + 2 * STEP, c)
            store(out[unit], x + 3 * STEP, d)


@inlined
def _accumulate(total: Vector, value: Vector, weight: Vector) -> Vector:
    return add_saturating(total, multiply_high(value, weight))


@inlined
def _activate(total: Vector) -> Vector:
    return min(max(total, 0), HIDDEN_CAP) << HIDDEN_SHIFT


@inlined
def _classify_row(weights: _Weights, rows: _Rows, y: int, width: int, out: np.ndarray) -> None:
    planes, here, scores = rows.planes, rows.planes[y % 3], rows.columns
    pitch = here.shape[1]
    before, columns = _column_sums(planes, 0), _column_sums(planes, STEP)
    for x in range(0, width, STEP):
        a, b, light = STEP + x, STEP + pitch + x, STEP + 2 * pitch + x
        own = load(here, a) << 4, load(here, b) << 4, load(here, light) << 4
        after = _column_sums(planes, 2 * STEP + x)
        around = (
            with_neighbours(before[0], columns[0], after[0]),
            with_neighbours(before[1], columns[1], after[1]),
            with_neighbours(before[2], columns[2], after[2]),
        )
        before, columns = columns, after
        score = own[0] & 0
        for voter in range(0, len(weights.voters), 2):
            score = add_saturating(score, _vote(weights, rows, voter, x, own, around))
            score = subtract_saturating(score, _vote(weights, rows, voter + 1, x, own, around))
        store(scores, x, score > weights.threshold)
    for x in range(0, width, BLOCK):
        store(out, x, narrow(load(scores, x), load(scores, x + STEP)))


@inlined
def _column_sums(ring: np.ndarray, at: int) -> tuple[Vector, Vector, Vector]:
    """Each plane's sum over the ring's three rows."""
    pitch = ring.shape[2]
    return _down(ring, at), _down(ring, at + pitch), _down(ring, at + 2 * pitch)


@inlined
def _down(ring: np.ndarray, at: int) -> Vector:
    row = PLANES * ring.shape[2]
    return load(ring, at) + load(ring, at + row) + load(ring, at + 2 * row)


@inlined
def _vote(
    weights: _Weights, rows: _Rows, voter: int, x: int, own: Vector, around: Vector
) -> Vector:
    total = load_spread(rows.biases, voter * rows.biases.shape[1] + (x >> 2))
    voters, first = weights.voters, voter * PIXEL_INPUTS * STEP
    for plane in range(PLANES):
        total = _accumulate(total, own[plane], load(voters, first + plane * STEP))
    for plane in range(PLANES):
        total = _accumulate(total, around[plane], load(voters, first + (PLANES + plane) * STEP))
    return max(total, 0)
