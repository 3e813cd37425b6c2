"""Following crop rows from mask to mask."""

from fieldseg.consumers.calibration import Calibration
from fieldseg.consumers.rows.message import Rows
from fieldseg.wire import Mask


class RowTracker:
    def __init__(self, calibration: Calibration | None = None, spacing_mm: float | None = None):
        self._calibration, self._spacing_mm = calibration, spacing_mm

    def update(self, mask: Mask) -> Rows:
        """So far only the safe answer: the search follows."""
        return Rows(frame_id=mask.frame_id, reason="no rows found")
