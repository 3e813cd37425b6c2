import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fieldseg import Segmenter
from fieldseg.errors import InputError
from fieldseg.frame import PIXEL_FORMATS, Frame, Gains
from fieldseg.segment import reference
from fieldseg.segment.features import CHANNELS, INDICES
from fieldseg.segment.lanes import WIDE
from fieldseg.segment.model import Model, load_model
from fieldseg.segment.table_cache import table_for
from fieldseg.segment.tree import Leaf, Tree
from tests.segment.trees import noise, random_tree, red_from_blue
from tests.support import ROOT

THRESHOLDS = {
    "exg": 0.0625,
    "exr": 0.05,
    "cive": 8.0,
    "exgr": 0.0,
    "ngrdi": 0.0,
    "veg": 1.1,
    "mexg": 0.07,
}
TREES = {
    **{
        name: Tree.stump(name, threshold, plant_above=name not in ("exr", "cive"))
        for name, threshold in THRESHOLDS.items()
    },
    "seven indices": random_tree(INDICES, 5),
    "18 channels": random_tree(CHANNELS, 6),
    "plant is not green": Tree.stump("exg", 0.1, plant_above=False),
    "all plant": Tree(features=("exg",), nodes=(Leaf(plant=True),)),
    "all soil": Tree(features=("exg",), nodes=(Leaf(plant=False),)),
    "default": load_model("default").classifier,
}

heights = st.integers(1, 40)
widths = st.integers(1, 40) | st.integers(120, 300)


@cache
def compiled(median=1, threads=1):
    return Segmenter(red_from_blue(median), threads)


@pytest.mark.parametrize("name", TREES)
def test_compiled_equals_reference_on_every_colour(name):
    slabs = list(reference.disagreements(Model(median=1, classifier=TREES[name])))
    assert len(slabs) == 256
    assert not any(slabs)


def test_a_threshold_between_two_float32s_is_not_rounded():
    colour = np.array([[[50, 101, 50]]], np.uint8)
    just_below = float(np.nextafter(float(np.float32(102 / 201)), 0))
    model = Model(median=1, classifier=Tree.stump("exg", just_below))
    assert reference.segment(model, colour).all()
    assert Segmenter(model)(colour).all()


@given(heights, widths, st.sampled_from(range(1, 16, 2)))
@example(1, 1, 15)
@example(1, 128, 9)
@example(129, 1, 3)
def test_the_median_is_opencvs(height, width, size):
    pixels = noise((height, width, 3))
    expected = cv2.medianBlur(compiled()(pixels).view(np.uint8), size)
    assert np.array_equal(compiled(size)(pixels), expected)
    assert np.array_equal(reference.segment(red_from_blue(size), pixels), expected)


@pytest.mark.parametrize("cell", ["RGGB", "GRBG", "GBRG", "BGGR"])
@given(heights, widths)
def test_bayer_equals_demosaic_then_segment(cell, height, width):
    raw = noise((height, width))
    rgb = cv2.cvtColor(raw, getattr(cv2, f"COLOR_Bayer{cell}2RGB"))
    # CIVE weighs all three channels, each differently.
    for segmenter in (compiled(), cive()):
        assert np.array_equal(segmenter(raw, f"Bayer{cell[:2]}8"), segmenter(rgb, "RGB8"))


@cache
def cive():
    return Segmenter(Model(median=1, classifier=Tree.stump("cive", 20.0)))


def test_bayer_rg_has_red_at_its_top_left():
    raw = np.full((8, 256), 100, np.uint8)
    raw[::2, ::2] = 20
    raw[1::2, 1::2] = 200
    assert compiled()(raw, "BayerRG8").all()
    assert not compiled()(raw, "BayerBG8").any()


