"""The daemon's settings. `docs/config.md` is the reference."""

from pathlib import Path
from typing import Any

from pydantic import Field

from fieldseg.cameras.health import Checks
from fieldseg.cameras.settings import CameraSettings
from fieldseg.files import Document, read_toml, validating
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


def load_config(path: Path | None, **options: Any) -> Config:
    """The file's settings, or the defaults, under the command line's `options`.

    An option that is None is not given, and one that is a dict changes keys of that table.
    """
    values = _anchored(read_toml(path, Config), path.parent) if path else {}
    for key, value in options.items():
        if isinstance(value, dict):
            values[key] = (values.get(key) or {}) | {
                k: v for k, v in value.items() if v is not None
            }
        elif value is not None:
            values[key] = value
    with validating("command line"):
        return Config.model_validate(values)


def _anchored(config: Config, folder: Path) -> dict[str, Any]:
    """Paths in a file mean the same wherever the daemon is started."""

    def anchor(path: Path | str) -> Path:
        return folder.absolute() / Path(path).expanduser()

    values = config.model_dump(exclude_unset=True)
    if config.model not in built_in_names():
        values["model"] = str(anchor(config.model))
    if config.camera.producers:
        values["camera"]["producers"] = [anchor(path) for path in config.camera.producers]
    if config.recording:
        values["recording"]["folder"] = anchor(config.recording.folder)
    return values
