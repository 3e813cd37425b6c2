"""What a training method is told. Whatever is left open, the method chooses."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Literal, Protocol, TypeVar

import cv2

from fieldseg.errors import InputError
from fieldseg.segment.model import check_median
from fieldseg.training.fitting import DEEPEST
from fieldseg.training.selection import SELECTIONS

T = TypeVar("T")


class Progress(Protocol):
    def __call__(self, items: Iterable[T], description: str, total: int, /) -> Iterable[T]: ...


def quietly(items: Iterable[T], description: str, total: int, /) -> Iterable[T]:
    return items


@dataclass(frozen=True)
class Options:
    selection: str = "ALL"
    cover: float | Literal["natural"] | None = None
    """The share of plant in the training pixels, between 0 and 1."""
    depth: int | None = None
    median: int | None = None
    features: str | None = None
    """For a forest or SVM: "hsv" or "all"."""
    seed: int = 0
    fps: float = 165.0
    """The camera's rate, which the model should hold."""

    def __post_init__(self) -> None:
        if self.selection not in SELECTIONS:
            raise InputError(f"--selection must be ALL, BRD or ROI, not {self.selection!r}")
        if isinstance(self.cover, float) and not 0 < self.cover < 1:
            raise InputError(f"--cover must be above 0 and below 100, not {100 * self.cover:g}")
        if self.depth is not None and not 1 <= self.depth <= DEEPEST:
            raise InputError(f"--depth must be from 1 to {DEEPEST}, not {self.depth}")
        if self.features not in (None, "hsv", "all"):
            raise InputError(f"--features must be hsv or all, not {self.features!r}")
        if self.median is not None:
            check_median(self.median)
        if not 0 <= self.seed < 2**32:
            raise InputError(f"--seed must be from 0 to {2**32 - 1}, not {self.seed}")
        if not 0 < self.fps < float("inf"):
            raise InputError(f"--fps must be above 0, not {self.fps:g}")


def parse_cover(text: str | None) -> float | Literal["natural"] | None:
    """A percentage as typed, or `natural`."""
    if text is None:
        return None
    if text.lower() == "natural":
        return "natural"
    try:
        percent = float(text.removesuffix("%"))
    except ValueError:
        raise InputError(f"--cover must be a percentage or natural, not {text!r}") from None
    if 0 < percent < 1 and not text.endswith("%"):
        raise InputError(f"--cover {text} is unclear: write {100 * percent:g}% or {percent:g}%")
    return percent / 100


def library_versions() -> dict[str, str]:
    """All that a fitted tree depends on, besides its data and options."""
    names = "fieldseg", "numpy", "scikit-learn"
    return {name: version(name) for name in names} | {"opencv": cv2.__version__}
