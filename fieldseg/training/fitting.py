"""scikit-learn's CART, and its trees as fieldseg stores them."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from fieldseg.errors import InputError
from fieldseg.segment.features import INDICES, colour_features
from fieldseg.segment.tree import MAX_NODES, Leaf, Split, Tree
from fieldseg.training.pixels import Pixels, merge_colours

DEEPEST = MAX_NODES.bit_length() - 1
"""The greatest depth at which every tree fits in a model file."""

PRUNING_PIXELS = 150_000

Branch: TypeAlias = "bool | tuple[str, float, Branch, Branch]"


class Cart(NamedTuple):
    """A fitted scikit-learn tree, and the names of its columns."""

    estimator: DecisionTreeClassifier
    features: tuple[str, ...]

    def importance(self) -> dict[str, float]:
        """Each feature's share of the fall in Gini impurity, largest first."""
        shares = zip(self.features, self.estimator.feature_importances_.tolist(), strict=True)
        return {name: round(share, 4) for name, share in sorted(shares, key=lambda s: -s[1])}

    def branches(self, depth: int = DEEPEST, cut: float = 0.5, node: int = 0) -> Branch:
        """The top `depth` levels. A leaf is plant if more than `cut` of its weight is."""
        cart = self.estimator.tree_
        if depth == 0 or cart.children_left[node] < 0:
            soil, plant = cart.value[node, 0]
            return bool(plant * (1 - cut) > soil * cut)
        low = self.branches(depth - 1, cut, cart.children_left[node])
        high = self.branches(depth - 1, cut, cart.children_right[node])
        if isinstance(low, bool) and low == high:
            return low  # a split that decides nothing would only lengthen every start
        return self.features[cart.feature[node]], float(cart.threshold[node]), low, high

    def tree(self, depth: int = DEEPEST, cut: float = 0.5) -> Tree:
        """By default, a tree that predicts exactly as the estimator does."""
        return build_tree(self.features, self.branches(depth, cut))


def build_tree(features: Sequence[str], root: Branch) -> Tree:
    """The tree of nested `(feature, threshold, low, high)`, whose leaves are true for plant."""

    def nodes(branch: Branch, index: int) -> list[Leaf | Split]:
        if isinstance(branch, bool):
            return [Leaf(plant=branch)]
        feature, threshold, low, high = branch
        lows = nodes(low, index + 1)
        after = index + 1 + len(lows)
        split = Split(feature=feature, threshold=threshold, low=index + 1, high=after)
        return [split, *lows, *nodes(high, after)]

    return Tree(features=tuple(features), nodes=tuple(nodes(root, 0)))


def fit_cart(
    pixels: Pixels, features: Sequence[str], depth: int, seed: int = 0, **limits: object
) -> Cart:
    """Rows stand for many pixels, so `limits` must speak of weights and not of sample counts."""
    if not pixels.has_both_classes:
        raise InputError("training needs both plant and soil pixels")
    estimator = DecisionTreeClassifier(max_depth=depth, random_state=seed, **limits)
    estimator.fit(colour_features(pixels.colours, features), pixels.is_plant, pixels.weights)
    return Cart(estimator, tuple(features))


def fit_tree(
    colours: np.ndarray,
    is_plant: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    features: Sequence[str] = INDICES,
    depth: int = 4,
    seed: int = 0,
) -> Tree:
    """The CART tree of (N, 3) uint8 colours.

    >>> colours = np.array([[60, 140, 50], [120, 100, 80]], np.uint8)
    >>> fit_tree(colours, np.array([True, False])).classify(colours).tolist()
    [True, False]
    """
    return fit_cart(merge_colours(colours, is_plant, weights), features, depth, seed).tree()


def thin(pixels: Pixels, count: int, rng: np.random.Generator) -> Pixels:
    """A random subset of about `count` of the pixels that the rows stand for."""
    counts = np.ceil(pixels.weights).astype(np.int64)
    return pixels.reweighted(rng.binomial(counts, min(count / max(counts.sum(), 1), 1)))


def prune_depth(pixels: Pixels, features: Sequence[str], seed: int) -> int:
    """Pre-pruning on a subset: the least depth within a standard error of the fewest mistakes."""
    rng = np.random.default_rng(seed)
    subset = thin(pixels, PRUNING_PIXELS, rng)
    held_counts = rng.binomial(subset.weights.astype(np.int64), 1 / 3)
    held, grown = subset.reweighted(held_counts), subset.reweighted(subset.weights - held_counts)
    if not (held.has_both_classes and grown.has_both_classes):
        return 1
    cart = fit_cart(grown, features, DEEPEST, seed)
    mistakes = np.array(
        [
            held.weights[cart.tree(depth).classify(held.colours) != held.is_plant].sum()
            for depth in range(1, DEEPEST + 1)
        ]
    )
    return 1 + int(np.argmax(mistakes <= mistakes.min() + np.sqrt(mistakes.min())))
