"""The settings of `fieldseg rows`."""

from pathlib import Path
from typing import Any

from pydantic import Field

from fieldseg.consumers.calibration import load_calibration
from fieldseg.consumers.rows.tracker import RowTracker
from fieldseg.files import Document, LocalPath, read_settings
from fieldseg.wire import DEFAULT_ENDPOINT


class RowsSettings(Document):
    endpoint: str = DEFAULT_ENDPOINT
    publish: str | None = None
    """A further endpoint for the rows, such as one that other machines can reach."""
    calibration: LocalPath | None = None
    spacing_mm: float | None = Field(None, gt=0)
    max_age_ms: float = Field(200, ge=1, le=2000)

    def tracker(self) -> RowTracker:
        calibration = load_calibration(self.calibration) if self.calibration else None
        return RowTracker(calibration, self.spacing_mm)


def load_settings(path: Path | None, **options: Any) -> RowsSettings:
    return read_settings(path, RowsSettings, **options)
