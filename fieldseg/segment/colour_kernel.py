"""The engine for colour-only models: unpack, classify and vote, in one pass over the frame."""

from functools import partial

import numpy as np

from fieldseg.segment.engine import Picture, RowTask, per_thread
from fieldseg.segment.jit import kernel
from fieldseg.segment.table import ColourTable, classify_row
from fieldseg.segment.table_cache import table_for
from fieldseg.segment.tree import Tree
from fieldseg.segment.unpack import Source, unpack_row
from fieldseg.segment.vote import Ballot, count_row, decide_row, new_ballot, scratch_rows, slot


class ColourEngine:
    def __init__(self, tree: Tree, median: int) -> None:
        self._table = table_for(tree)
        self._workspace = per_thread(
            lambda width: (
                new_ballot(median, width),
                scratch_rows(6, width),
                scratch_rows(2, width, np.uint32),
            )
        )

    def prepare(self, picture: Picture) -> RowTask:
        return partial(self._run, picture.source())

    def _run(self, source: Source, first: int, stop: int, out: np.ndarray) -> int:
        ballot, planes, queue = self._workspace(source.width)
        return _segment_rows(source, self._table, ballot, planes, queue, first, stop, out)


@kernel
def _segment_rows(
    source: Source,
    table: ColourTable,
    ballot: Ballot,
    planes: np.ndarray,
    queue: np.ndarray,
    first: int,
    stop: int,
    out: np.ndarray,
) -> int:
    reach = ballot.size // 2
    plants = 0
    for turn in range(stop - first + 2 * reach):
        y = first - reach + turn
        unpack_row(source, min(max(y, 0), source.height - 1), planes)
        classify_row(table, source, y, planes, queue, ballot.ring[slot(ballot, turn)])
        count_row(ballot, turn, source.width)
        if turn >= 2 * reach:
            plants += decide_row(ballot, source.width, out[y - reach])
    return plants
