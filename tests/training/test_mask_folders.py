import cv2
import numpy as np
import pytest
from PIL import Image

from fieldseg.errors import InputError
from fieldseg.training.datasets import Problems, load_each, open_dataset
from fieldseg.training.datasets.strokes import Stroke, Strokes, strokes_path
from fieldseg.training.sample import PLANT, SOIL, UNLABELLED
from tests.training.labelled_sets import MASK, PLANTS, SCENE, labels_of, mask_folder, paint, save


def indexed(indices, palette):
    picture = Image.fromarray(indices.astype(np.uint8))
    picture.putpalette(palette)
    return picture


def softened(pixels):
    return cv2.GaussianBlur(pixels, (3, 3), 0.6)


MASKS = {
    "0/255": MASK,
    "0/1": PLANTS.view(np.uint8),
    "1-bit": PLANTS,
    "16-bit": PLANTS * np.uint16(65535),
    "16-bit 0/1": PLANTS * np.uint16(1),
    "palette": indexed(PLANTS, [0, 0, 0, 128, 0, 0]),
    "palette, white first": indexed(~PLANTS, [255, 255, 255, 0, 0, 0]),
    "grey as colour": paint((255, 255, 255), (0, 0, 0)),
    "red on black": paint((255, 0, 0), (0, 0, 0)),
    "green on brown": paint((0, 200, 0), (120, 70, 20)),
    "opaque alpha": paint((255, 255, 255, 255), (0, 0, 0, 255)),
    "on transparent": paint((255, 255, 255, 255), (255, 255, 255, 0)),
    "anti-aliased": softened(MASK),
    "anti-aliased colour": softened(paint((0, 255, 0), (0, 0, 0))),
}


@pytest.mark.parametrize("form", MASKS)
def test_each_form_of_mask_equals_its_clean_twin(tmp_path, form):
    assert np.array_equal(labels_of(mask_folder(tmp_path, MASKS[form])), PLANTS)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/a.JPG", "masks/a_mask.png"),
        ("images/a.tif", "masks/a.jpg"),
        ("Images/día 1/Rübe 2.bmp", "Masks/día 1/Ru\u0308be 2.PNG"),
        ("images/may/a.png", "masks/a.tiff"),
        ("a.jpg", "a_mask.png"),
        ("a.jpg", "a.png"),
        ("p1_rgb.png", "p1_label.png"),
        ("images/a.jpg", "masks/a.jpg.png"),
    ],
)
def test_names_pair_up_among_litter(tmp_path, image, mask):
    for path in save(tmp_path / image, SCENE), save(tmp_path / mask, MASK):
        path.with_name("Thumbs.db").write_text("litter")
        path.with_name(f"._{path.name}").write_text("litter")
    assert np.array_equal(labels_of(tmp_path), PLANTS)


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
@pytest.mark.parametrize("drawn_on", ["upright", "stored", "stored with a tag"])
def test_a_mask_stays_on_its_rotated_picture(tmp_path, orientation, turns, drawn_on):
    save(tmp_path / "images/a.jpg", np.rot90(SCENE, turns), orientation)
    mask = MASK if drawn_on == "upright" else np.rot90(MASK, turns)
    save(tmp_path / "masks/a.png", mask, orientation if "tag" in drawn_on else None)
    assert np.array_equal(labels_of(tmp_path), PLANTS)


@pytest.mark.parametrize(
    ("plant", "soil", "rest", "classes"),
    [
        ([1], [0], [255], {}),
        ([255], [0], [128], {"ignore": ("128",)}),
        ([2], [1], [0], {"plant": ("2",), "soil": ("1",)}),
        ([0, 255, 0], [255, 0, 0], [0, 0, 0], {"soil": ("#FF0000",)}),
        ([255, 255, 255, 255], [0, 0, 0, 255], [0, 0, 0, 0], {}),
    ],
)
def test_partial_masks(tmp_path, plant, soil, rest, classes):
    mask, expected = paint(plant, soil), PLANTS.astype(np.uint8)
    mask[:, 35:], expected[:, 35:] = rest, UNLABELLED
    assert np.array_equal(labels_of(mask_folder(tmp_path, mask.squeeze()), **classes), expected)


def test_a_dab_on_one_plant_does_not_make_the_others_soil(tmp_path):
    dab = np.zeros_like(MASK)
    dab[6:10, 8:12] = 255
    with pytest.raises(InputError, match="look partial"):
        open_dataset(mask_folder(tmp_path, dab))
    assert np.array_equal(labels_of(tmp_path, rest="soil"), dab > 0)


