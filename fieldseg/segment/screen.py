"""A cheap score that settles most colours without a look-up in the table.

Six indices compare with their threshold as a plane through the colour cube, and VEG very nearly as
G³ against R²·B. The screen is fitted to a model's verdicts rather than derived from its formulas,
and its two bounds hold for every colour. A poor fit therefore costs time and never changes a bit.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fieldseg.segment.jit import inlined
from fieldseg.segment.lanes import Vector, multiply_high, view

_WEIGHT_BUDGET = 128  # 255 × the sum of the weights of one sign must fit an int16


class Screen(NamedTuple):
    """Soil if the high score is at most `soil_up_to`, plant if the low is over `plant_above`."""

    curved: bool
    red: int
    green: int
    blue: int
    soil_up_to: int = 0
    plant_above: int = 0


@inlined
def score_lanes(screen: Screen, red: Vector, green: Vector, blue: Vector) -> tuple[Vector, Vector]:
    """A low and a high score for 16-bit lanes. Both rise with green, and fit an int16."""
    if screen.curved:
        cube = multiply_high(green * green, green * screen.green)
        score = cube - multiply_high(red * red, max(blue, 1) * screen.blue)
        doubt = cube >> 8  # VEG's exponent is 0.667 and not quite ⅔
        return view(score - doubt, np.int16), view(score + doubt, np.int16)
    total = red * screen.red + green * screen.green + blue * screen.blue
    return view(total, np.int16), view(total, np.int16)


def _scores(screen: Screen, colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`score_lanes` for int32 colours of shape (3, N)."""
    red, green, blue = colours
    if screen.curved:
        cube = green * green * green * screen.green >> 16
        score = cube - (red * red * blue.clip(min=1) * screen.blue >> 16)
        return score - (cube >> 8), score + (cube >> 8)
    total = red * screen.red + green * screen.green + blue * screen.blue
    return total, total


def fit_screen(plant: np.ndarray) -> Screen:
    """The screen for a verdict on every colour, indexed by [blue, red, green]."""
    # As scores rise with green, only the ends of each line along green can set a bound.
    blue, red = np.indices((256, 256))
    first_plant, last_soil = plant.argmax(axis=2), 255 - plant[..., ::-1].argmin(axis=2)
    plants = np.stack([red, first_plant, blue])[:, plant.any(axis=2)].astype(np.int32, order="C")
    soils = np.stack([red, last_soil, blue])[:, ~plant.all(axis=2)].astype(np.int32, order="C")
    typical = _typical_colours()

    def bounded(screen: Screen) -> Screen:
        soil_up_to = int(_scores(screen, plants)[1].min(initial=32767)) - 1
        plant_above = int(_scores(screen, soils)[0].max(initial=soil_up_to))
        return screen._replace(soil_up_to=soil_up_to, plant_above=plant_above)

    def unsettled(screen: Screen) -> tuple[int, float]:
        low, high = _scores(screen, typical)
        count = np.count_nonzero((high > screen.soil_up_to) & (low <= screen.plant_above))
        return int(count), (screen.plant_above - screen.soil_up_to) / screen.green

    return min(map(bounded, _candidates(plants[:, plants[1] > 0].astype(float))), key=unsettled)


def _candidates(edge: np.ndarray) -> Iterator[Screen]:
    """Whole-number weights near those that fit the edge between soil and plant."""
    yield Screen(curved=False, red=0, green=1, blue=0)
    red, green, blue = edge
    per_red, per_blue, _ = np.linalg.lstsq(np.column_stack([red, blue, red * 0 + 1]), green)[0]
    cubic_ratio = ((green - 0.5) ** 3).sum() / max((red * red * blue).sum(), 1)
    for weight in range(1, _WEIGHT_BUDGET + 1):
        r, b = -round(per_red * weight), -round(per_blue * weight)
        if max(weight + max(r, 0) + max(b, 0), -min(r, 0) - min(b, 0)) <= _WEIGHT_BUDGET:
            yield Screen(curved=False, red=r, green=weight, blue=b)
        exact = cubic_ratio * weight
        if exact <= _WEIGHT_BUDGET and abs(exact - round(exact)) < 0.1:
            yield Screen(curved=True, red=0, green=weight, blue=round(exact))


def _typical_colours() -> np.ndarray:
    """Greys, browns and greens of every brightness, as (3, N)."""
    rng = np.random.default_rng(0)
    tints = rng.normal([[1.02], [1.0], [0.8]], [[0.15], [0.08], [0.15]], (3, 8192))
    return (tints * rng.uniform(20, 230, 8192)).clip(0, 255).astype(np.int32)
