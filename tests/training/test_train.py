import numpy as np
import pytest

from fieldseg.errors import InputError
from fieldseg.segment.model import load_model
from fieldseg.segment.reference import segment
from fieldseg.training import validation
from fieldseg.training.datasets import Problems, open_dataset
from fieldseg.training.methods import train_model
from fieldseg.training.metrics import confusion
from fieldseg.training.options import Options, parse_cover
from fieldseg.training.sample import UNLABELLED
from tests.support import fieldseg
from tests.training.plots import in_memory, on_disk, plot


def train(pictures, method="colour", **options):
    return train_model(in_memory(pictures), method, Options(**options), Problems())


def iou(model, picture):
    return confusion(segment(model, picture.image.pixels), picture.labels).iou


def only(picture, keep):
    return picture._replace(labels=np.where(keep, picture.labels, UNLABELLED).astype(np.uint8))


@pytest.mark.parametrize("method", ["colour", "exg", "csdtc"])
def test_a_model_is_as_good_as_it_expects_and_repeats_exactly(method):
    model = train(map(plot, range(4)), method)
    assert model.provenance["cross_validated_iou"] == pytest.approx(iou(model, plot(9)), abs=0.06)
    assert iou(model, plot(9)) > 0.85
    assert sum(model.provenance["importance"].values()) == pytest.approx(1, abs=0.01)
    assert train(map(plot, range(4)), method).to_json() == model.to_json()
    assert train(map(plot, range(4)), method, seed=1).hash != model.hash


def test_the_papers_methods_default_to_the_papers_settings():
    model = train([plot(0)], "exg")
    assert (model.median, len(model.classifier.nodes)) == (9, 3)
    assert model.provenance["counts"]["pixels"] == round(plot(0).labels.sum() / 0.33)


def test_what_is_given_is_not_chosen():
    chosen = train([plot(0)], cover=0.2, depth=2, median=7).provenance["chosen"]
    assert (chosen["cover"], chosen["depth"], chosen["median"]) == (0.2, 2, 7)


def test_a_single_picture_is_enough():
    assert iou(train([plot(0)]), plot(9)) > 0.85


def test_strokes_are_enough_even_with_each_class_in_its_own_picture():
    stripes = np.arange(72)[:, None] % 9 == 0
    first, second = plot(0), plot(1)
    strokes = (
        only(first, stripes & (first.labels == 1)),
        only(second, stripes & (second.labels == 0)),
    )
    assert iou(train([*strokes, only(plot(2), False)]), plot(9)) > 0.8
    with pytest.raises(InputError, match="separate pictures"):
        train(strokes, "exg")


def test_red_plants_lift_the_guards():
    model = train(plot(seed, leaf=(130, 50, 90)) for seed in range(3))
    assert iou(model, plot(9, leaf=(130, 50, 90))) > 0.85
    assert train(map(plot, range(3))).provenance["chosen"]["guarded"]


def test_a_tree_that_sees_no_plants_is_refused():
    with pytest.raises(InputError, match="every pixel soil"):
        train([plot(0, leaf=(120, 100, 80), noise=0)], "exg", cover=0.2)


def test_pictures_without_plants_are_refused():
    with pytest.raises(InputError, match="plots: no pixel is labelled plant"):
        train([plot(0)._replace(labels=np.zeros((72, 72), np.uint8))])


def test_folds_keep_each_date_together():
    dated = [s for day in range(1, 5) for s in in_memory([plot(0)] * 3, name=f"{{}}_2024060{day}")]
    folds = validation.make_folds(sorted(dated, key=lambda sample: sample.name))
    assert sum(len(fold.held_out) for fold in folds) == len(dated)
    for fold in folds:
        assert not {s.name[2:] for s in fold.train} & {s.name[2:] for s in fold.held_out}


def test_a_large_set_is_thinned_and_its_few_labels_are_found(monkeypatch):
    monkeypatch.setattr(validation, "MAX_PICTURES", 4)
    monkeypatch.setattr(validation, "MAX_PIXELS", 4 * 64 * 200)
    picture = plot(0, size=200)
    band = only(picture, np.arange(200)[:, None] // 64 == np.argmax(picture.labels.sum(1)) // 64)
    samples = in_memory([only(picture, False)] * 30 + [band] * 6)
    held = validation.working_set(samples, 0, Problems())
    assert [sample.load().labels.shape for sample in held] == [(64, 200)] * 4


def test_cover_as_typed():
    assert list(map(parse_cover, ["33", "33%", "33 %", "0.5%", "Natural"])) == [
        *(0.33, 0.33, 0.33, 0.005, "natural")
    ]
    for text in ("0.33", "lots", "0", "100", "nan"):
        with pytest.raises(InputError, match="--cover"):
            Options(cover=parse_cover(text))


def test_the_command_trains_past_a_broken_picture(tmp_path):
    first, second = on_disk(tmp_path / "a", range(3)), on_disk(tmp_path / "b" / "train", [3])
    (first / "images" / "1.png").write_bytes(b"broken")
    done = fieldseg("train", first, second, "--out", tmp_path / "m.json", status=1)
    assert done.stderr.count("1.png") == 1
    assert "Expected IoU  0.9" in done.stdout and " fps " in done.stdout
    model = load_model(tmp_path / "m.json")
    assert [data_set["name"] for data_set in model.provenance["data"]] == ["a", "b/train"]
    assert tmp_path.name not in model.to_json()


def test_the_command_overwrites_nothing_but_a_model(tmp_path):
    labels = tmp_path / "labels.json"
    labels.write_text('{"images": []}')
    assert "not a model" in fieldseg("train", labels, "--out", labels, status=1).stderr
    assert labels.read_text() == '{"images": []}'


def test_default_calls_no_grey_red_blue_or_magenta_plant():
    cube = np.moveaxis(np.indices((52,) * 3, np.uint8) * 5, 0, -1).reshape(-1, 3)
    tree = load_model("default").classifier
    red, green, blue = cube[tree.classify(cube)].T.astype(int)
    assert (green > np.minimum(red, blue)).all() and (2 * green > red + blue).all()
    tarps_and_flags = [(0, 255, 255), (135, 206, 235), (0, 120, 255), (255, 255, 0), (255, 150, 0)]
    assert not tree.classify(np.array(tarps_and_flags, np.uint8)).any()


@pytest.mark.parametrize(("crop", "least"), [("soy", 0.80), ("wheat", 0.70)])
def test_default_on_real_pictures(data, crop, least):
    model = load_model("default")
    assert np.mean([iou(model, s.load()) for s in open_dataset(data / crop / "test")]) >= least
