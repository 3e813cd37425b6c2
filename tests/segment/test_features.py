import cv2
import numpy as np
import pytest

from fieldseg.segment.features import CHANNELS, COLOUR_FEATURES, INDICES, colour_features
from tests.segment.trees import noise


def test_indices_match_values_worked_by_hand():
    values = colour_features(np.array([50, 100, 50], np.uint8), INDICES)
    assert dict(zip(INDICES, values, strict=True)) == pytest.approx(
        {
            "exg": 0.5,
            "exr": -0.175,
            "cive": -21.013,
            "exgr": 0.675,
            "ngrdi": 1 / 3,
            "veg": 2,
            "mexg": 0.33225,
        }
    )
    assert colour_features(np.array([80, 100, 20], np.uint8), ["veg"]) == pytest.approx(1.983335)


def test_every_feature_is_finite_at_the_corners_of_the_cube():
    corners = (np.indices((2, 2, 2)).reshape(3, -1).T * 255).astype(np.uint8)
    assert np.isfinite(colour_features(corners, COLOUR_FEATURES)).all()


def test_black_has_the_ratios_of_grey():
    ratios = [name for name in INDICES if name != "cive"]
    black, grey = colour_features(np.array([[0, 0, 0], [90, 90, 90]], np.uint8), ratios)
    assert black == pytest.approx(grey)


def test_the_18_channels_are_opencvs():
    rgb = noise((50, 200, 3))
    assert len(CHANNELS) == 18
    for space in ("YCrCb", "HLS", "HSV", "Lab", "Luv"):
        names = [name for name in CHANNELS if name.startswith(space.lower())]
        theirs = cv2.cvtColor(rgb, getattr(cv2, f"COLOR_RGB2{space}"))
        difference = abs(colour_features(rgb, names) - theirs)
        assert np.minimum(difference, abs(180 - difference)).max() <= (space == "HLS")


def test_a_colours_features_do_not_depend_on_its_place():
    colours = noise((3000, 3))
    one_by_one = [colour_features(colour, CHANNELS) for colour in colours]
    assert np.array_equal(colour_features(colours, CHANNELS), one_by_one)
