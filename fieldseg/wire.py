"""A mask, and its bytes on the wire. `docs/wire-format.md` is the reference."""

import struct
import time
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from fieldseg.errors import FieldsegError, InputError

DEFAULT_ENDPOINT = "tcp://127.0.0.1:5555"
MAGIC = b"FSEG"
VERSION = 1

_HEADER = struct.Struct("<4sHHHHIQQqqIIQ8s")
_VALID, _REPLAYED, _SIMULATED = 1, 2, 4
_SAME_CLOCK_NS = 20_000_000


class BlindError(FieldsegError):
    """The mask is not valid, so it says nothing about plants."""


class Fault(IntEnum):
    """Why a mask is not valid."""

    NONE = 0
    UNKNOWN = 1
    NO_CAMERA = 2
    CAMERA_SILENT = 3
    INCOMPLETE_FRAME = 4
    BLACK = 5
    BLOWN_OUT = 6
    FROZEN = 7
    REPLAY_ENDED = 8

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass(frozen=True, eq=False)
class Mask:
    """One frame's verdict. Check `valid` first: asking an invalid mask about plants raises."""

    frame_id: int
    captured_ns: int
    """The moment of exposure, on this host's monotonic clock."""
    captured_unix_ns: int
    width: int = 0
    height: int = 0
    payload: bytes | memoryview = b""
    plant_pixels: int = 0
    fault: Fault = Fault.NONE
    processing_us: int = 0
    """From capture to publication."""
    run_id: int = 0
    """Random, and new each time the daemon starts."""
    model_hash: str = "0" * 16
    replayed: bool = False
    simulated: bool = False

    @property
    def valid(self) -> bool:
        return self.fault is Fault.NONE

    @property
    def age(self) -> float:
        """Seconds since capture."""
        return (time.monotonic_ns() - self.captured_ns) / 1e9

    @property
    def bits(self) -> np.ndarray:
        """(H, ⌈W / 8⌉) uint8, the leftmost pixel in the top bit. It costs nothing."""
        self._require_sight()
        return np.frombuffer(self.payload, np.uint8).reshape(self.height, -1)

    @cached_property
    def array(self) -> np.ndarray:
        """(H, W) bool, true for plant."""
        return np.unpackbits(self.bits, axis=1, count=self.width).view(bool)

    @property
    def plant_cover(self) -> float:
        """The share of pixels that are plant, from 0 to 1."""
        self._require_sight()
        return self.plant_pixels / (self.width * self.height)

    def _require_sight(self) -> None:
        if not self.valid:
            raise BlindError(f"the mask is not valid: {self.fault}")

    def __repr__(self) -> str:
        seen = f"{self.width}×{self.height}, {self.plant_cover:.1%}" if self.valid else self.fault
        return f"<Mask of frame {self.frame_id}: {seen}>"


def encode(mask: Mask) -> bytes:
    """An invalid mask is sent without pixels, so that it cannot be read as bare soil."""
    flags = _VALID * mask.valid | _REPLAYED * mask.replayed | _SIMULATED * mask.simulated
    size = (mask.width, mask.height, mask.plant_pixels) if mask.valid else (0, 0, 0)
    header = _HEADER.pack(
        *(MAGIC, VERSION, _HEADER.size, flags, mask.fault, min(mask.processing_us, 2**32 - 1)),
        *(mask.run_id, mask.frame_id, mask.captured_ns, mask.captured_unix_ns),
        *size,
        bytes.fromhex(mask.model_hash),
    )
    return header + mask.payload if mask.valid else header


def decode(message: bytes | memoryview) -> Mask:
    if len(message) < _HEADER.size or message[:4] != MAGIC:
        raise InputError("not a fieldseg mask")
    fields = _HEADER.unpack_from(message)
    version, header_size, flags, code, processing_us, run_id, frame_id = fields[1:8]
    captured_ns, unix_ns, width, height, plant_pixels, model_hash = fields[8:]
    if version != VERSION:
        raise InputError(f"wire format {version} is not the {VERSION} that this fieldseg reads")
    payload = memoryview(message)[header_size:]
    if flags & _VALID:
        fault = Fault.NONE
        fits = len(payload) == height * ((width + 7) // 8) > 0 and plant_pixels <= width * height
        if header_size < _HEADER.size or not fits:
            raise InputError("a damaged mask: its size does not match its header")
    else:
        fault = Fault(code) if 0 < code < len(Fault) else Fault.UNKNOWN
    # Another host's monotonic clock means nothing here, so its time comes by way of Unix time.
    by_unix_time = unix_ns - time.time_ns() + time.monotonic_ns()
    if abs(by_unix_time - captured_ns) > _SAME_CLOCK_NS:
        captured_ns = by_unix_time
    return Mask(
        *(frame_id, captured_ns, unix_ns, width, height, payload, plant_pixels),
        *(fault, processing_us, run_id, model_hash.hex()),
        replayed=bool(flags & _REPLAYED),
        simulated=bool(flags & _SIMULATED),
    )
