"""The closed loop, replay, their report, and the files that ship."""

import json
import shutil
import subprocess

import cv2
import numpy as np
import pytest

from fieldseg.batch import Problems
from fieldseg.consumers.spray.replay import replay
from fieldseg.consumers.spray.report import write_report
from fieldseg.consumers.spray.scoring import Judge
from fieldseg.consumers.spray.settings import Nozzle, SprayConfig, load_spray_config
from fieldseg.consumers.spray.simulate import Drive, simulate
from fieldseg.errors import InputError
from fieldseg.simulation.ground import Ground
from fieldseg.simulation.settings import FieldSettings
from tests.spray.scenes import config, picture
from tests.support import ROOT, fieldseg


def photo(boxes, position):
    return np.where(picture(boxes, position)[..., None], (50, 140, 60), (80, 100, 120)).astype("u1")


def test_the_closed_loop_hits_more_with_far_less_than_a_lane_sprayer(tmp_path):
    trial = simulate(SprayConfig(), seed=11, distance_mm=15_000)
    figures = trial.figures
    assert figures["weeds"] > 100
    assert figures["hit_rate"] >= 0.98
    assert figures["sprayed_m2"] < figures["lane_sprayer"]["sprayed_m2"] / 2
    write_report(tmp_path / "trial.html", trial)
    assert f"of {figures['weeds']}<" in (tmp_path / "trial.html").read_text()


def test_the_drive_spans_all_speeds():
    for seed in range(20):
        speeds = Drive(np.random.default_rng(seed), 125_000).speeds
        assert (speeds.min(), speeds.max()) == pytest.approx((0.5, 7))


def test_a_weed_is_hit_only_if_all_of_it_is_wet():
    ground = Ground(FieldSettings(emergence=0, weeds_per_m2=2))
    weed = next(p for p in ground.plants(0, 90_000) if p.diameter_mm > 40 and abs(p.x_mm) < 300)
    x, y, radius = weed.x_mm, weed.y_mm, weed.diameter_mm / 2
    halves = [Nozzle(x_mm=x + side, width_mm=100, behind_mm=0) for side in (-50, 50)]
    judge = Judge(ground, [weed], halves)
    whole, middle = (np.array([[y - reach, y + reach]]) for reach in (radius + 1, 2))
    dry = np.empty((0, 2))
    cases = [whole, whole], [whole, dry], [middle, middle], [dry, dry]
    assert [judge.soaked(wet)[0] for wet in cases] == [True, False, False, False]
    assert [judge.touched(wet)[0] for wet in cases] == [True, True, True, False]


def test_pictures_lie_end_to_end_and_their_names_stay_text(tmp_path):
    (folder := tmp_path / "<b>plot").mkdir()
    for index in range(3):
        cv2.imwrite(str(folder / f"{index}.png"), photo([(20, 60, 50 * index, 50 * index + 40)], 0))
    report = tmp_path / "trial.html"
    options = "--replay", folder, "--speed", 2, "--model", "exg", "--report", report, "--json"
    figures = json.loads(fieldseg("spray", *options).stdout)
    assert (figures["weeds"], figures["unseen_m"], figures["late_pulses"]) == (3, 0, 0)
    assert figures["distance_m"] == pytest.approx(3 * 0.7744, abs=0.02)
    assert 0.9 < figures["chemical_saved"] < 0.98
    assert "&lt;b&gt;plot" in report.read_text()


def test_a_video_keeps_its_times_and_its_blind_stretch_is_reported(tmp_path):
    weeds, path = [(20, 60, 300, 340), (-80, -40, 2000, 2040)], tmp_path / "drive.avi"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 50, (200, 200))
    for index in range(150):
        video.write(photo(weeds, 20 * index) * (not 60 <= index < 70))
    video.release()
    trial = replay(config(), [path], "exg", Problems())
    assert trial.weeds[:, :2] == pytest.approx(np.array([[40, 320], [-60, 2020]]), abs=4)
    assert np.vstack(trial.wet) == pytest.approx(np.array([[1990, 2050], [290, 350]]), abs=5)
    assert trial.figures["unseen_m"] == pytest.approx(0.2, abs=0.01)
    write_report(tmp_path / "trial.html", trial)
    assert "the camera cannot see: black" in (tmp_path / "trial.html").read_text()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[output]\nkind = "modbus"', "do not run on defaults; set mode, nozzles, speed, calib"),
        ('mode = "between-rows"', r"needs a \[rows\] table"),
        ("[rows]\nspacing_mm = 375", "protects the crop only with"),
        ('[speed]\nfixed_m_s = 1\nport = "/dev/ttyS0"', "either fixed_m_s or port"),
        ("[valves]\nlag_ms = 20", "valves.lag_ms: unknown key"),
        ("nozzles = []", "nozzles"),
    ],
)
def test_a_doubtful_config_is_refused(tmp_path, text, words):
    (path := tmp_path / "spray.toml").write_text(text)
    with pytest.raises(InputError, match=words):
        load_spray_config(path)


def test_the_example_is_a_dry_run_and_the_manual_names_every_key():
    example = load_spray_config(ROOT / "deploy/example.spray.toml")
    assert not example.output.real
    assert (example.valves, example.targets) == (SprayConfig().valves, SprayConfig().targets)
    schema, manual = SprayConfig.model_json_schema(), (ROOT / "docs/spraying.md").read_text()
    keys = {key for table in (schema, *schema["$defs"].values()) for key in table["properties"]}
    assert [key for key in keys if f"`{key}`" not in manual and f"[{key}]" not in manual] == []


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_the_unit_is_confined_and_closes_the_valves():
    unit = ROOT / "systemd/fieldseg-spray@.service"
    check = ["systemd-analyze", "security", "--offline=true", "--threshold=25", unit]
    subprocess.run(check, check=True, capture_output=True)
    keys = dict(line.split("=", 1) for line in unit.read_text().splitlines() if "=" in line)
    assert keys["ExecStopPost"] == keys["ExecStart"] + " --close"
