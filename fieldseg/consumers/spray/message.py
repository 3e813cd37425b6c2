"""What the valves are doing, as JSON. The display stream and the ZeroMQ output both carry it."""

import time
from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from fieldseg.files import validating

COMMAND_MS = 100


class ValveState(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    version: Literal[1] = 1
    open: list[bool]
    """One for each nozzle, in the config's order. In a dry run, what they would do."""
    armed: bool
    dry_run: bool
    alarm: str = ""
    """What is wrong, in plain words; empty while nothing is."""
    unix_time: float
    expires_in_ms: int
    """Without a newer message in this time, every valve counts as closed."""
    speed_m_s: float | None = None

    @classmethod
    def now(cls, valves: Iterable[bool], lasts_ms: int = COMMAND_MS, **fields: Any) -> Self:
        return cls(open=list(valves), unix_time=time.time(), expires_in_ms=lasts_ms, **fields)

    @property
    def expired(self) -> bool:
        return time.time() > self.unix_time + self.expires_in_ms / 1000

    def encode(self) -> bytes:
        return self.model_dump_json().encode()

    @classmethod
    def decode(cls, message: bytes | memoryview) -> Self:
        with validating("valve message"):
            return cls.model_validate_json(bytes(message))

    def __str__(self) -> str:
        parts = [("ARMED" if self.armed else "disarmed") + " (dry run)" * self.dry_run]
        if self.alarm:
            parts.append(f"ALARM: {self.alarm}")
        parts.append("".join("█" if is_open else "░" for is_open in self.open))
        if self.speed_m_s is not None:
            parts.append(f"{self.speed_m_s:.1f} m/s")
        return " · ".join(parts)
