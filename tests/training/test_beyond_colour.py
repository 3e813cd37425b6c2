import json

import numpy as np
import pytest

from fieldseg import Segmenter
from fieldseg.batch import Problems
from fieldseg.frame import Image
from fieldseg.segment.context import Context
from fieldseg.segment.tree import Tree
from fieldseg.simulation.field import Field
from fieldseg.simulation.painter import BANDS
from fieldseg.simulation.settings import FieldSettings
from fieldseg.training import context, multiband, network
from fieldseg.training.datasets import open_dataset
from fieldseg.training.methods import train_model
from fieldseg.training.metrics import confusion
from fieldseg.training.options import Options
from fieldseg.training.sample import Labelled
from tests.support import fieldseg
from tests.training.plots import in_memory, plot


def mossy(seed, bands=BANDS[:3]):
    field = Field(FieldSettings(seed=seed, width=240, height=200, mm_per_pixel=2, moss_per_m2=50))
    return Labelled(Image(field.pixels(0, bands), bands), field.mask(0).view(np.uint8))


def under_its_own_light(seed):
    """One picture's soil has the colour of another's leaves."""
    green = 90 + seed * 7 % 12 * 4
    image, labels = plot(seed, leaf=(120, 118, 80), noise=4)
    pixels = image.pixels + np.array([0, green - 100, 0])
    return Labelled(Image(pixels.astype(np.uint8)), labels)


def train(pictures, method, **options):
    return train_model(in_memory(pictures), method, Options(**options), Problems())


def iou(model, pictures, gains=(1, 1, 1)):
    segmenter = Segmenter(model)
    masks = (
        segmenter(*image) if gains == (1, 1, 1) else segmenter(image.pixels, "RGB8", gains)
        for image, _ in pictures
    )
    return np.mean([confusion(m, p.labels).iou for m, p in zip(masks, pictures, strict=True)])


@pytest.fixture
def brief(monkeypatch):
    monkeypatch.setattr(network, "_STEPS", 1000)
    monkeypatch.setattr(context, "DRAWN_CELLS", 40_000)
    monkeypatch.setitem(multiband.DRAWN_PIXELS, "forest", 4000)


def test_auto_takes_context_where_it_is_better_and_fast_enough(brief):
    pictures, unseen = (
        list(map(under_its_own_light, range(12))),
        list(map(under_its_own_light, range(20, 26))),
    )
    slow, hurried = (train(pictures, "auto", fps=fps) for fps in (1, 100_000))
    assert (type(slow.classifier), type(hurried.classifier)) == (Context, Tree)
    assert iou(slow, unseen) > iou(hurried, unseen) + 0.05
    assert train(pictures, "context").hash == slow.hash


def test_extra_bands_tell_moss_from_leaves(brief):
    pictures, unseen = [mossy(seed, BANDS) for seed in range(3)], [mossy(9, BANDS)]
    six, every = (train(pictures, "forest", features=which) for which in ("hsv", None))
    assert (six.classifier.bands, every.classifier.bands) == (BANDS[:3], BANDS)
    assert len(every.classifier.trees) == 200
    assert iou(every, unseen) > max(iou(six, unseen), 0.9)
    importance = every.provenance["importance"]
    assert "fluorescence" in max(importance, key=importance.get)


def test_red_and_nir_through_the_commands(data, tmp_path):
    model = tmp_path / "m.json"
    fieldseg("train", data / "red-nir/train", "--method", "svm-linear", "--out", model)
    scores = fieldseg("evaluate", data / "red-nir/test", "--model", model, "--json").stdout
    assert json.loads(scores)["mean_iou"] > 0.8
    assert "Bands: red, nir" in fieldseg("model", "show", model).stdout
    refused = fieldseg("replay", data / "rows/images/crop_row_001.JPG", "--model", model, status=1)
    assert "crop_row_001.JPG: no band 'nir'" in refused.stderr


def test_context_minds_the_light_less_than_exg(data):
    pictures = [sample.load() for sample in open_dataset(data / "soy/test")]
    lights = [(0.45, 0.5, 0.45), (2.2, 2, 2.2), (0.55, 0.5, 0.45), (1.8, 2, 2.2)]
    lost = {
        name: iou(name, pictures) - np.mean([iou(name, pictures, light) for light in lights])
        for name in ("exg", "context")
    }
    assert lost["context"] <= lost["exg"] / 2


@pytest.mark.parametrize("cover", [0, 1])
def test_context_invents_nothing_on_bare_soil_or_a_closed_canopy(cover):
    scene = FieldSettings(width=400, height=300, emergence=0, weeds_per_m2=0)
    if cover:
        scene = scene.model_copy(
            update={
                "emergence": 1,
                "crop_size_mm": 250,
                "row_spacing_mm": 50,
                "crop_spacing_mm": 40,
            }
        )
    field = Field(scene)
    assert field.mask(0).mean() == pytest.approx(cover, abs=0.001)
    assert Segmenter("context")(field.pixels(0)).mean() == pytest.approx(cover, abs=0.005)
