"""Reading a recording, also one that was cut short."""

import io
import logging
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mcap.exceptions import EndOfFile, McapError
from mcap.records import Channel, McapRecord, Message
from mcap.stream_reader import StreamReader

from fieldseg.errors import InputError
from fieldseg.frame import Frame
from fieldseg.recording import messages
from fieldseg.segment.model import Model, parse_model

SUFFIX = ".mcap"
MAX_RECORD_BYTES = 1 << 30

_LOST_BLOCK = bytes(4096)

log = logging.getLogger(__name__)


class Recorded(NamedTuple):
    frame: Frame
    model: Model
    """The one that made this frame's live mask."""


class _WholeReads(io.BufferedReader):
    """MCAP's reader would pass a message's first half off as the message."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))
        self._size = path.stat().st_size

    def read(self, size: int | None = -1, /) -> bytes:
        if size is None or not 0 <= size <= self._size - self.tell():
            raise EndOfFile
        return super().read(size)


def read_recording(path: Path) -> Iterator[Recorded]:
    """Every whole frame, in order. Damage raises `InputError` after the frames before it."""
    model: Model | None = None
    note: messages.Note | None = None
    frames = 0
    try:
        for topic, data in _messages(path):
            if topic == messages.MODEL_TOPIC:
                model = parse_model(data.decode(), f"{path}: its model")
            elif topic == messages.NOTE_TOPIC:
                note = messages.Note.model_validate_json(data)
            elif topic == messages.IMAGE_TOPIC:
                if note is None or model is None:
                    raise ValueError
                yield Recorded(messages.decode_image(data, note, f"{path}#{note.frame_id}"), model)
                note, frames = None, frames + 1
    except EndOfFile:
        log.warning("%s: cut short after %d whole frames", path, frames)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (McapError, ValueError, KeyError, struct.error) as error:
        if isinstance(error, InputError) and str(error).startswith(str(path)):
            raise
        cause = (
            f"damaged after {frames} frames" if frames else "not a fieldseg recording, or damaged"
        )
        raise InputError(f"{path}: {cause}") from None


def _messages(path: Path) -> Iterator[tuple[str, bytes]]:
    topics: dict[int, str] = {}
    with _WholeReads(path) as file:
        # Ours has no chunks, and a stranger's may unpack to any size.
        reader = StreamReader(file, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES)
        for record in reader.records:
            following = file.peek(1)[:1]
            if _is_torn(record, following):
                raise EndOfFile
            if isinstance(record, Channel):
                version = record.metadata[messages.VERSION_KEY]
                if version != messages.VERSION:
                    raise InputError(f"{path}: recording format {version!r} needs a newer fieldseg")
                topics[record.id] = record.topic
            elif isinstance(record, Message):
                yield topics[record.channel_id], record.data
            if following == b"\0":
                raise EndOfFile
    if not topics:
        raise ValueError


def _is_torn(record: McapRecord, following: bytes) -> bool:
    """A power cut can leave zeros where data was due, from the middle of a record on."""
    data = record.data if isinstance(record, Message) else b""
    if following == b"\0":
        return not any(data[-1:])
    return not following and data.endswith(_LOST_BLOCK)
