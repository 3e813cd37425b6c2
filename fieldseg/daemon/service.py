"""The daemon's life: start in order, reload the model, stop cleanly."""

import logging
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack

from fieldseg.config import Config
from fieldseg.daemon.pipeline import Pipeline
from fieldseg.daemon.publish import Publisher
from fieldseg.daemon.report import Reporter, take_status
from fieldseg.errors import FieldsegError, InputError
from fieldseg.latency import prefer_low_latency
from fieldseg.monitor import Status, side_endpoint
from fieldseg.notify import Notifier
from fieldseg.recording.recorder import Recorder
from fieldseg.segment.model import load_model
from fieldseg.segment.segmenter import Segmenter
from fieldseg.sockets import Outlet

_RESTART_AFTER_S = 60.0

log = logging.getLogger(__name__)


class Daemon(ExitStack):
    """`configure` is called at the start, and again for the model's name at each SIGHUP."""

    def __init__(self, configure: Callable[[], Config], *, publish: bool = True) -> None:
        super().__init__()
        self._configure, self._notifier = configure, Notifier()
        self._reloading = threading.Lock()
        self.config = config = configure()
        self._model_name = config.model
        model = load_model(config.model)
        with ExitStack() as parts:
            publisher = self._previews = None
            self._status_outlets = []
            if publish:
                publisher = parts.enter_context(Publisher(config.endpoint))
                publisher.flush_on_close(0.2)
                previews = Outlet(side_endpoint(config.endpoint, "preview"), queue=1)
                self._previews = parts.enter_context(previews)
                endpoints = side_endpoint(config.endpoint, "status"), config.status_endpoint
                self._status_outlets = [parts.enter_context(Outlet(e)) for e in endpoints if e]
            recorder = Recorder(config.recording) if config.recording else None
            if recorder:
                parts.callback(recorder.close)
            self.pipeline = Pipeline(config, Segmenter(model, config.threads), publisher, recorder)
            parts.callback(self.pipeline.acquisition.stop)
            if config.metrics:
                from fieldseg.daemon.metrics import serving_metrics

                parts.enter_context(serving_metrics(config.metrics, self.status))
            self.enter_context(parts.pop_all())

    def status(self) -> Status:
        return take_status(self.pipeline, self._model_name)

    def run(self, finished: Callable[[], bool], show: Callable[[str], None]) -> None:
        """Segment until `finished()`. Call it on the main thread."""
        pipeline, notifier = self.pipeline, self._notifier
        signal.signal(signal.SIGHUP, self._on_hangup)
        prefer_low_latency()

        def tell(status: Status) -> None:
            for outlet in self._status_outlets:
                outlet.send(status.encode())
            notifier.status(str(status))
            show(str(status))

        reporter = Reporter(pipeline, self.status, tell, self._previews)
        pipeline.acquisition.start()
        notifier.ready()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])
        try:
            while not finished():
                pipeline.step()
                notifier.feed_watchdog()
                if notifier.supervised and pipeline.acquisition.outage_s > _RESTART_AFTER_S:
                    raise FieldsegError("the camera has not come back; some drivers need a restart")
        finally:
            notifier.stopping()
            reporter.close()

    def _on_hangup(self, *_: object) -> None:
        threading.Thread(target=self._reload, name="reload", daemon=True).start()

    def _reload(self) -> None:
        with self._reloading:
            self._notifier.reloading()
            try:
                name = self._configure().model
                segmenter = Segmenter(name, self.config.threads)
                self.pipeline.change_model(segmenter)
                self._model_name = name
                log.info("Now using the model %s (%s)", name, segmenter.model.hash)
            except InputError as error:
                log.error("Keeping the old model: %s", error)
            finally:
                self._notifier.ready()
