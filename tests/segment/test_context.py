from functools import cache

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fieldseg import Segmenter
from fieldseg.frame import PIXEL_FORMATS, Frame, Gains
from fieldseg.segment import reference
from fieldseg.segment.context import Context
from fieldseg.segment.context_features import CELL_INPUTS, PIXEL_INPUTS, context_inputs
from fieldseg.segment.model import Model
from tests.segment.trees import noise


@cache
def random_model(size, median):
    """Weights up to `size`: the largest make every sum saturate."""
    rng = np.random.default_rng(size)
    shapes = {"hidden": (5, CELL_INPUTS + 1), "steering": (4, 6), "voters": (4, PIXEL_INPUTS)}
    layers = {name: rng.integers(-size, size, shape) for name, shape in shapes.items()}
    layers["hidden"][:, 0] //= 32
    layers["steering"][:, 0] = abs(layers["steering"][:, 0]) // 8
    context = Context(**{name: layer.tolist() for name, layer in layers.items()}, threshold=0)
    middle = np.median(context.scores(context_inputs(noise((40, 200, 3)))))
    return Model(median=median, classifier=context.model_copy(update={"threshold": int(middle)}))


@settings(max_examples=40)
@given(
    st.integers(1, 60),
    st.integers(1, 9) | st.integers(126, 300),
    st.sampled_from(["RGB8", "BGRa8", "BayerGR8"]),
    st.sampled_from([(4000, 1), (32767, 1), (4000, 5)]),
)
@example(1, 128, "RGB8", (4000, 5))
def test_random_frames_match_the_reference(height, width, name, kind):
    model, gains = random_model(*kind), Gains(1.2, 1, 0.9)
    pixels = noise(PIXEL_FORMATS[name].shape(height, width), height)
    expected = reference.segment(model, pixels, name, gains)
    assert np.array_equal(Segmenter(model)(pixels, name, gains), expected)
    assert Segmenter(model).packed(Frame(pixels, name, 0, 0, 0, gains))[1] == expected.sum()


def test_frames_of_extreme_colours_overflow_nothing():
    patches = (noise((6, 20, 3)) > 127).astype(np.uint8) * 255
    for size in (1, 40):
        pixels = np.tile(patches.repeat(size, 0).repeat(size, 1), (1, 7, 1))[:, :800]
        model = random_model(4000, 1)
        expected = reference.segment(model, pixels)
        assert 0 < expected.mean() < 1
        assert np.array_equal(Segmenter(model)(pixels), expected)


@pytest.mark.parametrize("threads", [2, 3])
def test_threads_give_the_same_bits(threads):
    raw, model = noise((1001, 1003)), random_model(4000, 5)
    assert np.array_equal(
        Segmenter(model, threads)(raw, "BayerRG8"), Segmenter(model)(raw, "BayerRG8")
    )
