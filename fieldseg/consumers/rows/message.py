"""What `fieldseg rows` says about one frame."""

import json
import time
from dataclasses import dataclass, field
from typing import Literal

from fieldseg.json_message import JsonMessage
from fieldseg.wire import Mask

Polyline = list[list[float]]


@dataclass(frozen=True)
class Rows(JsonMessage):
    """Check `lost` first: when it is true there are no rows, and the measures are None."""

    version: int = 1
    frame_id: int = 0
    captured_ns: int = 0
    captured_unix_ns: int = 0
    width: int = 0
    height: int = 0
    replayed: bool = False
    simulated: bool = False
    lost: bool = True
    reason: str = ""
    """Why the rows are lost, in plain words."""
    confidence: float = 0.0
    unit: Literal["mm", "px"] = "px"
    offset: float | None = None
    """How far the nearest row lies to the right of the camera's track."""
    heading: float | None = None
    """Degrees by which that row runs to the right of straight ahead."""
    spacing: float | None = None
    """None if a single row is in view and no spacing was given."""
    ahead: float | None = None
    """How far in front of the camera those three were measured."""
    rows: list[Polyline] = field(default_factory=list)
    """From left to right, each as [x, y] pixels from far (the top) to near."""

    @classmethod
    def about(cls, mask: Mask) -> "Rows":
        """Lost, so far, in this mask's frame."""
        shared = ("frame_id", "captured_ns", "captured_unix_ns", "width", "height")
        return cls(**{key: getattr(mask, key) for key in (*shared, "replayed", "simulated")})

    @property
    def age(self) -> float:
        """Seconds since capture."""
        return (time.time_ns() - self.captured_unix_ns) / 1e9

    def encode(self, **extra: str) -> bytes:
        return json.dumps(extra | vars(self)).encode()

    def __str__(self) -> str:
        if self.lost:
            return f"LOST: {self.reason}"
        parts = [f"offset {self.offset:+.0f} {self.unit}", f"heading {self.heading:+.1f}°"]
        if self.spacing:
            parts.append(f"spacing {self.spacing:.0f} {self.unit}")
        return " · ".join(
            [*parts, f"{len(self.rows)} in view", f"confidence {self.confidence:.2f}"]
        )
