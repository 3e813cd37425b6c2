"""Files as each format version wrote them. They never change, and must keep their meaning."""

from pathlib import Path

import numpy as np
import pytest

from fieldseg import Segmenter
from fieldseg.consumers.calibration import load_calibration
from fieldseg.recording.reader import read_recording
from fieldseg.training.datasets.strokes import Strokes

FIRST = Path(__file__).with_name("1")
MODELS = {
    "tree": ("69b566f5fcb28791", 1116),
    "forest": ("40328b45eb51667e", 3595),
    "svm-linear": ("f15a88878cef61f1", 1225),
    "svm-rbf": ("d71d6213c7600d2b", 3731),
    "context": ("24971154ad1b6206", 1819),
}


@pytest.mark.parametrize("kind", MODELS)
def test_a_model_keeps_its_hash_and_its_mask(kind):
    y, x, band = np.indices((24, 160, 5))
    pixels = (40 + (x * (band + 2) + y * (7 - band)) % 170).astype(np.uint8)
    segmenter = Segmenter(FIRST / f"{kind}.json")
    mask = segmenter(pixels, ("red", "green", "blue", "nir", "fluorescence"))
    assert (segmenter.model.hash, mask.sum()) == MODELS[kind]


def test_a_recording():
    ((frame, model),) = read_recording(FIRST / "recording.mcap")
    assert frame.pixels.ravel().tolist() == list(range(0, 2400, 100))
    assert (frame.pixel_format, frame.frame_id, frame.gains) == ("BayerRG12", 7, (1.5, 1, 2))
    assert model.median == 3


def test_a_calibration():
    corner = load_calibration(FIRST / "calibration.json").to_ground([[0, 0]])
    assert corner[0] == pytest.approx([-387, 243], abs=0.5)


def test_strokes():
    strokes = Strokes.load(FIRST / "a.png.strokes.json").strokes
    assert [(stroke.label, stroke.radius) for stroke in strokes] == [("plant", 4), ("soil", 2.5)]
