"""A labelled picture, wherever its labels came from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fieldseg.frame import Image

SOIL, PLANT, UNLABELLED = 0, 1, 255


class Labelled(NamedTuple):
    image: Image
    labels: np.ndarray
    """(H, W) uint8: `SOIL`, `PLANT` or `UNLABELLED`."""


@dataclass(frozen=True, slots=True)
class Sample:
    """Read on demand, so that a data set need not fit in memory."""

    name: str
    """Unique within its data set."""
    load: Callable[[], Labelled]
    """May be called from any thread. Raises `InputError`, naming the file."""
    group: str = ""
    """The data set it belongs to, when several are used together."""
