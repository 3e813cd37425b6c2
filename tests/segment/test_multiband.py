import json
import subprocess
import sys
from functools import cache

import cv2
import numpy as np
import pytest

from fieldseg import Segmenter, Subscriber
from fieldseg.errors import InputError
from fieldseg.frame import RGB, Frame, Image
from fieldseg.segment import band_engine, reference
from fieldseg.segment.bands import HSV_FEATURES, all_features, band_features
from fieldseg.segment.grey_median import grey_median
from fieldseg.segment.model import Model, parse_model
from fieldseg.simulation.field import Field
from fieldseg.simulation.painter import BANDS
from fieldseg.simulation.settings import FieldSettings
from fieldseg.training.multiband import ESTIMATORS, export
from tests.daemon.harness import SMALL, daemon
from tests.segment.trees import noise
from tests.support import free_endpoint, mutated

FIELD = Field(FieldSettings(width=150, height=140, mm_per_pixel=3, moss_per_m2=10))
FIVE_MODELS = [
    ("svm-linear", RGB),
    ("svm-rbf", RGB),
    ("svm-linear", BANDS),
    ("forest", RGB),
    ("forest", BANDS),
]


def rows_of(image, features):
    return band_features(image, features).reshape(len(features), -1).T


@cache
def fitted(method, bands):
    """Some labels are wrong and some rows repeat, for deep trees and mixed leaves."""
    features = HSV_FEATURES if bands == RGB else all_features(bands)
    values = rows_of(Image(FIELD.pixels(0, bands), bands), features)[::40].repeat(2, axis=0)
    labels = FIELD.mask(0).ravel()[::40].repeat(2) ^ (noise(len(values)) < 20)
    estimator = ESTIMATORS[method](0).fit(values, labels)
    text = Model(median=1, classifier=export(estimator, bands, features)).to_json()
    return estimator, parse_model(text, method)


@pytest.mark.parametrize(("method", "bands"), [*FIVE_MODELS, ("svm-rbf", BANDS)])
def test_compiled_and_reference_give_scikit_learns_labels(method, bands):
    estimator, model = fitted(method, bands)
    for pixels in (FIELD.pixels(900, bands), noise((31, 33, len(bands)))):
        expected = estimator.predict(rows_of(Image(pixels, bands), model.classifier.features))
        assert np.array_equal(Segmenter(model)(pixels, bands).ravel(), expected)
        assert np.array_equal(reference.segment(model, pixels, bands).ravel(), expected)
    assert 0.01 < Segmenter(model)(FIELD.pixels(900, bands), bands).mean() < 0.6


def test_strips_leave_no_seams(monkeypatch):
    monkeypatch.setattr(band_engine, "_PIXELS_AT_A_TIME", 1)
    model, raw = fitted("forest", RGB)[1].replace(median=7), FIELD.pixels(0, "BayerRG8")
    expected = reference.segment(model, raw, "BayerRG8")
    bits, count = Segmenter(model).packed(Frame(raw, "BayerRG8", 0, 0, 0))
    assert np.array_equal(bits, np.packbits(expected, axis=1))
    assert count == expected.sum() > 0


def test_bands_are_found_by_name_at_any_depth():
    segmenter, pixels = Segmenter(fitted("svm-linear", BANDS)[1]), FIELD.pixels(0, BANDS)
    expected = segmenter(pixels, BANDS)
    assert np.array_equal(segmenter(pixels[..., ::-1], BANDS[::-1]), expected)
    assert np.array_equal(segmenter(pixels * np.uint16(257), BANDS), expected)
    assert np.array_equal(segmenter(pixels / 255, BANDS), expected)


def test_a_missing_band_is_refused_by_name():
    with pytest.raises(InputError, match="no band 'nir' or 'fluorescence'; the picture has red"):
        Segmenter(fitted("svm-linear", BANDS)[1])(FIELD.pixels(0), "RGB8")
    with pytest.raises(InputError, match="no band 'green' or 'blue'"):
        Segmenter("exg")(noise((4, 4, 2)), ("red", "nir"))


def test_features_are_what_their_names_say():
    image = Image(np.array([[[50, 150], [0, 0]]], np.uint8), ("red", "nir"))
    assert band_features(image, ["ndvi", "nir/red"]).tolist() == [[[0.5, 0]], [[3, 0]]]
    rgb = noise((40, 40, 3))
    hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)
    expected = np.dstack([hsv, cv2.medianBlur(hsv, 15)])
    assert np.array_equal(np.dstack(band_features(Image(rgb), HSV_FEATURES)), expected)


@pytest.mark.parametrize("seed", range(40))
def test_the_grey_median_is_opencvs(seed):
    rng = np.random.default_rng(seed)
    shape, size = rng.integers(1, rng.choice([4, 90]), 2), int(rng.choice([3, 9, 15, 15]))
    spread = rng.choice([0, 3, 60, 1000])
    levels = rng.normal(rng.choice([0, 31.5, 128, 255]), spread, shape).clip(0, 255).astype("u1")
    assert np.array_equal(grey_median(levels, size), cv2.medianBlur(levels, size))


@pytest.mark.parametrize(("key", "value"), [("gamma", 1e308), ("scale", [1e-320] * 6)])
def test_an_svm_that_would_overflow_is_refused(key, value):
    document = fitted("svm-rbf", RGB)[1].model_dump()
    document["classifier"][key] = value
    with pytest.raises(InputError, match=f"m: .*{key}.* than or equal"):
        parse_model(json.dumps(document), "m")


def test_a_damaged_forest_is_refused_or_stays_in_bounds():
    model = fitted("forest", RGB)[1]
    small = model.replace(
        classifier=model.classifier.model_copy(update={"trees": model.classifier.trees[:2]})
    )
    text, pixels, survivors = small.to_json().encode(), noise((9, 9, 3)), 0
    for seed in range(400):
        try:
            damaged = parse_model(mutated(text, seed).decode("latin-1"), "m")
        except InputError:
            continue
        survivors += 1
        assert np.array_equal(Segmenter(damaged)(pixels), reference.segment(damaged, pixels))
    assert 0 < survivors < 400


def test_no_model_needs_scikit_learn_to_run(tmp_path):
    for number, kind in enumerate(FIVE_MODELS):
        fitted(*kind)[1].save(tmp_path / f"{number}.json")
    script = "import sys; sys.modules['sklearn'] = None; import fieldseg\n"
    script += "for path in sys.argv[1:]: fieldseg.Segmenter(path)"
    subprocess.run([sys.executable, "-c", script, *tmp_path.iterdir(), "context"], check=True)


def test_the_daemon_runs_a_multiband_forest(tmp_path):
    endpoint, model = free_endpoint(), fitted("forest", BANDS)[1]
    model.save(tmp_path / "m.json")
    settings = f"{SMALL}bands = {list(BANDS)}\n"
    with (
        Subscriber(endpoint) as masks,
        daemon(tmp_path, endpoint, settings=settings, model="m.json"),
    ):
        mask = masks.receive(90)
    assert (mask.model_hash, mask.width) == (model.hash, 322)
    assert 0.01 < mask.plant_cover < 0.5
