"""The thread that keeps a camera open, through unplugs and silences."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from pydantic import JsonValue

from fieldseg.cameras.health import Checks
from fieldseg.cameras.protocol import Camera, CameraError, IncompleteFrameError
from fieldseg.errors import FieldsegError
from fieldseg.frame import Frame
from fieldseg.wire import Fault

_GRAB_S = 0.05
_FIRST_FRAME_S = 2.0  # cameras take a while to start streaming
_BACK_OFF_S = (0.05, 0.1, 0.2, 0.4, 0.8)

log = logging.getLogger(__name__)


class Trouble(NamedTuple):
    fault: Fault
    message: str


class Acquisition:
    """Hands each frame to `deliver`, which must not wait, numbered on from before any outage."""

    def __init__(self, camera: Camera, checks: Checks, deliver: Callable[[Frame], None]) -> None:
        self.settings: dict[str, JsonValue] = {}
        self.next_frame_id = 0
        self.lost = 0
        self.faults = 0
        self._camera, self._checks, self._deliver = camera, checks, deliver
        self._trouble: Trouble | None = None
        self._failure: Exception | None = None
        self._failed_opens = 0
        self._progress = self._last_frame = time.monotonic()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)

    def start(self) -> None:
        self._progress = time.monotonic()
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join(timeout=3)

    @property
    def trouble(self) -> Trouble | None:
        """Why no frames are coming, if that is a fault."""
        stuck = self.next_frame_id and time.monotonic() - self._progress > self._silence_s
        return self._trouble or (
            Trouble(Fault.CAMERA_SILENT, "the driver hangs") if stuck else None
        )

    @property
    def state(self) -> str:
        if self.trouble:
            return "fault"
        idle = not self.next_frame_id or time.monotonic() - self._last_frame > self._silence_s
        if idle and self._triggered:
            return "waiting for trigger"
        return "streaming" if self.next_frame_id else "starting"

    def check(self) -> None:
        """Raise what only a new process or the user can mend."""
        if self._failure:
            raise self._failure
        if time.monotonic() - self._progress > self._checks.wedged_s:
            raise FieldsegError(
                f"the camera's driver has hung for {self._checks.wedged_s:g} s; "
                "exiting, since only a restart frees it"
            )

    @property
    def outage_s(self) -> float:
        """For how long a camera that once worked has been failing."""
        return time.monotonic() - self._last_frame if self._trouble and self.next_frame_id else 0

    @property
    def _triggered(self) -> bool:
        return str(self.settings.get("trigger", "off")).lower() != "off"

    @property
    def _silence_s(self) -> float:
        fps = self.settings.get("fps")
        return max(self._checks.silence_s, 3 / fps if isinstance(fps, int | float) and fps else 0)

    def _run(self) -> None:
        try:
            while not self._stop.is_set():
                self._session()
                self._stop.wait(_BACK_OFF_S[min(self._failed_opens, len(_BACK_OFF_S) - 1)])
                self._failed_opens += 1
        except Exception as error:
            self._failure = error

    def _session(self) -> None:
        try:
            self._progress = time.monotonic()
            settings = self._camera.open()
            if settings != self.settings:
                log.info("Camera: %s", ", ".join(f"{k} {v}" for k, v in settings.items()))
                self.settings = settings
            if self._triggered:
                self._report(None)
            self._stream()
        except CameraError as error:
            self._report(Trouble(Fault.NO_CAMERA, str(error)))
        finally:
            self._camera.close()

    def _stream(self) -> None:
        """Returns when told to stop, or when the camera should be opened afresh."""
        patience = time.monotonic() + max(self._silence_s, _FIRST_FRAME_S)
        previous_id: int | None = None
        while not self._stop.is_set():
            self._progress = time.monotonic()
            try:
                frame = self._camera.grab(_GRAB_S)
            except IncompleteFrameError as error:
                frame = None
                self._report(Trouble(Fault.INCOMPLETE_FRAME, str(error)))
            if frame:
                gap = 0 if previous_id is None else max(frame.frame_id - previous_id - 1, 0)
                previous_id, frame_id = frame.frame_id, self.next_frame_id + gap
                self._report(None)
                self._deliver(replace(frame, frame_id=frame_id))
                self.lost, self.next_frame_id = self.lost + gap, frame_id + 1
                self._failed_opens, self._last_frame = 0, time.monotonic()
                patience = self._last_frame + self._silence_s
            elif time.monotonic() > patience and not self._triggered:
                self._report(self._trouble or Trouble(Fault.CAMERA_SILENT, "the camera is silent"))
                return

    def _report(self, trouble: Trouble | None) -> None:
        self.faults += bool(trouble and not self._trouble)
        self._trouble = trouble
