import shutil
from pathlib import PurePath

import numpy as np
import pytest

from fieldseg import Segmenter
from fieldseg.errors import InputError
from fieldseg.frame import Frame, Gains
from fieldseg.images.write import write_picture
from fieldseg.recording.writer import RecordingFile
from fieldseg.segment.develop import develop
from fieldseg.segment.model import load_model
from fieldseg.training.datasets import Problems, open_dataset
from fieldseg.training.datasets.strokes import Stroke
from fieldseg.training.methods import train_model
from fieldseg.training.metrics import confusion
from fieldseg.training.options import Options
from fieldseg.training.sample import PLANT, SOIL
from fieldseg.training.teach import album
from fieldseg.training.teach.album import find_pictures, teaching_folder
from fieldseg.training.teach.learn import Example, learn
from fieldseg.training.teach.lesson import Lesson
from tests.web.pages import short_stroke, simulated_pictures

LEAF, EARTH, MOSS, RED_LEAF = (60, 140, 50), (125, 100, 80), (120, 125, 30), (130, 45, 70)


def taught(folder, truths, rng):
    """Four short strokes on each picture."""
    lesson = Lesson(find_pictures(folder))
    for picture, truth in zip(lesson.pictures, truths, strict=False):
        for label in ("plant", "soil") * 2:
            lesson.add(picture, short_stroke(truth, label, rng))
    return lesson


def dot(label, x=5, y=5):
    return Stroke(label=label, radius=2, points=[(x, y)])


def examples_of(*strokes):
    rng = np.random.default_rng(0)
    patches = [rng.normal(colour, 5, (20, 20, 3)).astype(np.uint8) for colour, _ in strokes]
    pairs = zip(patches, strokes, strict=True)
    return [Example.under(patch, np.arange(400), is_plant) for patch, (_, is_plant) in pairs]


def model_of(examples):
    return learn(examples, [example.colours for example in examples]).model


@pytest.fixture
def lesson(tmp_path):
    return taught(tmp_path, simulated_pictures(tmp_path, 2), np.random.default_rng(0))


def test_twenty_strokes_come_close_to_all_the_masks(data, tmp_path):
    train = open_dataset(data / "soy" / "train")
    test = [sample.load() for sample in open_dataset(data / "soy" / "test")]

    def score(model):
        segmenter = Segmenter(model)
        return np.mean([confusion(segmenter(*image), labels).iou for image, labels in test])

    full = score(train_model(train, "colour", Options(), Problems()))
    for seed in range(3):
        rng, folder, truths = np.random.default_rng(seed), tmp_path / str(seed), []
        for number, index in enumerate(rng.choice(len(train), 5, replace=False)):
            image, labels = train[index].load()
            write_picture(folder / f"{number}.bmp", image.rgb())
            truths.append(labels == PLANT)
        assert score(taught(folder, truths, rng).learnt.model) > full - 0.04


def test_the_mask_on_show_is_the_saved_models_and_a_restart_finds_it_again(lesson, tmp_path):
    lesson.save(tmp_path / "model.json")
    canvas = lesson.open(lesson.pictures[0])
    shown = canvas.mask(lesson.learnt.model)
    assert shown.any() and np.array_equal(shown, Segmenter(tmp_path / "model.json")(canvas.rgb))
    assert Lesson(find_pictures(tmp_path)).learnt.model.hash == lesson.learnt.model.hash


def test_only_a_taught_model_is_replaced(lesson, tmp_path):
    out = tmp_path / "model.json"
    lesson.save(out)
    lesson.save(out)
    for other in (load_model("exg").to_json(), "notes"):
        out.write_text(other)
        with pytest.raises(InputError, match="teach did not write it"):
            lesson.save(out)
        assert out.read_text() == other


def test_a_repeated_stroke_or_undo_counts_once_and_later_strokes_overrule(lesson):
    picture, before = lesson.pictures[0], lesson.learnt.model.hash
    for label in ("plant", "plant", "soil"):
        lesson.add(picture, dot(label))
    assert len(lesson.open(picture).strokes().strokes) == 6
    assert [example.is_plant for example in lesson.examples[picture][4:]] == [False]
    for label in ("soil", "soil", "plant"):
        lesson.undo(picture, dot(label))
    assert lesson.learnt.model.hash == before


def test_damaged_or_mismatched_strokes_are_named_and_kept(lesson, tmp_path):
    picture = lesson.pictures[0]
    write_picture(tmp_path / "0.png", np.zeros((9, 9, 3), np.uint8))
    with pytest.raises(InputError, match=r"0.png.strokes.json: .* another size"):
        Lesson(find_pictures(tmp_path))
    picture.strokes_file.write_text("{")
    with pytest.raises(InputError, match=r"0\.png\.strokes\.json"):
        lesson.add(picture, dot("soil"))
    assert picture.strokes_file.read_text() == "{"


