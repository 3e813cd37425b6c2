"""From the end of a stroke to its mask, on 1936×1216: over HTTP, with saving and refitting."""

import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import QUICK, SIZES
from fieldseg.frame import Frame
from fieldseg.images.read import read_rgb
from fieldseg.images.write import write_picture
from fieldseg.recording.writer import RecordingFile
from fieldseg.segment.model import load_model
from tests.web.pages import served, short_stroke, simulated_pictures


def brush(path: Path, truths: list[np.ndarray], strokes: int) -> list[float]:
    """The milliseconds of each stroke that gave a mask."""
    rng, times = np.random.default_rng(0), []
    with served("teach", path) as server:
        for picture, truth in zip(server.json("/pictures")["pictures"], truths, strict=True):
            server.ask(address := f"/pictures/{picture['id']}")
            for label in ("plant", "soil") * (strokes // 2):
                stroke = short_stroke(truth, label, rng, radius=8, length=100).model_dump_json()
                start = time.perf_counter()
                response = server.ask(f"{address}/strokes", stroke)
                assert response.status == 200, response.body
                if b'name="mask"' in response.body:
                    times.append((time.perf_counter() - start) * 1e3)
    return times


def main(root: Path, pictures: int, strokes: int) -> None:
    truths = simulated_pictures(root / "plain", pictures, 1936, 1216, 0.4)
    others = {
        f"{width}×{height}": simulated_pictures(
            root / f"{width}×{height}", 1, width, height, 774 / width
        )
        for width, height in (SIZES[0], SIZES[-1])
    }
    recording, model = RecordingFile(root / "run.mcap"), load_model("exg")
    for index in range(pictures):
        rgb = read_rgb(root / "plain" / f"{index}.png")
        recording.add(Frame(rgb, "RGB8", index, index, index), model, {})
        noise = np.random.default_rng(index).normal(0, 15, rgb.shape)
        write_picture(root / "noisy" / f"{index}.png", (rgb + noise).clip(0, 255).astype(np.uint8))
    recording.close()
    print("| Simulated input | Strokes | Median | Slowest |\n|---|---|---|---|")
    for name, path in (
        ("Pictures", "plain"),
        ("Noisy pictures, for many colours", "noisy"),
        ("A recording, whose frames are exported", "run.mcap"),
        *((f"A picture of {size}", size) for size in others),
    ):
        times = brush(root / path, others.get(path, truths), strokes)
        print(f"| {name} | {len(times)} | {np.median(times):.0f} ms | {max(times):.0f} ms |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *((1, 2) if QUICK else (5, 20)))