def test_unclear_polarity_and_classes_are_asked_about(tmp_path):
    with pytest.raises(InputError, match=r"a\.png.*inverted"):
        open_dataset(mask_folder(tmp_path, ~MASK))
    assert np.array_equal(labels_of(tmp_path, plant=("0",)), PLANTS)
    three = MASK.copy()
    three[20:44, 30:40] = 128
    with pytest.raises(InputError, match=r"a\.png: cannot tell whether '128'"):
        open_dataset(mask_folder(tmp_path, three))
    assert np.array_equal(labels_of(tmp_path, plant=("128,255",)), PLANTS)


def test_a_batch_names_each_bad_file_and_does_the_rest(tmp_path):
    for name in "a", "b", "alone", "orphan", "cut":
        mask_folder(tmp_path, name=name)
    mask_folder(tmp_path, MASK * 0, "bare")
    mask_folder(tmp_path, MASK[:40], "small")
    mask_folder(tmp_path, ~MASK, "inverted")
    (tmp_path / "masks/alone.png").unlink()
    (tmp_path / "images/orphan.png").unlink()
    (tmp_path / "masks/cut.png").write_bytes(b"\x89PNG")
    problems = Problems()
    done = load_each(open_dataset(tmp_path), lambda _, each: each.labels.sum(), problems)
    assert {sample.name: area for sample, area in done} == {
        "a.png": 432,
        "b.png": 432,
        "bare.png": 0,
    }
    causes = ["alone.png: it has no mask", "cut.png: damaged", "inverted.png: what the mask"]
    causes += ["orphan.png: it has no picture", "small.png: the labels are 64×40"]
    assert all(cause in told for cause, told in zip(causes, problems.messages, strict=True))
    with pytest.raises(InputError, match="5 files"):
        problems.raise_if_any()


@pytest.mark.parametrize(
    ("legend", "text"),
    [
        ("labelmap.txt", "# label:color_rgb\r\nbackground:0,0,0::\r\nweed:128,0,0::\r\n"),
        ("class_names.txt", "_background_\nweed\n"),
    ],
)
def test_voc(tmp_path, legend, text):
    expected = PLANTS.astype(np.uint8)
    expected[0] = UNLABELLED
    palette = [0, 0, 0, 128, 0, 0, *[9] * 759, 224, 224, 192]
    save(tmp_path / "SegmentationClass/a.png", indexed(expected, palette))
    save(tmp_path / "SegmentationObject/a.png", ~MASK)
    for name in "a", "unlabelled":
        save(tmp_path / f"JPEGImages/{name}.jpg", SCENE)
    (tmp_path / legend).write_text(text)
    assert np.array_equal(labels_of(tmp_path), expected)
    assert PLANT not in labels_of(tmp_path, ignore=("weed",))


def test_strokes_label_only_what_they_touch(tmp_path):
    strokes = (
        Stroke(label="plant", radius=3, points=((10, 10), (18, 10))),
        Stroke(label="soil", radius=4, points=((55, 30),)),
        Stroke(label="erase", radius=1, points=((14, 0), (14, 20))),
    )
    for name in "may/a.jpg", "untouched.jpg":
        save(tmp_path / name, SCENE)
    Strokes(width=64, height=48, strokes=strokes).save(strokes_path(tmp_path, "may/a.jpg"))
    Strokes(width=64, height=48).save(strokes_path(tmp_path, "untouched.jpg"))
    assert (tmp_path / "labels/may/a.jpg.strokes.json").exists()
    labels = labels_of(tmp_path)
    assert labels[10, [10, 14, 18, 25]].tolist() == [PLANT, UNLABELLED, PLANT, UNLABELLED]
    assert np.count_nonzero(labels == SOIL) == pytest.approx(np.pi * 4**2, rel=0.15)


def test_thin_coloured_leaves_survive_jpeg(tmp_path):
    leaves = np.zeros(PLANTS.shape, bool)
    leaves[:, np.arange(64) % 11 < 5] = True
    save(tmp_path / "images/a.png", paint((60, 140, 50), (120, 90, 70), leaves))
    save(tmp_path / "masks/a.jpg", paint((0, 255, 0), (0, 0, 0), leaves))
    assert np.array_equal(labels_of(tmp_path), leaves)
