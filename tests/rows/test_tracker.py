from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.row_scenes import as_mask, blotched, drive, false_rows, forward_view, miss
from fieldseg.consumers.calibration import Calibration
from fieldseg.consumers.calibration.geometry import from_mounting
from fieldseg.consumers.rows.comb import (
    BAND_T,
    BANDS,
    COLUMN_X,
    COLUMNS,
    FULL,
    Comb,
    Fitter,
    Prior,
    cover_map,
)
from fieldseg.consumers.rows.message import Rows
from fieldseg.consumers.rows.tracker import RowTracker
from fieldseg.errors import InputError
from fieldseg.simulation.settings import FieldSettings
from fieldseg.wire import Fault

VIEW = {"width": 484, "height": 304, "mm_per_pixel": 1.6}  # the usual ground, in fewer pixels
ABOVE = Calibration.top_down(**VIEW)


def stripes(places_mm, heading_deg=0.0, camera=ABOVE, frame_id=0):
    """Unbroken rows 60 mm wide, which cross y = 0 at `places_mm`."""
    pixels = np.stack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)), axis=-1)
    x, y = np.moveaxis(camera.to_ground(pixels), -1, 0)
    across = x - y * np.tan(np.radians(heading_deg))
    return as_mask((np.abs(across[..., None] - places_mm) < 30).any(axis=2), frame_id)


def places(rows):
    return [ABOVE.to_ground(row)[:, 0].mean() for row in rows.rows]


@pytest.mark.parametrize("seed", range(5))
def test_the_compiled_score_is_a_correlation(seed):
    rng = np.random.default_rng(seed)
    comb = Comb(*rng.uniform([-0.2, -0.3, -0.1, 0.2, 0, 0.03], [0.2, 0.3, 0.1, 0.6, 1, 0.1]))
    teeth = (COLUMN_X - comb.x(0, BAND_T)[:, None]) / (comb.spacing * comb.scale(BAND_T))[:, None]
    shape = np.maximum(1 - np.abs(teeth - np.rint(teeth)) * comb.spacing / comb.reach, 0)
    cover = (shape * 90 + rng.uniform(0, 150, shape.shape)).astype(np.uint8)
    plain = np.corrcoef(*((a - a.mean(axis=1, keepdims=True)).ravel() for a in (shape, cover)))
    score = Fitter(cover).fit(comb, Prior(comb, comb), rounds=0).score
    assert score == pytest.approx(plain[0, 1], abs=0.005)


@pytest.mark.parametrize("width", [323, 1933, 1936])
def test_the_cover_map_is_the_mask_shrunk(width):
    plants = np.tile(np.arange(width) % 200 < 80, (500, 1))
    plants[:250] = False
    shrunk = cv2.resize(plants * np.float32(FULL), (COLUMNS, BANDS), interpolation=cv2.INTER_AREA)
    assert np.abs(cover_map(as_mask(plants)) - shrunk).mean() < 1.5


@pytest.mark.parametrize("spacing", [None, 375])
def test_the_offset_is_within_8_mm_on_the_simulator(spacing):
    tracker, errors = RowTracker(ABOVE, spacing), []
    for mask, offset in drive(FieldSettings(seed=2000, **VIEW), 250, step_mm=36):
        rows = tracker.update(mask)
        errors.append(99 if rows.lost else abs(rows.offset - offset))
    assert np.percentile(errors, 95) < 8
    assert max(errors) < 20


@pytest.mark.parametrize("weeds", [0, 15, 80, 400])
def test_bare_soil_and_fallow_are_lost(weeds):
    field = FieldSettings(seed=2001, emergence=0, weeds_per_m2=weeds, **VIEW)
    for mask, _ in drive(field, 25, step_mm=400):
        for tracker in (RowTracker(), RowTracker(ABOVE, 375)):
            rows = tracker.update(mask)
            assert (rows.lost, rows.rows, rows.offset) == (True, [], None)


def test_a_track_does_not_live_on_in_weeds():
    tracker = RowTracker(ABOVE)
    for mask, _ in drive(FieldSettings(emergence=0, weeds_per_m2=60, **VIEW), 20, step_mm=400):
        tracker.reset()
        assert not tracker.update(stripes([-375, 0, 375], frame_id=mask.frame_id - 1)).lost
        assert tracker.update(mask).lost


