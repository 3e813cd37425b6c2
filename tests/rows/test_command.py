import json
import os
import shutil
import signal
import socket
import subprocess
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.row_scenes import drive, miss
from benchmarks.rows import comb_rows, real_scenes
from fieldseg import wire
from fieldseg.consumers.calibration import Calibration
from fieldseg.consumers.rows.message import Rows
from fieldseg.consumers.rows.replay import replay_rows
from fieldseg.consumers.rows.settings import load_settings
from fieldseg.consumers.rows.tracker import RowTracker
from fieldseg.monitor import side_endpoint
from fieldseg.simulation.settings import FieldSettings
from fieldseg.sockets import Inlet, Outlet
from tests.support import ROOT, eventually, fieldseg, free_endpoint, running


def picture(columns):
    bgr = np.full((240, 320, 3), (70, 95, 130), np.uint8)
    for column in columns:
        bgr[:, column - 10 : column + 10] = (40, 150, 60)
    return bgr


def test_replay_prints_and_draws_every_readable_picture(tmp_path):
    cv2.imwrite(tmp_path / "a.png", picture([50, 170, 290]))
    (tmp_path / "b.png").write_text("broken")
    cv2.imwrite(tmp_path / "c.png", picture([]))
    done = fieldseg("rows", "--replay", tmp_path, "--json", "--overlays", tmp_path / "o", status=1)
    crop, soil = map(json.loads, done.stdout.splitlines())
    assert crop["source"] == str(tmp_path / "a.png")
    assert [row[-1][0] for row in crop["rows"]] == pytest.approx([50, 170, 290], abs=2)
    assert (soil["lost"], soil["rows"]) == (True, [])
    assert "b.png" in done.stderr
    assert cv2.imread(tmp_path / "o" / "a.jpg")[120, 170, 1] > 180


def test_videos_are_tracked_and_stills_are_not(tmp_path):
    video = cv2.VideoWriter(tmp_path / "clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 30, (320, 240))
    for name, columns in (("a.png", [50, 170, 290]), ("b.png", [50, 290])):
        cv2.imwrite(tmp_path / name, picture(columns))
        video.write(picture(columns))
    video.release()
    spacings = [rows.spacing for _, rows in replay_rows(tmp_path, None, RowTracker())]
    assert spacings == pytest.approx([120, 240, 120, 120], abs=3)


def test_recut_finds_rows_in_soil_that_the_model_takes_for_plants(tmp_path):
    bgr = picture([50, 170, 290])
    bgr[bgr[..., 2] == 130] = (80, 140, 100)
    cv2.imwrite(tmp_path / "green.png", bgr)
    ((_, plain),) = replay_rows(tmp_path, "default", RowTracker())
    ((_, recut),) = replay_rows(tmp_path, None, RowTracker())
    assert "mostly plant" in plain.reason
    assert recut.spacing == pytest.approx(120, abs=2)


def test_live_rows_are_lost_when_masks_fail_and_at_exit(tmp_path):
    view = {"width": 484, "height": 304, "mm_per_pixel": 1.6}
    Calibration.top_down(**view).save(tmp_path / "camera.json")
    ((mask, offset),) = drive(FieldSettings(**view), 1, 0)
    endpoint, named, config = free_endpoint(), free_endpoint(), tmp_path / "rows.toml"
    config.write_text(f'endpoint = "{endpoint}"\npublish = "{named}"\ncalibration = "camera.json"')
    environment = os.environ | {"NOTIFY_SOCKET": str(tmp_path / "notify")}

    def answer(inlet, wanted, sent=None, age_ns=0):
        def attempt():
            if sent:
                now, unix = time.monotonic_ns() - age_ns, time.time_ns() - age_ns
                masks.send(wire.encode(replace(sent, captured_ns=now, captured_unix_ns=unix)))
            message = inlet.read(0.02)
            return message and wanted(rows := Rows.decode(message)) and rows

        return eventually(attempt)

    with (
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
        Outlet(endpoint) as masks,
        Inlet(side_endpoint(endpoint, "rows")) as side,
        Inlet(named) as steering,
    ):
        systemd.bind(environment["NOTIFY_SOCKET"])
        systemd.settimeout(120)
        with running("rows", "--config", config, env=environment) as process:
            assert systemd.recv(99) == b"READY=1"
            for inlet in (side, steering):
                rows = answer(inlet, lambda rows: not rows.lost, mask)
                assert (rows.unit, rows.offset) == ("mm", pytest.approx(offset, abs=8))
            black = replace(mask, fault=wire.Fault.BLACK)
            assert answer(side, lambda rows: "black" in rows.reason, black).lost
            assert answer(side, lambda rows: "stale" in rows.reason, mask, 250_000_000).lost
            assert answer(side, lambda rows: "no fresh mask" in rows.reason).lost
            process.send_signal(signal.SIGTERM)
            assert answer(steering, lambda rows: "stopped" in rows.reason).lost
            assert process.wait(60) == 0


def test_the_example_settings_work():
    assert load_settings(ROOT / "deploy" / "example.rows.toml").tracker()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_the_unit_is_valid_and_confined():
    unit = ROOT / "systemd" / "fieldseg-rows@.service"
    for check in ("verify --recursive-errors=no", "security --offline=true --threshold=25"):
        subprocess.run(["systemd-analyze", *check.split(), unit], check=True, capture_output=True)


def test_real_rows_are_found_and_seldom_wrong(data):
    misses = [miss(comb_rows(scene.plants), scene) for scene in real_scenes()]
    assert np.mean(np.less(misses, 0.1)) >= 0.85
    assert sum(0.1 <= value < np.inf for value in misses) <= 1
