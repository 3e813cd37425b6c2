"""What the benchmarks share: the fixed baselines, the data, timing and tables."""

import os
import re
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import cv2
import numpy as np

from fieldseg.simulation.settings import FieldSettings

SHARED = Path(__file__).parents[2] / "shared"
DATA = SHARED / "data"
SIZES = ((320, 240), (1936, 1216), (5472, 3648))
QUICK = "--quick" in sys.argv

_MEASURE = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as figures:
    print(time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6, file=figures)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@cache
def baselines() -> SimpleNamespace:
    if not DATA.is_dir():
        sys.exit("this benchmark needs baselines.py and the data sets in ../shared")
    return SimpleNamespace(**runpy.run_path(str(SHARED / "baselines.py")))


def camera_frames(name: str = "soy") -> list[np.ndarray]:
    """Test pictures tiled to 1936×1216, as BGR."""
    return baselines().camera_frames(DATA / name / "test/images", 2 if QUICK else 16)


def field_at(width: int, height: int, **changes: float) -> FieldSettings:
    """The simulated field through a camera of this size, which always sees as much across."""
    usual = FieldSettings()
    scale = usual.mm_per_pixel * usual.width / width
    return FieldSettings(width=width, height=height, mm_per_pixel=scale, **changes)


def simulation_table(width: int, height: int) -> str:
    """`field_at`, for a config file."""
    field = field_at(width, height).model_dump(exclude_defaults=True)
    return "[simulation]\n" + "".join(f"{key} = {value}\n" for key, value in field.items())


@cache
def trained(method: str, *data: str, **options: object):
    """A model fitted to the `train` parts of these data sets."""
    from fieldseg.batch import Problems
    from fieldseg.training.datasets import open_dataset
    from fieldseg.training.methods import train_model
    from fieldseg.training.options import Options

    samples = [sample for name in data for sample in open_dataset(DATA / name / "train")]
    return train_model(samples, method, Options(**options), Problems())


def median_ms(
    contenders: Mapping[str, Callable],
    frames: Sequence[np.ndarray],
    rounds: int = 3,
    threads: int = 1,
) -> dict[str, float]:
    """Contenders take turns, so that the machine's moods hit them alike."""
    cv2.setNumThreads(threads)
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            run(frames[-1])
            times[name] += [timed(run, frame)[0] for frame in frames]
    return {name: 1000 * float(np.median(seconds)) for name, seconds in times.items()}


def timed(function: Callable, *arguments: object, **options: object) -> tuple[float, object]:
    started = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - started, result


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def cost(*command: object, refusal: str = "") -> Cost:
    """Run a whole command. It must succeed or, given `refusal`, fail with those words."""
    os.sync()  # or it would pay for the files of the command before
    with tempfile.NamedTemporaryFile("r") as figures:
        # A child starts from its parent's peak memory, so a small parent stands in between.
        measured = [sys.executable, "-Sc", _MEASURE, figures.name, *map(str, command)]
        done = subprocess.run(measured, capture_output=True, text=True)
        assert done.returncode == bool(refusal) and re.search(refusal, done.stderr), done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return Cost(*map(float, figures.read().split()))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("\n|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(map(_cell, row)), "|", flush=True)


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
