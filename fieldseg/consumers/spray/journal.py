"""The pulse log: one JSON object a line. A slow disk never holds up a valve."""

import json
import os
import queue
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from platformdirs import user_log_path

from fieldseg.consumers.spray.events import Event
from fieldseg.consumers.spray.settings import SprayConfig
from fieldseg.errors import InputError

_MAX_WAITING = 100_000


class Journal:
    def __init__(self, config: SprayConfig) -> None:
        self.trouble = ""
        usual = os.environ.get("LOGS_DIRECTORY") or user_log_path("fieldseg")
        name = f"spray-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{os.getpid()}.jsonl"
        self.path = Path(config.log_folder or usual, name)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self.path.open("x", buffering=1)
        except OSError as error:
            raise InputError(f"{self.path.parent}: cannot write: {error.strerror}") from None
        self._waiting: queue.SimpleQueue[Event | dict | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write, name="journal", daemon=True)
        self._writer.start()
        settings = config.model_dump(mode="json")
        self.note("start", version=1, unix_time=time.time(), config=settings)

    def note(self, kind: str, **fields: object) -> None:
        self.record({"event": kind, "time": time.monotonic(), **fields})

    def record(self, event: Event | dict) -> None:
        if self._waiting.qsize() < _MAX_WAITING:
            self._waiting.put(event)
        else:
            self.trouble = "the pulse log cannot keep up"

    def close(self) -> None:
        self._waiting.put(None)
        self._writer.join(2)

    def _write(self) -> None:
        while (event := self._waiting.get()) is not None:
            if not isinstance(event, dict):
                event = {"event": type(event).__name__.lower(), **asdict(event)}
            if "run_id" in event:  # many JSON readers would round a 64-bit number
                event["run_id"] = f"{event['run_id']:016x}"
            try:
                self._file.write(json.dumps(event) + "\n")
                self.trouble = ""
            except OSError as error:
                self.trouble = f"the pulse log cannot be written: {error.strerror}"
        with suppress(OSError):
            self._file.close()
