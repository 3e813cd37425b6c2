import numpy as np
import pytest

from fieldseg import Segmenter
from fieldseg.segment.develop import mosaic
from fieldseg.simulation.field import Field
from fieldseg.simulation.painter import BANDS
from fieldseg.simulation.settings import FieldSettings


def field(**settings):
    return Field(FieldSettings(**{"width": 600, "height": 400, "mm_per_pixel": 1} | settings))


def test_the_field_depends_on_its_seed_and_not_on_the_way_there():
    travelled = field()
    for position in (90_000, -500, 1200):
        travelled.pixels(position)
    assert np.array_equal(travelled.pixels(1000), field().pixels(1000))
    assert not np.array_equal(field(seed=1).mask(1000), field().mask(1000))


def test_new_ground_enters_at_the_top():
    quiet = field(noise=0)
    assert np.array_equal(quiet.pixels(1037.2)[37:], quiet.pixels(1000.2)[:-37])


@pytest.mark.parametrize("name", ["BayerRG8", "BayerGB8", "BayerBG12"])
@pytest.mark.parametrize("position", [500.2, 501.2])
def test_the_mosaic_stays_on_the_sensor(name, position):
    quiet = field(noise=0)
    assert np.array_equal(quiet.pixels(position, name), mosaic(quiet.pixels(position), name))


def test_plants_are_where_the_ground_says():
    weedy = field(weeds_per_m2=60)
    mask, (left, top) = weedy.mask(3000), weedy.to_ground(0, 0, 3000)
    plants = [plant for plant in weedy.ground.plants(2810, 3190) if abs(plant.x_mm) < 295]
    assert {plant.is_crop for plant in plants} == {True, False}
    assert all(mask[round(top - p.y_mm), round(p.x_mm - left)] for p in plants)


@pytest.mark.parametrize("model", ["exg", "default"])
def test_the_built_in_models_find_the_true_mask(model):
    scene = field(shadows_per_m2=10)
    found, truth = Segmenter(model)(scene.pixels(0, "BayerRG8"), "BayerRG8"), scene.mask(0)
    assert (found & truth).sum() / (found | truth).sum() > 0.8


def test_moss_fools_colour_and_not_fluorescence():
    mossy = field(moss_per_m2=60, shadows_per_m2=0)
    pixels, truth = mossy.pixels(0, BANDS), mossy.mask(0)
    moss = Segmenter("exg")(pixels, BANDS) & ~truth
    assert moss.sum() > truth.sum() / 2
    assert np.median(pixels[moss, 4]) < np.median(pixels[truth, 4]) / 1.5
