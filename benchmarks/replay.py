"""`fieldseg replay` on folders of JPEGs, as a whole command, beside two scripts on all cores."""

import sys
import tempfile
from itertools import cycle
from pathlib import Path

import cv2

from benchmarks.common import QUICK, SHARED, camera_frames, cost, print_table
from tests.support import PROGRAM

_FOR_EACH_FILE = """
import cv2, os, pathlib, runpy, sys
from concurrent.futures import ThreadPoolExecutor
chain = runpy.run_path({baselines!r})["opencv_chain"]
with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
    list(pool.map(lambda path: {job}, pathlib.Path(sys.argv[1]).iterdir()))
"""
DECODE, OPENCV = (
    _FOR_EACH_FILE.format(baselines=str(SHARED / "baselines.py"), job=job)
    for job in (
        "cv2.imread(str(path)).shape",
        "cv2.imwrite(f'{sys.argv[2]}/{path.stem}.png', chain(cv2.imread(str(path))),"
        " [cv2.IMWRITE_PNG_BILEVEL, 1])",
    )
)
# Width, height and number of files.
FOLDERS = (
    (320, 240, 10_000),
    (640, 640, 1000),
    (640, 640, 10_000),
    (1936, 1216, 1000),
    (5472, 3648, 100),
)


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
        (theirs := Path(scratch, "theirs")).mkdir()
        opencv, _ = cost(sys.executable, "-c", OPENCV, folder, theirs)
        cover, memory = cost(*PROGRAM, "replay", folder, "--csv", Path(scratch, "cover.csv"))
        masks, _ = cost(*PROGRAM, "replay", folder, "--out", Path(scratch, "masks"))
    beside = (f"{seconds:.1f} ({seconds / decoding:.2f}×)" for seconds in (cover, masks, opencv))
    return [f"{count:,} of {width}×{height}", f"{decoding:.1f}", *beside, memory]


def main() -> None:
    print_table(
        ["JPEGs", "Decoding, s", "`--csv`, s", "`--out`, s", "OpenCV script, s", "Memory, MB"],
        (measure(width, height, 4 if QUICK else count) for width, height, count in FOLDERS),
    )


if __name__ == "__main__":
    main()
