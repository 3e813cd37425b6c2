"""The daemon on the simulated 1936×1216 Bayer camera, as a subscriber in another process sees it.

With --soak it runs for 20 minutes instead, and reports its memory.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.common import QUICK, SIZES, print_table, timed
from fieldseg import Subscriber
from tests.daemon.harness import daemon, resident_mb, status_of
from tests.support import PROGRAM, free_endpoint, running

SECONDS = 4 if QUICK else 60
SIZED = "threads = {}\n[camera]\nfps = 30\n[simulation]\nwidth = {}\nheight = {}\n"
RECORD = '[recording]\nfolder = "r"\n'


def observe(masks: Subscriber, seconds: float) -> list[object]:
    """Frames a second, the share that never arrived, and age at p50 and p99."""
    end, seen = time.monotonic() + seconds, []
    while time.monotonic() < end:
        mask = masks.receive(5)
        if mask.valid:
            seen.append((mask.age * 1000, mask.frame_id))
    ages, ids = np.array(seen).T
    missed = 1 - len(ids) / (np.ptp(ids) + 1)
    return [len(ids) / seconds, f"{missed:.2%}", *np.percentile(ages, (50, 99)).tolist()]


def scenario(seconds: float, settings: str = "", model: str = "default", other: int = 0) -> list:
    """`other` is a signal for a second subscriber."""
    endpoint = free_endpoint()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        process = stack.enter_context(daemon(folder, endpoint, settings=settings, model=model))
        masks = stack.enter_context(Subscriber(endpoint))
        masks.receive(60)
        if other:
            watcher = running("watch", "--endpoint", endpoint, stdout=subprocess.PIPE)
            second = stack.enter_context(watcher)
            second.stdout.readline()
            second.send_signal(other)
        observe(masks, 1)
        figures = [*observe(masks, seconds), resident_mb(process)]
        return [*figures, status_of(endpoint).not_recorded if RECORD in settings else ""]


def first_mask_s(model: str, cache: str) -> float:
    endpoint, environment = free_endpoint(), os.environ | {"NUMBA_CACHE_DIR": cache}
    options = "--endpoint", endpoint, "--model", model
    with (
        Subscriber(endpoint) as masks,
        running("run", *options, env=environment, stderr=subprocess.DEVNULL),
    ):
        return timed(masks.receive, 60)[0]


def soak(minutes: int) -> None:
    endpoint = free_endpoint()
    with (
        tempfile.TemporaryDirectory() as folder,
        daemon(Path(folder), endpoint, settings="", model="default") as process,
        Subscriber(endpoint) as masks,
    ):
        masks.receive(60)
        rows = (
            [n, *observe(masks, 120), f"{resident_mb(process):.1f}"]
            for n in range(2, minutes + 1, 2)
        )
        print_table(["Minute", "fps", "Missed", "p50, ms", "p99, ms", "Memory, MB"], rows)


def main() -> None:
    if "--soak" in sys.argv:
        soak(20)
        return
    short = SECONDS / 4
    cases = {
        "`default`, 165 fps": (SECONDS,),
        "… and a frozen subscriber": (short, "", "default", signal.SIGSTOP),
        "… and a killed subscriber": (short, "", "default", signal.SIGKILL),
        "`context`, 60 fps": (short, "[camera]\nfps = 60\n", "context"),
        "`context`, 165 fps": (short, "", "context"),
        **{
            f"Recording, {n} fps": (short, f"[camera]\nfps = {n}\n{RECORD}") for n in (30, 100, 165)
        },
    }
    print_table(
        ["Daemon", "fps", "Missed", "p50, ms", "p99, ms", "Memory, MB", "Not recorded"],
        ([name, *scenario(*case)] for name, case in cases.items()),
    )
    print_table(
        ["`default`, 30 fps", "Threads", "fps", "Missed", "p50, ms", "p99, ms", "Memory, MB"],
        (
            [
                f"{width}×{height}",
                threads,
                *scenario(short / 3, SIZED.format(threads, width, height))[:-1],
            ]
            for (width, height), threads in product(SIZES, (1, 2))
        ),
    )
    rows = []
    for model in ("exg", "default", "context"):
        with tempfile.TemporaryDirectory() as cache:
            rows.append([f"`{model}`", first_mask_s(model, cache), first_mask_s(model, cache)])
    print_table(["Seconds to the first mask", "Nothing cached", "Later starts"], rows)
    helps = [timed(subprocess.run, [*PROGRAM, "--help"], capture_output=True)[0] for _ in range(5)]
    print(f"\n`fieldseg --help`: {np.median(helps):.2f} s")


if __name__ == "__main__":
    main()
