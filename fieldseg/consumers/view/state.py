"""What the page says, in an operator's words. Old figures are left out, not shown as new."""

import time
from dataclasses import asdict
from typing import Any

from fieldseg.consumers.view.feed import LAMP_HOLD_S, SILENT_AFTER_S, Feed
from fieldseg.monitor import Status


def describe(feed: Feed) -> dict[str, Any]:
    status = feed.status if feed.status and _is_fresh(feed.status.unix_time) else None
    state = {"now": time.monotonic(), "status": asdict(status) if status else None}
    if status is None and feed.just_started:
        return state | {"health": "connecting"}
    valves = _valves(feed)
    verdict = _verdict(status, feed.endpoint, valves["alarm"] if valves else "")
    return state | verdict | {"rows": _rows(feed), "valves": valves}


def _is_fresh(unix_time: float) -> bool:
    return abs(time.time() - unix_time) < SILENT_AFTER_S


def _verdict(status: Status | None, endpoint: str, spray_alarm: str) -> dict[str, str]:
    if status is None:
        health, title, detail = "stopped", "Daemon stopped", f"no masks are coming on {endpoint}"
    elif status.fault:
        health, title, detail = "fault", "Cannot see", status.fault
    elif spray_alarm:
        health, title, detail = "fault", "Sprayer alarm", spray_alarm
    elif status.camera_state != "streaming":
        health, title, detail = "waiting", "No pictures", f"the camera is {status.camera_state}"
    else:
        return {"health": "live"}
    return {"health": health, "title": title, "detail": detail[:1].upper() + detail[1:]}


def _rows(feed: Feed) -> dict[str, Any] | None:
    if (rows := feed.rows) is None:
        return None
    if rows.age > SILENT_AFTER_S:
        return {"lost": "fieldseg rows is silent"}
    if rows.lost:
        return {"lost": rows.reason}
    return {"offset": rows.offset, "heading": rows.heading, "unit": rows.unit}


def _valves(feed: Feed) -> dict[str, Any] | None:
    if (valves := feed.valves) is None:
        return None
    if not _is_fresh(valves.unix_time):
        return {"mode": "fieldseg spray is silent", "alarm": "", "lamps": []}
    since = time.time() - LAMP_HOLD_S
    lamps = [
        (is_open and not valves.expired) or feed.last_open.get(nozzle, 0) > since
        for nozzle, is_open in enumerate(valves.open)
    ]
    mode = ("armed" if valves.armed else "disarmed") + ", dry run" * valves.dry_run
    return {"mode": mode, "alarm": valves.alarm, "lamps": lamps}
