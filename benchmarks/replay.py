"""`fieldseg replay` on folders of JPEGs, as a whole command, beside decoding them on all cores."""

import os
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

import cv2

from benchmarks.common import QUICK, camera_frames, print_table, timed
from tests.support import PROGRAM

DECODE = """
import cv2, os, pathlib, sys
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
    list(pool.map(lambda path: cv2.imread(str(path)).shape, pathlib.Path(sys.argv[1]).iterdir()))
"""
# Width, height and number of files.
FOLDERS = (
    (320, 240, 10_000),
    (640, 640, 1000),
    (640, 640, 10_000),
    (1936, 1216, 1000),
    (5472, 3648, 100),
)


def cost(*command: object) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    seconds, (_, status, usage) = timed(os.wait4, process.pid, 0)
    assert status == 0
    return seconds, usage.ru_maxrss / 1000


def fill(folder: Path, width: int, height: int, count: int) -> None:
    """Sixteen real pictures, each linked under many names."""
    folder.mkdir()
    originals = []
    for number, frame in enumerate(camera_frames()):
        originals.append(folder.with_name(f"{number}.jpg"))
        cv2.imwrite(str(originals[-1]), cv2.repeat(frame, 3, 3)[:height, :width])
    for number, original in zip(range(count), cycle(originals)):
        (folder / f"{number:05}.jpg").hardlink_to(original)


def measure(width: int, height: int, count: int) -> list[object]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "in")
        fill(folder, width, height, count)
        decoding, _ = cost(sys.executable, "-c", DECODE, folder)
        cover, memory = cost(*PROGRAM, "replay", folder, "--csv", Path(scratch, "cover.csv"))
        masks, _ = cost(*PROGRAM, "replay", folder, "--out", Path(scratch, "masks"))
    beside = (f"{seconds:.1f} ({seconds / decoding:.2f}×)" for seconds in (cover, masks))
    return [f"{count:,} of {width}×{height}", f"{decoding:.1f}", *beside, memory]


def main() -> None:
    print_table(
        ["JPEGs", "Decoding, s", "`--csv`, s", "`--out`, s", "Memory, MB"],
        (measure(width, height, 4 if QUICK else count) for width, height, count in FOLDERS),
    )


if __name__ == "__main__":
    main()
