"""What `Segmenter` needs from each kind of compiled model."""

import threading
from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from fieldseg.frame import NEUTRAL, Gains, Image, Layout, find_format
from fieldseg.segment.develop import as_image
from fieldseg.segment.unpack import Source, source_of

T = TypeVar("T")


class Picture(NamedTuple):
    pixels: np.ndarray
    layout: Layout
    gains: Gains

    def image(self) -> Image:
        return as_image(*self)

    def source(self) -> Source:
        if isinstance(self.layout, str):
            return source_of(self.pixels, find_format(self.layout), self.gains)
        return source_of(self.image().rgb(), find_format("RGB8"), NEUTRAL)


RowTask = Callable[[int, int, np.ndarray], int]
"""Writes mask rows `first` to `stop` into `out`, as `vote.decide_row` does, on any thread.

Rows are at least `lanes.SPAN` pixels wide: a narrower picture repeats its last column.
"""


class Engine(Protocol):
    def prepare(self, picture: Picture) -> RowTask:
        """Do what must be done once per picture, and return the work that threads can share."""


def write_rows(mask: np.ndarray, out: np.ndarray) -> int:
    """Finish a `RowTask` from a plain bool mask."""
    if out.shape[1] < mask.shape[1]:
        out[:] = np.packbits(mask, axis=1)
    else:
        out[:, : mask.shape[1]] = mask
    return int(np.count_nonzero(mask))


def per_thread(make: Callable[[int], T]) -> Callable[[int], T]:
    """Remember each thread's workspace for the latest row width."""
    local = threading.local()

    def workspace(width: int) -> T:
        if getattr(local, "width", None) != width:
            local.value, local.width = make(width), width
        return local.value

    return workspace
