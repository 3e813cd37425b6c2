"""The messages in a recording: a ROS 2 image, and a note with what that schema has no room for."""

import struct
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, field_validator

from fieldseg.frame import Frame, Gains, Layout, find_format

VERSION = "1"
VERSION_KEY = "fieldseg_recording_version"

IMAGE_TOPIC = "/camera/image_raw"
NOTE_TOPIC = "/fieldseg/frame"
MODEL_TOPIC = "/fieldseg/model"
SETTINGS_TOPIC = "/fieldseg/settings"

IMAGE_SCHEMA_NAME = "sensor_msgs/msg/Image"
IMAGE_SCHEMA = f"""\
std_msgs/Header header
uint32 height
uint32 width
string encoding
uint8 is_bigendian
uint32 step
uint8[] data
{"=" * 80}
MSG: std_msgs/Header
builtin_interfaces/Time stamp
string frame_id
{"=" * 80}
MSG: builtin_interfaces/Time
int32 sec
uint32 nanosec
"""

_LITTLE_ENDIAN_CDR = b"\0\1\0\0"
_BAND_TYPES = {"uint8": "8U", "uint16": "16U", "float32": "32F"}

_Int64 = Annotated[int, Field(ge=0, lt=2**63)]


class Note(BaseModel):
    """Sent just before its image."""

    frame_id: _Int64
    captured_ns: _Int64
    captured_unix_ns: _Int64
    pixel_format: Layout
    gains: Gains
    simulated: bool

    @field_validator("gains")
    @classmethod
    def _can_be_applied(cls, gains: Gains) -> Gains:
        gains.in_256ths()
        return gains

    @classmethod
    def of(cls, frame: Frame) -> "Note":
        return cls.model_validate(frame, from_attributes=True)


def encode_image(frame: Frame) -> memoryview:
    pixels = np.ascontiguousarray(frame.pixels)
    height, width = pixels.shape[:2]
    body = struct.pack("<iI", *divmod(frame.captured_unix_ns, 10**9)) + _string("camera")
    body = _aligned(body) + struct.pack("<II", height, width) + _string(_encoding(frame)) + b"\0"
    body = _aligned(body) + struct.pack("<II", pixels.nbytes // height, pixels.nbytes)
    head = np.frombuffer(_LITTLE_ENDIAN_CDR + body, np.uint8)
    # Unlike joining bytes, NumPy lets other threads run while it copies.
    return np.concatenate([head, pixels.reshape(-1).view(np.uint8)]).data


def decode_image(data: bytes, note: Note, source: str) -> Frame:
    """Raises `ValueError` or `struct.error` if the message is damaged."""
    _, at = _read_string(data, 12)
    at += -at % 4
    height, width = struct.unpack_from("<II", data, at)
    encoding, at = _read_string(data, at + 8)
    at += 1 + -(at + 1) % 4 + 8
    if isinstance(note.pixel_format, str):
        layout = find_format(note.pixel_format)
        dtype, shape = layout.dtype, layout.shape(height, width)
    else:
        names = [name for name, code in _BAND_TYPES.items() if encoding.startswith(code)]
        (name,) = names
        dtype, shape = np.dtype(name), (height, width, len(note.pixel_format))
    pixels = np.frombuffer(data, dtype, offset=at).reshape(shape)
    return Frame(pixels, **dict(note), source=source, replayed=True)


def _encoding(frame: Frame) -> str:
    if not isinstance(frame.pixel_format, str):
        return f"{_BAND_TYPES[frame.pixels.dtype.name]}C{len(frame.pixel_format)}"
    layout = find_format(frame.pixel_format)
    return f"{'bayer_' * layout.bayer}{layout.order.lower()}{8 * layout.dtype.itemsize}"


def _string(text: str) -> bytes:
    return struct.pack("<I", len(text) + 1) + text.encode() + b"\0"


def _read_string(data: bytes, at: int) -> tuple[str, int]:
    (size,) = struct.unpack_from("<I", data, at)
    return data[at + 4 : at + 3 + size].decode(), at + 4 + size


def _aligned(body: bytes) -> bytes:
    return body + bytes(-len(body) % 4)
