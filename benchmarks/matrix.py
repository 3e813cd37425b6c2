"""`Segmenter` at every size, cover and thread count, beside the alternatives. Draws the chart."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from benchmarks.common import QUICK, SIZES, baselines, median_ms, print_table
from benchmarks.scenes import scenes
from fieldseg import Segmenter
from fieldseg.simulation.field import Field
from fieldseg.simulation.settings import FieldSettings

PLANTCV = Path(sys.prefix, "plantcv/bin/python")
CHART = Path(__file__).parents[1] / "docs/images/speed.svg"
MODELS = ("exg", "default", "context")
COLUMNS = ("Copy", *MODELS, "exg, Bayer", "OpenCV", "OpenCV, Bayer", "NumPy", "PlantCV")


@contextmanager
def plantcv() -> Iterator[Callable[[np.ndarray], float]]:
    """Yield a function that gives PlantCV's milliseconds for a frame. Its pins differ from ours."""
    with tempfile.TemporaryDirectory() as scratch:
        images, masks = Path(scratch, "images"), Path(scratch, "masks")
        field = Field(FieldSettings(width=320, height=240, mm_per_pixel=2))
        for folder, picture in ((images, field.pixels(0, "BGR8")), (masks, field.mask(0) * 255)):
            folder.mkdir()
            cv2.imwrite(str(folder / "a.png"), picture.astype(np.uint8))
        script = Path(__file__).with_name("plantcv_worker.py")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        command = [PLANTCV, script, images, masks, Path(scratch, "model.txt")]
        with subprocess.Popen(command, text=True, **pipes) as worker:

            def milliseconds(frame: np.ndarray) -> float:
                np.save(path := Path(scratch, "frame.npy"), frame)
                print(path, file=worker.stdin, flush=True)
                return 1000 * float(worker.stdout.readline())

            yield milliseconds


def measure(frames: list[np.ndarray], threads: int) -> dict[str, float]:
    base, ours = baselines(), {name: Segmenter(name, threads) for name in MODELS}
    colour = {name: partial(run, pixel_format="BGR8") for name, run in ours.items()}
    colour |= {"Copy": partial(base.frame_copy, into=frames[0].copy()), "OpenCV": base.opencv_chain}
    bayer = {"exg, Bayer": partial(ours["exg"], pixel_format="BayerRG8")}
    bayer |= {"OpenCV, Bayer": base.opencv_bayer_chain}
    return (
        median_ms(colour, frames, threads=threads)
        | median_ms(bayer, [base.mosaic(frame) for frame in frames], threads=threads)
        | median_ms({"NumPy": base.numpy_pipeline}, frames[:2], rounds=1, threads=threads)
    )


def draw(results: dict[tuple[str, str, int], dict[str, float]]) -> None:
    lines = {"PlantCV": "#6b6b6b", "NumPy": "#949494", "OpenCV": "#b8620a"}
    lines |= {"context": "#1c6fb0", "default": "#1b7a3d", "exg": "#5fae3c", "Copy": "#bdbdbd"}
    figure = Figure((10, 3.8), layout="constrained")
    for axes, (width, height) in zip(
        figure.subplots(1, len(SIZES), sharey=True), SIZES, strict=True
    ):
        size = f"{width}×{height}"
        rows = {
            scene: ms for (at, scene, threads), ms in results.items() if (at, threads) == (size, 1)
        }
        for name, colour in lines.items():
            speeds = [ms["OpenCV"] / ms[name] for ms in rows.values()]
            axes.plot(
                list(rows), speeds, "o-" if name in MODELS else ".--", color=colour, label=name
            )
        axes.set(title=size, yscale="log")
        axes.yaxis.set_major_formatter("{x:g}×")
        axes.tick_params(axis="x", labelsize=8)
        axes.grid(axis="y", color="#e6e6e6")
        axes.spines[["top", "right"]].set_visible(False)
    figure.supylabel("Speed beside the OpenCV chain, one thread", fontsize=10)
    figure.legend(
        *(part[::-1] for part in axes.get_legend_handles_labels()),
        loc="outside right",
        frameon=False,
    )
    figure.savefig(CHART, metadata={"Date": None, "Creator": None})


def main() -> None:
    results = {}
    with plantcv() as plantcv_ms:
        for width, height in SIZES[:1] if QUICK else SIZES:
            for scene, frames in scenes(width, height, 4 if width > 2000 else 16):
                rival = {"PlantCV": plantcv_ms(frames[0])}
                for threads in (1, 2):
                    results[f"{width}×{height}", scene, threads] = measure(frames, threads) | rival
    print_table(
        ["ms", "Scene", "Threads", *COLUMNS],
        ([*case, *(times[name] for name in COLUMNS)] for case, times in results.items()),
    )
    if not QUICK:
        draw(results)


if __name__ == "__main__":
    main()
