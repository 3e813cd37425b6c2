"""The status as Prometheus metrics."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Metric, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from fieldseg.config import MetricsSettings
from fieldseg.errors import InputError
from fieldseg.monitor import CAMERA_STATES, Status


class _StatusCollector(Collector):
    def __init__(self, status: Callable[[], Status]) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        status = self._status()
        for name, meaning, count in (
            ("frames", "Frames segmented", status.frames),
            ("invalid_frames", "Frames that were black, blown out or frozen", status.invalid),
            ("dropped_frames", "Frames replaced by a newer one", status.dropped),
            ("camera_lost_frames", "Frames lost before they reached us", status.lost_in_camera),
            ("camera_faults", "Times the camera began to fail", status.camera_faults),
            ("recorded_frames", "Frames written to disk", status.recorded),
            ("unrecorded_frames", "Frames the disk could not take", status.not_recorded),
        ):
            yield CounterMetricFamily(f"fieldseg_{name}", meaning, count)
        for name, meaning, value, unit in (
            ("valid", "1 while nothing makes masks invalid", not status.fault, 1),
            ("frames_per_second", "Masks in the last second", status.fps, 1),
            ("latency_p50_seconds", "Capture to publication", status.latency_p50_ms, 1e-3),
            ("latency_p99_seconds", "Capture to publication", status.latency_p99_ms, 1e-3),
            ("clipped_ratio", "Share of the picture at full scale", status.clipped, 1),
            ("plant_cover_ratio", "Share of the picture that is plant", status.plant_cover, 1),
        ):
            if value is not None:
                yield GaugeMetricFamily(f"fieldseg_{name}", meaning, value * unit)
        states = GaugeMetricFamily("fieldseg_camera_state", "1 for the present", labels=["state"])
        for state in CAMERA_STATES:
            states.add_metric([state], state == status.camera_state)
        yield states


@contextmanager
def serving_metrics(settings: MetricsSettings, status: Callable[[], Status]) -> Iterator[None]:
    collectors = CollectorRegistry()
    collectors.register(_StatusCollector(status))
    try:
        server, _ = start_http_server(settings.port, settings.host, collectors)
    except OSError as error:
        where = f"{settings.host}:{settings.port}"
        raise InputError(f"cannot serve metrics on {where}: {error.strerror}") from None
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
