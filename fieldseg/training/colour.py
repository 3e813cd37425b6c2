"""The colour tree that does best on held-out pictures.

Features, depth, plant cover and median size are chosen in turns, each by cross-validation.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from fieldseg.batch import cores
from fieldseg.segment.features import COLOUR_FEATURES, INDICES
from fieldseg.segment.model import Model
from fieldseg.segment.tree import Tree
from fieldseg.training.datasets import Problems, load_each
from fieldseg.training.fitting import DEEPEST, Branch, Cart, build_tree, fit_cart
from fieldseg.training.options import Options
from fieldseg.training.paper import COVER, by_data_set, check_selected
from fieldseg.training.pixels import Pixels, merge_colours, pool, pool_equally
from fieldseg.training.sample import PLANT, SOIL, Labelled, Sample
from fieldseg.training.selection import picture_rng, select_pixels
from fieldseg.training.validation import held_out_iou, make_folds, working_set

FEATURE_SETS = {"exg": ("exg",), "cive": ("cive",), "indices": INDICES, "all": COLOUR_FEATURES}
# A single index keeps to one threshold if greener may never mean less likely plant.
DIRECTIONS = {"exg": [1], "cive": [-1]}
DEPTHS = (3, 5, 7, DEEPEST)
MEDIANS = (3, 5, 7, 9, 13, 1)  # by preference: a large one erases seedlings, none leaves specks
MEDIAN_MARGIN = 0.005
STROKE_MEDIAN = 5  # strokes lie well inside leaves, where a larger median always looks better
PLANT_BOOSTS = (1, 1.4, 2, 2.8, 4, 5.6, 8)  # times the odds of the natural cover
MAX_LEAVES = 64  # each node lengthens the daemon's start
DRAWN_PIXELS = 200_000
BALANCE_JITTER, EXPOSURE_JITTER = 0.01, 0.15

# Feature, threshold, and whether plants lie above it.
GUARDS = (
    ("cive", 15.0, False),  # black, grey and white; a plane, which keeps the kernel's screen sharp
    ("hsv_h", 20.5, True),  # red, orange and brown
    ("hsv_h", 100.5, False),  # blue and magenta
    ("ycrcb_cb", 35.5, True),  # vivid yellow
    ("ycrcb_cb", 145.5, False),  # cyan and sky
)


class _Margins(NamedTuple):
    """The IoU that a larger tree, or one without guards, must gain to be worth it."""

    size: float
    guards: float


OUTLINE_MARGINS = _Margins(0.001, 0.01)
STROKE_MARGINS = _Margins(0.05, 0.15)  # a score on a few strokes is noisy


class Choice(NamedTuple):
    features: str
    depth: int
    cover: float
    median: int
    guarded: bool = True
    """Whether colours that are far from green are soil, whatever the fitted tree says."""


def train_colour(samples: Sequence[Sample], options: Options, problems: Problems) -> Model:
    held = working_set(samples, options.seed, problems)
    search = _Search(held, options, problems)
    choice, iou = search.run()
    cart = search.fit(search.pixels, choice.features)
    story = {
        "method": "colour",
        "chosen": choice._asdict() | {"selection": options.selection},
        "counts": {"pictures": len(held), "colours": len(search.pixels.weights)},
        "cross_validated_iou": iou,
        "importance": cart.importance(),
    }
    return Model(median=choice.median, provenance=story, classifier=search.tree(cart, choice))


class _Search:
    def __init__(self, held: list[Sample], options: Options, problems: Problems) -> None:
        self.options, self.problems = options, problems
        self.outlined = any(has_outlines(sample.load().labels) for sample in held)
        self.pixels = check_selected(self._draw(held), options.selection)
        drawn = ((fold, self._draw(fold.train)) for fold in make_folds(held))
        self.folds = [(fold, pixels) for fold, pixels in drawn if pixels.has_both_classes]
        self.covers = self._covers()
        self.fitted_cover = self.covers[len(self.covers) // 2]
        self.carts: dict[str, list[Cart]] = {}

    def _draw(self, held: list[Sample]) -> Pixels:
        draw = partial(_draw_pixels, self.options, DRAWN_PIXELS // len(held) // 2)
        return pool_equally(
            pool(pixels for _, pixels in load_each(data_set, draw, self.problems))
            for data_set in by_data_set(held)
        )

    def _covers(self) -> list[float]:
        if isinstance(self.options.cover, float):
            return [self.options.cover]
        natural = self.pixels.plant_weight / self.pixels.soil_weight
        if self.options.cover == "natural":
            return [natural / (1 + natural)]
        if not self.outlined:
            return [COVER]  # the ratio of strokes says nothing about the field
        return [float(f"{natural * boost / (1 + natural * boost):.4g}") for boost in PLANT_BOOSTS]

    def fit(self, pixels: Pixels, features: str) -> Cart:
        return fit_cart(
            pixels.at_cover(self.fitted_cover),
            FEATURE_SETS[features],
            self.options.depth or DEEPEST,
            self.options.seed,
            max_leaf_nodes=MAX_LEAVES,
            min_weight_fraction_leaf=self.fitted_cover / 400,
            monotonic_cst=DIRECTIONS.get(features),
        )

    def tree(self, cart: Cart, choice: Choice) -> Tree:
        """Another depth or cover needs no new fit: the leaves are cut back and vote again."""
        fitted, wanted = _odds(self.fitted_cover), _odds(choice.cover)
        root: Branch = cart.branches(choice.depth, cut=fitted / (fitted + wanted))
        guards = GUARDS if choice.guarded else ()
        for feature, threshold, plant_above in reversed(guards):
            low, high = (False, root) if plant_above else (root, False)
            root = feature, threshold, low, high
        return build_tree(list(dict.fromkeys([*cart.features, *(g[0] for g in guards)])), root)

    def run(self) -> tuple[Choice, float | None]:
        """The choice and its IoU, if any picture can be held out."""
        depths = [self.options.depth] if self.options.depth else DEPTHS
        medians = MEDIANS if self.outlined else (STROKE_MEDIAN,)
        medians = (self.options.median,) if self.options.median else medians
        if not self.folds:
            return Choice("exg", depths[0], self.fitted_cover, medians[0]), None
        with ThreadPoolExecutor(cores(), "fit") as threads:
            fits = {
                name: [threads.submit(self.fit, pixels, name) for _, pixels in self.folds]
                for name in FEATURE_SETS
            }
            self.carts = {name: [fit.result() for fit in fits[name]] for name in fits}

        margins = OUTLINE_MARGINS if self.outlined else STROKE_MARGINS
        choice = Choice("indices", depths[-1], self.fitted_cover, medians[0])
        choice, _ = self._best([choice, choice._replace(guarded=False)], medians, margins.guards)
        choice, _ = self._best([choice._replace(cover=cover) for cover in self.covers], medians)
        shapes = [choice._replace(features=f, depth=d) for f, d in product(FEATURE_SETS, depths)]
        choice, _ = self._best(shapes, [choice.median], margins.size)
        return self._best([choice._replace(cover=cover) for cover in self.covers], medians)

    def _best(
        self, choices: list[Choice], medians: Sequence[int], margin: float = 0.0
    ) -> tuple[Choice, float]:
        """The first of `medians`, and with it the first of `choices`, that is near the best."""
        trials = [
            (fold, [self.tree(self.carts[choice.features][n], choice) for choice in choices])
            for n, (fold, _) in enumerate(self.folds)
        ]
        iou = held_out_iou(trials, medians, self.problems)
        column = _first_within(MEDIAN_MARGIN, iou.max(axis=0))
        row = _first_within(margin, iou[:, column])
        return choices[row]._replace(median=medians[column]), round(float(iou[row, column]), 4)


def _first_within(margin: float, scores: np.ndarray) -> int:
    return int(np.argmax(scores >= scores.max() - margin))


def _odds(share: float) -> float:
    return share / (1 - share)


def has_outlines(labels: np.ndarray) -> bool:
    """Whether plant meets soil, as in a mask and unlike in a few strokes or boxes."""
    beside_plant = cv2.dilate((labels == PLANT).view(np.uint8), np.ones((3, 3), np.uint8))
    return bool(np.mean(labels <= PLANT) > 0.5 and beside_plant[labels == SOIL].any())


def _draw_pixels(options: Options, count: int, _: Sample, labelled: Labelled) -> Pixels:
    """Up to `count` pixels of each class, as if under slightly different lights."""
    image, labels = labelled
    rng = picture_rng(labels, options.seed)
    positions = select_pixels(labels, options.selection, None, rng).at_most(count, rng)
    colours, is_plant = positions.take(image.rgb())
    balance = rng.normal(0, BALANCE_JITTER, colours.shape)
    exposure = rng.normal(0, EXPOSURE_JITTER, (len(colours), 1))
    colours = (colours * np.exp(balance + exposure)).round().clip(0, 255).astype(np.uint8)
    plant, soil = np.count_nonzero(labels == PLANT), np.count_nonzero(labels == SOIL)
    # A wrong pixel costs more IoU in a picture with few plants.
    worth = (plant / (plant + soil) + 0.01) ** -0.5 / (plant + soil)
    return merge_colours(colours, is_plant).scaled(
        worth * plant / max(len(positions.plant), 1), worth * soil / max(len(positions.soil), 1)
    )
