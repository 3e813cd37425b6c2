"""What viewers cost the daemon, and how soon a stop shows.

The viewers ask as the page does. They decode nothing, as a phone would do that elsewhere.
"""

import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import takewhile
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

from benchmarks.common import QUICK
from fieldseg import Subscriber
from tests.support import eventually, free_endpoint, running
from tests.web.pages import Served, served


def follow(server: Served) -> Iterator[bytes]:
    """Each new picture as the page gets it, or nothing when a request waited in vain."""
    has = ""
    while True:
        response = server.ask(f"/picture?has={has}")
        has = response.headers["Picture-Number"] or has
        yield response.body


@contextmanager
def three_viewers(server: Served, pictures: list[int]) -> Iterator[None]:
    stop = threading.Event()

    def follow_pictures() -> None:
        for picture in takewhile(lambda _: not stop.is_set(), follow(server)):
            if picture:
                pictures.append(len(picture))

    def follow_state() -> None:
        while not stop.wait(0.2):
            server.ask("/state")

    threads = [threading.Thread(target=job) for job in (follow_pictures, follow_state) * 2]
    address = urlsplit(server.link)
    with socket.create_connection((address.hostname, address.port)) as stalled:
        stalled.sendall(b"GET /picture HTTP/1.1\r\nHost: localhost\r\n\r\n" * 100)
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join()


def cpu_seconds(process: subprocess.Popen) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / 100


def listen(endpoint: str, seconds: float) -> tuple[float, float]:
    """Masks a second, and the 99th percentile of capture to publication in ms."""
    with Subscriber(endpoint, every_frame=True) as masks:
        received = [masks.receive(60)]
        while received[-1].captured_ns - received[0].captured_ns < seconds * 1e9:
            received.append(masks.receive(60))
    span = (received[-1].captured_ns - received[0].captured_ns) / 1e9
    return (len(received) - 1) / span, np.percentile([m.processing_us for m in received], 99) / 1e3


def main(seconds: float) -> None:
    endpoint = free_endpoint()
    with (
        running("run", "--endpoint", endpoint, stderr=subprocess.DEVNULL) as daemon,
        served("view", "--endpoint", endpoint) as server,
    ):
        listen(endpoint, min(seconds, 3))
        print("| Viewers | Daemon | p99 | Daemon CPU | View CPU | Pictures per viewer |")
        print("|---|---|---|---|---|---|")
        for name in ("None", "Three, one stalled"):
            pictures: list[int] = []
            with nullcontext() if name == "None" else three_viewers(server, pictures):
                start, before = time.monotonic(), (cpu_seconds(daemon), cpu_seconds(server.process))
                fps, p99 = listen(endpoint, seconds)
                span = time.monotonic() - start
                used = (
                    np.subtract((cpu_seconds(daemon), cpu_seconds(server.process)), before) / span
                )
            print(
                f"| {name} | {fps:.1f} fps | {p99:.2f} ms | {used[0]:.0%} | {used[1]:.0%} "
                f"| {len(pictures) / 2 / span:.1f} a second |"
            )
        eventually(lambda: server.json("/state")["health"] == "live")
        daemon.kill()
        start = time.monotonic()
        eventually(lambda: server.json("/state")["health"] == "stopped")
        print(
            f"\nA kill is reported after {time.monotonic() - start:.2f} s; pages ask every 0.2 s."
        )


if __name__ == "__main__":
    main(1 if QUICK else 30)
