"""A preview, encoded once for every viewer."""

import json

import cv2
import numpy as np

from fieldseg.consumers.rows.message import Polyline
from fieldseg.monitor import Preview
from fieldseg.segment.develop import develop, preview
from fieldseg.web.pictures import jpeg, mask_png, shrink

LONGEST_SIDE = 1024
CROP_HEIGHT, CROP_WIDTH = 192, 320


def focus_score(rgb: np.ndarray) -> float:
    """Fine detail over brightness, so that exposure does not move it. Sharper is higher."""
    green = cv2.GaussianBlur(rgb[..., 1].astype(np.float32), (0, 0), 1)  # or noise is detail
    return float(1000 * cv2.Laplacian(green, -1).std() / (green.mean() + 1))


def render(shown: Preview, rows: list[Polyline]) -> dict[str, bytes]:
    frame, mask = shown
    rgb = preview(frame.pixels, frame.pixel_format)
    height, width = rgb.shape[:2]
    top, left = max(height - CROP_HEIGHT, 0) // 2, max(width - CROP_WIDTH, 0) // 2
    # White balance costs least when it comes last.
    small, crop = (
        develop(part, "RGB8", frame.gains)
        for part in (shrink(rgb, LONGEST_SIDE), rgb[top:, left:][:CROP_HEIGHT, :CROP_WIDTH])
    )
    facts = {
        "frame_id": frame.frame_id,
        "captured": frame.captured_ns / 1e9,
        "width": width,
        "height": height,
        "simulated": mask.simulated,
        "focus": focus_score(crop),
        "rows": rows,
    }
    parts = {
        "facts": json.dumps(facts).encode(),
        "picture": jpeg(small, 70),
        "crop": jpeg(crop, 90),
    }
    if mask.valid:
        parts["mask"] = mask_png(mask.array, LONGEST_SIDE)
    return parts
