"""The daemon's two side streams, for people rather than machinery: its status, and previews."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from fieldseg import wire
from fieldseg.frame import Frame, Gains
from fieldseg.json_message import JsonMessage

CAMERA_STATES = ("starting", "streaming", "waiting for trigger", "fault")


def side_endpoint(
    mask_endpoint: str, stream: Literal["status", "preview", "rows", "valves"]
) -> str:
    """Where a stream that belongs with a mask stream is offered, to this machine only."""
    if mask_endpoint.startswith("tcp://"):
        name = mask_endpoint.rpartition(":")[2]
    else:
        path = mask_endpoint.removeprefix("ipc://")
        whole = path if path.startswith("@") else Path(path).resolve()
        name = hashlib.sha256(str(whole).encode()).hexdigest()[:16]
    return f"ipc://@fieldseg-{name}-{stream}"


@dataclass(frozen=True, slots=True)
class Status(JsonMessage):
    """Rates and latencies cover the last second; counts run from the start."""

    version: int = 1
    unix_time: float = 0.0
    camera_state: str = "starting"
    fault: str = ""
    """Why masks are not valid, in plain words; empty while they are."""
    camera: dict[str, Any] = field(default_factory=dict)
    """The camera's settings as it read them back."""
    model: str = ""
    model_hash: str = ""
    fps: float = 0.0
    latency_p50_ms: float | None = None
    latency_p99_ms: float | None = None
    plant_cover: float | None = None
    clipped: float | None = None
    """The share of the picture at full scale."""
    frames: int = 0
    invalid: int = 0
    dropped: int = 0
    """Frames that a newer one replaced before their turn."""
    lost_in_camera: int = 0
    camera_faults: int = 0
    recorded: int = 0
    not_recorded: int = 0

    def encode(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    def __str__(self) -> str:
        parts = [f"frame {self.frames}", f"{self.fps:.0f} fps"]
        if self.fault:
            parts = [f"NOT VALID: {self.fault}"]
        elif self.camera_state != "streaming":
            parts.append(self.camera_state)
        elif self.latency_p50_ms is not None and self.plant_cover is not None:
            parts.append(f"{self.latency_p50_ms:.1f} ms (p99 {self.latency_p99_ms:.1f})")
            parts.append(f"cover {self.plant_cover:.1%}")
        parts.append(f"dropped {self.dropped}")
        if self.lost_in_camera:
            parts.append(f"lost in camera {self.lost_in_camera}")
        if self.recorded or self.not_recorded:
            parts.append(f"recorded {self.recorded}, missed {self.not_recorded}")
        return " · ".join(parts)


class Preview(NamedTuple):
    """A raw frame and its mask. Making a picture of them is left to the viewer's process."""

    frame: Frame
    mask: wire.Mask

    def encode(self) -> np.ndarray:
        """A line of JSON, the mask's message, then the pixels."""
        pixels, mask = np.ascontiguousarray(self.frame.pixels), wire.encode(self.mask)
        layout = [self.frame.pixel_format, self.frame.gains, pixels.dtype.str, pixels.shape]
        head = json.dumps([*layout, len(mask)]).encode() + b"\n" + mask
        return np.concatenate([np.frombuffer(head, np.uint8), pixels.reshape(-1).view(np.uint8)])

    @classmethod
    def decode(cls, message: memoryview) -> "Preview":
        line = bytes(message[:4096]).partition(b"\n")[0]
        layout, gains, dtype, shape, mask_size = json.loads(line)
        rest = message[len(line) + 1 :]
        mask = wire.decode(rest[:mask_size])
        pixels = np.frombuffer(rest[mask_size:], dtype).reshape(shape)
        layout = layout if isinstance(layout, str) else tuple(layout)
        times = mask.captured_ns, mask.captured_unix_ns
        return cls(Frame(pixels, layout, mask.frame_id, *times, Gains(*gains)), mask)
