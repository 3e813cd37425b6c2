"""Ground speed from a satellite receiver on a serial port."""

import logging
import math
import threading
import time
from collections.abc import Callable

import pynmea2
import serial

from fieldseg.consumers.spray.settings import MAX_SPEED_M_S, SpeedSettings

_KNOT_M_S = 1852 / 3600
_MAX_LINE_BYTES = 1024
_RMC_PREFERRED_S = 2.0
_REOPEN_S = 0.5
_MEASURED_MODES = ("", "A", "D", "F", "P", "R")  # not estimated, typed in, simulated or void

log = logging.getLogger(__name__)


class Sentences:
    """Turns a receiver's bytes into speeds in m/s. None stands for "no fix"."""

    def __init__(self) -> None:
        self._rest = b""
        self._rmc, self._rmc_at = "", -math.inf

    def feed(self, data: bytes, now: float) -> list[float | None]:
        *lines, rest = (self._rest + data).split(b"\n")
        self._rest = rest[-_MAX_LINE_BYTES:]
        speeds = []
        for line in lines:
            # Binary messages may stand between sentences.
            text = line[-_MAX_LINE_BYTES:].rpartition(b"$")[2].decode("ascii", "replace").strip()
            kind = text[2:5]
            if kind not in ("RMC", "VTG") or text.startswith("P"):
                continue
            try:
                sentence = pynmea2.parse(text, check=True)
            except ValueError:
                continue
            if kind == "RMC":
                # It holds the time and the place, so the same one again is from a stuck receiver.
                repeated, self._rmc, self._rmc_at = text == self._rmc, text, now
                if not repeated:
                    mode = sentence.mode_indicator if sentence.status == "A" else "N"
                    speeds.append(_speed(mode, sentence.spd_over_grnd, _KNOT_M_S))
            elif now - self._rmc_at > _RMC_PREFERRED_S:  # both tell of the same moment
                speeds.append(_speed(sentence.faa_mode, sentence.spd_over_grnd_kmph, 1 / 3.6))
        return speeds


def _speed(mode: str, value: object, unit: float) -> float | None:
    if mode in _MEASURED_MODES and isinstance(value, float) and 0 <= value * unit <= MAX_SPEED_M_S:
        return value * unit
    return None


def follow_receiver(
    settings: SpeedSettings, hear: Callable[[float | None, float], None], stop: threading.Event
) -> None:
    """Call `hear(speed, now)` for each reading until `stop`. It outlives an unplugged cable."""
    complaint = ""
    while not stop.is_set():
        try:
            with serial.Serial(settings.port, settings.baud, timeout=0.1, exclusive=True) as port:
                sentences, complaint = Sentences(), ""
                while not stop.is_set():
                    data = port.read(1)
                    data += port.read(port.in_waiting)
                    now = time.monotonic()
                    # Of a backlog, only the last is as young as it seems.
                    for speed in sentences.feed(data, now)[-1:]:
                        hear(speed, now)
        except OSError as error:
            hear(None, time.monotonic())
            if str(error) != complaint:
                complaint = str(error)
                log.warning("%s: %s", settings.port, error.strerror or error)
            stop.wait(_REOPEN_S)
