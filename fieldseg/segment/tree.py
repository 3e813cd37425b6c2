"""A decision tree over colour features, as stored in a model file."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, model_validator

from fieldseg.files import Document
from fieldseg.frame import RGB
from fieldseg.segment.features import COLOUR_FEATURES, colour_features

MAX_NODES = 4095
MAX_DEPTH = 64


class Leaf(Document):
    plant: bool


class Split(Document):
    """Go to node `low` if the feature is at most the threshold, else to node `high`."""

    feature: str
    threshold: float
    low: int
    high: int


def _node_kind(node: Any) -> str:
    is_leaf = "plant" in node if isinstance(node, dict) else isinstance(node, Leaf)
    return "leaf" if is_leaf else "split"


Node = Annotated[
    Annotated[Leaf, Tag("leaf")] | Annotated[Split, Tag("split")], Discriminator(_node_kind)
]


class Tree(Document):
    """Node 0 is the root, and children come after their parent."""

    kind: Literal["tree"] = "tree"
    features: tuple[str, ...] = Field(min_length=1, max_length=len(COLOUR_FEATURES))
    """What training could choose from."""
    nodes: tuple[Node, ...] = Field(min_length=1, max_length=MAX_NODES, fail_fast=True)

    @model_validator(mode="after")
    def _is_a_tree(self) -> Self:
        for name in self.features:
            if name not in COLOUR_FEATURES:
                raise ValueError(f"unknown feature {name!r}; known: {', '.join(COLOUR_FEATURES)}")
        depths = {0: 0}
        for index, node in enumerate(self.nodes):
            if index not in depths:
                raise ValueError(f"no split leads to node {index}")
            if depths[index] > MAX_DEPTH:
                raise ValueError(f"the tree is deeper than the limit of {MAX_DEPTH}")
            if isinstance(node, Split):
                if node.feature not in self.features:
                    raise ValueError(f"node {index}: {node.feature!r} is not listed in features")
                for child in (node.low, node.high):
                    if not index < child < len(self.nodes) or child in depths:
                        raise ValueError(f"node {index}: {child} is not a free, later node")
                    depths[child] = depths[index] + 1
        return self

    @classmethod
    def stump(cls, feature: str, threshold: float, *, plant_above: bool = True) -> Self:
        """The tree of one threshold."""
        split = Split(feature=feature, threshold=threshold, low=1, high=2)
        leaves = Leaf(plant=not plant_above), Leaf(plant=plant_above)
        return cls(features=(feature,), nodes=(split, *leaves))

    @property
    def bands(self) -> tuple[str, ...]:
        return RGB

    @property
    def used_features(self) -> list[str]:
        used = {node.feature for node in self.nodes if isinstance(node, Split)}
        return [name for name in COLOUR_FEATURES if name in used]

    def classify(self, rgb: np.ndarray) -> np.ndarray:
        """The plain NumPy reference: which of the uint8 colours (..., 3) are plant."""
        names = self.used_features
        colours = rgb.reshape(-1, 3)
        columns = dict(zip(names, colour_features(colours, names).T, strict=True))
        plant = np.empty(len(colours), bool)
        waiting = {0: np.arange(len(colours))}
        for index, node in enumerate(self.nodes):
            here = waiting.pop(index)
            if isinstance(node, Leaf):
                plant[here] = node.plant
            else:
                # Against a Python float, NumPy would compare in float32.
                low = columns[node.feature][here] <= np.float64(node.threshold)
                waiting[node.low], waiting[node.high] = here[low], here[~low]
        return plant.reshape(rgb.shape[:-1])

    def outline(self, index: int = 0, indent: str = "") -> Iterator[str]:
        """The tree as lines of text."""
        node = self.nodes[index]
        if isinstance(node, Leaf):
            yield indent + _label(node)
            return
        for child, sign, stem, rail in ((node.low, "≤", "├", "│"), (node.high, ">", "└", " ")):
            test = f"{indent}{stem}─ {node.feature} {sign} {node.threshold:.6g}"
            if isinstance(below := self.nodes[child], Leaf):
                yield f"{test}: {_label(below)}"
            else:
                yield test
                yield from self.outline(child, f"{indent}{rail}  ")


def _label(leaf: Leaf) -> str:
    return "plant" if leaf.plant else "soil"
