"""Running the real program from tests."""

import random
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROGRAM = [sys.executable, "-m", "fieldseg"]


def fieldseg(*arguments, status=0, **options):
    """Run a command to its end. It must exit with `status`, and never show a traceback."""
    done = subprocess.run(
        [*PROGRAM, *map(str, arguments)], capture_output=True, text=True, timeout=170, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


@contextmanager
def running(*arguments, program=PROGRAM, **options):
    """A command in the background, killed at the end if it still runs."""
    with subprocess.Popen([*program, *map(str, arguments)], text=True, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGKILL)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def free_endpoint():
    return f"tcp://127.0.0.1:{free_port()}"


def eventually(condition, seconds=60):
    """Wait for `condition()` to be true, and return it. The limit only ends a hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value


def mutated(content, seed):
    """Bytes with a few seeded injuries: changed, dropped or repeated."""
    rng, damaged = random.Random(seed), bytearray(content)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(damaged))
        choices = bytes([rng.randrange(256)]), b"", damaged[at : at + 8] * 2, b"\xff" * 4, b"9"
        damaged[at : at + rng.choice([1, 1, 4])] = rng.choice(choices)
    return bytes(damaged)
