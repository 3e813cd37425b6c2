"""The printable chessboard, and a calibration from a picture of it."""

import io

import cv2
import numpy as np
from PIL import Image, ImageDraw

from fieldseg.consumers.calibration.geometry import HEIGHT_DOUBT_MM
from fieldseg.consumers.calibration.mapping import Calibration, near_pixels, project
from fieldseg.errors import InputError

SQUARE_MM = 25
DOTS_PER_MM = 10
_SQUARES = (10, 7)
_A4_MM, _CORNER_MM = (297, 210), (23, 14)
_WORST_FIT = 0.03  # of a square
_LEAST_NOISE_PX = 0.1
_TRIALS = 40


def sheet() -> Image.Image:
    """An A4 page, at `DOTS_PER_MM`."""
    page = Image.new("1", (_A4_MM[0] * DOTS_PER_MM, _A4_MM[1] * DOTS_PER_MM), "white")
    draw, side = ImageDraw.Draw(page), SQUARE_MM * DOTS_PER_MM
    left, top = (mm * DOTS_PER_MM for mm in _CORNER_MM)
    for column, line in np.ndindex(_SQUARES):
        if (column + line) % 2 == 0:
            x, y = left + column * side, top + line * side
            draw.rectangle((x, y, x + side - 1, y + side - 1), "black")
    advice = (
        f"fieldseg calibration target. Print at 100 %: the {_SQUARES[0]} squares of the long side "
        f"must measure {_SQUARES[0] * SQUARE_MM} mm. Lay it flat on the ground."
    )
    draw.text((left, top + _SQUARES[1] * side + 90), advice, "black", font_size=36)
    return page


def sheet_pdf() -> bytes:
    file = io.BytesIO()
    sheet().save(file, "PDF", resolution=DOTS_PER_MM * 25.4, title="fieldseg calibration target")
    return file.getvalue()


def from_target(rgb: np.ndarray, height_mm: float, square_mm: float = SQUARE_MM) -> Calibration:
    """From a picture of the sheet on the ground, turned any way, and the lens's height above it.

    The sheet gives scale and tilt. It cannot tell a high camera from a wide lens, and without the
    height the point below the camera would be a guess.
    """
    size, inner = rgb.shape[1::-1], (_SQUARES[0] - 1, _SQUARES[1] - 1)
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    flags = cv2.CALIB_CB_EXHAUSTIVE | cv2.CALIB_CB_ACCURACY
    found, corners = cv2.findChessboardCornersSB(grey, inner, flags=flags)
    if not found:
        raise InputError("no target found; all of its squares must be in view, sharp and unshaded")
    seen = corners.reshape(-1, 2).astype(float)
    printed = np.array([(x, y, 0) for y, x in np.ndindex(inner[::-1])]) * float(square_mm)

    homography, misfit_px = _solve(printed, seen, size, height_mm)
    square_px = np.hypot(*np.diff(seen.reshape(*inner[::-1], 2), axis=1).T).mean()
    if not misfit_px <= max(_WORST_FIT * square_px, 0.5):
        raise InputError(
            f"the target's corners are {misfit_px:.1f} pixels from where they should be; "
            "lay it flat, and check the height and the size of its squares"
        )
    # A small sheet fixes the rest of the picture less well than its own corners suggest.
    rng, pixels = np.random.default_rng(0), near_pixels(*size)
    shifts = []
    for _ in range(_TRIALS):
        jittered = seen + rng.normal(0, max(2 * misfit_px, _LEAST_NOISE_PX), seen.shape)
        other, _ = _solve(printed, jittered, size, rng.normal(height_mm, HEIGHT_DOUBT_MM))
        shifts.append(project(other, pixels) - project(homography, pixels))
    error = 2 * np.sqrt(np.nanmax(np.square(shifts).sum(axis=2).mean(axis=0)))
    return Calibration.checked(size[0], size[1], homography, float(error))


def _solve(
    printed: np.ndarray, seen: np.ndarray, size: tuple[int, ...], height_mm: float
) -> tuple[np.ndarray, float]:
    """The homography of a pinhole camera at that height, and its RMS misfit in pixels."""
    focal = float(size[0])
    for _ in range(12):
        lens = np.array([[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]])
        _, turn, shift = cv2.solvePnP(printed, seen, lens, None)
        rotation = cv2.Rodrigues(turn)[0]
        position = -rotation.T @ shift.ravel()
        focal *= float(np.clip(height_mm / abs(position[2]), 0.5, 2))
    drawn = cv2.projectPoints(printed, turn, shift, lens, None)[0].reshape(-1, 2)
    # The ground's axes, as the camera sees them: x lies under the picture's lines.
    up = rotation[:, 2] * np.sign(position[2])
    right = np.array([1, 0, 0]) - up[0] * up
    right /= np.linalg.norm(right)
    to_ground = np.array([right, np.cross(up, right), -up / abs(position[2])]) @ np.linalg.inv(lens)
    return to_ground * abs(position[2]), float(np.sqrt(np.square(drawn - seen).sum(axis=1).mean()))
