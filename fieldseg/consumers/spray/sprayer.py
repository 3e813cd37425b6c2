"""When each valve is open. The live process, the simulator and replay all drive this one class.

It reads no clock and does no I/O: every call is told the time, in seconds on the masks' clock.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from fieldseg.consumers.spray.events import Event, Gap, Pulse
from fieldseg.consumers.spray.lane import Lane, Pace
from fieldseg.consumers.spray.lookout import Sighting
from fieldseg.consumers.spray.odometer import Odometer
from fieldseg.consumers.spray.settings import SprayConfig
from fieldseg.consumers.spray.stretches import Stretches

REFRESH_S = 0.02
_ALARM_S = 2.0  # a passing trouble stays on show this long
_CLOCK_SLACK_S = 0.005
_TIMED_MASKS = 300

NO_SPEED = "the ground speed is unknown"
STANDSTILL = "standing still"
STILL_PICTURE = "standing still, or something is stuck in the picture"
STALE = "no fresh masks"
UNSEEN = "ground passed unseen"
LATE = "pulses are late; slow down"


class Decision(NamedTuple):
    open: tuple[bool, ...]
    until: float
    """When to decide again, unless something is heard or seen before."""
    alarm: str


class Sprayer:
    def __init__(self, config: SprayConfig, now: float, record: Callable[[Event], None]) -> None:
        self.armed = False
        self.output_trouble = ""
        """Set it while the valves cannot be reached."""
        self.odometer = Odometer(config.speed, now)
        self.pulses = self.late_pulses = 0
        self.unseen_mm = 0.0
        self._config, self._record = config, record
        self._lanes = [
            Lane(number, nozzle.behind_mm, config.valves.min_pulse_ms / 1000, self._count)
            for number, nozzle in enumerate(config.nozzles, 1)
        ]
        self._front = min(nozzle.behind_mm for nozzle in config.nozzles)
        self._latest: Sighting | None = None
        self._seen: Stretches[None] = Stretches()
        self._view: tuple[float, float] | None = None
        self._passed = self._pace(now).opening - self._front  # ground before this is out of reach
        self._gap: Gap | None = None
        self._warning, self._warned = "", -math.inf
        self._timings: deque[tuple[float, float]] = deque(maxlen=_TIMED_MASKS)

    def hear(self, speed_m_s: float | None, now: float) -> None:
        """Take a speed reading. None says that the receiver has lost its fix."""
        if not self.odometer.knows(now):
            self._forget()
        self.odometer.hear(speed_m_s, now)

    def see(self, sighting: Sighting, now: float) -> None:
        previous, self._latest = self._latest, sighting
        if sighting.trouble or sighting.captured > now + _CLOCK_SLACK_S:
            return
        if previous and not previous.trouble and sighting.captured > previous.captured:
            self._timings.append((sighting.captured - previous.captured, now - sighting.captured))
        if self._adrift(now):
            return
        origin = self.odometer.at(sighting.captured).position
        near, far = sighting.view
        # The job starts at the first picture. Later, ground that has passed was seen too late.
        start = max(origin + near, self._passed) if self._view else -math.inf
        self._view = sighting.view
        if start < origin + far:
            self._seen.add(start, origin + far, None)
        for nozzle, near, far in sighting.wanted:
            self._lanes[nozzle].want(origin + near, origin + far, sighting.source)
        for nozzle, near, far in sighting.protected:
            self._lanes[nozzle].protected.add(origin + near, origin + far, None)

    def decide(self, now: float) -> Decision:
        pace, adrift = self._pace(now), self._adrift(now)
        hold = self.output_trouble or self._blindness(now) or adrift
        if adrift:
            self._forget()
        moving = not self._looks_still if self._config.speed.fixed_m_s else adrift != NO_SPEED
        self._account(pace, hold, moving)
        until = now + REFRESH_S
        if hold or not self.armed:
            for lane in self._lanes:
                lane.shut(pace, hold or "disarmed")
        else:
            until = min(until, self._stale_at, *(lane.step(pace) for lane in self._lanes))
        alarm = hold or (self._warning if now < self._warned + _ALARM_S else "")
        return Decision(tuple(lane.pulse is not None for lane in self._lanes), until, alarm)

    def top_speed_m_s(self) -> float | None:
        """The highest speed at which all ground is seen in time, at p99 of the recent masks."""
        if not self._view or not self._timings:
            return None
        intervals, latencies = map(sorted, zip(*self._timings, strict=True))
        p99 = int(0.99 * len(intervals))
        (near, far), valves, targets = self._view, self._config.valves, self._config.targets
        delay = intervals[p99] + latencies[p99] + (valves.open_lag_ms + targets.margin_ms) / 1000
        in_time = (far + self._front - targets.margin_mm) / delay
        return max(min(in_time, (far - near) / intervals[p99]), 0) / 1000

    def _forget(self) -> None:
        """There is no telling any more how far the nozzles are from what was seen."""
        self._seen.clear()
        for lane in self._lanes:
            lane.wanted.clear()

    def _pace(self, now: float) -> Pace:
        valves, targets = self._config.valves, self._config.targets
        _, opening, speed = self.odometer.at(now + valves.open_lag_ms / 1000)
        closing = self.odometer.at(now + valves.close_lag_ms / 1000).position
        speed = max(speed, 1.0)
        margin = targets.margin_mm + speed * targets.margin_ms / 1000
        shortest = speed * valves.min_pulse_ms / 1000 + max(closing - opening, 0)
        return Pace(now, speed, opening, closing, margin, shortest)

    @property
    def _stale_at(self) -> float:
        captured = self._latest.captured if self._latest else -math.inf
        return captured + self._config.max_mask_age_ms / 1000

    @property
    def _looks_still(self) -> bool:
        return self._latest is not None and self._latest.still

    def _blindness(self, now: float) -> str:
        if not self._latest or now >= self._stale_at:
            return STALE
        if self._latest.captured > now + _CLOCK_SLACK_S:
            return "masks come from the future; the two hosts' clocks differ"
        return self._latest.trouble

    def _adrift(self, now: float) -> str:
        if not self.odometer.knows(now):
            return NO_SPEED
        if self.odometer.at(now).speed < self._config.speed.min_m_s * 1000:
            return STANDSTILL
        return STILL_PICTURE if self._looks_still else ""

    def _account(self, pace: Pace, hold: str, moving: bool) -> None:
        """Note the ground that has passed the foremost nozzle since the last decision."""
        start, end = self._passed, pace.opening - self._front
        self._passed = end = max(start, end)
        if not moving:
            start = end
        holes = [(start, end)] if hold else self._seen.holes(start, end)
        self._seen.forget(end)
        if not self.armed:
            self._end_gap()
            return
        for first, last in holes:
            reason = hold or UNSEEN
            if self._gap and (self._gap.reason != reason or first > start):
                self._end_gap()
            self._gap = self._gap or Gap(reason, pace.now, pace.now, first, first)
            self._gap.ended = pace.now
            self._gap.to_mm += last - first
            self.unseen_mm += last - first
            if last > first:
                self._warning, self._warned = UNSEEN, pace.now
        if not hold and end > (holes[-1][1] if holes else start):
            self._end_gap()

    def _end_gap(self) -> None:
        if self._gap:
            self._record(self._gap)
            self._gap = None

    def _count(self, pulse: Pulse) -> None:
        self.pulses += 1
        if pulse.late:
            self.late_pulses += 1
            self._warning, self._warned = LATE, pulse.closed
        self._record(pulse)
