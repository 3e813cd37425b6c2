import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.multicomp import pairwise_tukeyhsd

from fieldseg.errors import InputError
from fieldseg.segment.reference import segment
from fieldseg.training import paper
from fieldseg.training.datasets import Problems, open_dataset
from fieldseg.training.methods import train_model
from fieldseg.training.metrics import confusion
from fieldseg.training.options import Options
from fieldseg.training.study import run_study
from fieldseg.training.study.design import SHAPE
from fieldseg.training.study.statistics import anova, logit, range_tail, tukey
from tests.support import fieldseg
from tests.training.plots import in_memory, on_disk, plot


def test_logit_is_finite_at_both_ends():
    assert logit(np.array([0, 0.5, 1])) == pytest.approx([-np.log(201), 0, np.log(201)])


@pytest.mark.parametrize("block", [None, "image"])
def test_anova_agrees_with_statsmodels(block):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(3, 4, 2, 6)) + rng.normal(size=(3, 4, 1, 1)) + rng.normal(size=6)
    levels = np.indices(scores.shape).reshape(4, -1).T.astype(str)
    table = pd.DataFrame(levels, columns=["a", "b", "c", "image"]).assign(y=scores.ravel())
    expected = anova_lm(ols("y ~ a * b * c" + (" + image" if block else ""), table).fit())
    terms = anova(scores, "abc", block)
    assert len(terms) == len(expected)
    for name, *figures in terms:
        row = expected.loc["Residual" if name == "residuals" else name]
        assert np.array(figures, float) == pytest.approx(row.to_numpy(), nan_ok=True)


def test_a_hundred_images_give_the_papers_degrees_of_freedom():
    terms = anova(np.random.default_rng(0).normal(size=(*SHAPE, 100)), "ABC")
    assert [term.df for term in terms] == [4, 6, 2, 24, 8, 12, 48, 10_395]


def test_equal_scores_differ_in_nothing():
    assert {term.p for term in anova(np.full((*SHAPE, 3), 5.3), "ABC")[:-1]} == {1}
    assert set(tukey(np.full((35, 3), 5.3)).letters) == {"a"}


def test_tukey_and_its_letters_agree_with_statsmodels():
    scores = np.random.default_rng(1).normal(np.arange(7)[:, None] * 0.6, 1, (7, 9))
    expected = pairwise_tukeyhsd(scores.ravel(), np.arange(7).repeat(9))
    found, pairs = tukey(scores), np.triu_indices(7, 1)
    assert found.p[pairs] == pytest.approx(expected.pvalues, abs=1e-6)
    assert found.margin == pytest.approx(np.diff(expected.confint).ravel()[0] / 2)
    apart = [
        set(found.letters[i]).isdisjoint(found.letters[j]) for i, j in zip(*pairs, strict=True)
    ]
    assert apart == expected.reject.tolist() and 0 < sum(apart) < len(apart)


@pytest.mark.parametrize("df", [35, 3465, 70_000])
def test_the_range_distribution_agrees_with_scipy_at_the_studys_size(df):
    q = np.array([0, 2, 4, 5.4, 7, 12])
    assert range_tail(q, 35, df) == pytest.approx(stats.studentized_range.sf(q, 35, df), abs=1e-6)


def test_the_command_writes_the_scores_that_trained_models_get(tmp_path):
    train, test = on_disk(tmp_path / "train", range(2)), on_disk(tmp_path / "test", range(5, 8))
    for kind in ("images", "masks"):
        (test / kind / "7.png").rename(test / kind / "<b>7.png")
    (test / "images" / "<b>7.png").write_bytes(b"broken")
    out = tmp_path / "out"
    assert "<b>7.png" in fieldseg("study", train, test, "--out", out, status=1).stderr

    scores = pd.read_csv(out / "scores.csv", index_col=[0, 1, 2, 3])
    assert [*scores.index.names, *scores] == [
        "plant_cover",
        "features",
        "selection",
        "image",
        "iou",
    ]
    assert len(scores) == 105 * 2 and scores.index.is_unique
    model = train_model(open_dataset(train), "cidtc", Options("ROI", 0.2), Problems())
    expected = confusion(segment(model, plot(6).image.pixels), plot(6).labels).iou
    assert scores.iou["20", "CIDTC", "ROI", "6.png"] == pytest.approx(expected)
    rows = {"anova": 8, "anova-blocked": 9, "tukey": 35, "tukey-pairs": 595}
    assert {name: len(pd.read_csv(out / f"{name}.csv")) for name in rows} == rows
    report = (out / "report.html").read_text()
    assert "&lt;b&gt;7.png" in report and "<b>" not in report


def test_resuming_reuses_its_own_results_and_no_others(tmp_path, monkeypatch):
    fits, fit_paper = [], paper.fit_paper

    def counted(pixels, method, seed):
        fits.append(method)
        return fit_paper(pixels, method, seed, depth=1)

    def study(train=0, test=5, seed=0, **options):
        fits.clear()
        sets = in_memory([plot(train)]), in_memory([plot(test), plot(6)])
        return run_study(*sets, tmp_path, Problems(), seed, **options).scores.iou

    def interrupt(items, description, total):
        for n, item in enumerate(items):
            if description == "Selecting pixels" and n == 9:
                raise KeyboardInterrupt
            yield item

    monkeypatch.setattr(paper, "fit_paper", counted)
    with pytest.raises(KeyboardInterrupt):
        study(show=interrupt)
    done = len(fits)
    first = study()
    assert done + len(fits) == 105 and done < 105
    assert np.array_equal(study(), first) and not fits

    other_picture = study(test=7)
    assert not fits and np.array_equal(other_picture[..., 1], first[..., 1])
    assert not np.array_equal(other_picture[..., 0], first[..., 0])
    for change in ({"train": 1}, {"seed": 1}):
        assert not np.array_equal(study(**change), first) and len(fits) == 105


def test_one_test_picture_is_too_few(tmp_path):
    with pytest.raises(InputError, match="at least 2"):
        run_study(in_memory([plot(0)]), in_memory([plot(1)]), tmp_path, Problems())
