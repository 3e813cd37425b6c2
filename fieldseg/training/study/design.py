"""The study's three factors, and the 105 models they make."""

from itertools import product
from typing import NamedTuple

from fieldseg.training.selection import SELECTIONS

COVERS = {"natural": None, "5": 0.05, "20": 0.2, "33": 0.33, "50": 0.5}
FEATURES = ("ExG", "CIVE", "ExGR", "VEG", "MExG", "CIDTC", "CSDTC")
SHAPE = len(COVERS), len(FEATURES), len(SELECTIONS)


class Cell(NamedTuple):
    plant_cover: str
    features: str
    selection: str


CELLS = [Cell(*levels) for levels in product(COVERS, FEATURES, SELECTIONS)]
