import json
import re

import cv2
import numpy as np
import pytest

from fieldseg.consumers.calibration import Calibration, load_calibration
from fieldseg.consumers.calibration.geometry import from_mounting
from fieldseg.consumers.calibration.mapping import near_pixels
from fieldseg.consumers.calibration.target import DOTS_PER_MM, from_target, sheet
from fieldseg.errors import InputError
from fieldseg.simulation.field import Field
from fieldseg.simulation.settings import FieldSettings
from tests.support import fieldseg

SIZE, FOCAL = (968, 608), 900


def seen_by_opencv(ground, height_mm, tilt_deg, roll_deg=0):
    """An independent pinhole camera, rolled about the direction of travel."""
    pitch = cv2.Rodrigues(np.radians([180.0 - tilt_deg, 0, 0]))[0]
    rotation = pitch @ cv2.Rodrigues(np.radians([0.0, roll_deg, 0]))[0]
    lens = np.array([[FOCAL, 0, (SIZE[0] - 1) / 2], [0, FOCAL, (SIZE[1] - 1) / 2], [0, 0, 1]])
    points = np.c_[ground, np.full(len(ground), -float(height_mm))]
    return cv2.projectPoints(points, cv2.Rodrigues(rotation)[0], np.zeros(3), lens, None)[0][:, 0]


def photograph(height_mm, tilt_deg, roll_deg=0, turn_deg=0):
    """The sheet on grey ground, a little below the middle of a blurred and noisy picture."""
    page = np.array(sheet().convert("L").reduce(5)) // 4 * 3 + 20
    half = np.array(page.shape[::-1]) / 2
    signs = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    turn = cv2.getRotationMatrix2D((0, 0), turn_deg, 5 / DOTS_PER_MM)[:, :2]
    ground = signs * half * [1, -1] @ turn + [20, height_mm * np.tan(np.radians(tilt_deg * 0.85))]
    fine = (seen_by_opencv(ground, height_mm, tilt_deg, roll_deg) + 0.5) * 3 - 0.5
    warp = cv2.getPerspectiveTransform(np.float32((signs + 1) * half - 0.5), np.float32(fine))
    grey = cv2.warpPerspective(page, warp, (SIZE[0] * 3, SIZE[1] * 3), borderValue=90)
    grey = cv2.GaussianBlur(cv2.resize(grey, SIZE, interpolation=cv2.INTER_AREA), (0, 0), 0.7)
    noisy = grey + np.random.default_rng(0).normal(0, 3, grey.shape)
    return np.dstack([noisy.clip(0, 255).astype(np.uint8)] * 3)


def test_top_down_agrees_with_the_simulator():
    field = Field(FieldSettings(width=321, height=241, mm_per_pixel=2))
    ground = Calibration.top_down(321, 241, 2).to_ground([[7, 30]])
    assert ground[0] == pytest.approx(field.to_ground(7, 30, position_mm=0))


@pytest.mark.parametrize("tilt", [0, 25, 60])
def test_mounting_agrees_with_opencv(tilt):
    calibration, pixels = from_mounting(*SIZE, 900, FOCAL, tilt), near_pixels(*SIZE)
    ground = calibration.to_ground(pixels)
    assert seen_by_opencv(ground, 900, tilt) == pytest.approx(pixels, abs=1e-6)
    assert calibration.to_pixels(ground) == pytest.approx(pixels, abs=1e-6)


def test_sky_is_nowhere_on_the_ground():
    calibration = from_mounting(*SIZE, 900, FOCAL, 80)
    assert np.isnan(calibration.to_ground([[400, 0]])).all()
    assert "above the horizon" in str(calibration)


@pytest.mark.parametrize(
    ("height", "tilt", "roll", "turn"),
    [(700, 0, 0, 0), (700, 2, -2, 100), (800, 30, 3, 200), (700, 45, 0, 30), (600, 60, 0, -10)],
)
def test_a_photo_of_the_target_is_right_to_within_its_stated_error(height, tilt, roll, turn):
    calibration = from_target(photograph(height, tilt, roll, turn), height)
    ground = calibration.to_ground(near_pixels(*SIZE))
    found = calibration.to_ground(seen_by_opencv(ground, height, tilt, roll))
    assert np.hypot(*(found - ground).T).max() < calibration.error_mm < 15


def test_a_height_that_contradicts_the_photo_is_refused():
    with pytest.raises(InputError, match="check the height"):
        from_target(photograph(700, 45), 1400)


def test_the_printed_target_is_a4(tmp_path):
    fieldseg("calibrate", "--print-target", tmp_path / "target.pdf")
    box = re.search(rb"MediaBox \[ 0 0 (\S+) (\S+)", (tmp_path / "target.pdf").read_bytes())
    assert [float(points) / 72 * 25.4 for points in box.groups()] == pytest.approx([297, 210])


def test_both_ways_of_the_command_agree(tmp_path):
    cv2.imwrite(tmp_path / "photo.png", photograph(700, 30))
    lens = ["--lens-mm", 9, "--pixel-um", 10, "--tilt-deg", 30, "--size", "968x608"]
    places = []
    for way in (lens, ["--photo", tmp_path / "photo.png"]):
        done = fieldseg("calibrate", "--out", tmp_path / "c.json", "--height-mm", 700, *way)
        assert "Error: about" in done.stdout
        places.append(load_calibration(tmp_path / "c.json").to_ground(near_pixels(*SIZE)))
    assert places[0] == pytest.approx(places[1], abs=3)


def test_a_photo_without_the_target_keeps_the_old_calibration(tmp_path):
    photo, out = tmp_path / "soil.png", tmp_path / "c.json"
    cv2.imwrite(photo, np.full((200, 300, 3), 90, np.uint8))
    out.write_text("old")
    done = fieldseg("calibrate", "--out", out, "--height-mm", 700, "--photo", photo, status=1)
    assert "soil.png: no target found" in done.stderr
    assert out.read_text() == "old"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version"),
        ({"homography": [[1, 0, 0], [0, 1, 0], [0, 0, 1]]}, "mirrors"),
        ({"homography": [[0, 0, 0]] * 3}, "flattens"),
        ({"homography": [[1, 0, 0], [0, 1, 0], [0, 0, -1]]}, "horizon"),
        ({"widht": 3}, "unknown key"),
        ({"homography": [[1e308, 0, 0], [0, -1e308, 0], [0, 0, 1]]}, "less than or equal"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, change, cause):
    path = tmp_path / "bad.json"
    path.write_text(json.dumps(Calibration.top_down(40, 30, 1).model_dump() | change))
    with pytest.raises(InputError, match=f"bad.json.*{cause}"):
        load_calibration(path)
