"""Rows from the live mask stream."""

from collections.abc import Callable, Generator
from contextlib import ExitStack
from dataclasses import replace

from fieldseg.client import Subscriber
from fieldseg.consumers.rows.message import Rows
from fieldseg.consumers.rows.settings import RowsSettings
from fieldseg.consumers.rows.tracker import RowTracker
from fieldseg.monitor import side_endpoint
from fieldseg.notify import Notifier
from fieldseg.sockets import Outlet

_GOODBYE_S = 0.2


def serve(settings: RowsSettings, stopped: Callable[[], bool]) -> Generator[Rows, None, None]:
    """Publish, then yield, an answer to every mask and to every silence. The last is "lost"."""
    tracker, notifier, state = settings.tracker(), Notifier(), None
    with ExitStack() as stack:
        masks = stack.enter_context(Subscriber(settings.endpoint))
        endpoints = filter(None, (side_endpoint(settings.endpoint, "rows"), settings.publish))
        outlets = [stack.enter_context(Outlet(endpoint)) for endpoint in endpoints]
        notifier.ready()
        try:
            while not stopped():
                rows = _answer(masks, tracker, settings.max_age_ms / 1000)
                message = rows.encode()
                for outlet in outlets:
                    outlet.send(message)
                notifier.feed_watchdog()
                if state != (state := f"LOST: {rows.reason}" if rows.lost else "Following rows"):
                    notifier.status(state)
                yield rows
        finally:
            notifier.stopping()
            for outlet in outlets:
                outlet.send(Rows(reason="fieldseg rows has stopped").encode())
                outlet.flush_on_close(_GOODBYE_S)


def _answer(masks: Subscriber, tracker: RowTracker, max_age: float) -> Rows:
    try:
        mask = masks.receive(timeout=max_age)
    except TimeoutError:
        return Rows(reason=f"no fresh mask from {masks.endpoint}")
    if mask.valid and mask.age > max_age:
        return replace(Rows.about(mask), reason="the mask is stale")
    return tracker.update(mask)
