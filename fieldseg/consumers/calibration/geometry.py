"""A calibration from a tape measure and the lens's data."""

import math

import numpy as np

from fieldseg.consumers.calibration.mapping import Calibration, near_pixels
from fieldseg.files import validating

HEIGHT_DOUBT_MM, TILT_DOUBT_DEG, FOCAL_DOUBT = 5.0, 0.5, 0.02


def from_mounting(
    width: int, height: int, height_mm: float, focal_px: float, tilt_deg: float = 0.0
) -> Calibration:
    """A camera `height_mm` above the ground, tilted forward from straight down.

    Its error is the most that the usual doubt in those three numbers moves a near point.
    """

    def build(height_mm: float, focal_px: float, tilt_deg: float) -> Calibration:
        cos, sin = math.cos(math.radians(tilt_deg)), math.sin(math.radians(tilt_deg))
        rays = [[1, 0, -(width - 1) / 2], [0, -1, (height - 1) / 2], [0, 0, focal_px]]
        tilted = np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]]) @ rays / focal_px
        homography = np.diag([height_mm, height_mm, 1]) @ tilted
        with validating("calibration"):
            return Calibration(width=width, height=height, homography=homography.tolist())

    measured = np.array([height_mm, focal_px, tilt_deg])
    calibration, pixels = build(*measured), near_pixels(width, height)
    doubts = np.diag([HEIGHT_DOUBT_MM, FOCAL_DOUBT * focal_px, -TILT_DOUBT_DEG])
    shifts = [
        build(*measured + d).to_ground(pixels) - calibration.to_ground(pixels) for d in doubts
    ]
    error = np.sqrt(np.nanmax(np.square(shifts).sum(axis=(0, 2))))
    return calibration.model_copy(update={"error_mm": round(float(error), 2)})
