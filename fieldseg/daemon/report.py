"""The thread that tells people how the pipeline is doing, off the masks' path."""

import logging
import threading
import time
from collections.abc import Callable

from fieldseg.daemon.pipeline import Pipeline
from fieldseg.monitor import Preview, Status
from fieldseg.sockets import Outlet

_TICK_S = 0.125
_TICKS_PER_STATUS = 2
_WINDOW_S = 1.0

log = logging.getLogger(__name__)


def take_status(pipeline: Pipeline, model_name: str) -> Status:
    now, camera, recorder = time.monotonic(), pipeline.acquisition, pipeline.recorder
    recent = [timing for timing in pipeline.timings.copy() if now - timing.published < _WINDOW_S]
    latencies = sorted(timing.latency_ms for timing in recent)
    span = recent[-1].published - recent[0].published if recent else 0
    latest, fault = pipeline.latest, pipeline.fault
    return Status(
        unix_time=time.time(),
        camera_state=camera.state,
        fault=fault,
        camera=camera.settings,
        model=model_name,
        model_hash=pipeline.segmenter.model.hash,
        fps=(len(recent) - 1) / span if span else len(recent) / _WINDOW_S,
        latency_p50_ms=latencies[len(latencies) // 2] if recent else None,
        latency_p99_ms=latencies[len(latencies) * 99 // 100] if recent else None,
        plant_cover=latest.mask.plant_cover if latest and latest.mask.valid and not fault else None,
        clipped=pipeline.clipped,
        frames=pipeline.frames,
        invalid=pipeline.invalid,
        dropped=pipeline.mailbox.dropped,
        lost_in_camera=camera.lost,
        camera_faults=camera.faults,
        recorded=recorder.recorded if recorder else 0,
        not_recorded=recorder.missed if recorder else 0,
    )


class Reporter:
    def __init__(
        self,
        pipeline: Pipeline,
        status: Callable[[], Status],
        tell: Callable[[Status], None],
        previews: Outlet | None,
    ) -> None:
        self._pipeline, self._status = pipeline, status
        self._tell, self._previews = tell, previews
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="reporter", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _run(self) -> None:
        ticks, fault = 0, ""
        shown: Preview | None = None
        while not self._stop.wait(_TICK_S):
            latest = self._pipeline.latest
            if self._previews and self._previews.has_subscribers() and latest is not shown:
                assert latest is not None
                self._previews.send(latest.encode(), copy=False)
                shown = latest
            ticks += 1
            if ticks % _TICKS_PER_STATUS == 0:
                status = self._status()
                if status.fault != fault:
                    fault = status.fault
                    _log_change(fault)
                self._tell(status)


def _log_change(fault: str) -> None:
    if fault:
        log.warning("Masks are not valid: %s", fault)
    else:
        log.info("Masks are valid again")
