import csv
import json

import numpy as np
import pytest
from sklearn import metrics

from fieldseg.frame import Image
from fieldseg.segment.model import Model
from fieldseg.segment.tree import Tree
from fieldseg.training.baselines import BASELINES
from fieldseg.training.datasets import Problems, open_dataset
from fieldseg.training.evaluate import Method, evaluate
from fieldseg.training.metrics import SCORES, Plants, confusion
from fieldseg.training.sample import UNLABELLED
from tests.support import fieldseg
from tests.training.labelled_sets import MASK, PLANTS, SCENE, mask_folder, paint


def test_scores_agree_with_scikit_learn():
    chance = np.random.default_rng(0)
    mask, labels = chance.random((30, 40)) < 0.3, chance.choice(np.uint8([0, 1, 255]), (30, 40))
    pair = labels[labels != UNLABELLED], mask[labels != UNLABELLED]
    assert [getattr(confusion(mask, labels), score) for score in SCORES] == pytest.approx(
        [
            metrics.jaccard_score(*pair),
            metrics.f1_score(*pair),
            metrics.recall_score(*pair),
            metrics.recall_score(*pair, pos_label=0),
            metrics.precision_score(*pair),
            metrics.precision_score(*pair, pos_label=0),
            metrics.accuracy_score(*pair),
        ]
    )


def test_plants_are_tallied_by_size():
    labels, mask = PLANTS.astype(np.uint8), PLANTS.copy()
    labels[0, :3] = 1
    mask[21:] = False
    assert Plants(labels).tally(mask)[:, :3].tolist() == [
        [1, 0, 2], [0, 0, 1], [3, 0, 432], [0, 0, 202]
    ]  # fmt: skip


@pytest.mark.parametrize("name", BASELINES)
def test_baselines_find_green(name):
    assert confusion(BASELINES[name](Image(SCENE)), PLANTS.view(np.uint8)).iou > 0.85


def test_exg_otsu_has_its_known_score(data):
    (result,) = evaluate(open_dataset(data / "soy/test"), [Method.named("exg-otsu")], Problems())
    assert result.spread("iou").mean == pytest.approx(0.70, abs=0.015)


def test_a_missing_band_is_refused_with_the_pictures_name(data):
    problems = Problems()
    with pytest.raises(ValueError, match="5 files"):
        evaluate(open_dataset(data / "red-nir/test"), [Method.named("exg-otsu")], problems)
    assert problems.messages[0].startswith("007.png: no band 'green'")


def test_the_command_scores_reports_and_goes_past_a_broken_picture(tmp_path):
    half = MASK.copy()
    half[20:] = 0
    mask_folder(tmp_path, name="=<i>a")
    mask_folder(tmp_path, half, "half")
    mask_folder(tmp_path, MASK * 0, "bare", paint((120, 90, 70), (120, 90, 70)))
    mask_folder(tmp_path, name="cut")
    (tmp_path / "images/cut.png").write_bytes(b"")
    story = {"importance": {"exg": 0.9, "$\\odd$": 0.1}}
    Model(median=1, classifier=Tree.stump("exg", 0.2), provenance=story).save(tmp_path / "m.json")
    options = "--model m.json --model exgr-zero --json --report r.html --csv s.csv"
    done = fieldseg("evaluate", ".", *options.split(), cwd=tmp_path, status=1)

    assert "cut.png: the file is empty" in done.stderr
    summary = json.loads(done.stdout, parse_constant=pytest.fail)
    ious = [1, 1, 192 / 432]
    assert summary["mean_iou"] == pytest.approx(np.mean(ious))
    assert summary["models"][0]["sd_iou"] == pytest.approx(np.std(ious, ddof=1))
    assert summary["models"][0]["per_image"][1]["sensitivity"] is None
    rows = list(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))
    assert (len(rows), rows[0]["image"], rows[2]["fp"]) == (6, "'=<i>a.png", "240")
    page = (tmp_path / "r.html").read_text()
    assert "<i>" not in page and "=&lt;i&gt;a.png" in page and "cut.png" in page
    assert page.count("src=") == page.count('src="data:') == 2 * 6 + 2
