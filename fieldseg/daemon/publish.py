"""The mask stream's sending end."""

import secrets
import time
from dataclasses import replace

from fieldseg.sockets import Outlet
from fieldseg.wire import Fault, Mask, encode


class Publisher(Outlet):
    def __init__(self, endpoint: str, *, lossless: bool = False) -> None:
        super().__init__(endpoint, lossless=lossless)
        self._run_id = secrets.randbits(64)

    def publish(self, mask: Mask) -> Mask:
        """Send the mask, and return it as it was sent."""
        elapsed_us = max(time.monotonic_ns() - mask.captured_ns, 0) // 1000
        stamped = replace(mask, run_id=self._run_id, processing_us=elapsed_us)
        self.send(encode(stamped), copy=False)
        return stamped


def notice(fault: Fault, frame_id: int, *, simulated: bool = False, replayed: bool = False) -> Mask:
    """A mask that only says why there is none."""
    now = time.monotonic_ns(), time.time_ns()
    return Mask(frame_id, *now, fault=fault, simulated=simulated, replayed=replayed)
