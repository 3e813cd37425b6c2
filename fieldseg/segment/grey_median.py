"""The median of 8-bit levels over a square, from running histograms of its columns.

The method is Perreault and Hébert's. Up to 15×15, every count fits a byte, so the coarse bins
fit one integer and the levels of a bin one vector. Both kinds are kept as cumulative counts.
"""

import numpy as np

from fieldseg.segment.jit import inlined, kernel
from fieldseg.segment.lanes import BLOCK, count_bits, load, lowest_bit, store, top_bits
from fieldseg.segment.vote import scratch_rows

_EACH_BIN = np.uint64(0x0101010101010101)
_STEPS = np.triu(np.ones((BLOCK, BLOCK), np.uint8))


def grey_median(levels: np.ndarray, size: int) -> np.ndarray:
    """As `cv2.medianBlur`, for an odd `size` up to 15."""
    padded = np.pad(levels, size // 2, "edge")
    # The histograms start as those of black rows, which the first rows then push out.
    black = np.zeros(padded.shape[1], np.uint8)
    coarse = np.full(len(black), size * _EACH_BIN)
    fine = scratch_rows(1, 256 * len(black))[0]
    fine[: BLOCK * len(black)] = size
    out = np.empty(levels.shape, np.uint8)
    _filter(padded, black, size, _STEPS, coarse, fine, out)
    return out


@kernel
def _filter(
    padded: np.ndarray,
    black: np.ndarray,
    size: int,
    steps: np.ndarray,
    coarse: np.ndarray,
    fine: np.ndarray,
    out: np.ndarray,
) -> None:
    for y in range(len(padded)):
        _exchange(padded[y - size] if y >= size else black, padded[y], steps, coarse, fine)
        if y >= size - 1:
            _select(size, coarse, fine, out[y - size + 1])


@inlined
def _exchange(
    leaving: np.ndarray,
    entering: np.ndarray,
    steps: np.ndarray,
    coarse: np.ndarray,
    fine: np.ndarray,
) -> None:
    for x in range(len(coarse)):
        old_bin, old = divmod(leaving[x], BLOCK)
        new_bin, new = divmod(entering[x], BLOCK)
        coarse[x] += _from_bin(new_bin) - _from_bin(old_bin)
        down, up = (old_bin * len(coarse) + x) * BLOCK, (new_bin * len(coarse) + x) * BLOCK
        store(fine, down, load(fine, down) - load(steps, old * BLOCK))
        store(fine, up, load(fine, up) + load(steps, new * BLOCK))


@inlined
def _from_bin(first: int) -> np.uint64:
    return _EACH_BIN << np.uint64(8 * first)


@inlined
def _select(size: int, coarse: np.ndarray, fine: np.ndarray, out: np.ndarray) -> None:
    # With this added, a count's top bit says that it is past the middle.
    lift = 127 - size * size // 2
    bins, levels, before = np.uint64(lift) * _EACH_BIN, load(fine, 0), -1
    for x in range(size - 1):
        bins += coarse[x]
    for x in range(len(coarse) - size + 1):
        bins += coarse[np.uintp(x + size - 1)]
        chosen = lowest_bit(bins & _EACH_BIN << np.uint64(7)) >> 3
        below = (bins << np.uint64(8) | np.uint64(lift)) >> np.uint64(8 * chosen)
        at = (chosen * len(coarse) + x) * BLOCK
        if chosen == before:
            levels = levels + load(fine, at + (size - 1) * BLOCK) - load(fine, at - BLOCK)
        else:
            levels, before = load(fine, at), chosen
            for column in range(1, size):
                levels = levels + load(fine, at + column * BLOCK)
        out[x] = (chosen + 1) * BLOCK - count_bits(top_bits(levels + below))
        bins -= coarse[x]
