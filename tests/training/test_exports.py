import gc
import random
import re
import shutil
import tempfile
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco_mask

from fieldseg.errors import InputError
from fieldseg.training.datasets import Classes, open_dataset
from fieldseg.training.datasets.classes import obvious_role
from fieldseg.training.datasets.coco import _unpacked
from fieldseg.training.datasets.shapes import polygon
from fieldseg.training.sample import PLANT, SOIL, UNLABELLED
from tests.training import labelled_sets as sets
from tests.training.labelled_sets import EXPORTS, PLANTS, SCENE, export, labels_of


@pytest.mark.parametrize("name", EXPORTS)
def test_each_export_equals_its_clean_twin_as_folder_file_and_zip(tmp_path, name):
    folder = export(tmp_path / "Rübe 1", name)
    shutil.make_archive(tmp_path / "set", "zip", tmp_path, folder.name)
    for path in folder, folder / name, tmp_path / "set.zip":
        assert np.array_equal(labels_of(path), PLANTS)


def test_labelme_with_its_picture_inside(tmp_path):
    text = EXPORTS["labelme-mask.json"][:-1] + f', "imageData": "{sets.png_text(SCENE)}"}}'
    (tmp_path / "a.json").write_text(text)
    image, labels = open_dataset(tmp_path)[0].load()
    assert np.array_equal(image.pixels, SCENE) and np.array_equal(labels, PLANTS)


def test_a_few_boxes_leave_the_rest_unlabelled(tmp_path):
    boxes = [sets.cvat_box("plant", 8, 6, 12, 10), sets.cvat_box("soil", 50, 40, 70, 60)]
    expected = np.full(PLANTS.shape, UNLABELLED)
    expected[6:10, 8:12], expected[40:, 50:] = PLANT, SOIL
    assert np.array_equal(labels_of(export(tmp_path, "a.xml", sets.cvat(boxes))), expected)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xml", sets.cvat([sets.cvat_box("plant", *sets.LEAVES[0])]), "marked with boxes"),
        ("a.json", sets.coco([[[8, 6, 12, 6, 12, 10]]]), "look partial"),
        ("a.json", sets.coco(sets.POLYGONS, "thing"), "whether 'thing'"),
        ("a.json", sets.coco(sets.POLYGONS, images=["b.png"]), "none of its pictures"),
        ("a.json", sets.coco([{"size": [48, 64], "counts": "52"}]), "do not add up"),
        ("a.json", sets.coco([[[0, 0, 1e9, 0, 5, 5]]]), "less than or equal"),
        ("a.json", sets.coco([[[0, 0, 9e4, 9e4] * 50]]), "longer than the limit"),
        ("a.json", "[" * 100_000, "recursion limit"),
        ("a.xml", "<annotations>" + "<a>" * 100_000, "nested deeper"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "bb">]><annotations>&b;</annotations>', "entities"),
        ("a.xml", "<annotations><track/></annotations>", "CVAT for video"),
        ("a.xml", '<?xml version="1.0" encoding="utf-9"?><annotations/>', "not valid XML"),
    ],
    ids=lambda value: value[:24],
)
def test_what_is_unclear_or_past_a_limit_is_refused(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=f"{tmp_path}.*{cause}"):
        labels_of(export(tmp_path, name, text))


def test_pictures_that_nobody_has_labelled_yet_are_not_soil(tmp_path):
    names = [sets.save(tmp_path / f"{stem}.png", SCENE).name for stem in "bcd"]
    (tmp_path / "a.json").write_text(sets.coco(sets.POLYGONS, images=names))
    with pytest.raises(InputError, match="most pictures have no label"):
        open_dataset(tmp_path)
    assert len(open_dataset(tmp_path, Classes(rest="soil"))) == 3


