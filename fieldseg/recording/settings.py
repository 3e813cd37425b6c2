"""The `[recording]` table of the config."""

from pydantic import Field

from fieldseg.files import Document, LocalPath


class RecordingSettings(Document):
    folder: LocalPath
    every: int = Field(1, ge=1)
    """Record every Nth frame."""
    frames: int | None = Field(None, ge=1)
    """Stop recording after this many frames."""
    file_mb: float = Field(1000, gt=0)
    """Start a new file after this many megabytes. Viewers may refuse more than 1 GiB."""
    keep_free_mb: float = Field(500, ge=0)
    """Pause when the disk has less than this left."""
