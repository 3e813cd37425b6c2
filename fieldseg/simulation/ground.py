"""What lies where. The ground's x runs to the right of the camera's track and y along it, in mm."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fieldseg.simulation.settings import FieldSettings

CELL_MM = 250.0
_SWAY_WAVELENGTH_MM = 9000.0
_WEED_SIZES_MM = (6.0, 60.0)
_CROP_SCATTER_MM = 5.0


class Plant(NamedTuple):
    x_mm: float
    y_mm: float
    diameter_mm: float
    is_crop: bool


class Shape(NamedTuple):
    """A polygon, as (N, 2) ground positions, and a number from 0 to 1 that picks its colour."""

    kind: str
    outline: np.ndarray
    tone: float
    y_range: tuple[float, float]


class Cell(NamedTuple):
    plants: list[Plant]
    shapes: list[Shape]


class Ground:
    """Each stretch of the field is grown from the seed alone, so any order gives the same field."""

    def __init__(self, settings: FieldSettings) -> None:
        self._settings = settings
        self._half_width = settings.width * settings.mm_per_pixel / 2
        self._phase = np.random.default_rng(settings.seed).uniform(0, math.tau)
        self._cell = lru_cache(maxsize=64)(self._grow)

    def row_offset_mm(self, y_mm: float) -> float:
        """Where the middle crop row is. The others lie at multiples of the spacing from it."""
        angle = math.tau * y_mm / _SWAY_WAVELENGTH_MM + self._phase
        return self._settings.row_sway_mm * math.sin(angle)

    def plants(self, from_mm: float, to_mm: float) -> list[Plant]:
        """The plants whose centres lie in this stretch."""
        cells = self._cells(from_mm, to_mm)
        return [plant for cell in cells for plant in cell.plants if from_mm <= plant.y_mm < to_mm]

    def shapes(self, from_mm: float, to_mm: float) -> list[Shape]:
        """Everything that reaches into this stretch."""
        return [
            shape
            for cell in self._cells(from_mm - CELL_MM, to_mm + CELL_MM)
            for shape in cell.shapes
            if shape.y_range[0] <= to_mm and shape.y_range[1] >= from_mm
        ]

    def _cells(self, from_mm: float, to_mm: float) -> list[Cell]:
        return [self._cell(i) for i in range(int(from_mm // CELL_MM), int(to_mm // CELL_MM) + 1)]

    def _grow(self, index: int) -> Cell:
        settings, start = self._settings, index * CELL_MM
        rng = np.random.default_rng([settings.seed, index % 2**32])

        def scatter(per_m2: float) -> np.ndarray:
            count = rng.poisson(per_m2 * 2 * self._half_width * CELL_MM / 1e6)
            corners = (-self._half_width, start), (self._half_width, start + CELL_MM)
            return rng.uniform(*corners, (count, 2))

        plants = self._crop(rng, start) + [
            Plant(x, y, math.exp(rng.uniform(*np.log(_WEED_SIZES_MM))), is_crop=False)
            for x, y in scatter(settings.weeds_per_m2).tolist()
        ]
        shapes = [leaf for plant in plants for leaf in _leaves(rng, plant)]
        for kind, per_m2, lengths, slimness in (
            ("stone", 30, (4, 22), 0.7),
            ("straw", 12, (20, 90), 0.04),
            ("shadow", settings.shadows_per_m2, (150, 380), 0.5),
            ("moss", settings.moss_per_m2 / 2, (20, 90), 0.7),
            ("algae", settings.moss_per_m2 / 2, (30, 120), 0.6),
        ):
            for centre in scatter(per_m2):
                length = rng.uniform(*lengths)
                rough = _CIRCLE * rng.uniform(0.75, 1, (len(_CIRCLE), 1))
                outline = _place(rough * (length / 2, length * slimness / 2), rng.uniform(0, 7))
                shapes.append(_shape(kind, outline + centre, rng.random()))
        return Cell(plants, shapes)

    def _crop(self, rng: np.random.Generator, start: float) -> list[Plant]:
        settings = self._settings
        step, size = settings.crop_spacing_mm, settings.crop_size_mm
        rows = int((self._half_width + settings.row_sway_mm) / settings.row_spacing_mm) + 1
        plants = []
        for row in range(-rows, rows + 1):
            first = (row * 0.37 * step - start) % step  # neighbouring rows are out of step
            for y in np.arange(start + first, start + CELL_MM, step).tolist():
                x = self.row_offset_mm(y) + row * settings.row_spacing_mm
                x += rng.normal(0, _CROP_SCATTER_MM)
                if rng.random() < settings.emergence and abs(x) < self._half_width + size / 2:
                    plants.append(Plant(x, y, size * rng.uniform(0.7, 1.2), is_crop=True))
        return plants


_ANGLES = np.linspace(0, math.tau, 16, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def _leaves(rng: np.random.Generator, plant: Plant) -> list[Shape]:
    count = int(rng.integers(5, 8) if plant.is_crop else rng.integers(2, 6))
    turn, tone = rng.uniform(0, math.tau), rng.random()
    leaves = []
    for leaf in range(count):
        length = plant.diameter_mm / 2 * (rng.uniform(0.8, 1) if leaf else 1)
        blade = (_CIRCLE * (0.55, rng.uniform(0.22, 0.34)) + (0.45, 0)) * length
        outline = _place(blade, turn + math.tau * (leaf + rng.uniform(-0.15, 0.15)) / count)
        leaves.append(_shape("leaf", outline + plant[:2], (tone + rng.random()) / 2))
    return leaves


def _place(outline: np.ndarray, angle: float) -> np.ndarray:
    cos, sin = math.cos(angle), math.sin(angle)
    return outline @ np.array([[cos, sin], [-sin, cos]])


def _shape(kind: str, outline: np.ndarray, tone: float) -> Shape:
    along = outline[:, 1].tolist()
    return Shape(kind, outline, tone, (min(along), max(along)))
