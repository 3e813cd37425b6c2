"""One nozzle's plan, kept as places on the ground so that it holds at any speed."""

import math
from collections.abc import Callable
from typing import NamedTuple

from fieldseg.consumers.spray.events import Pulse
from fieldseg.consumers.spray.lookout import Source
from fieldseg.consumers.spray.stretches import Stretches

_DUE_S = 1e-4
_KEPT_MM = 2000.0  # how far behind a nozzle its plan is remembered


class Pace(NamedTuple):
    """One moment, as distances along the track."""

    now: float
    speed: float
    opening: float
    """Where the camera will be when a valve that is told now has opened."""
    closing: float
    margin: float
    shortest: float
    """The ground that the shortest pulse wets."""


class _Window(NamedTuple):
    start: float
    end: float
    source: Source


class Lane:
    def __init__(
        self, number: int, behind_mm: float, min_pulse_s: float, record: Callable[[Pulse], None]
    ) -> None:
        self.wanted: Stretches[Source] = Stretches()
        self.protected: Stretches[None] = Stretches()
        self.pulse: Pulse | None = None
        self._number, self._behind, self._min_pulse = number, behind_mm, min_pulse_s
        self._record = record
        self._done = -math.inf  # ground before this is dealt with
        self._until = -math.inf  # where the present pulse is to end

    def want(self, start: float, end: float, source: Source) -> None:
        if end > self._done:
            self.wanted.add(start, end, source)

    def step(self, pace: Pace) -> float:
        """Open or close the valve if it is time to. Returns when to ask again."""
        if not (self.wanted or self.protected or self.pulse):
            return math.inf
        here = pace.opening - self._behind
        self.protected.forget(here - 2 * _KEPT_MM)
        self.wanted.forget(here - _KEPT_MM)
        due = self._close_when_due(self.pulse, pace) if self.pulse else math.inf
        if not self.pulse and self.wanted:
            due = self._open_when_due(pace)
        return due

    def shut(self, pace: Pace, reason: str) -> None:
        """Close at once, and give up the ground that is passing."""
        if self.pulse:
            self._finish(self.pulse, pace, pace.now, reason)
        self._pass(pace.opening - self._behind)
        self.protected.forget(self._done - _KEPT_MM)

    def _open_when_due(self, pace: Pace) -> float:
        here = pace.opening - self._behind
        after = max(self._done, here - _KEPT_MM)
        while window := self._window(after, pace):
            free_from, free_to = self._free(max(window.start, after), pace)
            start, end = max(window.start, after, free_from), min(window.end, free_to)
            if end <= start:
                after = start
            elif free_to - max(start, here) < pace.shortest:
                after = end
            elif (planned := pace.now + (start - here) / pace.speed) > pace.now + _DUE_S:
                return planned
            else:
                late = here - start >= pace.margin
                pulse = Pulse(self._number, *window.source, planned, pace.now, here, late)
                if here < end:
                    self.pulse, self._until = pulse, end
                    return self._close_when_due(pulse, pace)
                if late:  # or else it was only a sliver of margin beside the crop
                    self._finish(pulse, pace, pace.now, "the plant had already passed")
                self._pass(after := end)
        return math.inf

    def _close_when_due(self, pulse: Pulse, pace: Pace) -> float:
        here = pace.closing - self._behind
        # Later frames can lengthen the window, or show that crop stands in it.
        window = self._window(min(here, self._until - pace.shortest / 2), pace)
        if window and window.start < self._until:
            self._until = window.end
        free_from, free_to = self._free(pulse.from_mm, pace)
        limit = free_to if free_from <= pulse.from_mm + pace.margin else here
        planned = max(pace.now + (self._until - here) / pace.speed, pulse.opened + self._min_pulse)
        planned = min(planned, pace.now + (limit - here) / pace.speed)
        if planned > pace.now + _DUE_S:
            return planned
        self._finish(pulse, pace, planned, "crop ahead" if limit < self._until else "")
        self._pass(max(here, min(self._until, limit)))
        return math.inf

    def _finish(self, pulse: Pulse, pace: Pace, planned: float, reason: str) -> None:
        pulse.planned_close, pulse.closed, pulse.cut_short = planned, pace.now, reason
        pulse.to_mm = max(pace.closing - self._behind, pulse.from_mm)
        self.pulse = None
        self._record(pulse)

    def _pass(self, position: float) -> None:
        self._done = position
        self.wanted.forget(position)

    def _window(self, after: float, pace: Pace) -> _Window | None:
        """The first ground to wet that ends beyond `after`: plants, margins and short gaps."""
        window = None
        for near, far, source in self.wanted:
            pad = max(pace.margin, (pace.shortest - (far - near)) / 2)
            if window and near - pad < window.end + pace.shortest:
                window = _Window(window.start, max(far + pad, window.end), window.source)
            elif window and window.end > after:
                break
            else:
                window = _Window(near - pad, far + pad, source)
        return window if window and window.end > after else None

    def _free(self, after: float, pace: Pace) -> tuple[float, float]:
        """The first unprotected ground that ends beyond `after`."""
        start = -math.inf
        for near, far, _ in self.protected:
            if near - pace.margin > max(after, start):
                return start, near - pace.margin
            start = far + pace.margin
        return start, math.inf
