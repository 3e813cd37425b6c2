"""The sprayer's settings. `docs/spraying.md` is the reference."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from fieldseg.files import Document, LocalPath, read_settings
from fieldseg.wire import DEFAULT_ENDPOINT

MAX_NOZZLES = 256
MAX_SPEED_M_S = 20.0


class Nozzle(Document):
    """Where its spray lands, measured from the point on the ground below the camera."""

    x_mm: float = Field(ge=-20_000, le=20_000)
    width_mm: float = Field(ge=1, le=5000)
    behind_mm: float = Field(ge=-2000, le=20_000)


class ValveSettings(Document):
    open_lag_ms: float = Field(20, ge=0, le=500)
    """From the command until spray reaches the ground."""
    close_lag_ms: float = Field(20, ge=0, le=500)
    min_pulse_ms: float = Field(10, ge=1, le=500)


class TargetSettings(Document):
    min_plant_mm: float = Field(4, ge=0, le=1000)
    side_margin_mm: float = Field(8, ge=0, le=1000)
    margin_mm: float = Field(25, ge=1, le=1000)
    """Before and after each plant, for errors in the distance driven."""
    margin_ms: float = Field(3, ge=0, le=100)
    """A further margin, which grows with speed, for errors in timing."""


class RowSettings(Document):
    spacing_mm: float = Field(ge=50, le=5000)
    protect_mm: float = Field(50, ge=1, le=2000)
    """To each side of a row's middle."""

    @model_validator(mode="after")
    def _leaves_a_gap(self) -> Self:
        if 2 * self.protect_mm >= self.spacing_mm:
            raise ValueError("protect_mm, to each side of a row, leaves nothing between the rows")
        return self


class SpeedSettings(Document):
    fixed_m_s: float | None = Field(None, gt=0, le=MAX_SPEED_M_S)
    port: str | None = Field(None, pattern=r"^[^\x00]+$")
    baud: int = Field(115_200, ge=1200, le=4_000_000)
    latency_ms: float = Field(100, ge=0, le=1000)
    """How old the receiver's speed is when its sentence has arrived."""
    max_age_ms: float = Field(500, ge=20, le=3000)
    min_m_s: float = Field(0.2, ge=0.1, le=MAX_SPEED_M_S)
    """Anything slower is a standstill."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.fixed_m_s is None) == (self.port is None):
            raise ValueError("give either fixed_m_s or port")
        if self.fixed_m_s and self.fixed_m_s < self.min_m_s:
            raise ValueError(f"a fixed speed below min_m_s, {self.min_m_s:g}, is a standstill")
        return self


class OutputSettings(Document):
    kind: Literal["dry-run", "zeromq", "modbus"] = "dry-run"
    endpoint: str = "tcp://127.0.0.1:5560"
    host: str = Field("127.0.0.1", pattern=r"^[\w:-]{1,63}(\.[\w-]{1,63})*$")
    port: int = Field(502, ge=1, le=65535)
    device_id: int = Field(1, ge=1, le=255)
    first_coil: int = Field(0, ge=0, le=65536 - MAX_NOZZLES)
    timeout_ms: float = Field(50, ge=1, le=5000)
    allow_test_masks: bool = False
    """Let replayed and simulated masks open real valves."""

    @property
    def real(self) -> bool:
        return self.kind != "dry-run"


class SprayConfig(Document):
    endpoint: str = DEFAULT_ENDPOINT
    mode: Literal["fallow", "between-rows"] = "fallow"
    calibration: LocalPath | None = None
    view_width_mm: float = Field(774.4, ge=10, le=50_000)
    """Without a calibration: the ground that a camera looking straight down sees across."""
    max_mask_age_ms: float = Field(80, ge=1, le=60_000)
    log_folder: LocalPath | None = None
    operators: str | None = None
    """A group whose members may arm and disarm, besides root and the sprayer's own user."""
    nozzles: tuple[Nozzle, ...] = Field(
        tuple(Nozzle(x_mm=x, width_mm=50, behind_mm=500) for x in range(-375, 376, 50)),
        min_length=1,
        max_length=MAX_NOZZLES,
    )
    valves: ValveSettings = ValveSettings()
    targets: TargetSettings = TargetSettings()
    rows: RowSettings | None = None
    speed: SpeedSettings = SpeedSettings(fixed_m_s=1)
    output: OutputSettings = OutputSettings()

    @model_validator(mode="after")
    def _leaves_nothing_to_guess(self) -> Self:
        given = self.model_fields_set
        if self.mode == "between-rows" and not self.rows:
            raise ValueError("between-rows mode needs a [rows] table with spacing_mm")
        if self.rows and "mode" not in given:
            raise ValueError('[rows] protects the crop only with mode = "between-rows"')
        if self.calibration and "view_width_mm" in given:
            raise ValueError("give either calibration or view_width_mm")
        missing = [key for key in ("mode", "nozzles", "speed") if key not in given]
        if not self.calibration and "view_width_mm" not in given:
            missing.append("calibration (or view_width_mm)")
        if self.output.real and missing:
            raise ValueError(f"real valves do not run on defaults; set {', '.join(missing)}")
        return self


def load_spray_config(path: Path | None, **options: object) -> SprayConfig:
    return read_settings(path, SprayConfig, **options)
