"""Where a pixel lies on the ground. `docs/calibration.md` is the reference."""

from fieldseg.consumers.calibration.mapping import Calibration, load_calibration

__all__ = ["Calibration", "load_calibration"]
