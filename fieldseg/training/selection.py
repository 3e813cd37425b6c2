"""Which of a picture's labelled pixels to train on: the paper's pixel selection and plant cover."""

import zlib
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fieldseg.training.sample import PLANT, SOIL

SELECTIONS = ("ALL", "BRD", "ROI")
BORDER = 5
WINDOW = 5
MAX_PLANT_WINDOWS = 100  # not given in the paper, whose smallest set has about 75 a picture

_NEAR = (np.hypot(*np.indices((2 * BORDER + 1,) * 2) - BORDER) <= BORDER).astype(np.uint8)


class Positions(NamedTuple):
    """Indices into a picture's pixels, counted row by row."""

    plant: np.ndarray
    soil: np.ndarray

    def take(self, planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (N, F) values of (H, W, F) planes at these positions, and which of them are plant."""
        values = planes.reshape(-1, planes.shape[2]).take(np.concatenate(self), axis=0)
        return values, np.arange(len(values)) < len(self.plant)

    def at_most(self, count: int, rng: np.random.Generator) -> "Positions":
        """No more than `count` of each class."""
        return Positions(_draw(self.plant, count, rng), _draw(self.soil, count, rng))


def picture_rng(labels: np.ndarray, seed: int) -> np.random.Generator:
    """Random numbers for one picture that depend on neither its name nor its place in the set."""
    return np.random.default_rng([seed, zlib.crc32(np.ascontiguousarray(labels).data)])


def select_pixels(
    labels: np.ndarray, selection: str, cover: float | None, rng: np.random.Generator
) -> Positions:
    """The selection's plant pixels, and enough soil to make `cover` of them plant.

    Where the soil runs out, plant pixels are dropped. With no `cover`, every candidate is kept.
    """
    plant, soil = labels == PLANT, labels == SOIL
    if selection == "BRD":
        plant, soil = plant & ~_near(soil), soil & ~_near(plant)
    if selection == "ROI":
        top, left = rng.integers(WINDOW, size=2)
        plants = _draw(_windows(plant, top, left), MAX_PLANT_WINDOWS, rng)
        soils = _windows(soil, top, left)
    else:
        plants, soils = np.flatnonzero(plant), np.flatnonzero(soil)
    if cover is not None:
        odds = cover / (1 - cover)
        plants = _draw(plants, round(len(soils) * odds), rng)
        soils = _draw(soils, round(len(plants) / odds), rng)
    if selection == "ROI":
        within = np.add.outer(np.arange(WINDOW) * labels.shape[1], np.arange(WINDOW))
        plants, soils = np.add.outer(plants, within).ravel(), np.add.outer(soils, within).ravel()
    return Positions(plants, soils)


def _near(region: np.ndarray) -> np.ndarray:
    return cv2.dilate(region.view(np.uint8), _NEAR).view(bool)


def _windows(region: np.ndarray, top: int, left: int) -> np.ndarray:
    """The first pixel of each cell of a grid that lies wholly in `region`."""
    if min(region.shape) < WINDOW:
        return np.empty(0, np.intp)
    cells = sliding_window_view(region, (WINDOW, WINDOW))[top::WINDOW, left::WINDOW]
    rows, columns = np.nonzero(cells.all(axis=(2, 3)))
    return (top + rows * WINDOW) * region.shape[1] + left + columns * WINDOW


def _draw(items: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return items if count >= len(items) else rng.choice(items, count, replace=False, shuffle=False)
