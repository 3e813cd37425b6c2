"""Telling systemd how a service is doing. Outside systemd it does nothing."""

import os
import socket
import time
from contextlib import suppress


class Notifier:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self.supervised = bool(address)
        self._address = "\0" + address[1:] if address.startswith("@") else address
        ours = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        self._feed_interval = int(os.environ.get("WATCHDOG_USEC", 0)) / 4e6 if ours else 0
        self._fed = 0.0

    def ready(self) -> None:
        self._send("READY=1")

    def reloading(self) -> None:
        self._send(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def status(self, text: str) -> None:
        self._send("STATUS=" + " ".join(text.split()))

    def feed_watchdog(self) -> None:
        """Call it from the loop whose stall should restart the service, as often as you like."""
        if self._feed_interval and time.monotonic() - self._fed > self._feed_interval:
            self._fed = time.monotonic()
            self._send("WATCHDOG=1")

    def _send(self, message: str) -> None:
        if self.supervised:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
                channel.settimeout(0.1)
                channel.sendto(message.encode(errors="replace"), self._address)
