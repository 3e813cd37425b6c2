"""Listening to the daemon and its consumers, but only while a browser is watching."""

import logging
import math
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from fieldseg.consumers.rows.message import Rows
from fieldseg.consumers.spray.message import ValveState
from fieldseg.consumers.view.picture import render
from fieldseg.monitor import Preview, Status, side_endpoint
from fieldseg.sockets import Inlet

SILENT_AFTER_S = 1.0
LAMP_HOLD_S = 0.25  # a pulse is often shorter than the time between two of the page's requests

_WANTED_FOR_S = 2.0
_TICK_S = 0.04
_ROWS_MATCH_NS = 100_000_000

log = logging.getLogger(__name__)


class Picture(NamedTuple):
    number: int
    parts: dict[str, bytes]


class Feed:
    """Each attribute is the newest of its kind, however old. `on_picture` runs on our thread."""

    def __init__(self, endpoint: str, on_picture: Callable[[], object]) -> None:
        self.endpoint = endpoint
        self.status: Status | None = None
        self.rows: Rows | None = None
        self.valves: ValveState | None = None
        self.picture: Picture | None = None
        self.last_open: dict[int, float] = {}
        """Each nozzle's Unix time."""
        self._on_picture = on_picture
        self._asked = self._listening_since = -math.inf
        self._wake, self._closed = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="feed", daemon=True)
        self._thread.start()

    def want(self) -> None:
        """Keep listening for a little longer."""
        if not self._is_wanted():
            self._listening_since = time.monotonic()
        self._asked = time.monotonic()
        self._wake.set()

    @property
    def just_started(self) -> bool:
        """Whether it is too early to take silence for a stop."""
        return time.monotonic() - self._listening_since < SILENT_AFTER_S

    def close(self) -> None:
        self._closed = True
        self._wake.set()
        self._thread.join()

    def _is_wanted(self) -> bool:
        return not self._closed and time.monotonic() - self._asked < _WANTED_FOR_S

    def _run(self) -> None:
        while not self._closed:
            self._wake.wait()
            self._wake.clear()
            try:
                if self._is_wanted():
                    self._listen()
            except (ValueError, KeyError, TypeError) as error:
                log.error("Cannot read a message from another version of fieldseg: %s", error)
                time.sleep(SILENT_AFTER_S)

    def _listen(self) -> None:
        with (
            Inlet(side_endpoint(self.endpoint, "status")) as status,
            Inlet(side_endpoint(self.endpoint, "preview")) as previews,
            Inlet(side_endpoint(self.endpoint, "rows")) as rows,
            Inlet(side_endpoint(self.endpoint, "valves"), newest_only=False) as valves,
        ):
            while self._is_wanted():
                preview = previews.read(_TICK_S)
                if message := status.read(0):
                    self.status = Status.decode(message)
                if message := rows.read(0):
                    self.rows = Rows.decode(message)
                while message := valves.read(0):
                    self._note_valves(ValveState.decode(message))
                if preview:
                    self._note_preview(Preview.decode(preview))

    def _note_valves(self, valves: ValveState) -> None:
        opened = {nozzle: valves.unix_time for nozzle, is_open in enumerate(valves.open) if is_open}
        self.last_open, self.valves = self.last_open | opened, valves

    def _note_preview(self, preview: Preview) -> None:
        rows, moment = self.rows, preview.frame.captured_unix_ns
        matching = (
            rows.rows if rows and abs(rows.captured_unix_ns - moment) < _ROWS_MATCH_NS else []
        )
        number = self.picture.number + 1 if self.picture else 1
        self.picture = Picture(number, render(preview, matching))
        self._on_picture()
