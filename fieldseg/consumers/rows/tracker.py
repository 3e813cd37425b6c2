"""Following crop rows from mask to mask."""

import math
from dataclasses import replace

import numpy as np

from fieldseg.consumers.calibration import Calibration
from fieldseg.consumers.rows.comb import (
    BAND_T,
    BANDS,
    COLUMNS,
    Comb,
    Fitter,
    Known,
    Prior,
    cover_map,
)
from fieldseg.consumers.rows.evidence import Evidence
from fieldseg.consumers.rows.message import Rows
from fieldseg.consumers.rows.search import prior, search
from fieldseg.consumers.rows.view import View
from fieldseg.errors import InputError
from fieldseg.wire import Mask

FOUND, KEPT = 0.5, 0.35
"""The confidence that new rows need, and that tracked rows must keep."""
FLOODED = 0.5
"""A plant cover above which the model may be taking soil for plants."""

_MEMORY_S, _SPACING_MEMORY_S = 0.5, 5.0
_SEARCH_LOST_S, _SEARCH_TRACKED_S = 0.02, 0.1
_SURE = 0.65  # a confidence that needs no second opinion
_TILTED = 0.3  # a taper
_EDGE = 0.4  # picture widths from the middle
_CLEARLY_BETTER = 1.05


class RowTracker:
    """Give it every mask of one camera, in order. It says "lost" rather than guess.

    With a `calibration` it measures in mm. `spacing_mm` then lets it place rows that show no plant.
    """

    def __init__(self, calibration: Calibration | None = None, spacing_mm: float | None = None):
        if spacing_mm and not calibration:
            raise InputError("a row spacing in mm needs a calibration; see fieldseg calibrate")
        self._calibration = calibration
        self._view = calibration and View(calibration.width, calibration.height, calibration)
        self._known = self._view.known(spacing_mm) if self._view else Known()
        self.reset()
        # Compile now, or the first mask would be stale by the time it is answered.
        blank = np.zeros((BANDS, COLUMNS), np.uint8)
        search(Fitter(blank), self._known)

    def reset(self) -> None:
        """Forget the rows: the next mask shows somewhere else."""
        self._comb: Comb | None = None
        self._stream: tuple[int, int, int] | None = None
        self._seen_s = self._searched_s = self._spaced_s = -math.inf
        self._spacing = math.inf

    def update(self, mask: Mask) -> Rows:
        """Raises `InputError` if the mask's size is not the calibration's."""
        lost = Rows.about(mask)
        if not mask.valid:
            return replace(lost, reason=f"the mask is not valid: {mask.fault}")
        if self._calibration:
            self._calibration.check_size(mask.width, mask.height)
        now, stream = mask.captured_ns / 1e9, (mask.run_id, mask.width, mask.height)
        if stream != self._stream or not 0 < now - self._seen_s <= _MEMORY_S:
            self.reset()
        self._stream, self._seen_s = stream, now

        cover = cover_map(mask)
        evidence = self._look(cover, now) if cover.any() else None
        self._comb = evidence.comb if evidence else None
        if evidence is None:
            return replace(lost, reason=_why_lost(mask))
        comb, lines = evidence.comb, evidence.lines
        if len(lines.planted) > 1:
            self._spacing, self._spaced_s = comb.spacing, now
        spaced = bool(self._known.spacing) or math.isfinite(self._spacing)
        view = self._view or View(mask.width, mask.height, None)
        found = replace(lost, lost=False, confidence=round(evidence.confidence, 3))
        return view.describe(found, self._near_first(cover, comb), lines, spaced)

    def _look(self, cover: np.ndarray, now: float) -> Evidence | None:
        """Follow the last comb. In doubt search afresh, but not in every frame: they overlap."""
        fitter, kept = Fitter(cover), None
        if self._comb:
            start = self._comb.centred()
            kept = Evidence(cover, fitter.fit(start, self._belief(start), rounds=3, stride=0.3))
            if kept.confidence < KEPT:
                kept, self._searched_s = None, -math.inf
            elif kept.confidence >= _SURE and not kept.lines.strays:
                return kept
        if now - self._searched_s < (_SEARCH_TRACKED_S if kept else _SEARCH_LOST_S):
            return kept
        self._searched_s = now
        fresh = search(fitter, self._known)
        if fresh.confidence < FOUND or (kept and fresh.score < _CLEARLY_BETTER * kept.score):
            return kept
        if not self._known.spacing and abs(fresh.comb.centred().centre) > _EDGE:
            return kept  # rows at the very edges say too little about the ground between them
        change = fresh.comb.spacing / self._spacing
        if change > 1.5 and now - self._spaced_s < _SPACING_MEMORY_S:
            return kept  # a gap in one row does not double the spacing
        if abs(change - 1) > 0.1:
            self._spacing = math.inf
        return fresh

    def _near_first(self, cover: np.ndarray, comb: Comb) -> Comb:
        """Far ground helps to find the rows, but the hoe needs them exact where they are near."""
        if comb.taper < _TILTED:
            return comb
        weights = np.maximum(comb.scale(BAND_T), 0) ** 2
        fitter = Fitter(cover, weights / weights.max())
        return fitter.fit(comb, prior(self._known), rounds=5, stride=0.5).comb

    def _belief(self, last: Comb) -> Prior:
        """The spacing holds while the neighbouring rows are out of sight."""
        belief = prior(self._known)
        if self._known.spacing:
            return belief
        return Prior(
            belief.comb._replace(spacing=last.spacing),
            belief.stiffness._replace(spacing=1 / last.spacing**2),
        )


def _why_lost(mask: Mask) -> str:
    if mask.plant_cover > FLOODED:
        return "no rows, and the mask is mostly plant; does the model suit this soil?"
    return "no rows among the plants" if mask.plant_pixels else "no plants"
