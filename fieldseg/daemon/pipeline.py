"""The processing loop: the newest frame in, its mask out."""

import logging
import time
from collections import deque
from typing import Any, NamedTuple

from fieldseg.cameras.factory import make_camera
from fieldseg.cameras.health import examine
from fieldseg.cameras.masking import make_mask
from fieldseg.config import Config
from fieldseg.daemon.acquire import Acquisition
from fieldseg.daemon.mailbox import Mailbox
from fieldseg.daemon.publish import Publisher, notice
from fieldseg.frame import Frame
from fieldseg.monitor import Preview
from fieldseg.recording.recorder import Recorder
from fieldseg.segment.segmenter import Segmenter
from fieldseg.wire import Fault

_IDLE_S = 0.02
_FRAMES_TO_JUDGE = 5

log = logging.getLogger(__name__)


class Timing(NamedTuple):
    published: float
    latency_ms: float


class Pipeline:
    def __init__(
        self,
        config: Config,
        segmenter: Segmenter,
        publisher: Publisher | None,
        recorder: Recorder | None,
    ) -> None:
        self.segmenter, self.recorder = segmenter, recorder
        self.frames = self.invalid = 0
        self.latest: Preview | None = None
        self.clipped: float | None = None
        self.timings: deque[Timing] = deque(maxlen=1024)
        self.mailbox: Mailbox[tuple[Frame, Segmenter]] = Mailbox()
        camera = make_camera(config.camera, config.simulation)
        self.acquisition = Acquisition(camera, config.checks, self._accept)
        self._config, self._publisher = config, publisher
        self._context: dict[str, Any] = {}
        self._first_costs: list[float] = []

    @property
    def fault(self) -> str:
        """Why masks are not valid, or nothing."""
        if trouble := self.acquisition.trouble:
            return trouble.message
        latest = self.latest
        return f"the picture is {latest.mask.fault}" if latest and not latest.mask.valid else ""

    def change_model(self, segmenter: Segmenter) -> None:
        """Takes effect between frames. A model that cannot read this camera raises instead."""
        if latest := self.latest:
            segmenter.packed(latest.frame)
        self.segmenter, self._first_costs = segmenter, []

    def step(self) -> None:
        """Publish one mask, or why there is none. Returns soon in any case."""
        self.acquisition.check()
        if job := self.mailbox.take(_IDLE_S):
            self._process(*job)
        elif (trouble := self.acquisition.trouble) and self._publisher:
            simulated = self._config.camera.kind == "simulated"
            frame_id = self.latest.mask.frame_id if self.latest else 0
            self._publisher.publish(notice(trouble.fault, frame_id, simulated=simulated))

    def _accept(self, frame: Frame) -> None:
        # The model is chosen here, so that the recording names the one that made the mask.
        segmenter = self.segmenter
        self.mailbox.put((frame, segmenter))
        if self.recorder:
            if self._context.get("camera") is not self.acquisition.settings:
                config = self._config.model_dump(mode="json")
                self._context = {"camera": self.acquisition.settings, "config": config}
            self.recorder.offer(frame, segmenter.model, self._context)

    def _process(self, frame: Frame, segmenter: Segmenter) -> None:
        previous = self.latest.frame if self.latest else None
        fault, self.clipped = examine(frame, previous, self._config.checks)
        started = time.monotonic()
        mask = make_mask(frame, segmenter, fault)
        self._judge_rate(time.monotonic() - started)
        if self._publisher:
            mask = self._publisher.publish(mask)
        self.timings.append(Timing(time.monotonic(), mask.age * 1000))
        self.latest = Preview(frame, mask)
        self.frames += 1
        self.invalid += fault is not Fault.NONE

    def _judge_rate(self, seconds: float) -> None:
        """Say once, after a model's first frames, if it is slower than the camera."""
        costs, fps = self._first_costs, self.acquisition.settings.get("fps")
        if len(costs) == _FRAMES_TO_JUDGE or not isinstance(fps, int | float):
            return
        costs.extend([seconds] * (_FRAMES_TO_JUDGE - len(costs) if seconds > 0.5 else 1))
        if len(costs) == _FRAMES_TO_JUDGE and min(costs) * fps > 1:
            log.warning(
                "The model cannot hold the camera's %.4g fps: it takes %.0f ms a frame, which is "
                "%.3g fps. The other frames will be dropped.",
                *(fps, min(costs) * 1000, 1 / min(costs)),
            )
