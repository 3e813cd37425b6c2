"""The `[camera]` table of the config."""

from typing import Annotated, Literal

from pydantic import Field

from fieldseg.files import Document, LocalPath
from fieldseg.frame import MAX_GAIN

MAX_FPS = 10_000

Gain = Annotated[float, Field(gt=0, le=MAX_GAIN)]


class Region(Document):
    x: int = Field(0, ge=0)
    y: int = Field(0, ge=0)
    width: int = Field(gt=0)
    height: int = Field(gt=0)


class CameraSettings(Document):
    """What is left out stays as the camera has it."""

    kind: Literal["simulated", "genicam", "ximea"] = "simulated"
    serial: str | None = Field(None, coerce_numbers_to_str=True)
    producers: tuple[LocalPath, ...] = ()
    """GenTL producers: `.cti` files or their folders. By default, `GENICAM_GENTL64_PATH`."""
    fps: float | None = Field(None, gt=0, le=MAX_FPS)
    exposure_us: float | None = Field(None, gt=0)
    gain_db: float | None = None
    region: Region | None = None
    pixel_format: str | None = None
    trigger: str | None = None
    """"off", or the input that starts an exposure, such as "Line1"."""
    gains: tuple[Gain, Gain, Gain] = (1.0, 1.0, 1.0)
    """White balance that fieldseg applies: red, green, blue."""
    white_balance: Literal["auto"] | tuple[Gain, Gain, Gain] | None = None
    """White balance that the camera applies: "auto", or red, green, blue."""
    nodes: dict[str, bool | int | float | str] = {}
    """Any other setting by the camera's own name for it, applied last and in order."""
