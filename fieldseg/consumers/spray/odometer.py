"""How far the camera has come. Times are in seconds, distances in mm and speeds in mm/s."""

from collections import deque
from statistics import linear_regression
from typing import NamedTuple

from fieldseg.consumers.spray.settings import SpeedSettings

_TREND_S = 0.45
_SHORTEST_TREND_S = 0.15
_MAX_ACCELERATION = 3000.0
_NOISE_AT_REST = 50.0
_KEPT_READINGS = 256


class Motion(NamedTuple):
    time: float
    position: float
    speed: float


class Odometer:
    """Speed readings come late, so the present and the near future follow from their trend."""

    def __init__(self, settings: SpeedSettings, now: float) -> None:
        self._fixed = settings.fixed_m_s is not None
        self._latency, self._max_age = settings.latency_ms / 1000, settings.max_age_ms / 1000
        self._trend = Motion(now, 0.0, (settings.fixed_m_s or 0) * 1000)
        self._acceleration = 0.0
        self._readings: deque[Motion] = deque(maxlen=_KEPT_READINGS)

    def knows(self, now: float) -> bool:
        return self._fixed or (bool(self._readings) and now <= self._expiry)

    @property
    def _expiry(self) -> float:
        return self._trend.time + self._latency + self._max_age

    def hear(self, speed_m_s: float | None, now: float) -> None:
        """Take a reading that has just arrived. None says that the receiver has lost its fix."""
        time, readings = now - self._latency, self._readings
        if speed_m_s is None or not self.knows(now):
            position = self.at(self._expiry).position  # so the count never steps back
            self._trend, self._acceleration = Motion(time, position, 0.0), 0.0
            readings.clear()
        if speed_m_s is None or (readings and time <= readings[-1].time):
            return
        speed = speed_m_s * 1000 if speed_m_s * 1000 > _NOISE_AT_REST else 0.0
        last = readings[-1] if readings else self._trend
        position = last.position + (last.speed + speed) / 2 * (time - last.time)
        readings.append(Motion(time, position, speed))
        recent = [reading for reading in readings if time - reading.time <= _TREND_S]
        slope = 0.0
        if time - recent[0].time >= _SHORTEST_TREND_S:
            times, speeds = [r.time - time for r in recent], [r.speed for r in recent]
            slope, speed = linear_regression(times, speeds)
        self._acceleration = min(max(slope, -_MAX_ACCELERATION), _MAX_ACCELERATION)
        self._trend = Motion(time, position, max(speed, 0.0))

    def at(self, time: float) -> Motion:
        start, acceleration = self._trend, self._acceleration
        if time < start.time:
            earlier = (reading for reading in reversed(self._readings) if reading.time <= time)
            start, acceleration = next(earlier, start), 0.0
        elapsed = (time if self._fixed else min(time, self._expiry)) - start.time
        if acceleration < 0:  # braking ends at rest
            elapsed = min(elapsed, start.speed / -acceleration)
        speed = start.speed + acceleration * elapsed
        return Motion(time, start.position + (start.speed + speed) / 2 * elapsed, speed)
