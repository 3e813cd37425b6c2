"""What `Segmenter` needs from each kind of compiled model."""

import threading
from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from fieldseg.frame import Gains, PixelFormat

T = TypeVar("T")


class Picture(NamedTuple):
    pixels: np.ndarray
    layout: PixelFormat
    gains: Gains


RowTask = Callable[[int, int, np.ndarray], int]
"""Writes mask rows `first` to `stop` into `out`, as `vote.decide_row` does, on any thread.

Rows are at least `lanes.SPAN` pixels wide: a narrower picture repeats its last column.
"""


class Engine(Protocol):
    def prepare(self, picture: Picture) -> RowTask:
        """Do what must be done once per picture, and return the work that threads can share."""


def per_thread(make: Callable[[int], T]) -> Callable[[int], T]:
    """Remember each thread's workspace for the latest row width."""
    local = threading.local()

    def workspace(width: int) -> T:
        if getattr(local, "width", None) != width:
            local.value, local.width = make(width), width
        return local.value

    return workspace
