"""Many trees on many pictures, with each colour classified only once."""

import threading
from collections.abc import Iterator, Sequence

import numpy as np

from fieldseg.segment.tree import Tree
from fieldseg.training.pixels import colour_keys, key_colours


class Verdicts:
    """A bit for each tree and colour, filled in as colours are met. Threads may share it."""

    def __init__(self, trees: Sequence[Tree]) -> None:
        self._eights = [trees[first : first + 8] for first in range(0, len(trees), 8)]
        self._bits = np.zeros((len(self._eights), 1 << 24), np.uint8)
        self._known = np.zeros(1 << 24, bool)
        self._lock = threading.Lock()

    def masks(self, rgb: np.ndarray) -> Iterator[np.ndarray]:
        """Each tree's `classify(rgb)`, in turn."""
        keys = colour_keys(rgb).astype(np.intp)
        self._learn(keys)
        for trees, bits in zip(self._eights, self._bits, strict=True):
            eight_masks = bits.take(keys)
            for bit in range(len(trees)):
                yield eight_masks & (1 << bit) != 0

    def _learn(self, keys: np.ndarray) -> None:
        with self._lock:
            unknown = keys[~self._known.take(keys)].astype(np.uint32)
        new, _ = np.unique(unknown, return_counts=True)  # with counts it sorts, which is faster
        colours = key_colours(new)
        for trees, bits in zip(self._eights, self._bits, strict=True):
            verdicts = [tree.classify(colours) for tree in trees]
            bits[new] = np.packbits(verdicts, axis=0, bitorder="little")[0]
        with self._lock:
            self._known[new] = True
