"""Which of a data set's classes are plant and which are soil."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Classes:
    plant: tuple[str, ...] = ()
    soil: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    rest: Literal["soil", "unlabelled"] | None = None
