"""ZeroMQ's two ends, set up so that neither can hold up, bloat or displace the other."""

import math
import socket
from pathlib import Path
from typing import Any, Self

import zmq

from fieldseg.errors import InputError

_QUEUED_MESSAGES = 4


class _End:
    def __init__(self, kind: int, endpoint: str) -> None:
        if not endpoint.startswith(("tcp://", "ipc://")):
            raise InputError(f"{endpoint}: an endpoint looks like tcp://HOST:PORT or ipc://PATH")
        port = endpoint.rpartition(":")[2]
        if endpoint.startswith("tcp://") and not (port.isdecimal() and 0 < int(port) < 65536):
            raise InputError(f"{endpoint}: needs a port from 1 to 65535")
        self.endpoint = endpoint
        self._context = zmq.Context()
        self.socket = self._context.socket(kind)
        self.socket.linger = 0
        self.socket.ipv6 = endpoint.startswith("tcp://[")

    def close(self) -> None:
        self._context.destroy()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Outlet(_End):
    """Publishes single-part messages. A subscriber that falls behind loses them."""

    def __init__(
        self,
        endpoint: str,
        *,
        lossless: bool = False,
        queue: int = _QUEUED_MESSAGES,
        give_up_s: int = 0,
    ) -> None:
        """If `lossless`, a subscriber that falls behind makes `send` wait instead.

        With `give_up_s`, one whose host stops answering counts as gone after that long.
        """
        super().__init__(zmq.XPUB, endpoint)
        self._topics: set[bytes] = set()
        self.socket.sndhwm = queue
        self.socket.maxmsgsize = 1024  # only subscriptions come this way
        self.socket.tcp_maxrt = 1000 * give_up_s
        self.socket.xpub_nodrop = lossless
        try:
            _check_path_is_free(endpoint)
            self.socket.bind(endpoint.replace("//localhost:", "//127.0.0.1:"))
        except (zmq.ZMQError, OSError) as error:
            self.close()
            taken = error.errno == zmq.EADDRINUSE
            cause = "already in use; is another fieldseg running?" if taken else error.strerror
            raise InputError(f"cannot publish on {endpoint}: {cause}") from None

    def send(self, message: Any, *, copy: bool = True) -> None:
        """With `copy` off, the message's memory must never change again."""
        self.has_subscribers()  # or their comings and goings would pile up
        self.socket.send(message, 0, copy)

    def has_subscribers(self, wait: float = 0) -> bool:
        while self.socket.poll(0 if self._topics else round(wait * 1000)):
            self._note(self.socket.recv())
        return bool(self._topics)

    def wait_until_deserted(self) -> None:
        """Return once the last subscriber has left, even if one comes straight back."""
        while self._topics:
            self._note(self.socket.recv())

    def _note(self, event: bytes) -> None:
        if event[:1] == b"\1":
            self._topics.add(event[1:])
        else:
            self._topics.discard(event[1:])

    def flush_on_close(self, seconds: float | None) -> None:
        """Let `close` wait this long, or for ever, for what is still queued."""
        self.socket.linger = -1 if seconds is None else round(seconds * 1000)


class Inlet(_End):
    """Subscribes, and connects again whenever the publisher comes back."""

    def __init__(self, endpoint: str, *, newest_only: bool = True) -> None:
        super().__init__(zmq.SUB, endpoint)
        self.socket.conflate = newest_only
        self.socket.rcvhwm = 16
        self.socket.reconnect_ivl = 20
        # A publisher that lost power sends no goodbye. ZeroMQ's own heartbeats can abort.
        self.socket.tcp_keepalive = self.socket.tcp_keepalive_intvl = 1
        self.socket.tcp_keepalive_idle = self.socket.tcp_keepalive_cnt = 2
        self.socket.subscribe(b"")
        try:
            self.socket.connect(endpoint)
        except zmq.ZMQError as error:
            self.close()
            raise InputError(f"cannot subscribe to {endpoint}: {error.strerror}") from None

    def read(self, timeout: float | None) -> memoryview | None:
        """The next message, or None after `timeout` seconds."""
        forever = timeout is None or timeout == math.inf
        if not self.socket.poll(None if forever else math.ceil(max(timeout or 0, 0) * 1000)):
            return None
        return self.socket.recv(copy=False).buffer


def _check_path_is_free(endpoint: str) -> None:
    """ZeroMQ deletes whatever is at an ipc path, be it a live socket or someone's file."""
    if not endpoint.startswith("ipc://") or endpoint.startswith("ipc://@"):
        return
    path = Path(endpoint.removeprefix("ipc://"))
    if path.exists() and not path.is_socket():
        raise OSError(0, "a file is in the way")
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(str(path))
        except (FileNotFoundError, ConnectionRefusedError):
            return
    raise OSError(zmq.EADDRINUSE, "in use")
