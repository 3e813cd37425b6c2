"""The rows of the plant-cover CSV: one per frame, or one per pot of a tray."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise, product

import numpy as np

from fieldseg.cameras.masking import Replayed
from fieldseg.errors import InputError


def parse_grid(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9]\d{0,2})\s*[xX×]\s*([1-9]\d{0,2})", text.strip())):
        raise InputError(f"--pots {text}: write rows and columns, up to 999 each, such as 6x6")
    return int(match[1]), int(match[2])


@dataclass(frozen=True)
class CoverTable:
    pots: tuple[int, int] | None = None
    """Rows and columns of equal cells that fill the picture."""
    mm_per_pixel: float | None = None

    @property
    def header(self) -> list[str]:
        return [
            *("source", "mask", "frame_id", "captured"),
            *(("pot_row", "pot_column") if self.pots else ()),
            *("plant_pixels", "plant_cover"),
            *(("plant_area_mm2",) if self.mm_per_pixel else ()),
            "fault",
        ]

    def rows(self, replayed: Replayed) -> Iterator[list[object]]:
        """A frame that shows nothing gets empty figures, and not zeros."""
        shot, frame, mask = replayed
        moment = datetime.fromtimestamp(frame.captured_unix_ns / 1e9, UTC)
        captured = moment.isoformat() if frame.captured_unix_ns else ""
        for pot, plants, pixels in self._regions(replayed):
            figures = [plants, round(plants / max(pixels, 1), 6)]
            if self.mm_per_pixel:
                figures.append(round(plants * self.mm_per_pixel**2, 3))
            verdict = [*figures, ""] if mask.valid else [*[""] * len(figures), str(mask.fault)]
            yield [frame.source, str(shot.name), frame.frame_id, captured, *pot, *verdict]

    def _regions(self, replayed: Replayed) -> Iterator[tuple[tuple[int, ...], int, int]]:
        mask = replayed.mask
        if not self.pots:
            yield (), mask.plant_pixels, mask.width * mask.height
            return
        rows, columns = (
            enumerate(pairwise(size * edge // cells for edge in range(cells + 1)), 1)
            for size, cells in zip((mask.height, mask.width), self.pots, strict=True)
        )
        for (row, (top, bottom)), (column, (left, right)) in product(rows, columns):
            plants = np.count_nonzero(mask.array[top:bottom, left:right]) if mask.valid else 0
            yield (row, column), int(plants), (bottom - top) * (right - left)
