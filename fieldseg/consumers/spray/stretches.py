"""Pieces of the track."""

from bisect import bisect_left, bisect_right
from operator import itemgetter
from typing import Generic, TypeVar

Tag = TypeVar("Tag")

_START, _END = itemgetter(0), itemgetter(1)


class Stretches(list[tuple[float, float, Tag]], Generic[Tag]):
    """(start, end, tag), in order and apart. Merged stretches keep the tag of the first one."""

    def add(self, start: float, end: float, tag: Tag) -> None:
        first, stop = bisect_left(self, start, key=_END), bisect_right(self, end, key=_START)
        if first < stop:
            start, end, tag = (
                min(start, self[first][0]),
                max(end, self[stop - 1][1]),
                self[first][2],
            )
        self[first:stop] = [(start, end, tag)]

    def forget(self, position: float) -> None:
        """Drop those that end at `position` or before."""
        del self[: bisect_right(self, position, key=_END)]

    def holes(self, start: float, end: float) -> list[tuple[float, float]]:
        """The parts from `start` to `end` that no stretch covers."""
        holes = []
        for index in range(bisect_right(self, start, key=_END), len(self)):
            if self[index][0] >= end:
                break
            if self[index][0] > start:
                holes.append((start, self[index][0]))
            start = self[index][1]
        return [*holes, (start, end)] if start < end else holes
