"""The kernels' last stage: the median of a binary mask, which is a majority vote.

Classified rows enter a ring and running column sums count the plants in it, so nothing the size
of the frame is stored in between.
"""

from typing import NamedTuple

import cv2
import numpy as np

from fieldseg.segment.jit import inlined
from fieldseg.segment.lanes import (
    BLOCK,
    SPAN,
    copy_bytes,
    count_bits,
    load,
    load_span,
    store,
    top_bits,
)


class Ballot(NamedTuple):
    """One thread's working rows."""

    size: int
    ring: np.ndarray
    sums: np.ndarray
    winners: np.ndarray
    words: np.ndarray


def scratch_rows(count: int, width: int, dtype: type = np.uint8) -> np.ndarray:
    """Zeroed rows that start on cache lines, with room for vectors to run past `width`."""
    pitch = (width // SPAN + 2) * SPAN
    memory: np.ndarray = np.zeros(count * pitch + 64, dtype)
    start = -memory.__array_interface__["data"][0] % 64 // memory.itemsize
    return memory[start : start + count * pitch].reshape(count, pitch)


def median_filter(plant: np.ndarray, size: int) -> np.ndarray:
    """The same vote on a whole bool mask, by OpenCV."""
    ones = np.ascontiguousarray(plant).view(np.uint8)
    votes = cv2.boxFilter(ones, -1, (size, size), normalize=False, borderType=cv2.BORDER_REPLICATE)
    return votes > size * size // 2


def new_ballot(size: int, width: int) -> Ballot:
    rows = scratch_rows(size + 4, width)
    return Ballot(size, rows[3:], rows[0], rows[1], rows[2].view(f"u{BLOCK // 8}"))


@inlined
def slot(ballot: Ballot, turn: int) -> int:
    """The row of the ring for the classifier's `turn`th row: 255 for plant and 0 for soil."""
    return turn % len(ballot.ring)


@inlined
def count_row(ballot: Ballot, turn: int, width: int) -> None:
    """Add the `turn`th row to the column sums, and take out the one that leaves the window."""
    sums = ballot.sums
    entering, leaving = ballot.ring[slot(ballot, turn)], ballot.ring[slot(ballot, turn + 1)]
    if turn == 0:
        for x in range(0, width, BLOCK):
            store(sums, BLOCK + x, load(entering, x) & 1)
    elif turn < ballot.size:
        for x in range(0, width, BLOCK):
            store(sums, BLOCK + x, load(sums, BLOCK + x) - load(entering, x))
    else:
        for x in range(0, width, BLOCK):
            store(sums, BLOCK + x, load(sums, BLOCK + x) - load(entering, x) + load(leaving, x))
    for step in range(1, ballot.size // 2 + 1):
        sums[BLOCK - step] = sums[BLOCK]
        sums[BLOCK + width - 1 + step] = sums[BLOCK + width - 1]


@inlined
def decide_row(ballot: Ballot, width: int, out: np.ndarray) -> int:
    """Write the window's middle row to `out`.

    A row of `width` bytes gets 0 or 1 per pixel. A shorter one gets packed bits, and then the
    number of plant pixels is returned.
    """
    packed = len(out) != width
    size, sums, winners = ballot.size, ballot.sums, ballot.winners if packed else out
    lift = 127 - size * size // 2  # takes a majority to the top bit
    for span in range(0, width, SPAN):
        x = min(span, width - SPAN)
        at = BLOCK + x - size // 2
        votes = load_span(sums, at)
        for column in range(at + 1, at + size):
            votes = votes + load_span(sums, column)
        store(winners, x, (votes + lift) >> 7)
    return _pack(ballot, width, out) if packed else 0


@inlined
def _pack(ballot: Ballot, width: int, out: np.ndarray) -> int:
    plants = 0
    for word in range((width + BLOCK - 1) // BLOCK):
        bits = top_bits(load(ballot.winners, word * BLOCK) << 7)
        ballot.words[np.uintp(word)] = bits
        plants += count_bits(bits)
    copy_bytes(out, ballot.words, len(out))
    return plants
