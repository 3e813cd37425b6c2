"""A camera that drives over the simulated field in real time."""

import time

import numpy as np
from pydantic import JsonValue

from fieldseg.cameras.protocol import CameraError, IncompleteFrameError
from fieldseg.cameras.settings import CameraSettings
from fieldseg.frame import Frame, Gains, Layout
from fieldseg.simulation.field import Field
from fieldseg.simulation.settings import FaultKind, FieldSettings

DEFAULT_FPS = 165.0
_BUFFERED_FRAMES = 3


class SimulatedCamera:
    """Frame `n` shows the field at `position_mm(n)`. Set `fault` to break it until it is unset."""

    def __init__(self, settings: CameraSettings, field: FieldSettings) -> None:
        if settings.region:
            field = field.model_copy(update=settings.region.model_dump(include={"width", "height"}))
        self.field = Field(field)
        self.fault: FaultKind | None = None
        self._settings = settings
        self._fps = settings.fps or DEFAULT_FPS
        self._layout: Layout = field.bands or settings.pixel_format or "BayerRG8"
        self._started: float | None = None
        self._next = 0
        self._shown = self.field.pixels(0, self._layout)

    def position_mm(self, frame_id: int) -> float:
        return frame_id / self._fps * self.field.settings.speed_m_s * 1000

    def open(self) -> dict[str, JsonValue]:
        self._started = self._started or time.monotonic()
        if self._current_fault() == "unplug":
            raise CameraError("the simulated camera is unplugged")
        return {
            "model": "simulated",
            "width": self.field.settings.width,
            "height": self.field.settings.height,
            "pixel_format": self._layout if isinstance(self._layout, str) else list(self._layout),
            "fps": self._fps,
            "trigger": self._settings.trigger or "off",
        }

    def grab(self, timeout: float) -> Frame | None:
        assert self._started is not None
        while (fault := self._current_fault()) == "hang":
            time.sleep(0.01)
        if fault == "unplug":
            raise CameraError("the simulated camera was unplugged")
        # Like a driver's buffers, it bridges a short delay and loses frames after a long one.
        current = int((time.monotonic() - self._started) * self._fps)
        if current - self._next > _BUFFERED_FRAMES:
            self._next = current
        due = self._started + self._next / self._fps
        untriggered = self._settings.trigger not in (None, "off")
        if fault == "silence" or untriggered or due - time.monotonic() > timeout:
            time.sleep(timeout)
            return None
        frame_id, self._next = self._next, self._next + 1
        self._shown = self._expose(frame_id, fault)
        time.sleep(max(due - time.monotonic(), 0))
        if fault == "incomplete":
            raise IncompleteFrameError("the simulated camera sent an incomplete frame")
        now, gains = (time.monotonic_ns(), time.time_ns()), Gains(*self._settings.gains)
        return Frame(self._shown, self._layout, frame_id, *now, gains, simulated=True)

    def close(self) -> None:
        """There is nothing to let go of."""

    def _expose(self, frame_id: int, fault: FaultKind | None) -> np.ndarray:
        if fault == "frozen":
            return self._shown
        if fault in ("black", "white"):
            level = np.iinfo(self._shown.dtype).max if fault == "white" else 0
            return np.full_like(self._shown, level)
        return self.field.pixels(self.position_mm(frame_id), self._layout, frame_id)

    def _current_fault(self) -> FaultKind | None:
        elapsed = time.monotonic() - (self._started or 0)
        planned = (f.kind for f in self.field.settings.faults if 0 <= elapsed - f.after_s < f.for_s)
        return self.fault or next(planned, None)
