"""Seeded trees and pictures."""

import numpy as np

from fieldseg.segment.features import colour_features
from fieldseg.segment.model import Model
from fieldseg.segment.tree import Leaf, Split, Tree


def random_tree(features, depth, seed=0):
    """Each threshold is some colour's own value, so ties are tested."""
    rng = np.random.default_rng(seed)
    values = colour_features(rng.integers(0, 256, (500, 3), np.uint8), features)
    nodes = []

    def grow(level, plant):
        index = len(nodes)
        nodes.append(Leaf(plant=plant))
        if level < depth:
            column = index % len(features)
            low, high = grow(level + 1, False), grow(level + 1, True)
            threshold = float(rng.choice(values[:, column]))
            nodes[index] = Split(feature=features[column], threshold=threshold, low=low, high=high)
        return index

    grow(0, False)
    return Tree(features=features, nodes=nodes)


def red_from_blue(median=1):
    """Unlike ExG, it gives another mask if red and blue are swapped."""
    return Model(median=median, classifier=Tree.stump("ngrdi", 0.01))


def noise(shape, seed=0, top=256, dtype=np.uint8):
    return np.random.default_rng(seed).integers(0, top, shape, dtype)
