"""One MCAP file, readable at every moment of its writing."""

import json
import os
import time
from pathlib import Path
from typing import Any

from mcap.writer import Writer

from fieldseg.frame import Frame
from fieldseg.recording import messages
from fieldseg.segment.model import Model

_SYNC_INTERVAL_S = 1.0


class RecordingFile:
    """Unchunked, so that each frame reaches the kernel as it is added. Raises `OSError`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = path.open("xb")
        self._writer = Writer(self._file, use_chunking=False, enable_crcs=False)
        self._writer.start(library="fieldseg")
        version = {messages.VERSION_KEY: messages.VERSION}
        image = self._writer.register_schema(
            messages.IMAGE_SCHEMA_NAME, "ros2msg", messages.IMAGE_SCHEMA.encode()
        )
        anything = self._writer.register_schema("object", "jsonschema", b'{"type": "object"}')
        self._channels = {
            topic: self._writer.register_channel(topic, encoding, schema, version)
            for topic, encoding, schema in (
                (messages.IMAGE_TOPIC, "cdr", image),
                (messages.NOTE_TOPIC, "json", anything),
                (messages.MODEL_TOPIC, "json", anything),
                (messages.SETTINGS_TOPIC, "json", anything),
            )
        }
        self._model: Model | None = None
        self._settings: dict[str, Any] | None = None
        self._synced = time.monotonic()

    @property
    def size(self) -> int:
        return self._file.tell()

    def add(self, frame: Frame, model: Model, settings: dict[str, Any]) -> None:
        """The model and the settings are written only when they change."""

        def write(topic: str, data: Any) -> None:
            now = frame.captured_unix_ns
            self._writer.add_message(self._channels[topic], now, data, now, frame.frame_id % 2**32)

        if settings is not self._settings:
            write(messages.SETTINGS_TOPIC, json.dumps(settings).encode())
        if model is not self._model:
            write(messages.MODEL_TOPIC, model.model_dump_json().encode())
        self._model, self._settings = model, settings
        write(messages.NOTE_TOPIC, messages.Note.of(frame).model_dump_json().encode())
        write(messages.IMAGE_TOPIC, messages.encode_image(frame))
        self._file.flush()
        if time.monotonic() - self._synced > _SYNC_INTERVAL_S:
            self._sync()

    def close(self) -> None:
        with self._file:
            self._writer.finish()
            self._file.flush()
            self._sync()

    def _sync(self) -> None:
        """Bound what a power cut can take, and keep frames from crowding the page cache."""
        os.fdatasync(self._file)
        os.posix_fadvise(self._file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        self._synced = time.monotonic()
