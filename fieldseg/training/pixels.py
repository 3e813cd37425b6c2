"""Training pixels, with those of one colour and class merged into one weighted row."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

_BACKLOG = 2_000_000  # rows that may wait to be merged


class Pixels(NamedTuple):
    colours: np.ndarray
    """(N, 3) uint8 RGB."""
    is_plant: np.ndarray
    weights: np.ndarray

    @property
    def plant_weight(self) -> float:
        return float(self.weights[self.is_plant].sum())

    @property
    def soil_weight(self) -> float:
        return float(self.weights[~self.is_plant].sum())

    @property
    def has_both_classes(self) -> bool:
        return bool(self.is_plant.any() and not self.is_plant.all())

    def scaled(self, plant: float, soil: float) -> "Pixels":
        return self._replace(weights=self.weights * np.where(self.is_plant, plant, soil))

    def at_cover(self, cover: float) -> "Pixels":
        """Weighted so that plants have the share `cover` of a total of 1."""
        return self.scaled(cover / self.plant_weight, (1 - cover) / self.soil_weight)

    def reweighted(self, weights: np.ndarray) -> "Pixels":
        """With new weights, and without the rows that have none."""
        kept = weights > 0
        return Pixels(self.colours[kept], self.is_plant[kept], weights[kept].astype(float))


NO_PIXELS = Pixels(np.empty((0, 3), np.uint8), np.empty(0, bool), np.empty(0))


def colour_keys(rgb: np.ndarray) -> np.ndarray:
    """Each of the uint8 colours (..., 3) as one number below 2²⁴."""
    if not rgb.size:
        return np.empty(rgb.shape[:-1], np.uint32)
    padded = cv2.cvtColor(rgb.reshape(1, -1, 3), cv2.COLOR_RGB2RGBA)
    return padded.view("<u4").reshape(rgb.shape[:-1]) & 0xFFFFFF


def key_colours(keys: np.ndarray) -> np.ndarray:
    """The (N, 3) colours that `colour_keys` numbered."""
    return keys.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3].copy()


def merge_colours(
    colours: np.ndarray, is_plant: np.ndarray, weights: np.ndarray | None = None
) -> Pixels:
    """One row for each colour and class, in a fixed order. CART finds the same tree in it."""
    keys = colour_keys(colours) << 1 | is_plant
    if weights is None:
        keys, totals = np.unique(keys, return_counts=True)
    else:
        keys, rows = np.unique(keys, return_inverse=True)
        totals = np.bincount(rows, weights)
    return Pixels(key_colours(keys >> 1), (keys & 1).astype(bool), totals.astype(float))


def pool(parts: Iterable[Pixels]) -> Pixels:
    """All of `parts` merged, in memory that follows the number of colours and not of parts."""
    held, backlog = [NO_PIXELS], 0
    for part in parts:
        held.append(part)
        backlog += len(part.weights)
        if backlog > max(_BACKLOG, len(held[0].weights)):
            held, backlog = [_merge_parts(held)], 0
    return _merge_parts(held)


def _merge_parts(parts: list[Pixels]) -> Pixels:
    return merge_colours(*map(np.concatenate, zip(*parts, strict=True)))


def pool_equally(sets: Iterable[Pixels]) -> Pixels:
    """Data sets merged, each scaled up to the weight of the heaviest."""
    filled = [pixels for pixels in sets if len(pixels.weights)]
    heaviest = max((pixels.weights.sum() for pixels in filled), default=0)
    return pool(p.reweighted(p.weights * (heaviest / p.weights.sum())) for p in filled)
