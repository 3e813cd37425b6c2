"""The second paper's models: forests and SVMs on a pixel's bands and its neighbourhood."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, LinearSVC

from fieldseg.batch import Problems, cores
from fieldseg.errors import InputError
from fieldseg.frame import RGB
from fieldseg.segment.bands import HSV_FEATURES, all_features, band_features
from fieldseg.segment.forest import LEAF, Forest, ForestTree
from fieldseg.segment.model import Model
from fieldseg.segment.svm import GaussianSvm, LinearSvm
from fieldseg.training.datasets import load_each
from fieldseg.training.options import Options
from fieldseg.training.sample import Labelled, Sample
from fieldseg.training.selection import picture_rng, select_pixels
from fieldseg.training.validation import working_set

TREES = 200
# The paper gives no counts. A forest's size, and a Gaussian SVM's cost per pixel, grow with these.
DRAWN_PIXELS = {"forest": 60_000, "svm-linear": 200_000, "svm-rbf": 12_000}


def train_multiband(
    method: str, samples: Sequence[Sample], options: Options, problems: Problems
) -> Model:
    """The paper has no median step, so there is none unless it is asked for."""
    held = working_set(samples, options.seed, problems)
    bands, features = choose_features(held[0].load().image.bands, options.features)
    values, is_plant = draw_pixels(held, features, DRAWN_PIXELS[method], options, problems)
    estimator = ESTIMATORS[method](options.seed).fit(values, is_plant)
    story: dict[str, Any] = {
        "method": method,
        "chosen": {"features": " ".join(features), "median": options.median or 1},
        "counts": {"pictures": len(held), "pixels": len(values)},
    }
    if method == "forest":
        shares = estimator.feature_importances_.round(4).tolist()
        story["importance"] = dict(zip(features, shares, strict=True))
    classifier = export(estimator, bands, features)
    return Model(median=options.median or 1, provenance=story, classifier=classifier)


def choose_features(
    bands: tuple[str, ...], wanted: str | None
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The bands that the model needs, and its features. By default, all that the pictures have."""
    if wanted == "hsv" or (wanted is None and set(bands) == set(RGB)):
        return RGB, HSV_FEATURES
    return bands, all_features(bands)


def draw_pixels(
    samples: Sequence[Sample],
    features: Sequence[str],
    count: int,
    options: Options,
    problems: Problems,
) -> tuple[np.ndarray, np.ndarray]:
    """About `count` rows of features, as many from each picture, and which of them are plant."""
    cover = options.cover if isinstance(options.cover, float) else None

    def draw(_: Sample, labelled: Labelled) -> tuple[np.ndarray, np.ndarray]:
        rng = picture_rng(labelled.labels, options.seed)
        plant, soil = select_pixels(labelled.labels, options.selection, cover, rng)
        places = np.concatenate([plant, soil])
        chosen = rng.choice(len(places), min(count // len(samples), len(places)), replace=False)
        planes = band_features(labelled.image, features).reshape(len(features), -1)
        return planes[:, places[chosen]].T, chosen < len(plant)

    parts = [part for _, part in load_each(samples, draw, problems)]
    if not parts:
        raise InputError(f"no picture has the bands for {', '.join(features)}")
    values, is_plant = map(np.concatenate, zip(*parts, strict=True))
    if is_plant.all() or not is_plant.any():
        raise InputError("too few pixels of one class were drawn; try --cover 33")
    return values, is_plant


ESTIMATORS: dict[str, Callable[[int], Any]] = {
    "forest": lambda seed: RandomForestClassifier(TREES, n_jobs=cores(), random_state=seed),
    "svm-linear": lambda seed: _standardised(LinearSVC(dual=False, random_state=seed)),
    "svm-rbf": lambda _: _standardised(SVC(gamma="auto")),
}


def _standardised(svm: Any) -> Pipeline:
    # In float32, scikit-learn's scaler would round differently from the model file's formula.
    widen = FunctionTransformer(partial(np.asarray, dtype=np.float64))
    return make_pipeline(widen, StandardScaler(), svm)


def export(
    estimator: Any, bands: tuple[str, ...], features: tuple[str, ...]
) -> Forest | LinearSvm | GaussianSvm:
    """A fitted estimator as data that needs no scikit-learn."""
    if isinstance(estimator, RandomForestClassifier):
        trees = tuple(_export_tree(member.tree_) for member in estimator.estimators_)
        return Forest(bands=bands, features=features, trees=trees)
    scaler, svm = estimator[-2], estimator[-1]
    if isinstance(svm, LinearSVC):
        weights = svm.coef_[0] / scaler.scale_
        bias = svm.intercept_[0] - weights @ scaler.mean_
        return LinearSvm(bands=bands, features=features, weights=weights.tolist(), bias=bias)
    return GaussianSvm(
        bands=bands,
        features=features,
        mean=scaler.mean_.tolist(),
        scale=scaler.scale_.tolist(),
        gamma=1 / len(features),
        vectors=svm.support_vectors_.tolist(),
        weights=svm.dual_coef_[0].tolist(),
        bias=svm.intercept_[0],
    )


def _export_tree(tree: Any) -> ForestTree:
    """scikit-learn grows depth first, so its nodes are already in preorder."""
    is_leaf = tree.children_left < 0
    return ForestTree(
        feature=np.where(is_leaf, LEAF, tree.feature).tolist(),
        value=np.where(is_leaf, tree.value[:, 0, 1], tree.threshold).tolist(),
    )
