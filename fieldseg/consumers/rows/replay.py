"""Rows from pictures, videos and recordings."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from fieldseg.batch import Problems
from fieldseg.cameras.masking import replay_masks
from fieldseg.cameras.playlist import Playlist
from fieldseg.consumers.rows.message import Rows
from fieldseg.consumers.rows.tracker import FLOODED, RowTracker
from fieldseg.errors import InputError
from fieldseg.images.write import overlay, write_picture
from fieldseg.segment.develop import preview
from fieldseg.wire import Mask

_ROW_COLOUR, _LOST_COLOUR = (255, 230, 0), (255, 90, 90)


def replay_rows(
    path: Path,
    model: str | None,
    tracker: RowTracker,
    overlays: Path | None = None,
) -> Iterator[tuple[str, Rows]]:
    """Each frame's source and rows. Tracking never passes from one file to the next."""
    problems, clip = Problems(), None
    playlist = Playlist([path], problems, skip=[overlays] if overlays else [])
    if overlays:
        playlist.check_output(overlays)
    for shot, frame, mask in replay_masks(playlist, model, problems):
        if shot.still or shot.name.parent != clip:
            tracker.reset()
        clip = None if shot.still else shot.name.parent
        # A model that the user chose, or that was live, is shown as it is.
        if not (model or shot.model) and mask.valid and mask.plant_cover > FLOODED:
            mask = cut_again(mask, preview(frame.pixels, frame.pixel_format, frame.gains))
        try:
            rows = tracker.update(mask)
        except InputError as error:
            raise InputError(f"{frame.source}: {error}") from None
        if overlays:
            picture = preview(frame.pixels, frame.pixel_format, frame.gains)
            picture = overlay(picture, mask.array) if mask.valid else picture
            write_picture(overlays / shot.name.with_suffix(".jpg"), _drawn(picture, rows))
        yield frame.source, rows
    problems.raise_if_any()


def cut_again(mask: Mask, rgb: np.ndarray) -> Mask:
    """Keep the plants that are greener than Otsu's threshold for this one picture."""
    green = rgb[..., 1] / (rgb.sum(axis=2) + 1)
    levels = np.rint(green * 255).astype(np.uint8)
    plants = mask.array & cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1].view(bool)
    bits = np.packbits(plants, axis=1).tobytes()
    return replace(mask, payload=bits, plant_pixels=int(plants.sum()))


def _drawn(picture: np.ndarray, rows: Rows) -> np.ndarray:
    picture, size = picture.copy(), picture.shape[1] / 1000
    thickness, colour = round(2 * size) + 1, _LOST_COLOUR if rows.lost else _ROW_COLOUR
    lines = [np.rint(row).astype(np.int32) for row in rows.rows]
    cv2.polylines(picture, lines, False, colour, thickness, cv2.LINE_AA)
    picture[: round(40 * size)] //= 4
    caption = str(rows).replace(" ·", ",").replace("°", " deg")  # OpenCV 4 draws only ASCII
    corner, font = (round(10 * size), round(28 * size)), cv2.FONT_HERSHEY_SIMPLEX
    return cv2.putText(picture, caption, corner, font, 0.65 * size, colour, 1, cv2.LINE_AA)
