"""What the valves are doing, as JSON. The display stream and the ZeroMQ output both carry it."""

import time
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from fieldseg.files import validating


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

    @property
    def expired(self) -> bool:
        return time.time() > self.unix_time + self.expires_in_ms / 1000

    def encode(self) -> bytes:
        return self.model_dump_json().encode()

    @classmethod
    def decode(cls, message: bytes | memoryview) -> Self:
        with validating("valve message"):
            return cls.model_validate_json(bytes(message))
