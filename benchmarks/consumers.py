"""What follows the mask, at every size and cover: as library calls, then through sockets."""

import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import QUICK, SIZES, field_at, median_ms, print_table, simulation_table
from benchmarks.row_scenes import as_mask
from benchmarks.rows import hough_rows
from benchmarks.view import follow
from fieldseg import wire
from fieldseg.consumers.rows.message import Rows
from fieldseg.consumers.rows.tracker import RowTracker
from fieldseg.consumers.spray.lookout import Lookout
from fieldseg.consumers.spray.settings import SprayConfig
from fieldseg.consumers.view.picture import render
from fieldseg.frame import Frame
from fieldseg.monitor import Preview, side_endpoint
from fieldseg.simulation.field import Field
from fieldseg.sockets import Inlet
from tests.daemon.harness import daemon
from tests.support import free_endpoint, running
from tests.web.pages import Served, served

FRAMES = 2 if QUICK else 6
SECONDS = 1 if QUICK else 5
FIELDS = {
    "Bare soil": {"emergence": 0, "weeds_per_m2": 0},
    "Crop": {},
    "Weedy crop": {"weeds_per_m2": 1000},
}


def masks(width: int, height: int) -> Iterator[tuple[str, list[np.ndarray]]]:
    for name, changes in FIELDS.items():
        field = Field(field_at(width, height, **changes))
        yield name, [field.mask(18 * frame) for frame in range(FRAMES)]
    yield "Canopy", [np.ones((height, width), bool)] * FRAMES
    yield "Noise", list(np.random.default_rng(0).integers(0, 2, (FRAMES, height, width), bool))


def library(width: int, height: int) -> Iterator[list[object]]:
    pixels = Field(field_at(width, height)).pixels(0, "BayerRG8")
    frame, lookout = Frame(pixels, "BayerRG8", 0, 0, 0), Lookout(SprayConfig())
    trackers: list[RowTracker] = []
    ours = {
        "wire": lambda mask: wire.decode(wire.encode(mask)).array,
        "rows": lambda mask: trackers.pop().update(mask),
        "spray": lookout.examine,
        "view": lambda mask: render(Preview(frame, mask), []),
    }
    for name, arrays in masks(width, height):
        trackers[:] = [RowTracker() for _ in range(3 * FRAMES + 3)]  # a new one must search
        ms = median_ms(ours, [as_mask(plants) for plants in arrays])
        ms |= median_ms({"Hough": hough_rows, "patches": _patches}, arrays[:1], rounds=1)
        rows, spray = (
            f"{ms[job]:.3g} ({ms[rival] / ms[job]:,.1f}×)"
            for job, rival in (("rows", "Hough"), ("spray", "patches"))
        )
        cover = f"{name}, {arrays[0].mean():.0%}"
        yield [f"{width}×{height}", cover, ms["wire"], rows, spray, ms["view"]]


def _patches(plants: np.ndarray) -> object:
    return cv2.connectedComponentsWithStats(plants.view(np.uint8))


def sockets(width: int, height: int) -> list[object]:
    """Milliseconds from capture until a program has the rows, and a browser the picture."""
    endpoint, settings = free_endpoint(), f"[camera]\nfps = 30\n{simulation_table(width, height)}"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with (
        tempfile.TemporaryDirectory() as folder,
        daemon(Path(folder), endpoint, settings=settings, model="default"),
        running("rows", "--endpoint", endpoint, **quiet),
        served("view", "--endpoint", endpoint) as server,
    ):
        ages = [_settled(stream) for stream in (_rows_ages(endpoint), _picture_ages(server))]
    return [f"{width}×{height}", *np.ravel([np.percentile(a, (50, 99)) for a in ages]).tolist()]


def _rows_ages(endpoint: str) -> Iterator[float]:
    with Inlet(side_endpoint(endpoint, "rows")) as inlet:
        while True:
            yield Rows.decode(inlet.read(60)).age


def _picture_ages(server: Served) -> Iterator[float]:
    for picture in filter(None, follow(server)):
        yield time.monotonic() - float(re.search(rb'"captured": ([\d.]+)', picture)[1])


def _settled(ages: Iterator[float]) -> list[float]:
    """Milliseconds, once the first ten are past."""
    ages = islice(ages, 10, None)
    first, end = next(ages), time.monotonic() + SECONDS
    return [1000 * age for age in (first, *takewhile(lambda _: time.monotonic() < end, ages))]


def main() -> None:
    sizes = SIZES[:1] if QUICK else SIZES
    print_table(
        ["ms a mask", "Cover", "Wire", "Rows", "Spray", "View"],
        (row for size in sizes for row in library(*size)),
    )
    print_table(
        ["Age, ms", "Rows, p50", "p99", "View's picture, p50", "p99"],
        (sockets(*size) for size in sizes),
    )


if __name__ == "__main__":
    main()
