"""What the benchmarks share: the fixed baselines, the data, timing and tables."""

import runpy
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np

SHARED = Path(__file__).parents[2] / "shared"
DATA = SHARED / "data"
SIZES = ((320, 240), (1936, 1216), (5472, 3648))
QUICK = "--quick" in sys.argv


@cache
def baselines() -> SimpleNamespace:
    if not DATA.is_dir():
        sys.exit("this benchmark needs baselines.py and the data sets in ../shared")
    return SimpleNamespace(**runpy.run_path(str(SHARED / "baselines.py")))


def camera_frames(name: str = "soy") -> list[np.ndarray]:
    """Test pictures tiled to 1936×1216, as BGR."""
    return baselines().camera_frames(DATA / name / "test/images", 2 if QUICK else 16)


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


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("\n|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(map(_cell, row)), "|", flush=True)


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