@pytest.mark.parametrize("name", PIXEL_FORMATS)
@given(heights, widths, st.integers(0, 9), st.tuples(*[st.just(1.0) | st.floats(0.3, 16)] * 3))
def test_every_format_with_padding_and_gains(name, height, width, padding, gains):
    layout = PIXEL_FORMATS[name]
    memory = noise((height, width * layout.channels + padding), 1, 2**layout.bits, layout.dtype)
    pixels = memory[:, : width * layout.channels].reshape(layout.shape(height, width))
    expected = reference.segment(red_from_blue(3), pixels, name, Gains(*gains))
    assert np.array_equal(compiled(3)(pixels, name, gains), expected)
    bits, count = compiled(3).packed(Frame(pixels, name, 0, 0, 0, Gains(*gains)))
    assert np.array_equal(bits, np.packbits(expected, axis=1))
    assert count == expected.sum()


@pytest.mark.parametrize(
    "arrange",
    [np.flipud, np.fliplr, np.asfortranarray, lambda a: a[::2, ::2], lambda a: a[..., ::-1]],
)
def test_any_memory_layout(arrange):
    pixels = arrange(noise((30, 400, 3)))
    assert np.array_equal(compiled(3)(pixels), compiled(3)(pixels.copy()))


def test_the_callers_array_stays_writable():
    pixels = noise((8, 200, 3))
    compiled()(pixels)
    assert pixels.flags.writeable


@pytest.mark.parametrize("threads", [2, 3, 7])
def test_threads_give_the_same_bits(threads):
    raw = noise((1217, 1937))
    expected = compiled(15)(raw, "BayerGB8")
    assert np.array_equal(compiled(15, threads)(raw, "BayerGB8"), expected)
    assert compiled(15, threads).packed(Frame(raw, "BayerGB8", 0, 0, 0))[1] == expected.sum()


def test_one_segmenter_serves_many_threads():
    pictures = [noise((300, 500 + seed % 2, 3), seed) for seed in range(16)]
    with ThreadPoolExecutor(4) as pool:
        masks = list(pool.map(compiled(5), pictures))
    for picture, mask in zip(pictures, masks, strict=True):
        assert np.array_equal(mask, reference.segment(red_from_blue(5), picture))


@pytest.mark.parametrize(
    ("pixels", "name"),
    [
        (np.zeros((4, 4, 3), float), "RGB8"),
        (np.zeros((4, 4), np.uint8), "RGB8"),
        (np.zeros((4, 4, 3), np.uint8), "BayerRG8"),
        (np.zeros((4, 4), np.uint8), "BayerRG12"),
        (np.zeros((0, 4, 3), np.uint8), "RGB8"),
        (np.zeros((4, 4), np.uint8), "Mono8"),
    ],
)
def test_a_wrong_array_is_refused(pixels, name):
    with pytest.raises(InputError, match=name):
        compiled()(pixels, name)


@pytest.mark.parametrize("features", ["", "+avx2"])
def test_the_kernels_are_right_on_a_generic_cpu(features):
    if features and not WIDE:
        pytest.skip("the other tests use this processor's narrow vectors already")
    chosen = (
        "(padding_and_gains and (RGB8 or BGRa8 or GR12)) or (every_colour and (veg or default))"
        " or frames or median_is_opencvs"
    )
    files = [__file__, *(ROOT / f"tests/segment/test_{n}.py" for n in ("context", "multiband"))]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *files, "-k", chosen],
        env=os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout


def test_a_cached_table_is_used_and_a_damaged_one_is_not(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    bake = table_for.__wrapped__
    fresh = bake(TREES["veg"])
    (path,) = tmp_path.rglob("*.npz")
    written = path.stat().st_ino
    assert bake(TREES["veg"]).screen == fresh.screen
    assert path.stat().st_ino == written
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert np.array_equal(bake(TREES["veg"]).bits, fresh.bits)
    assert path.stat().st_ino != written


def test_a_warm_start_loads_the_kernels_without_readying_the_compiler():
    script = (
        "import fieldseg, sys; fieldseg.Segmenter('exg'); fieldseg.Segmenter('context');"
        "print('numba.np.arraymath' in sys.modules)"
    )
    starts = [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)]
    assert starts[1] == "False\n"
