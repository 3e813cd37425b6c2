"""Types the guide's `sh` blocks into one shell, saves its files, and brushes when it says to."""

import csv
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

from fieldseg import Segmenter, Subscriber
from fieldseg.images.read import read_rgb
from fieldseg.segment.model import load_model
from tests.support import ROOT, eventually, free_port
from tests.web.pages import Served, short_stroke


def brush(folder, port):
    server, rng = Served(None, f"http://127.0.0.1:{port}/"), np.random.default_rng(0)

    def pictures():
        with suppress(ConnectionError):
            return server.json("/pictures")["pictures"]

    for picture, path in zip(eventually(pictures), sorted(folder.rglob("*.png")), strict=True):
        plants = Segmenter("exg")(read_rgb(path))
        for label in ("plant", "soil") * 2:
            stroke = short_stroke(plants, label, rng, radius=6).model_dump_json()
            assert server.ask(f"/pictures/{picture['id']}/strokes", stroke).status == 200


def test_the_field_guide(tmp_path):
    ports = {usual: str(free_port()) for usual in ("5555", "8080", "8081")}
    guide = re.sub(
        "|".join(ports), lambda m: ports[m[0]], (ROOT / "docs/field-guide.md").read_text()
    )
    path, output = f"{Path(sys.executable).parent}:{os.environ['PATH']}", tmp_path / "output"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "start_new_session": True}

    def succeeds(line):
        print(f"{{ {line}\n}} >>output 2>&1 </dev/null; echo $?", file=shell.stdin, flush=True)
        return shell.stdout.readline() == "0\n"

    with subprocess.Popen(["bash"], **pipes, **options) as shell:
        try:
            for kind, block in re.findall(r"```(sh|toml)\n(.*?)```", guide, re.DOTALL):
                if kind == "toml":
                    (tmp_path / block.split()[1]).write_text(block)
                    continue
                for line in block.splitlines():
                    if line.endswith("--arm"):  # a person would wait for the sprayer to start
                        eventually(lambda line=line: succeeds(line))
                    assert succeeds(line), f"{line}\n{output.read_text()[-2000:]}"
                    if " teach " in line:
                        brush(tmp_path / "frames", ports["8081"])
                    if "-HUP" in line:
                        wanted = load_model(tmp_path / "field.json").hash
                        with Subscriber(f"tcp://127.0.0.1:{ports['5555']}") as masks:
                            eventually(lambda h=wanted: masks.receive(30).model_hash == h)
        finally:
            os.killpg(shell.pid, signal.SIGKILL)

    printed = output.read_text()
    assert "Traceback" not in printed
    rows = [json.loads(line) for line in printed.splitlines() if line.startswith("{")]
    assert any(
        row["unit"] == "mm" and row["spacing"] and abs(row["spacing"] - 375) < 20 for row in rows
    )
    covers = csv.DictReader((tmp_path / "cover.csv").read_text().splitlines())
    assert [0.03 < float(row["plant_cover"]) < 0.15 for row in covers] == [True] * 4
    assert "field.json" in (tmp_path / "report.html").read_text()
    assert "<img" in (tmp_path / "trial.html").read_text()
    assert '"arm"' in next((tmp_path / "spray-log").iterdir()).read_text()
