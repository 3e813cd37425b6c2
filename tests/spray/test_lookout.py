import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldseg.consumers.calibration import Calibration
from fieldseg.consumers.spray.lookout import Lookout
from fieldseg.consumers.spray.plants import PlantFinder
from fieldseg.errors import InputError
from tests.spray.scenes import Drive, as_mask, config, picture

TILTED = Calibration(width=70, height=40, homography=((90, 0, -3100), (0, -60, 3000), (0, 0.2, 1)))
WEED = (20, 60, 1000, 1040)
BETWEEN_ROWS = {"mode": "between-rows", "rows": {"spacing_mm": 300, "protect_mm": 30}}


@given(
    st.integers(0, 999),
    st.sampled_from([2, 7, 8, 63, 64, 65, 128, 131]),
    st.sampled_from([0, 0.1, 0.4, 0.9, 1]),
)
def test_boxes_match_opencv_patches_mapped_pixel_by_pixel(seed, width, cover):
    plants = np.random.default_rng(seed).random((40, width)) < cover
    count, labels = cv2.connectedComponents(plants.astype(np.uint8), connectivity=8)
    expected = []
    for label in range(1, count):
        pixels = np.argwhere(labels == label)[:, ::-1]
        corners = [pixels + np.array([x, y]) for x in (-0.5, 0.5) for y in (-0.5, 0.5)]
        x, y = TILTED.to_ground(np.vstack(corners)).T
        expected.append([x.min(), x.max(), y.min(), y.max()])
    bits = as_mask(plants).bits.copy()
    bits[:, -1] |= (1 << -width % 8) - 1  # padding says nothing
    found = PlantFinder(TILTED.model_copy(update={"width": width})).boxes(bits)
    assert sorted(found.round(6).tolist()) == sorted(np.round(expected, 6).tolist())


def test_a_tilted_camera_is_used_only_where_it_sees_all_lanes_and_not_in_the_sky(tmp_path):
    # The horizon is at line 20.
    homography = ((300, 0, -300 * 99.5), (0, 0, 90_000), (0, 1, -20))
    Calibration(width=200, height=200, homography=homography).save(path := tmp_path / "c.json")
    plants = np.zeros((200, 200), bool)
    plants[:30], plants[110:120, 105:115] = True, True
    sighting = Lookout(config().model_copy(update={"calibration": path})).examine(as_mask(plants))
    assert sighting.view == pytest.approx((502, 1502), abs=1)
    assert np.array(sighting.wanted) == pytest.approx(np.array([[2, 904.5, 1005.6]]), abs=0.1)


def test_a_mask_of_another_size_than_the_calibration_is_refused(tmp_path):
    Calibration.top_down(400, 400, 1).save(path := tmp_path / "c.json")
    lookout = Lookout(config().model_copy(update={"calibration": path}))
    with pytest.raises(InputError, match="calibration is for 400×400"):
        lookout.examine(as_mask(picture([], 0)))


def test_a_nozzle_that_the_camera_cannot_serve_is_refused():
    with pytest.raises(InputError, match=r"nozzle 1, .* outside the camera's view"):
        Lookout(config(view_width_mm=200)).examine(as_mask(picture([], 0)))


def test_between_rows_only_weeds_clear_of_the_crop_are_sprayed():
    rows = [(x - 20, x + 20, y, y + 50) for x in (-150, 150) for y in range(-400, 3000, 83)]
    long_leaf, weed_in_row = (60, 140, 1170, 1180), (110, 126, 1500, 1520)
    wet = Drive([*rows, long_leaf, weed_in_row, WEED], **BETWEEN_ROWS).until(2.5).wet()
    assert [len(lane) for lane in wet] == [0, 0, 1, 0]
    assert wet[2][0] == pytest.approx([990, 1050], abs=2.5)


def test_nothing_is_sprayed_while_the_rows_are_lost():
    drive = Drive([WEED], **BETWEEN_ROWS).until(2)
    assert drive.decision.alarm == "the crop rows are lost"
    assert drive.times == [[]] * 4
    assert drive.sprayer.unseen_mm == pytest.approx(2000, abs=30)


def test_rows_that_the_tracker_does_not_report_are_protected_too():
    tables = {"mode": "between-rows", "rows": {"spacing_mm": 150, "protect_mm": 20}}
    lookout = Lookout(config(**tables))
    lookout.examine(as_mask(picture([], 0)))
    bands = lookout._bands([[[99.5, 0], [99.5, 199]]], config(**tables).rows)
    assert {-170, -20, 130} <= set(bands[:, 0].round())
