import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from fieldseg.errors import InputError
from fieldseg.segment.features import INDICES, colour_features
from fieldseg.segment.tree import Leaf, Split, Tree
from fieldseg.training import pixels as pixel_module
from fieldseg.training.fitting import fit_cart, fit_tree, prune_depth
from fieldseg.training.paper import FEATURE_SETS
from fieldseg.training.pixels import merge_colours, pool
from fieldseg.training.verdicts import Verdicts
from tests.training.plots import plot

ANY_COLOURS = np.random.default_rng(0).integers(0, 256, (50_000, 3), np.uint8)


def repeating_pixels(seed=0):
    """Coarse colours, so that many are equal and many splits tie."""
    image, labels = plot(seed, noise=25)
    return image.pixels.reshape(-1, 3) // 16 * 16, labels.ravel() == 1


@pytest.mark.parametrize("method", FEATURE_SETS)
@pytest.mark.parametrize("depth", [1, 4, 11])
def test_merged_colours_give_the_tree_of_plain_scikit_learn(method, depth):
    colours, is_plant = repeating_pixels(depth)
    names = FEATURE_SETS[method]
    plain = DecisionTreeClassifier(max_depth=depth, random_state=3)
    plain.fit(colour_features(colours, names), is_plant)
    merged = merge_colours(colours, is_plant)
    cart = fit_cart(merged, names, depth, seed=3)
    assert len(merged.weights) < len(colours) / 3
    assert np.array_equal(cart.estimator.tree_.feature, plain.tree_.feature)
    assert np.array_equal(cart.estimator.tree_.threshold, plain.tree_.threshold)
    probes = np.r_[colours, ANY_COLOURS]
    stored = Tree.model_validate_json(cart.tree().model_dump_json())
    assert np.array_equal(stored.classify(probes), plain.predict(colour_features(probes, names)))


def test_no_split_has_two_equal_leaves():
    nodes = fit_tree(*repeating_pixels(), depth=8).nodes
    splits = [node for node in nodes if isinstance(node, Split)]
    assert len(splits) > 5
    assert not any(isinstance(nodes[s.low], Leaf) and nodes[s.low] == nodes[s.high] for s in splits)


def test_weights_settle_a_disputed_colour():
    colours, is_plant = np.full((2, 3), 90, np.uint8), np.array([True, False])
    assert fit_tree(colours, is_plant, np.array([2.0, 1.0])).classify(colours).all()
    assert not fit_tree(colours, is_plant, np.array([1.0, 2.0])).classify(colours).any()


@pytest.mark.parametrize("count", [0, 5])
def test_one_class_is_refused(count):
    with pytest.raises(InputError, match="both plant and soil"):
        fit_tree(ANY_COLOURS[:count], np.ones(count, bool))


def test_pre_pruning_finds_the_depth_of_the_rule():
    colours = ANY_COLOURS[:9000]
    flipped = np.random.default_rng(1).random(len(colours)) < 0.1
    exg = colour_features(colours, ["exg"])[:, 0]
    assert prune_depth(merge_colours(colours, (exg > 0) ^ flipped), INDICES, 0) == 1
    assert prune_depth(merge_colours(colours, ((exg > 0) & (exg < 0.5)) ^ flipped), INDICES, 0) == 2


def test_pooling_in_steps_equals_merging_at_once(monkeypatch):
    monkeypatch.setattr(pixel_module, "_BACKLOG", 100)
    parts = [repeating_pixels(seed) for seed in range(5)]
    at_once = merge_colours(*map(np.concatenate, zip(*parts, strict=True)))
    in_steps = pool(merge_colours(*part) for part in parts)
    assert all(map(np.array_equal, in_steps, at_once))


def test_remembered_verdicts_equal_fresh_ones():
    trees = [fit_tree(*repeating_pixels(seed), depth=3) for seed in range(11)]
    verdicts = Verdicts(trees)
    for seed in (20, 21, 20):
        rgb = plot(seed).image.pixels[:, ::2]
        assert np.array_equal(list(verdicts.masks(rgb)), [tree.classify(rgb) for tree in trees])
