"""A camera's own clock and counter, turned into the host's time and a count that only rises."""

import time
from collections import deque
from collections.abc import Callable

import numpy as np

from fieldseg.frame import Frame, Gains

MAX_DRIFT = 1e-4  # two ordinary crystals differ by less
MAX_TRANSIT_NS = 1_000_000_000
LATCH_INTERVAL_NS = 2_000_000_000
SLOWEST_LATCH_NS = 5_000_000
WINDOW = 200

# GigE Vision 1 counts from 1 to 65535, and xiAPI in 32 bits.
_COUNTER_PERIODS = (2**16 - 1, 2**32)
_LONGEST_GAP_AT_WRAP = 10_000

Latch = Callable[[], int | None]
"""Reads the camera's clock now, in nanoseconds, if it can."""


class ClockMap:
    """When an exposure began, on the host's monotonic clock.

    A camera that tells the time on request gives the offset between the clocks directly. Otherwise
    the quickest recent delivery bounds it: a frame can be late, but never early.
    """

    def __init__(self, exposure_ns: int) -> None:
        self._exposure_ns = exposure_ns
        self._bounds: deque[int] = deque(maxlen=WINDOW)
        self._latched_offset: int | None = None
        self._last_stamp = 0

    def synchronise(self, before_ns: int, camera_ns: int, after_ns: int) -> None:
        """The camera's clock read `camera_ns` between these two host times."""
        if after_ns - before_ns <= SLOWEST_LATCH_NS:
            self._latched_offset = (before_ns + after_ns) // 2 - camera_ns

    def exposed_ns(self, stamp_ns: int, arrived_ns: int) -> int:
        """Map a frame's timestamp, which is 0 if the camera gives none."""
        latest = arrived_ns - self._exposure_ns
        if stamp_ns <= self._last_stamp:  # the clock was reset, has wrapped or stands still
            self._bounds.clear()
            self._latched_offset = None
        self._last_stamp = stamp_ns
        if not stamp_ns:
            return latest
        slack = round(arrived_ns * MAX_DRIFT)  # loosens each bound as it ages
        self._bounds.append(latest - stamp_ns - slack)
        if self._latched_offset is not None:
            exposed = stamp_ns + self._latched_offset
            # Some producers stamp frames by another clock than the one that is latched.
            if latest - MAX_TRANSIT_NS <= exposed <= arrived_ns:
                return exposed
        return stamp_ns + min(self._bounds) + slack


class FrameCounter:
    """Counts exposures through wraps and resets of the camera's counter."""

    def __init__(self) -> None:
        self._last: int | None = None
        self._count = 0

    def count(self, number: int) -> int:
        if self._last is not None:
            step = number - self._last
            if step <= 0:
                wraps = (step + period for period in _COUNTER_PERIODS if self._last <= period)
                step = next((gap for gap in wraps if 0 < gap <= _LONGEST_GAP_AT_WRAP), 1)
            self._count += step
        self._last = number
        return self._count


class Stamper:
    """Makes frames of what one open camera delivers."""

    def __init__(self, gains: Gains, exposure_us: float | None, latch: Latch) -> None:
        self._clock = ClockMap(round((exposure_us or 0) * 1000))
        self._counter = FrameCounter()
        self._gains = gains
        self._latch = latch
        self._latch_due = 0

    def keep_time(self) -> None:
        """Compare the clocks now and then. Call it between frames: it asks the camera."""
        before = time.monotonic_ns()
        if before >= self._latch_due:
            self._latch_due = before + LATCH_INTERVAL_NS
            if camera_ns := self._latch():
                self._clock.synchronise(before, camera_ns, time.monotonic_ns())

    def frame(
        self, pixels: np.ndarray, pixel_format: str, number: int, stamp_ns: int, arrived_ns: int
    ) -> Frame:
        exposed = self._clock.exposed_ns(stamp_ns, arrived_ns)
        unix = exposed + time.time_ns() - time.monotonic_ns()
        return Frame(pixels, pixel_format, self._counter.count(number), exposed, unix, self._gains)
