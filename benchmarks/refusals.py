"""How soon a whole command refuses input past a limit, with 2 GB of address space."""

import json
import shutil
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile

from benchmarks.common import cost, print_table
from fieldseg.images.write import write_picture
from fieldseg.segment.model import load_model
from tests.support import PROGRAM

CAPPED = shutil.which("prlimit"), f"--as={2 << 30}", *PROGRAM
DEEP = 100_000


def huge_pictures(folder: Path) -> Iterator[tuple[str, tuple]]:
    write_picture(png := folder / "huge.png", np.zeros((8, 8, 3), np.uint8))
    data = bytearray(png.read_bytes())
    data[16:24] = struct.pack(">II", 50_000, 50_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    png.write_bytes(data)
    tifffile.imwrite(tiff := folder / "huge.tif", shape=(18_000, 18_000, 3), dtype="u1")
    yield "A PNG of 2,500 megapixels", ("replay", png)
    yield "A TIFF of 324 megapixels", ("replay", tiff)


def bad_models(folder: Path) -> Iterator[tuple[str, tuple]]:
    model = load_model("exg").model_dump(mode="json")
    for depth in (2000, 40_000):
        nodes = []
        for at in range(0, 2 * depth, 2):
            nodes += [{"feature": "exg", "threshold": at, "low": at + 1, "high": at + 2}]
            nodes += [{"plant": False}]
        model["classifier"]["nodes"] = [*nodes, {"plant": True}]
        (path := folder / "tree.json").write_text(json.dumps(model))
        yield f"A tree {depth:,} deep", ("model", "verify", path)
    (path := folder / "nested.json").write_text("[" * DEEP + "]" * DEEP)
    yield f"A model nested {DEEP:,} deep", ("run", "--model", path)


def bad_labels(folder: Path) -> Iterator[tuple[str, tuple]]:
    bomb, out = folder / "bomb.zip", ("--out", folder / "model.json")
    with (
        zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("images/a.png", "w", force_zip64=True) as member,
    ):
        member.writelines([bytes(1 << 20)] * 3072)
    yield "A zip that unpacks to 3 GiB", ("train", bomb, *out)
    for kind, text in (("JSON", "[" * DEEP + "]" * DEEP), ("XML", "<annotations>" + "<a>" * DEEP)):
        write_picture(folder / kind / "a.png", np.zeros((8, 8, 3), np.uint8))
        (path := folder / kind / f"a.{kind.lower()}").write_text(text)
        yield f"{kind} labels nested {DEEP:,} deep", ("evaluate", path)


def bad_configs(folder: Path) -> Iterator[tuple[str, tuple]]:
    (path := folder / "config.toml").write_text("a = " + "[" * DEEP)
    yield f"A config nested {DEEP:,} deep", ("run", "--config", path)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ["Input", "Command", "Seconds", "Memory, MB"],
            (
                [name, f"`{arguments[0]}`", *cost(*CAPPED, *arguments, refusal="limit|nested")]
                for cases in (huge_pictures, bad_models, bad_labels, bad_configs)
                for name, arguments in cases(Path(scratch))
            ),
        )


if __name__ == "__main__":
    main()
