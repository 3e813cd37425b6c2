"""A random forest, as stored in a model file."""

from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from fieldseg.files import Document
from fieldseg.segment.bands import BandClassifier

LEAF = -1
MAX_TREES = 1000
MAX_DEPTH = 256


class Nodes(NamedTuple):
    """A tree's arrays. The low child follows its parent."""

    feature: np.ndarray
    value: np.ndarray
    high: np.ndarray


class ForestTree(Document):
    """Nodes in preorder: a split, then its low subtree, then its high one."""

    feature: tuple[int, ...] = Field(min_length=1, fail_fast=True)
    """A place in the forest's features, or −1 for a leaf."""
    value: tuple[float, ...] = Field(fail_fast=True)
    """A split's threshold, which is on its low side, or a leaf's share of plant."""

    def nodes(self) -> Nodes:
        """Raises `ValueError` if the lists are not a tree."""
        if len(self.value) != len(self.feature):
            raise ValueError("a tree needs one value for each node")
        feature, value = np.array(self.feature), np.array(self.value)
        # Before each node: how many splits still wait for their high child.
        waiting = np.cumsum(np.r_[0, np.where(feature == LEAF, -1, 1)])
        if waiting[-1] != -1 or waiting[:-1].min() < 0:
            raise ValueError("the nodes are not a tree in preorder")
        if waiting.max() > MAX_DEPTH:
            raise ValueError(f"a tree is deeper than the limit of {MAX_DEPTH}")
        shares = value[feature == LEAF]
        if shares.min() < 0 or shares.max() > 1:
            raise ValueError("a leaf's share of plant must be from 0 to 1")
        # A split's high child is the next node with as many waiting as the split had.
        order = np.argsort(waiting[:-1], kind="stable")
        high = np.zeros(len(feature), np.int32)
        high[order[:-1]] = order[1:]
        return Nodes(feature.astype(np.int32), value, high)


class Forest(BandClassifier):
    """Plant where the trees' mean share of plant is over a half."""

    kind: Literal["forest"] = "forest"
    trees: tuple[ForestTree, ...] = Field(min_length=1, max_length=MAX_TREES, fail_fast=True)

    @model_validator(mode="after")
    def _trees_are_whole(self) -> Self:
        for tree in self.trees:
            if min(tree.feature) < LEAF or max(tree.feature) >= len(self.features):
                raise ValueError("a tree splits on a feature that is not listed")
            tree.nodes()
        return self

    def classify_columns(self, columns: np.ndarray) -> np.ndarray:
        total = np.zeros(columns.shape[1])
        for tree in self.trees:
            feature, value, high = tree.nodes()
            at = np.zeros(len(total), np.intp)
            moving = np.arange(len(total))
            while len(moving := moving[feature[at[moving]] != LEAF]):
                node = at[moving]
                low = columns[feature[node], moving] <= value[node]
                at[moving] = np.where(low, node + 1, high[node])
            total += value[at]
        return total > len(self.trees) / 2

    def summary(self) -> str:
        return f"{len(self.trees)} trees with {sum(len(t.feature) for t in self.trees):,} nodes"
