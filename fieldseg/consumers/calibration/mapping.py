"""The map between pixels and flat ground, and its file."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from fieldseg.errors import InputError
from fieldseg.files import Coefficient, Document, read_text, validating, write_atomically

_MAX_BYTES = 1 << 20
_Line = tuple[Coefficient, Coefficient, Coefficient]


class Calibration(Document):
    """Ground is in mm: x to the right, y forward, from the point below the camera.

    The lens is taken to be free of distortion.

    >>> Calibration.top_down(101, 51, mm_per_pixel=2).to_ground([[60, 0]]).tolist()
    [[20.0, 50.0]]
    """

    version: Literal[1] = 1
    width: int = Field(ge=2, le=65535)
    height: int = Field(ge=2, le=65535)
    homography: tuple[_Line, _Line, _Line]
    """From (column, line, 1) to (x, y, 1), times a factor that is positive below the horizon."""
    error_mm: float | None = Field(None, ge=0)
    """How far off a position may be, if that is known."""

    @classmethod
    def top_down(cls, width: int, height: int, mm_per_pixel: float) -> Self:
        """A camera that looks straight down, with forward at the top of its picture."""
        scale = mm_per_pixel
        x, y = (scale, 0, -scale * (width - 1) / 2), (0, -scale, scale * (height - 1) / 2)
        return cls.checked(width, height, np.array([x, y, (0, 0, 1)]))

    @classmethod
    def checked(
        cls, width: int, height: int, homography: np.ndarray, error_mm: float | None = None
    ) -> Self:
        """Raises `InputError` if no camera could see the ground like that."""
        error_mm = error_mm and round(error_mm, 2)
        with validating("calibration"):
            return cls(
                width=width, height=height, homography=homography.tolist(), error_mm=error_mm
            )

    @model_validator(mode="after")
    @np.errstate(all="ignore")
    def _shows_ground(self) -> Self:
        if not np.linalg.det(self.homography) < 0:  # lines count down and y counts up
            raise ValueError("the homography flattens or mirrors the picture")
        if not np.isfinite(self.to_ground([[(self.width - 1) / 2, self.height - 1]])).all():
            raise ValueError("the homography puts the bottom of the picture above the horizon")
        return self

    def to_ground(self, pixels: ArrayLike) -> np.ndarray:
        """(N, 2) pixels as (N, 2) mm. Sky is NaN."""
        return project(np.array(self.homography), pixels)

    def to_pixels(self, ground: ArrayLike) -> np.ndarray:
        """(N, 2) mm as (N, 2) pixels. Ground behind the lens is NaN."""
        return project(np.linalg.inv(self.homography), ground)

    def check_size(self, width: int, height: int) -> None:
        """Refuse pictures of another size: binning or cropping moves every pixel."""
        if (width, height) != (self.width, self.height):
            raise InputError(
                f"the calibration is for {self.width}×{self.height} pixels and the picture has "
                f"{width}×{height}; run fieldseg calibrate again"
            )

    def __str__(self) -> str:
        """What to hold a tape measure against."""
        lines = []
        for name, y in (("Top", -0.5), ("Bottom", self.height - 0.5)):
            left, right = self.to_ground([[-0.5, y], [self.width - 0.5, y]])
            across, ahead = np.hypot(*(right - left)), (left[1] + right[1]) / 2
            seen = (
                f"{across:.0f} mm wide ({across / self.width:.2f} mm per pixel), "
                f"{abs(ahead):.0f} mm {'behind' if ahead < 0 else 'ahead of'} the camera"
            )
            lines.append(f"{name} edge: {seen if np.isfinite(across) else 'above the horizon'}")
        if self.error_mm is not None:
            lines.append(
                f"Error: about {self.error_mm:.1f} mm at the worst point of the lower half"
            )
        return "\n".join(lines)

    def save(self, path: Path) -> None:
        write_atomically(path, self.model_dump_json(indent=2) + "\n")


def load_calibration(path: Path) -> Calibration:
    with validating(path):
        return Calibration.model_validate_json(read_text(path, _MAX_BYTES))


def project(homography: np.ndarray, points: ArrayLike) -> np.ndarray:
    """Map (..., 2) points. Those that fall beyond the horizon become NaN."""
    mapped = np.asarray(points, float) @ homography[:, :2].T + homography[:, 2]
    return mapped[..., :2] / np.where(mapped[..., 2:] > 0, mapped[..., 2:], np.nan)


def near_pixels(width: int, height: int) -> np.ndarray:
    """A grid over the picture's lower half, where errors are judged: the top may show sky."""
    return np.mgrid[0 : width - 1 : 5j, (height - 1) / 2 : height - 1 : 3j].reshape(2, -1).T
