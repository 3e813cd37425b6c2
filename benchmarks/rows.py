"""Row finding: accuracy beside a Hough transform, offset error on the simulator, and time."""

import time
from collections.abc import Iterator

import cv2
import numpy as np

from benchmarks.common import DATA, QUICK
from benchmarks.row_scenes import Scene, as_mask, drive, false_rows, forward_view, miss
from fieldseg.consumers.calibration import Calibration
from fieldseg.consumers.rows.replay import cut_again
from fieldseg.consumers.rows.tracker import FLOODED, RowTracker
from fieldseg.images.read import read_rgb
from fieldseg.segment.segmenter import Segmenter
from fieldseg.simulation.settings import FieldSettings

ROWS = DATA / "rows"
_FIRST_SEED = 1000  # the constants were chosen on lower ones


def comb_rows(plants: np.ndarray) -> list:
    return RowTracker().update(as_mask(plants)).rows


def hough_rows(plants: np.ndarray) -> list:
    """The strongest steep lines that keep apart in the bottom third."""
    height, width = plants.shape
    lines = cv2.HoughLinesWithAccumulator(plants.view(np.uint8), 1, np.pi / 360, height // 12)
    if lines is None:
        return []
    rho, theta, votes = lines.reshape(-1, 3).T
    steep = np.abs(np.cos(theta)) > 0.5
    ys = np.array([height * 2 / 3, height - 1])
    xs = (rho[steep, None] - ys * np.sin(theta[steep, None])) / np.cos(theta[steep, None])
    xs, rows = xs[votes[steep] >= 0.3 * votes[steep].max(initial=0)], []
    while len(xs) and len(rows) < 12:
        rows.append(np.c_[xs[0], ys])
        gaps = xs - xs[0]
        xs = xs[(gaps.min(axis=1) > width / 20) | (gaps.max(axis=1) < -width / 20)]
    return rows


def hough_middles(plants: np.ndarray) -> list:
    """The same on the middle of each run of plant pixels, which suits wide rows better."""
    lines, edges = np.nonzero(np.diff(plants, axis=1, prepend=False, append=False))
    middles = np.zeros_like(plants)
    middles[lines[::2], (edges[::2] + edges[1::2] - 1) // 2] = True
    return hough_rows(cv2.dilate(middles.view(np.uint8), np.ones((1, 3))))


def real_scenes(model: str | None = None) -> Iterator[Scene]:
    """The masks that `fieldseg rows --replay` works on."""
    segmenter = Segmenter(model or "default")
    for path in sorted((ROWS / "images").iterdir()):
        rgb = read_rgb(path)
        plants = segmenter(rgb, "RGB8")
        if not model and plants.mean() > FLOODED:
            plants = cut_again(as_mask(plants), rgb).array
        height, width = plants.shape
        centre, spacing = np.loadtxt(ROWS / "truth" / f"{path.stem}.crp")[-(height // 3) :].T
        yield Scene(plants, width / 2 + centre, spacing)


def accuracy(count: int) -> None:
    sets = {"Simulated, forward": [forward_view(_FIRST_SEED + n) for n in range(count)]}
    if DATA.is_dir():
        sets["Real"] = list(real_scenes())[:count]
        for model in ("context", "default"):
            sets[f"Real, `--model {model}`"] = list(real_scenes(model))[:count]
    methods = {"fieldseg": comb_rows, "Hough": hough_rows, "Hough on run middles": hough_middles}
    print("| Masks | Method | Within 10 % | Median miss | Wrong | No answer | False rows |")
    print("|---" * 7 + "|")
    for name, scenes in sets.items():
        for method, find in methods.items():
            found = [find(scene.plants) for scene in scenes]
            misses = np.array(list(map(miss, found, scenes)))
            right, silent = int((misses < 0.1).sum()), int(np.isinf(misses).sum())
            print(
                f"| {name} | {method} | {right} of {len(scenes)} | {np.median(misses):.1%} "
                f"| {len(scenes) - right - silent} | {silent} "
                f"| {sum(map(false_rows, found, scenes))} |"
            )


def tracking(seeds: int, frames: int) -> None:
    print(
        "\n| Full-size simulator | Lost | Offset error p95 | Mean time | p99 |\n" + "|---" * 5 + "|"
    )
    for name, changes, spacing in (
        ("Crop", {}, None),
        ("Crop, spacing given", {}, 375),
        ("Crop, 100 weeds/m²", {"weeds_per_m2": 100}, None),
        ("Fallow", {"emergence": 0}, None),
        ("Bare soil", {"emergence": 0, "weeds_per_m2": 0}, None),
    ):
        errors, seconds = [], []
        for seed in range(_FIRST_SEED, _FIRST_SEED + seeds):
            field = FieldSettings(seed=seed, **changes)
            calibration = Calibration.top_down(field.width, field.height, field.mm_per_pixel)
            tracker = RowTracker(calibration, spacing)
            for mask, offset in list(drive(field, frames, step_mm=18)):
                start = time.perf_counter()
                rows = tracker.update(mask)
                rows.encode()
                seconds.append(time.perf_counter() - start)
                errors += [] if rows.lost else [abs(rows.offset - offset)]
        error = f"{np.percentile(errors, 95):.1f} mm" if errors else "–"
        print(
            f"| {name} | {1 - len(errors) / len(seconds):.1%} | {error} "
            f"| {np.mean(seconds) * 1e3:.2f} ms | {np.percentile(seconds, 99) * 1e3:.2f} ms |"
        )


if __name__ == "__main__":
    accuracy(3 if QUICK else 60)
    tracking(*((1, 10) if QUICK else (4, 400)))
