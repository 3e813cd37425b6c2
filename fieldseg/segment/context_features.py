"""What the context model sees, in plain NumPy. All of it is 16-bit whole numbers.

Each pixel has three planes that change little with the light: (G − R) / s, (G − B) / s and log s,
with s = R + G + B + 32. Each cell of 4×4 pixels has six measures, taken from its two middle rows:
the planes' means, how much of it is green, and how rough its brightness and its colour are.
"""

from typing import NamedTuple

import cv2
import numpy as np

CELL = 4
PLANES = 3
MEASURES = 6
PIXEL_INPUTS = 2 * PLANES  # a pixel's planes, and their sums over 3×3 pixels
CELL_INPUTS = 3 * MEASURES + PLANES  # over 1, 3×3 and 9×9 cells, and the frame's mean planes

DARK_OFFSET = 32  # keeps noise in the shadows from looking like colour
RECIPROCAL = 32767 * DARK_OFFSET  # with it, a ratio of 1 comes out as about 2048
LOG_SHIFT = 14
LOG_CENTRE = (127 + 7) << (23 - LOG_SHIFT)  # the bits of a float32 are close to its logarithm
GREEN_CAP = 170
ROUGH_CAP = 450
NINTH = 7281  # of 65536


class ContextInputs(NamedTuple):
    pixels: np.ndarray
    """(`PIXEL_INPUTS`, H, W)"""
    cells: np.ndarray
    """(`CELL_INPUTS`, ⌈H / 4⌉, ⌈W / 4⌉)"""


def context_inputs(rgb: np.ndarray) -> ContextInputs:
    planes = _planes(rgb)
    measures = _measures(planes)
    ninths = [_box(measure, 1, 9).astype(np.int32) * NINTH >> 16 for measure in measures]
    frame = frame_means(measures)[:, None, None]
    cells = [
        *(measures << 3),
        *(_box(measure, 3, 3) for measure in measures),
        *(_box(ninth.astype(np.int16), 9, 1) for ninth in ninths),
        *np.broadcast_to(frame, (PLANES, *measures.shape[1:])),
    ]
    return ContextInputs(
        np.array([*(planes << 4), *(_box(p, 3, 3) for p in planes)]), np.array(cells)
    )


def frame_means(measures: np.ndarray) -> np.ndarray:
    """The frame's overall colour, from every fourth row of cells."""
    sample = measures[:PLANES, ::4]
    return (sample.sum(axis=(1, 2), dtype=np.int64) * 8 // sample[0].size).astype(np.int16)


def _planes(rgb: np.ndarray) -> np.ndarray:
    red, green, blue = (channel.astype(np.int32) for channel in cv2.split(rgb))
    total = (red + green + blue + DARK_OFFSET).astype(np.float32)
    inverse = (RECIPROCAL / total).astype(np.int32)
    log = (total.view(np.int32) >> LOG_SHIFT) - LOG_CENTRE
    return np.array([(green - red) * inverse >> 9, (green - blue) * inverse >> 9, log], np.int16)


def _measures(planes: np.ndarray) -> np.ndarray:
    _, height, width = planes.shape
    padded = np.pad(planes, ((0, 0), (0, -height % CELL), (0, -width % CELL + 1)), "edge")
    upper, lower, right = padded[:, 1::CELL, :-1], padded[:, 2::CELL, :-1], padded[:, 1::CELL, 1:]
    rough = abs(upper - lower) + abs(upper - right)
    green = sum((row[0] + (row[1] >> 1)).clip(0, GREEN_CAP) for row in (upper, lower))
    columns = np.array(
        [
            *((upper + lower) >> 2),
            green * 2,
            np.minimum(rough[2], ROUGH_CAP) * 2,
            np.minimum(rough[0] + rough[1], ROUGH_CAP) * 2,
        ]
    )
    return np.einsum("mycp->myc", columns.reshape(*columns.shape[:2], -1, CELL))


def _box(plane: np.ndarray, width: int, height: int) -> np.ndarray:
    size, edges = (width, height), cv2.BORDER_REPLICATE
    return cv2.boxFilter(plane, -1, size, normalize=False, borderType=edges)