def test_one_big_plant_is_no_row():
    plants = cv2.circle(np.zeros((304, 484), np.uint8), (200, 150), 70, 1, -1).view(bool)
    assert RowTracker().update(as_mask(plants)).lost


def test_an_invalid_mask_is_lost_at_once():
    tracker, mask = RowTracker(), stripes([-200, 100])
    assert not tracker.update(mask).lost
    assert tracker.update(replace(mask, fault=Fault.FROZEN)).reason.endswith("frozen")


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (900, 3), (240, 320)])
@pytest.mark.parametrize("share", [0.02, 0.5, 1])
def test_noise_and_solid_green_are_lost_at_any_size(shape, share):
    assert RowTracker().update(as_mask(np.random.default_rng(0).random(shape) < share)).lost


@pytest.mark.parametrize(("tilt", "heading"), [(0, -12), (0, 5), (50, 4), (70, -3)])
def test_measures_are_on_the_ground(tilt, heading):
    camera = from_mounting(480, 320, 1000, 420, tilt)
    rows = RowTracker(camera).update(stripes(np.arange(-30, 30) * 400 + 70, heading, camera))
    slope = np.tan(np.radians(heading))
    assert rows.offset == pytest.approx(70 + slope * rows.ahead, abs=4)
    assert rows.heading == pytest.approx(heading, abs=0.7)
    assert rows.spacing == pytest.approx(400 / np.hypot(1, slope), abs=5)
    assert (rows.unit, rows.ahead > 0) == ("mm", tilt > 0)
    assert Rows.decode(rows.encode()) == rows


@pytest.mark.parametrize("seed", range(2000, 2006))
def test_forward_views_need_no_settings(seed):
    scene = forward_view(seed)
    rows = RowTracker().update(as_mask(scene.plants)).rows
    assert miss(rows, scene) < 0.05
    assert false_rows(rows, scene) == 0
    assert all(row[-1][1] >= 239 for row in rows)


def test_a_blotchy_mask_gives_the_rows_or_lost():
    scene = forward_view(2006)
    answers = [RowTracker().update(as_mask(blotched(scene.plants, n))) for n in range(20)]
    misses = [miss(rows.rows, scene) for rows in answers if not rows.lost]
    assert len(misses) >= 10
    assert max(misses) < 0.1


def test_a_lone_row_has_no_spacing():
    rows = RowTracker(ABOVE).update(stripes([120]))
    assert (places(rows), rows.spacing) == (pytest.approx([120], abs=3), None)


def test_a_row_at_the_very_edge_needs_a_spacing():
    assert RowTracker(ABOVE).update(stripes([340])).lost
    assert RowTracker(ABOVE, 420).update(stripes([340])).offset == pytest.approx(-80, abs=25)


def test_a_given_spacing_places_rows_that_show_no_plant():
    rows = RowTracker(ABOVE, 300).update(stripes([-280, 320]))
    assert places(rows) == pytest.approx([-280, 20, 320], abs=5)


def test_a_gap_in_one_row_does_not_double_the_spacing():
    tracker = RowTracker(ABOVE)
    tracker.update(stripes([-280, 20, 320]))
    gap = stripes([-280, 320])
    for frame in range(1, 60):
        rows = tracker.update(replace(gap, captured_ns=frame * 10**7))
        assert rows.lost or rows.offset == pytest.approx(20, abs=5)


@pytest.mark.parametrize(
    ("planted", "spacing"),
    [([-300, -100, 100, 220], 200), ([-300, 0, 300], 600), ([-250, 0, 330], None)],
)
def test_rows_off_the_pattern_are_reported_too(planted, spacing):
    found = np.array(places(RowTracker(ABOVE, spacing).update(stripes(planted))))
    assert all(np.abs(found - place).min() < 20 for place in planted)


def test_settings_that_cannot_work_are_refused():
    with pytest.raises(InputError, match="needs a calibration"):
        RowTracker(spacing_mm=375)
    with pytest.raises(InputError, match="mm apart, not 37"):
        RowTracker(ABOVE, 37.5)
    with pytest.raises(InputError, match="484×304"):
        RowTracker(ABOVE).update(as_mask(np.zeros((10, 10), bool)))