@pytest.mark.parametrize(("colour", "is_plant"), [(MOSS, False), (RED_LEAF, True)])
def test_three_strokes_overrule_greenness(colour, is_plant):
    examples = examples_of(*[(LEAF, True), (EARTH, False)] * 10, *[(colour, is_plant)] * 3)
    colours = np.array([LEAF, EARTH, colour], np.uint8)
    assert model_of(examples).classifier.classify(colours).tolist() == [True, False, is_plant]


def test_a_slip_of_the_hand_does_not_spoil_the_model():
    examples = examples_of(*[(LEAF, True), (EARTH, False)] * 5, (EARTH, True))
    assert not model_of(examples).classifier.classify(examples[1].colours).any()


def test_thin_leaves_get_a_small_median():
    plant, soil = examples_of((LEAF, True), (EARTH, False))
    assert model_of([plant, soil]).median == 11
    grass = soil.patch.copy()
    grass[:, 9:11] = LEAF
    assert model_of([plant._replace(patch=grass), soil]).median == 3


def test_colours_between_the_classes_are_the_least_sure():
    examples = examples_of((LEAF, True), (EARTH, False), (np.add(LEAF, EARTH) / 2, True))
    rule = learn(examples[:2], [examples[0].colours]).rule
    leaf, earth, between = (rule.doubt(example.colours) for example in examples)
    assert leaf == earth == 0 and between > 0.3


def test_links_do_not_lead_out_of_the_folder(tmp_path):
    simulated_pictures(inside := tmp_path / "inside", 1)
    shutil.copytree(inside, outside := tmp_path / "outside")
    (inside / "linked.png").symlink_to(outside / "0.png")
    (inside / "more").symlink_to(outside)
    (picture,) = find_pictures(inside)
    lesson = Lesson([picture])
    (inside / "labels").symlink_to(outside)
    with pytest.raises(InputError, match="leads out"):
        lesson.add(picture, dot("soil"))
    (inside / "linked.png").replace(inside / "0.png")
    with pytest.raises(InputError, match="leads out"):
        picture.read()


def test_a_large_folder_offers_a_spread_and_whatever_has_strokes(tmp_path, monkeypatch):
    simulated_pictures(tmp_path, 5, 32, 32)
    (picture,) = find_pictures(tmp_path / "1.png")
    Lesson([picture]).add(picture, dot("soil"))
    monkeypatch.setattr(album, "MAX_STILLS", 3)
    assert [each.name.stem for each in find_pictures(tmp_path)] == ["0", "1", "2", "4"]


@pytest.mark.parametrize("given", ["run.mcap", "."])
def test_a_recording_offers_a_spread_and_train_reads_its_brushed_frames(tmp_path, given):
    raw, gains = np.random.default_rng(0).integers(256, size=(24, 32), dtype="u1"), Gains(1.5, 1, 2)
    recording, model, path = (
        RecordingFile(tmp_path / "run.mcap"),
        load_model("exg"),
        tmp_path / given,
    )
    for index in range(300):
        recording.add(Frame(raw, "BayerRG8", index, index, index, gains), model, {})
    recording.close()
    pictures = find_pictures(path)
    assert [int(picture.name.stem) for picture in pictures] == list(range(0, 300, 8))
    lesson = Lesson(pictures)
    lesson.add(pictures[2], dot("plant"))
    lesson.add(pictures[2], dot("soil", 20))

    assert [png.relative_to(tmp_path) for png in tmp_path.rglob("*.png")] == [
        PurePath("run.mcap-frames/00000016.png")
    ]
    ((image, labels),) = (sample.load() for sample in open_dataset(teaching_folder(path)))
    assert np.array_equal(image.pixels, develop(raw, "BayerRG8", gains))
    assert (labels[5, 5], labels[5, 20]) == (PLANT, SOIL)
    assert [each.id for each in find_pictures(path)] == [each.id for each in pictures]


def test_nothing_to_teach_from_is_said_plainly(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        find_pictures(tmp_path / "missing")
    (tmp_path / "empty.mcap").touch()
    with pytest.raises(InputError, match="no readable pictures"):
        find_pictures(tmp_path)


def test_strokes_of_one_colour_give_no_model(tmp_path):
    write_picture(tmp_path / "grey.png", np.full((20, 20, 3), 90, np.uint8))
    lesson = Lesson(pictures := find_pictures(tmp_path))
    lesson.add(pictures[0], dot("plant"))
    lesson.add(pictures[0], dot("soil", 15))
    assert lesson.learnt is None
