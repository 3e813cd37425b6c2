"""Each command that works through files, as a whole, on 20 simulated frames of every size."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import QUICK, SIZES, Cost, cost, print_table, simulation_table
from tests.support import PROGRAM

FRAMES = 3 if QUICK else 20


def walk(folder: Path, width: int, height: int) -> Iterator[tuple[str, Cost]]:
    """Each step works on what those before it wrote. The labels are `default`'s masks."""
    (config := folder / "camera.toml").write_text(simulation_table(width, height))
    recording, data, model = folder / "recording", folder / "data", folder / "model.json"
    images, masks = data / "images", data / "masks"
    camera = "--config", config, "--fps", 10, "--frames", FRAMES
    steps = {
        "`record`, at 10 fps": ("record", *camera, "--out", recording),
        "`export`": ("export", recording, "--out", images),
        "`replay --csv`": ("replay", recording, "--csv", folder / "cover.csv"),
        "`replay --overlays`": ("replay", recording, "--overlays", folder / "overlays"),
        "`replay --out`, from PNGs": ("replay", images, "--out", masks),
        "`rows --replay`": ("rows", "--replay", recording),
        "`spray --replay`": ("spray", "--replay", recording, "--speed", 1),
        "`evaluate`": ("evaluate", data),
        "`evaluate --report`": ("evaluate", data, "--report", folder / "report.html"),
        "`train`": ("train", data, "--out", model),
    }
    for name, arguments in steps.items():
        yield name, cost(*PROGRAM, *arguments)


def main() -> None:
    sizes, columns = SIZES[:1] if QUICK else SIZES, []
    for size in (SIZES[0], *sizes):  # the first walk fills the compiler's cache
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(dict(walk(Path(scratch), *size)))
    print_table(
        ["Seconds, and peak MB", *(f"{width}×{height}" for width, height in sizes)],
        (
            [name, *("{:.1f} ({:,.0f})".format(*column[name]) for column in columns[1:])]
            for name in columns[0]
        ),
    )


if __name__ == "__main__":
    main()
