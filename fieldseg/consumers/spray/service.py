"""The live sprayer. One thread owns the `Sprayer` and the valves; the others only bring it news.

So the valves close on time whatever becomes of the masks, the receiver, the disk or the terminal.
"""

import logging
import math
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from functools import partial

from fieldseg.client import Subscriber
from fieldseg.consumers.spray.control import ControlSocket
from fieldseg.consumers.spray.journal import Journal
from fieldseg.consumers.spray.lookout import Lookout, Sighting, Source
from fieldseg.consumers.spray.message import ValveState
from fieldseg.consumers.spray.nmea import follow_receiver
from fieldseg.consumers.spray.outputs import close_valves, open_output
from fieldseg.consumers.spray.settings import SprayConfig
from fieldseg.consumers.spray.sprayer import REFRESH_S, Decision, Sprayer
from fieldseg.errors import InputError
from fieldseg.latency import prefer_low_latency
from fieldseg.monitor import side_endpoint
from fieldseg.notify import Notifier
from fieldseg.sockets import Outlet
from fieldseg.wire import Mask

_DISPLAY_S = 0.1
_DISPLAY_LASTS_MS = 500

log = logging.getLogger(__name__)


class Service(ExitStack):
    def __init__(self, config: SprayConfig, stop: threading.Event) -> None:
        super().__init__()
        self._config, self._stop, self._notifier = config, stop, Notifier()
        self._news: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._askers: list[Future[ValveState]] = []
        self._sent_at = self._shown_at = -math.inf
        self._sent: tuple[bool, ...] = ()
        self.state = ValveState.now([], armed=False, dry_run=not config.output.real)
        self._top_speed: float | None = None
        with ExitStack() as parts:
            self._control = parts.enter_context(ControlSocket(config))
            self._output = parts.enter_context(closing(open_output(config.output)))
            # The last run may have left them open, and what follows takes a while.
            close_valves(self._output, len(config.nozzles), patience_s=0)
            self._lookout = Lookout(config)
            self._masks = parts.enter_context(Subscriber(config.endpoint))
            self._display = parts.enter_context(Outlet(side_endpoint(config.endpoint, "valves")))
            self.journal = parts.enter_context(closing(Journal(config)))
            self._sprayer = Sprayer(config, time.monotonic(), self.journal.record)
            self.enter_context(parts.pop_all())

    def run(self, show: Callable[[str], None]) -> None:
        """Spray when armed, until `stop`. However it ends, the valves are closed first."""
        prefer_low_latency()
        jobs = [self._watch, partial(self._report, show)]
        jobs.append(partial(self._control.serve, self._obey, self._stop))
        if self._config.speed.port:
            jobs.append(partial(follow_receiver, self._config.speed, self._hear, self._stop))
        threads = [threading.Thread(target=self._guard, args=[job], daemon=True) for job in jobs]
        try:
            for thread in threads:
                thread.start()
            self._notifier.ready()
            while not self._stop.is_set():
                self._wait(self._act().until)
                self._notifier.feed_watchdog()
        finally:
            if trouble := close_valves(self._output, len(self._config.nozzles)):
                log.error("Could not close the valves: %s", trouble)
            self._sprayer.armed = False
            self._publish(self._sprayer.decide(time.monotonic()))
            self.journal.note("stop")
            self._stop.set()
            self._notifier.stopping()
            for thread in threads:
                thread.join(1)

    def status(self) -> str:
        sprayer, parts = self._sprayer, [str(self.state)]
        if self._top_speed is not None:
            parts.append(f"top speed {self._top_speed:.1f} m/s")
        parts.append(f"pulses {sprayer.pulses}, late {sprayer.late_pulses}")
        return " · ".join([*parts, f"unseen {sprayer.unseen_mm / 1000:.1f} m"])

    def _wait(self, until: float) -> None:
        """Sleep until then or until there is news, and take in all that there is."""
        with suppress(queue.Empty):
            self._news.get(timeout=max(until - time.monotonic(), 0))()
            for _ in range(self._news.qsize()):
                self._news.get()()

    def _act(self) -> Decision:
        sprayer, now = self._sprayer, time.monotonic()
        decision = sprayer.decide(now)
        if decision.open != self._sent or now >= self._sent_at + REFRESH_S or self._askers:
            self._sent, self._sent_at = decision.open, now
            trouble = self._output.send(self._describe(decision))
            if trouble != sprayer.output_trouble:
                sprayer.output_trouble = trouble
                decision = sprayer.decide(time.monotonic())
        self._publish(decision)
        while self._askers:
            self._askers.pop().set_result(self.state)
        return decision._replace(until=min(decision.until, self._sent_at + REFRESH_S))

    def _describe(self, decision: Decision, **more: int) -> ValveState:
        odometer, now = self._sprayer.odometer, time.monotonic()
        return ValveState.now(
            decision.open,
            armed=self._sprayer.armed,
            dry_run=not self._config.output.real,
            alarm=decision.alarm or self.journal.trouble,
            speed_m_s=round(odometer.at(now).speed / 1000, 3) if odometer.knows(now) else None,
            **more,
        )

    def _publish(self, decision: Decision) -> None:
        before, now = self.state, time.monotonic()
        state = self._describe(decision, lasts_ms=_DISPLAY_LASTS_MS)
        if state.alarm != before.alarm:
            self.journal.note("alarm", alarm=state.alarm)
        due = now >= self._shown_at + _DISPLAY_S
        if due or (state.open, state.armed, state.alarm) != (
            before.open,
            before.armed,
            before.alarm,
        ):
            self._display.send(state.encode())
        if due:
            self._shown_at, self._top_speed = now, self._sprayer.top_speed_m_s()
        self.state = state

    def _set_armed(self, armed: bool, user_id: int) -> None:
        self._sprayer.armed = armed
        self.journal.note("arm" if armed else "disarm", user_id=user_id)

    # Everything below runs on the other threads.

    def _guard(self, job: Callable[[], None]) -> None:
        """A thread's unexpected end is the whole sprayer's."""
        try:
            job()
        except Exception as error:
            failed: Future[None] = Future()
            failed.set_exception(error)
            self._news.put(failed.result)

    def _watch(self) -> None:
        while not self._stop.is_set():
            try:
                sighting = self._examine(self._masks.receive(0.1))
            except TimeoutError:
                continue
            except InputError as error:
                sighting = Sighting(time.monotonic(), Source(0, 0, ""), str(error))
            self._news.put(partial(self._sprayer.see, sighting, time.monotonic()))

    def _examine(self, mask: Mask) -> Sighting:
        output = self._config.output
        if (mask.replayed or mask.simulated) and output.real and not output.allow_test_masks:
            return Sighting.blind(mask, "replayed or simulated masks do not open real valves")
        return self._lookout.examine(mask)

    def _hear(self, speed_m_s: float | None, now: float) -> None:
        self._news.put(partial(self._sprayer.hear, speed_m_s, now))

    def _obey(self, request: str, user_id: int) -> ValveState:
        if request in ("arm", "disarm"):
            self._news.put(partial(self._set_armed, request == "arm", user_id))
        answer: Future[ValveState] = Future()
        self._news.put(partial(self._askers.append, answer))
        return answer.result(10)

    def _report(self, show: Callable[[str], None]) -> None:
        told = False, ""
        while not self._stop.wait(2 * _DISPLAY_S):
            state = self.state
            if state.armed != told[0]:
                log.info("Armed" if state.armed else "Disarmed")
            if state.alarm != told[1]:
                log.log(
                    logging.WARNING if state.alarm else logging.INFO, state.alarm or "All clear"
                )
            told = state.armed, state.alarm
            self._notifier.status(self.status())
            show(self.status())
