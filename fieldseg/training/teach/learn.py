"""A model from a few strokes.

A tree fitted to strokes alone cuts wherever it first can in the wide gap between them. So a smooth
rule is fitted to the strokes, and the tree is fitted to that rule over the pictures' own colours.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import JsonValue
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression

from fieldseg.segment.model import Model
from fieldseg.segment.tree import Tree
from fieldseg.segment.vote import median_filter
from fieldseg.training.fitting import fit_tree

METHOD = "teach"

_DEPTH = 7
_STROKE_COLOURS, _PICTURE_COLOURS, _LANDMARKS, _PATCHES = 2000, 3000, 60, 10
_PATCH_REACH = 48
_VOTED_PATCHES, _VOTED_WEIGHT = 25, 80
_MEDIAN_KEEPS = 0.89
_UNSURE = 0.2
_LEAST_CONTRAST = 0.01
# So that the tree also follows the rule for colours that no picture has shown yet.
_CUBE = (np.indices((8, 8, 8)).reshape(3, -1).T * 32 + 16).astype(np.uint8)


class Example(NamedTuple):
    """What one stroke teaches."""

    is_plant: bool
    colours: np.ndarray
    patch: np.ndarray
    """The picture around it."""

    @classmethod
    def under(cls, rgb: np.ndarray, places: np.ndarray, is_plant: bool) -> "Example":
        """`places` are indices into the picture's pixels, counted row by row."""
        y, x = divmod(int(places[len(places) // 2]), rgb.shape[1])
        patch = rgb[max(y - _PATCH_REACH, 0) : y + _PATCH_REACH]
        patch = patch[:, max(x - _PATCH_REACH, 0) : x + _PATCH_REACH]
        return cls(is_plant, rgb.reshape(-1, 3)[places], patch.copy())


def spread(items: np.ndarray, count: int) -> np.ndarray:
    """At most `count` of `items`, evenly spaced."""
    return items[np.linspace(0, len(items) - 1, min(count, len(items))).astype(int)]


def sample_colours(rgb: np.ndarray) -> np.ndarray:
    colours = rgb.reshape(-1, 3)
    return colours[np.random.default_rng(0).integers(len(colours), size=1000)]


class Rule:
    """Logistic regression on colour. It leans on greenness, and bends where strokes insist."""

    def __init__(self, examples: Sequence[Example]) -> None:
        share = max(_STROKE_COLOURS // len(examples), 10)
        parts = [spread(example.colours, share) for example in examples]
        self.colours = np.concatenate(parts)
        centres = np.array([_coordinates(part).mean(0) for part in parts])
        # Strokes of one colour share a landmark, so that a rare colour is sure of its own.
        self._landmarks = spread(np.unique((4 * centres).round() / 4, axis=0), _LANDMARKS)
        sizes = np.array([len(part) for part in parts])
        stroke = np.repeat(np.arange(len(parts)), sizes)
        classes = np.array([example.is_plant for example in examples])
        # A stroke is one opinion however long it is, and the two classes weigh the same.
        weights = max(len(parts), 20) / 2 / np.bincount(classes)[classes.astype(int)] / sizes
        self._fit(self.colours, classes[stroke], weights[stroke])
        chance, is_plant = self.plant_chance(self.colours), classes[stroke]
        self.tells_apart = chance[is_plant].mean() - chance[~is_plant].mean() > _LEAST_CONTRAST
        # Strokes keep clear of shade and edges. Around them, a vote of neighbours labels those too.
        around, voted = self._vote(examples)
        if voted.any() and not voted.all():
            shares = np.where(voted, 0.4 / voted.sum(), 0.6 / (~voted).sum())
            self._fit(
                np.concatenate([self.colours, around]),
                np.concatenate([is_plant, voted]),
                np.concatenate([weights[stroke], _VOTED_WEIGHT * shares]),
            )

    def plant_chance(self, colours: np.ndarray) -> np.ndarray:
        return self._regression.predict_proba(self._features(colours))[:, 1]

    def doubt(self, colours: np.ndarray) -> float:
        """The share of these colours that could be either."""
        return float(np.mean(abs(self.plant_chance(colours) - 0.5) < _UNSURE))

    def _fit(self, colours: np.ndarray, is_plant: np.ndarray, weights: np.ndarray) -> None:
        self._regression = LogisticRegression(solver="newton-cholesky")
        self._regression.fit(self._features(colours), is_plant, weights)

    def _vote(self, examples: Sequence[Example]) -> tuple[np.ndarray, np.ndarray]:
        """Colours from around the strokes, and whether most of their neighbours seem plant."""
        colours, votes = [], []
        for index in spread(np.arange(len(examples)), _VOTED_PATCHES):
            patch = examples[index].patch[::3, ::3]
            colours.append(patch.reshape(-1, 3))
            seems_plant = self.plant_chance(colours[-1]).reshape(patch.shape[:2]) > 0.5
            votes.append(median_filter(seems_plant, 3).ravel())
        return np.concatenate(colours)[::5], np.concatenate(votes)[::5]

    def _features(self, colours: np.ndarray) -> np.ndarray:
        place = _coordinates(colours)
        nearness = np.exp(-2 * cdist(place, self._landmarks, "sqeuclidean"))
        return np.column_stack([place, 2.5 * place[:, :2].sum(1), nearness])


def _coordinates(colours: np.ndarray) -> np.ndarray:
    """Two hues and brightness. The constant keeps the noise of deep shade from counting as hue."""
    red, green, blue = colours.T.astype(float)
    light = red + green + blue + 200
    return np.column_stack(
        [12 * (green - red) / light, 12 * (green - blue) / light, np.log(light) / 2]
    )


class Learnt(NamedTuple):
    rule: Rule
    model: Model


def learn(
    examples: Sequence[Example], samples: Sequence[np.ndarray], median: int | None = None
) -> Learnt | None:
    """None until plant and soil strokes differ. `samples` are the brushed pictures' colours."""
    if len({example.is_plant for example in examples}) < 2:
        return None
    seen = spread(np.concatenate(samples), _PICTURE_COLOURS)
    rule = Rule(examples)
    colours = np.concatenate([seen, spread(rule.colours, _STROKE_COLOURS // 2), _CUBE])
    is_plant = rule.plant_chance(colours) > 0.5
    if not rule.tells_apart or is_plant.all() or not is_plant.any():
        return None
    weights = np.where(np.arange(len(colours)) < len(colours) - len(_CUBE), 1, 0.1)
    tree = fit_tree(colours, is_plant, weights, depth=_DEPTH)
    story: dict[str, JsonValue] = {"method": METHOD, "strokes": len(examples)}
    median = median or _choose_median(tree, [e.patch for e in examples if e.is_plant])
    return Learnt(rule, Model(median=median, classifier=tree, provenance=story))


def _choose_median(tree: Tree, patches: list[np.ndarray]) -> int:
    """The widest that spares the leaves: a median erases what is under half its width."""
    masks = [tree.classify(patches[index]) for index in spread(np.arange(len(patches)), _PATCHES)]

    def filtered(size: int) -> np.ndarray:
        return np.concatenate([median_filter(mask, size).ravel() for mask in masks])

    fine = filtered(3)
    for size in (11, 9, 7, 5):
        coarse = filtered(size)
        if np.count_nonzero(coarse & fine) >= _MEDIAN_KEEPS * np.count_nonzero(coarse | fine):
            return size
    return 3
