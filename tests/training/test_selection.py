import numpy as np
import pytest
from scipy import ndimage

from fieldseg.training.datasets import Problems
from fieldseg.training.paper import natural_cover, training_pixels
from fieldseg.training.sample import PLANT, SOIL, UNLABELLED
from fieldseg.training.selection import MAX_PLANT_WINDOWS, SELECTIONS, select_pixels
from tests.training.plots import in_memory, plot


def select(labels, selection, cover=None):
    return select_pixels(labels, selection, cover, np.random.default_rng(0))


@pytest.mark.parametrize("selection", SELECTIONS)
@pytest.mark.parametrize("cover", [0.05, 0.2, 0.33, 0.5])
def test_distinct_pixels_of_the_right_class_make_the_cover(selection, cover):
    labels = plot(1, size=120).labels
    labels[:, :9] = UNLABELLED
    plant, soil = select(labels, selection, cover)
    assert (labels.flat[plant] == PLANT).all() and (labels.flat[soil] == SOIL).all()
    assert len({*plant, *soil}) == len(plant) + len(soil)
    assert len(plant) / (len(plant) + len(soil)) == pytest.approx(cover, abs=0.01)  # whole windows


def test_every_plant_pixel_is_kept_while_soil_lasts():
    labels = plot(1).labels
    assert len(select(labels, "ALL", 0.33).plant) == labels.sum()


def test_brd_keeps_what_is_over_five_pixels_from_the_other_class():
    labels = plot(2).labels
    for chosen, label in zip(select(labels, "BRD"), (PLANT, SOIL), strict=True):
        far = ndimage.distance_transform_edt(labels == label) > 5
        assert np.array_equal(chosen, np.flatnonzero(far))


def test_roi_takes_a_limited_number_of_whole_windows():
    labels = np.zeros((150, 201), np.uint8)
    labels[:, :100] = PLANT
    plant, soil = select(labels, "ROI", 0.5)
    assert len(plant) == len(soil) == 25 * MAX_PLANT_WINDOWS
    for coordinates in np.divmod(np.r_[plant, soil].reshape(-1, 25), 201):
        assert (np.ptp(coordinates, axis=1) == 4).all()
    assert not len(select(labels[:3], "ROI").plant)


@pytest.mark.parametrize("selection", SELECTIONS)
def test_natural_cover_survives_the_selection(selection):
    samples = in_memory(map(plot, range(4)))
    pixels = training_pixels(samples, selection, None, 0, Problems())
    cover = pixels.plant_weight / pixels.weights.sum()
    assert cover == pytest.approx(natural_cover(samples, Problems()), abs=0.003)


def test_data_sets_weigh_the_same():
    red = plot(0, leaf=(250, 0, 0), noise=0)
    samples = in_memory([red], "small") + in_memory([plot(0, noise=0)] * 5, "large")
    pixels = training_pixels(samples, "ALL", 0.5, 0, Problems())
    from_small, from_large = pixels.weights[pixels.is_plant]
    assert from_small == pytest.approx(from_large)
