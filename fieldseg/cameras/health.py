"""Telling a picture from what a blind camera delivers."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from fieldseg.files import Document
from fieldseg.frame import Frame, find_format
from fieldseg.wire import Fault

_SAMPLES_PER_SIDE = 40
_CLIPPED_LEVEL = 250
_LIT_SHARE = 0.01


class Checks(Document):
    """The `[checks]` table of the config."""

    black_level: int = Field(12, ge=0, le=255)
    """A frame is black if under 1 % of it reaches this level. 0 turns the check off."""
    max_clipped: float = Field(0.9, ge=0, le=1)
    """A frame is blown out if more than this share is at full scale. 1 turns the check off."""
    frozen: bool = True
    """Sensors have noise, so a frame that equals the one before is not a new picture."""
    silence_s: float = Field(0.5, gt=0)
    """A camera is silent after this long without a frame, or three frame periods if longer."""
    wedged_s: float = Field(20, gt=0)
    """The daemon exits if a call into the camera's driver takes this long."""


class Health(NamedTuple):
    fault: Fault
    clipped: float


def examine(frame: Frame, previous: Frame | None, checks: Checks) -> Health:
    """Judge a frame by a sparse grid of its pixels, which takes microseconds."""
    sample = _sample(frame)
    step = _full_scale(frame) / 256
    clipped = np.count_nonzero(sample >= _CLIPPED_LEVEL * step) / sample.size
    if np.count_nonzero(sample >= checks.black_level * step) < _LIT_SHARE * sample.size:
        return Health(Fault.BLACK, clipped)
    if clipped > checks.max_clipped:
        return Health(Fault.BLOWN_OUT, clipped)
    frozen = (
        checks.frozen
        and previous is not None
        and np.array_equal(sample, _sample(previous))
        and np.array_equal(frame.pixels, previous.pixels)
    )
    return Health(Fault.FROZEN if frozen else Fault.NONE, clipped)


def _sample(frame: Frame) -> np.ndarray:
    height, width = frame.pixels.shape[:2]
    # Odd steps visit every colour of a Bayer mosaic.
    grid = frame.pixels[:: height // _SAMPLES_PER_SIDE | 1, :: width // _SAMPLES_PER_SIDE | 1]
    has_alpha = frame.pixel_format in ("RGBa8", "BGRa8")
    return (grid[..., :3] if has_alpha else grid).copy()


def _full_scale(frame: Frame) -> int:
    if isinstance(frame.pixel_format, str):
        return 1 << find_format(frame.pixel_format).bits
    return 1 if frame.pixels.dtype.kind == "f" else 1 << 8 * frame.pixels.itemsize
