"""A forest's vote, for 64 similar pixels at a time.

Pixels are sorted so that neighbours take much the same path. A block then walks each tree together,
with one vector comparison per node, and stops as soon as the remaining trees cannot change a label.
"""

from typing import NamedTuple

import numpy as np

from fieldseg.segment.forest import LEAF, MAX_DEPTH, Forest
from fieldseg.segment.jit import inlined, kernel
from fieldseg.segment.lanes import above_bits, lowest_bit

_GROUP = 64
_EVERYONE = np.uint64(2**_GROUP - 1)
_SORTING_TREES = 2
_TREES_PER_ROUND = 8  # few enough to stay in cache while every block walks them
_SAFETY = 1e-6  # sums in another order round differently


class _Arrays(NamedTuple):
    feature: np.ndarray
    threshold: np.ndarray
    share: np.ndarray
    high: np.ndarray
    roots: np.ndarray


class CompiledForest:
    def __init__(self, forest: Forest) -> None:
        trees = [tree.nodes() for tree in forest.trees]
        roots = np.cumsum([0, *(len(tree.high) for tree in trees)])
        feature, value, high = map(np.concatenate, zip(*trees, strict=True))
        high += np.repeat(roots[:-1], np.diff(roots)).astype(np.int32)
        # A float32 is at most a float64 exactly if it is at most that float64 rounded down.
        with np.errstate(over="ignore"):
            rounded = value.astype(np.float32)
        threshold = np.where(rounded > value, np.nextafter(rounded, np.float32(-np.inf)), rounded)
        self._arrays = _Arrays(feature, threshold, value, high, roots)

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        arrays, count = self._arrays, columns.shape[1]
        order = np.arange(count)
        for root in arrays.roots[:-1][:_SORTING_TREES]:
            leaves = np.empty(count, np.uint16)  # NumPy sorts these by radix
            _find_leaves(arrays, root, columns, leaves)
            order = order[np.argsort(leaves[order], kind="stable")]
        order = np.pad(order, (0, -count % _GROUP), "edge")
        sums = np.zeros(len(order))
        shared, open_blocks = np.zeros(len(order) // _GROUP), np.arange(len(order) // _GROUP)
        stack = np.empty((2, MAX_DEPTH + 1), np.uint64)
        _vote(arrays, columns.take(order, axis=1), sums, shared, open_blocks, stack)
        plant = np.empty(count, bool)
        plant[order] = sums + np.repeat(shared, _GROUP) > (len(arrays.roots) - 1) / 2
        return plant


@kernel
def _find_leaves(forest: _Arrays, root: int, columns: np.ndarray, leaves: np.ndarray) -> None:
    for pixel in range(len(leaves)):
        node = root
        while forest.feature[node] != LEAF:
            low = columns[forest.feature[node], pixel] <= forest.threshold[node]
            node = node + 1 if low else forest.high[node]
        leaves[pixel] = node - root


@kernel
def _vote(
    forest: _Arrays,
    columns: np.ndarray,
    sums: np.ndarray,
    shared: np.ndarray,
    open_blocks: np.ndarray,
    stack: np.ndarray,
) -> None:
    """A pixel's votes are its entry in `sums` and its block's in `shared`."""
    trees, still_open = len(forest.roots) - 1, len(open_blocks)
    for first in range(0, trees, _TREES_PER_ROUND):
        stop, kept = min(first + _TREES_PER_ROUND, trees), 0
        for block in open_blocks[:still_open]:
            start = block * _GROUP
            for tree in range(first, stop):
                shared[block] += _walk(forest, forest.roots[tree], columns, start, sums, stack)
            needed = trees / 2 - shared[block]
            undecided = False
            for votes in sums[start : start + _GROUP]:
                undecided |= needed - (trees - stop) - _SAFETY < votes < needed + _SAFETY
            open_blocks[kept] = block
            kept += undecided
        still_open = kept


@inlined
def _walk(
    forest: _Arrays, root: int, columns: np.ndarray, start: int, sums: np.ndarray, stack: np.ndarray
) -> float:
    """Add one tree's votes to `sums`, or return the vote if the whole block gets the same."""
    node, here, depth = np.uint64(root), _EVERYONE, np.uint64(0)
    one = np.uint64(1)
    while True:
        feature = forest.feature[node]
        if feature != LEAF:
            above = here & above_bits(columns, feature * len(sums) + start, forest.threshold[node])
            high = np.uint64(forest.high[node])
            stack[0, depth], stack[1, depth] = high, above
            below = here ^ above
            depth += np.uint64((below != 0) & (above != 0))
            node, here = (node + one, below) if below else (high, above)
            continue
        share = forest.share[node]
        if here == _EVERYONE:
            return share
        while share and here:
            sums[np.uintp(start + lowest_bit(here))] += share
            here &= here - one
        if depth == 0:
            return 0.0
        depth -= one
        node, here = stack[0, depth], stack[1, depth]
