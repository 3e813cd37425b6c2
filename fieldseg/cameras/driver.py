"""What the drivers of real cameras share: choosing a camera, copying pixels, checking settings."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fieldseg.cameras.protocol import CameraError, IncompleteFrameError
from fieldseg.cameras.settings import CameraSettings
from fieldseg.frame import PixelFormat

log = logging.getLogger(__name__)


class CameraInfo(NamedTuple):
    serial: str
    model: str

    def __str__(self) -> str:
        return f"{self.serial} ({self.model})"


def choose(
    found: Sequence[CameraInfo], serial: str | None, in_colour: Callable[[CameraInfo], bool]
) -> CameraInfo:
    """The camera with this serial or, with none, the colour camera whose serial sorts first.

    The caller keeps to the choice from then on: another camera looks at other ground.
    """
    names = ", ".join(map(str, found))
    matches = sorted(camera for camera in found if serial in (None, camera.serial))
    if not matches:
        wanted = "no camera found" if serial is None else f"no camera with serial {serial}"
        raise CameraError(f"{wanted}; found {names}" if found else f"{wanted}; check the cable")
    if len(matches) == 1:
        return matches[0]
    chosen = next(filter(in_colour, matches), matches[0])
    log.warning("Several cameras: %s. Using %s; choose one by its serial", names, chosen.serial)
    return chosen


def rows_of(memory: np.ndarray, height: int, row_bytes: int, padding: int) -> np.ndarray:
    """A view of a driver's bytes as rows, without the padding that ends each."""
    stride = row_bytes + padding
    needed = height * stride - padding
    if not height * row_bytes or len(memory) < needed:
        raise IncompleteFrameError(f"a frame arrived with {len(memory):,} of {needed:,} bytes")
    return np.ndarray((height, row_bytes), np.uint8, memory, strides=(stride, 1))


def copy_pixels(
    memory: np.ndarray, layout: PixelFormat, height: int, width: int, padding: int
) -> np.ndarray:
    """The picture in a driver's bytes, as an array of its own."""
    rows = rows_of(memory, height, width * layout.channels * layout.dtype.itemsize, padding)
    return rows.copy().view(layout.dtype).reshape(layout.shape(height, width))


def warn_of_adjustments(settings: CameraSettings, report: Mapping[str, Any]) -> None:
    """Cameras round and clamp without a word, so say what did not take."""
    asked = settings.model_dump(include={"fps", "exposure_us", "gain_db"}, exclude_none=True)
    for name, value in asked.items():
        if not math.isclose(value, got := report.get(name, value), rel_tol=0.02, abs_tol=0.1):
            log.warning("camera.%s is %g, but the camera uses %g", name, value, got)
    if settings.region and (region := report["region"]) != settings.region.model_dump():
        used = ", ".join(f"{name} = {value}" for name, value in region.items())
        log.warning("camera.region was adjusted to %s", used)
