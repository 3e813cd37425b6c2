"""Receiving masks. It needs only NumPy and pyzmq."""

import math
import time
from collections.abc import Iterator

from fieldseg.errors import InputError
from fieldseg.sockets import Inlet
from fieldseg.wire import DEFAULT_ENDPOINT, Fault, Mask, decode

_BACKLOG_S = 0.03  # a mask that waited this long may have newer ones right behind it
_CATCH_UP_S = 0.005


class Subscriber(Inlet):
    """The daemon's masks. It outlives restarts of the daemon. Use it from one thread.

    By default `receive` gives the newest mask, and never one that was published more than
    `max_wait` seconds ago: such a mask is a dead daemon's last, or was left from a pause of ours.
    With `every_frame` it gives them all in order, which `fieldseg replay --lossless` waits for.
    """

    def __init__(
        self, endpoint: str = DEFAULT_ENDPOINT, *, every_frame: bool = False, max_wait: float = 0.5
    ) -> None:
        super().__init__(endpoint, newest_only=not every_frame)
        self._every_frame, self._parted = every_frame, False
        self._max_wait = math.inf if every_frame else max_wait

    def receive(self, timeout: float | None = 1.0) -> Mask:
        """Raises `TimeoutError` if nothing fresh comes within `timeout` seconds."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        detail = ""
        while mask := self._next(deadline - time.monotonic()):
            while not self._every_frame and _BACKLOG_S < _waited(mask) <= self._max_wait:
                newer = self._next(min(_CATCH_UP_S, deadline - time.monotonic()))
                if newer is None:
                    break
                mask = newer
            if abs(_waited(mask)) <= self._max_wait:
                return mask
            detail = f"; the last was {_waited(mask):.1f} s old, or the two hosts' clocks differ"
        raise TimeoutError(f"no mask from {self.endpoint} within {timeout:g} s{detail}")

    def __iter__(self) -> Iterator[Mask]:
        """Masks until a lossless replay ends. It waits without limit."""
        while (mask := self.receive(None)).fault is not Fault.REPLAY_ENDED:
            yield mask

    def _next(self, timeout: float) -> Mask | None:
        if self._parted:
            self.socket.subscribe(b"")
            self._parted = False
        if (message := self.read(timeout)) is None:
            return None
        try:
            mask = decode(message)
        except InputError as error:
            raise InputError(f"{self.endpoint}: {error}") from None
        if mask.fault is Fault.REPLAY_ENDED:
            self.socket.unsubscribe(b"")  # which tells the replay that everything has arrived
            self._parted = True
        return mask


def _waited(mask: Mask) -> float:
    return mask.age - mask.processing_us / 1e6
