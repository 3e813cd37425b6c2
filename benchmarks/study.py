"""The whole study at the paper's size: 20 + 100 simulated pictures at about 1 % plant cover."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import QUICK, cost, print_table
from fieldseg.batch import cores
from fieldseg.simulation.field import Field
from fieldseg.simulation.settings import FieldSettings
from tests.support import PROGRAM


def seedlings(seeds: range) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The RGB picture and true mask of a young field, for each seed."""
    width = 968 if QUICK else 1936
    for seed in seeds:
        field = Field(FieldSettings(seed=seed, crop_size_mm=46, row_spacing_mm=500, width=width))
        yield field.pixels(0, exposure=seed), field.mask(0)


def _save(folder: Path, seeds: range) -> float:
    """Returns the plant cover."""
    covers = []
    for seed, (rgb, mask) in zip(seeds, seedlings(seeds), strict=True):
        for kind, pixels in (("images", rgb), ("masks", mask * np.uint8(255))):
            (folder / kind).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(folder / kind / f"{seed}.png", compress_level=1)
        covers.append(mask.mean())
    return float(np.mean(covers))


def main() -> None:
    fitted, scored = (2, 3) if QUICK else (20, 100)
    with tempfile.TemporaryDirectory() as scratch:
        train, test, out = (Path(scratch, name) for name in ("train", "test", "out"))
        cover = _save(train, range(fitted))
        _save(test, range(fitted, fitted + scored))
        print(f"{fitted} + {scored} PNG pictures, {cover:.1%} plant cover, {cores()} cores")
        runs = "From nothing", "Again, all resumed"
        print_table(
            ["Run", "Seconds", "Memory, MB"],
            ([run, *cost(*PROGRAM, "study", train, test, "--out", out)] for run in runs),
        )


if __name__ == "__main__":
    main()
