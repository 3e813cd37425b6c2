"""A forest's vote, for 64 similar pixels at a time.

Pixels are sorted so that neighbours take much the same path. A block then walks several trees at
once, with one vector comparison per node and no branch that the processor could mispredict. A pixel
drops out as soon as the remaining trees cannot change its label.
"""

from typing import Any, NamedTuple

import numpy as np

from fieldseg.segment.forest import LEAF, Forest
from fieldseg.segment.jit import inlined, kernel
from fieldseg.segment.lanes import above_bits, lowest_bit

_GROUP = 64
_SORTING_TREES = 2
_TREES_PER_ROUND = 8  # few enough to stay in cache while every block walks them
_WIDEST = _GROUP * _TREES_PER_ROUND + 4  # a pixel is at one node of each tree; and spare room
_SAFETY = 1e-6  # sums in another order round differently
_SOIL, _SPLIT, _VOTING = 0, 1, 2
_ONE = np.uint64(1)


class _Arrays(NamedTuple):
    feature: np.ndarray
    threshold: np.ndarray
    high: np.ndarray
    kind: np.ndarray
    share: np.ndarray
    tree: np.ndarray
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
        kind = np.select([feature != LEAF, value > 0], [_SPLIT, _VOTING], _SOIL).astype(np.uint8)
        tree = np.repeat(np.arange(len(trees), dtype=np.uint16), np.diff(roots))
        self._arrays = _Arrays(feature, threshold, high, kind, value, tree, roots)

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        arrays, count = self._arrays, columns.shape[1]
        columns = np.ascontiguousarray(columns)
        order = np.arange(count)
        for root in arrays.roots[:-1][:_SORTING_TREES]:
            leaves = np.empty(count, np.uint16)  # NumPy sorts these by radix
            _find_leaves(arrays, root, columns, leaves)
            order = order[np.argsort(leaves[order], kind="stable")]
        order = np.pad(order, (0, -count % _GROUP), "edge")
        sums = np.zeros(len(order))
        undecided = np.full(len(order) // _GROUP, 2**_GROUP - 1, np.uint64)
        _vote(arrays, columns.take(order, axis=1), sums, undecided)
        plant = np.empty(count, bool)
        plant[order] = sums > (len(arrays.roots) - 1) / 2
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
def _vote(forest: _Arrays, columns: np.ndarray, sums: np.ndarray, undecided: np.ndarray) -> None:
    """`undecided` has a bit for each pixel."""
    trees, work = len(forest.roots) - 1, np.empty((7, 2 * _WIDEST), np.uint64)
    in_favour = np.zeros(_TREES_PER_ROUND, np.uint64)
    for first in range(0, trees, _TREES_PER_ROUND):
        stop = min(first + _TREES_PER_ROUND, trees)
        for block in np.flatnonzero(undecided):
            votes = sums[block * _GROUP : (block + 1) * _GROUP]
            roots = forest.roots[first:stop]
            leaves = _walk(forest, roots, columns, block * _GROUP, undecided[block], work)
            _count(forest, work[0, _WIDEST:leaves], work[1, _WIDEST:leaves], in_favour, votes)
            hopeless = trees / 2 - (trees - stop) - _SAFETY
            still_open = np.uint64(0)
            for pixel in range(_GROUP):
                is_open = (votes[pixel] > hopeless) & (votes[pixel] < trees / 2 + _SAFETY)
                still_open |= np.uint64(is_open) << np.uint64(pixel)
            undecided[block] &= still_open


@inlined
def _walk(
    forest: _Arrays,
    roots: np.ndarray,
    columns: np.ndarray,
    start: int,
    pixels: int,
    work: np.ndarray,
) -> int:
    """Go down a level at a time. `work` gets nodes and their pixels: splits, then the leaves.

    Comparing and queueing are separate loops, since a store to a place that depends on a comparison
    holds up every load behind it.
    """
    splits, leaves = 0, _WIDEST
    for root in roots:
        fate = _fate(forest.kind[root], pixels)
        splits, leaves = _push(work, np.uint64(root), pixels, fate, splits, leaves)
    while splits:
        for index in range(splits):
            node, here = work[0, index], work[1, index]
            at = forest.feature[node] * columns.shape[1] + start
            above = here & above_bits(columns, at, forest.threshold[node])
            low, high = node + _ONE, np.uint64(forest.high[node])
            work[2, index], work[3, index] = low, here ^ above
            work[4, index], work[5, index] = high, above
            work[6, index] = (
                _fate(forest.kind[low], here ^ above) | _fate(forest.kind[high], above) << 2
            )
        level, splits = splits, 0
        for index in range(level):
            low, below, high, above = work[2, index], work[3, index], work[4, index], work[5, index]
            fates = np.int64(work[6, index])
            splits, leaves = _push(work, low, below, fates & 3, splits, leaves)
            splits, leaves = _push(work, high, above, fates >> 2, splits, leaves)
    return leaves


@inlined
def _fate(kind: int, pixels: int) -> Any:
    """A node without pixels is dropped, as a soil leaf is."""
    return np.int64(kind) & -np.int64(pixels != 0)


@inlined
def _push(
    work: np.ndarray, node: int, pixels: int, fate: int, splits: int, leaves: int
) -> tuple[int, int]:
    """Always writes, and keeps the entry only by moving past it."""
    work[0, np.uintp(splits)], work[1, np.uintp(splits)] = node, pixels
    work[0, np.uintp(leaves)], work[1, np.uintp(leaves)] = node, pixels
    return splits + (fate & _SPLIT), leaves + (fate >> 1)


@inlined
def _count(
    forest: _Arrays,
    nodes: np.ndarray,
    reached: np.ndarray,
    in_favour: np.ndarray,
    votes: np.ndarray,
) -> None:
    for index in range(len(nodes)):
        node, pixels = nodes[index], reached[index]
        if forest.share[node] == 1:
            in_favour[forest.tree[node] % _TREES_PER_ROUND] |= pixels
            continue
        while pixels:
            votes[lowest_bit(pixels)] += forest.share[node]
            pixels &= pixels - _ONE
    for tree in range(_TREES_PER_ROUND):
        voters = in_favour[tree]
        if voters:
            in_favour[tree] = 0
            for pixel in range(_GROUP):
                votes[pixel] += np.float64(voters & _ONE << np.uint64(pixel) != 0)
