"""Recording on a thread of its own, so that the disk can never hold up a mask."""

import errno
import logging
import os
import queue
import shutil
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from typing import Any, NamedTuple

from fieldseg.errors import InputError
from fieldseg.frame import Frame
from fieldseg.recording.settings import RecordingSettings
from fieldseg.recording.writer import RecordingFile
from fieldseg.segment.model import Model

MAX_QUEUED_BYTES = 128 << 20
_RETRY_S = 1.0
_CLOSE_S = 20.0

log = logging.getLogger(__name__)


class _Entry(NamedTuple):
    frame: Frame
    model: Model
    settings: dict[str, Any]


class Recorder:
    """A slow or full disk costs frames, which are counted. Nothing is ever deleted."""

    def __init__(self, settings: RecordingSettings) -> None:
        try:
            settings.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{settings.folder}: cannot record here: {error.strerror}") from None
        if not os.access(settings.folder, os.W_OK):
            raise InputError(f"{settings.folder}: cannot record here: no permission to write")
        self.recorded = 0
        self._accepted = self._overflowed = self._failed = 0
        self._settings = settings
        self._offered = count()
        self._prefix = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
        self._numbers = count(1)
        self._file: RecordingFile | None = None
        self._queue: queue.SimpleQueue[_Entry | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    @property
    def missed(self) -> int:
        return self._overflowed + self._failed

    @property
    def finished(self) -> bool:
        return self._accepted == self._settings.frames

    def offer(self, frame: Frame, model: Model, settings: dict[str, Any]) -> None:
        """Never waits."""
        if next(self._offered) % self._settings.every or self.finished:
            return
        self._accepted += 1
        if self._queue.qsize() * frame.pixels.nbytes > MAX_QUEUED_BYTES:
            self._overflowed += 1
        else:
            self._queue.put(_Entry(frame, model, settings))

    def close(self) -> None:
        """Write what is queued, unless the disk has hung."""
        self._queue.put(None)
        self._thread.join(_CLOSE_S)
        self._overflowed += max(self._queue.qsize() - 1, 0)

    def _run(self) -> None:
        os.nice(5)  # on Linux this is per thread: masks come first
        retry_at = 0.0
        while entry := self._queue.get():
            if time.monotonic() < retry_at:
                self._failed += 1
                continue
            try:
                self._write(entry)
                self.recorded += 1
                retry_at = 0.0
            except OSError as error:
                if not retry_at:
                    log.error("%s: recording paused: %s", self._settings.folder, error.strerror)
                self._failed += 1
                self._finish_file()
                retry_at = time.monotonic() + _RETRY_S
        self._finish_file()

    def _write(self, entry: _Entry) -> None:
        settings = self._settings
        room = shutil.disk_usage(settings.folder).free - entry.frame.pixels.nbytes
        if room < settings.keep_free_mb * 1e6:
            raise OSError(errno.ENOSPC, f"the disk has under {settings.keep_free_mb:g} MB free")
        while self._file is None:
            path = settings.folder / f"{self._prefix}-{next(self._numbers):04d}.mcap"
            with suppress(FileExistsError):
                self._file = RecordingFile(path)
                log.info("Recording to %s", path)
        self._file.add(*entry)
        if self._file.size >= settings.file_mb * 1e6:
            self._finish_file()

    def _finish_file(self) -> None:
        file, self._file = self._file, None
        if file:
            with suppress(OSError):  # a file without its end still gives every whole frame
                file.close()
