"""White balance from a grey card: measuring the gains, and saving them in a config."""

import re
import shutil
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from fieldseg.errors import InputError
from fieldseg.files import MAX_TOML_BYTES, read_text, replacing
from fieldseg.frame import Frame, Gains
from fieldseg.segment.develop import develop

DARKEST = 25
CLIPPED_LEVEL = 250
MAX_CLIPPED = 0.01
MAX_COLOUR_SPREAD = 0.06
MAX_BRIGHTNESS_SPREAD = 0.3
MAX_RATIO = 4.0  # no sensor is further from balance than this in white light
_CELLS = (8, 8)


def measure_gains(frames: Sequence[Frame]) -> Gains:
    """The gains that turn the middle third of the picture grey.

    The strongest channel gets 1. With a gain below 1, blown-out white would take on a colour.
    """
    middles = np.stack([_middle(frame) for frame in frames])
    if (middles >= CLIPPED_LEVEL).any(axis=-1).mean() > MAX_CLIPPED:
        raise InputError("the grey card is overexposed; lower the exposure or the gain")
    picture = middles.mean(axis=0, dtype=np.float32)
    cells = cv2.resize(picture, _CELLS, interpolation=cv2.INTER_AREA).reshape(-1, 3)
    colour = cells.mean(axis=0)
    if colour.min() < DARKEST:
        raise InputError("the grey card is too dark; raise the exposure or add light")
    relative = cells / colour
    brightness = relative.mean(axis=1, keepdims=True)
    if (
        np.abs(brightness - 1).max() > MAX_BRIGHTNESS_SPREAD
        or np.abs(relative / brightness - 1).max() > MAX_COLOUR_SPREAD
        or colour.max() / colour.min() > MAX_RATIO
    ):
        raise InputError("no grey card seen; it must fill the middle third, evenly lit")
    return Gains(*(round(float(gain), 3) for gain in colour.max() / colour))


def _middle(frame: Frame) -> np.ndarray:
    rgb = develop(frame.pixels, frame.pixel_format)  # without the gains that are to be replaced
    top, left = (side // 3 for side in rgb.shape[:2])
    return rgb[top : len(rgb) - top, left : rgb.shape[1] - left]


def gains_line(gains: Gains) -> str:
    return f"gains = {list(gains)}"


def save_gains(path: Path, gains: Gains) -> None:
    """Change that one setting of a config, and keep its comments and layout."""
    text, line = read_text(path, MAX_TOML_BYTES), gains_line(gains)
    wanted = tomllib.loads(text)
    wanted.setdefault("camera", {})["gains"] = list(gains)
    newline = "\r\n" if "\r\n" in text else "\n"
    edits = (
        re.sub(r"(?m)^([ \t]*)gains\s*=\s*\[[^]]*]", rf"\1{line}", text),
        re.sub(r"(?m)^#[ \t]*gains\s*=\s*\[.*?]", line, text, count=1),
        re.sub(r"(?m)^[ \t]*\[ *camera *][^\r\n]*", rf"\g<0>{newline}{line}", text),
        newline.join((text, "[camera]", line, "")),
    )
    for edited in edits:
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(edited) == wanted:
                with replacing(path.resolve()) as scratch:
                    scratch.write_bytes(edited.encode())
                    shutil.copymode(path, scratch)
                    with suppress(PermissionError):  # only root can keep another's ownership
                        shutil.chown(scratch, path.stat().st_uid, path.stat().st_gid)
                return
    raise InputError(f"{path}: no [camera] table to edit; set {line} by hand")