def test_a_missing_picture_does_not_borrow_its_namesake(tmp_path):
    sets.save(tmp_path / "may/a.png", SCENE)
    (tmp_path / "a.json").write_text(sets.coco(sets.POLYGONS, images=["may/a.png", "june/a.png"]))
    june, may = open_dataset(tmp_path)
    assert np.array_equal(may.load().labels, PLANTS)
    with pytest.raises(InputError, match=r"'june/a\.png' is missing"):
        june.load()


def test_class_names(tmp_path):
    names = "Weeds", "soy_plant", "crop residue", "plant pot", "non-plant", "__ignore__"
    assert list(map(obvious_role, names)) == [PLANT, PLANT, SOIL, None, None, UNLABELLED]
    export(tmp_path, "a.json", sets.coco(sets.POLYGONS, "Rübe, jung"))
    assert np.array_equal(labels_of(tmp_path, plant=("rübe, jung",)), PLANTS)
    with pytest.raises(InputError, match="did you mean"):
        labels_of(tmp_path, plant=("rube jung",))


@given(arrays(bool, (9, 40)))
def test_compressed_runs_agree_with_pycocotools(mask):
    packed = coco_mask.encode(np.asfortranarray(mask))["counts"].decode()
    assert _unpacked(packed) == sets.runs(mask.T)


def test_polygons_agree_with_pycocotools():
    for points in np.random.default_rng(0).uniform(-10, 80, (100, 5, 2)):
        ours = np.zeros((48, 64), np.uint8)
        polygon(points, (64, 48)).paint(ours, 1)
        (theirs,) = coco_mask.frPyObjects([points.ravel().tolist()], 48, 64)
        assert np.array_equal(ours, coco_mask.decode(theirs))


@pytest.mark.parametrize("name", EXPORTS)
def test_mangled_exports_never_crash(tmp_path, name):
    chance, folder = random.Random(0), export(tmp_path, name)
    tokens = re.findall(r"[\w.]+|[^\w.]", EXPORTS[name])
    junk = [
        "",
        "-1",
        "0",
        "0.5",
        "99999",
        "1e999",
        "NaN",
        "null",
        "[]",
        "{}",
        '""',
        "9" * 30,
        *tokens,
    ]
    loaded = 0
    for _ in range(200):
        mangled = tokens.copy()
        mangled[chance.randrange(len(tokens))] = chance.choice(junk[: chance.choice([12, None])])
        (folder / name).write_text("".join(mangled))
        with suppress(InputError):
            loaded += labels_of(folder).shape == PLANTS.shape
    assert 0 < loaded < 200


def test_a_zip_is_named_in_messages_and_cleaned_up(tmp_path, monkeypatch):
    sets.mask_folder(tmp_path / "set", sets.MASK[:9])
    shutil.make_archive(tmp_path / "set", "zip", tmp_path / "set")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(InputError, match=r"set\.zip/masks/a\.png"):
        labels_of(tmp_path / "set.zip")
    gc.collect()
    assert not list(tmp_path.glob("fieldseg-*"))


@pytest.mark.parametrize(
    ("name", "mebibytes", "cause"),
    [("a.png", 300, "over the limit"), ("../a.png", 0, "plain path")],
)
def test_zip_guards(tmp_path, name, mebibytes, cause):
    with zipfile.ZipFile(
        tmp_path / "set.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as packed:
        packed.writestr(name, bytes(mebibytes << 20))
    with pytest.raises(InputError, match=cause):
        open_dataset(tmp_path / "set.zip")


@pytest.mark.parametrize(
    ("folder", "count"),
    [("coco", 5), ("voc", 1), ("labelme", 1), ("cvat/export_task", 2), ("cvat/export_project", 6)],
)
def test_real_exports(data, folder, count):
    classes = Classes() if folder == "coco" else Classes(plant=("*",), rest="soil")
    samples = open_dataset(data / "annotations" / folder, classes)
    assert len({sample.name for sample in samples}) == count
    for sample in samples:
        assert PLANT in sample.load().labels
        assert folder != "coco" or UNLABELLED not in sample.load().labels
