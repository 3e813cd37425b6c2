"""The daemon's settings. `docs/config.md` is the reference."""

from pathlib import Path

from pydantic import Field, ValidationInfo, field_validator

from fieldseg.cameras.health import Checks
from fieldseg.cameras.settings import CameraSettings
from fieldseg.files import Document, anchor, read_settings
from fieldseg.recording.settings import RecordingSettings
from fieldseg.segment.model import built_in_names
from fieldseg.simulation.settings import FieldSettings
from fieldseg.wire import DEFAULT_ENDPOINT


class MetricsSettings(Document):
    port: int = Field(ge=1, le=65535)
    host: str = "127.0.0.1"


class Config(Document):
    model: str = "default"
    endpoint: str = DEFAULT_ENDPOINT
    status_endpoint: str | None = None
    """A further endpoint for the status stream, such as one that other machines can reach."""
    threads: int | None = Field(None, ge=1, le=256)
    camera: CameraSettings = CameraSettings()
    checks: Checks = Checks()
    recording: RecordingSettings | None = None
    metrics: MetricsSettings | None = None
    simulation: FieldSettings = FieldSettings()

    @field_validator("model")
    @classmethod
    def _anchor_model_file(cls, name: str, info: ValidationInfo) -> str:
        return (
            name if name in built_in_names() or not info.context else str(anchor(Path(name), info))
        )


def load_config(path: Path | None, **options: object) -> Config:
    return read_settings(path, Config, **options)
