"""A calibration from a tape measure and the lens's data."""

import math

import numpy as np

from fieldseg.consumers.calibration.mapping import Calibration, near_pixels, project

HEIGHT_DOUBT_MM, TILT_DOUBT_DEG, FOCAL_DOUBT = 5.0, 0.5, 0.02


def from_mounting(
    width: int, height: int, height_mm: float, focal_px: float, tilt_deg: float = 0.0
) -> Calibration:
    """A camera `height_mm` above the ground, tilted forward from straight down.

    Its error is the most that the usual doubt in those three numbers moves a near point.
    """

    def homography(height_mm: float, focal_px: float, tilt_deg: float) -> np.ndarray:
        cos, sin = math.cos(math.radians(tilt_deg)), math.sin(math.radians(tilt_deg))
        rays = np.array([[1, 0, -(width - 1) / 2], [0, -1, (height - 1) / 2], [0, 0, focal_px]])
        tilted = np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]]) @ rays / focal_px
        return np.diag([height_mm, height_mm, 1]) @ tilted

    measured, pixels = np.array([height_mm, focal_px, tilt_deg]), near_pixels(width, height)
    best = homography(*measured)
    doubts = np.diag([HEIGHT_DOUBT_MM, FOCAL_DOUBT * focal_px, TILT_DOUBT_DEG])
    shifts = [project(homography(*measured + d), pixels) - project(best, pixels) for d in doubts]
    return Calibration.checked(width, height, best, math.sqrt(np.square(shifts).sum((0, 2)).max()))
