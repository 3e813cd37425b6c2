"""The named colour features that a tree can split on."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from fieldseg.segment import indices

FORMULAS: dict[str, Callable[..., indices.Value]] = {
    formula.__name__: formula
    for formula in (
        *(indices.exg, indices.exr, indices.cive, indices.exgr),
        *(indices.ngrdi, indices.veg, indices.mexg, indices.hls_l, indices.hls_s),
    )
}

# Feature name -> OpenCV's 8-bit conversion and the channel of its result.
CONVERTED: dict[str, tuple[int, int]] = {
    f"{space}_{channel}": (conversion, position)
    for space, conversion, channels in (
        ("ycrcb", cv2.COLOR_RGB2YCrCb, ("y", "cr", "cb")),
        ("hls", cv2.COLOR_RGB2HSV, "h"),  # HSL and HSV share their hue
        ("hsv", cv2.COLOR_RGB2HSV, "hsv"),
        ("lab", cv2.COLOR_RGB2Lab, "lab"),
        ("luv", cv2.COLOR_RGB2Luv, "luv"),
    )
    for position, channel in enumerate(channels)
}

PRIMARIES = ("red", "green", "blue")
INDICES = ("exg", "exr", "cive", "exgr", "ngrdi", "veg", "mexg")
CHANNELS = (*PRIMARIES, *CONVERTED, "hls_l", "hls_s")
COLOUR_FEATURES = INDICES + CHANNELS


def converted_channels(rgb: np.ndarray, names: Sequence[str]) -> dict[str, np.ndarray]:
    """Those of `names` that OpenCV computes, for uint8 colours of shape (..., 3)."""
    wanted = {name: CONVERTED[name] for name in names if name in CONVERTED}
    spaces = {
        conversion: cv2.cvtColor(rgb.reshape(1, -1, 3), conversion).reshape(rgb.shape)
        for conversion in {conversion for conversion, _ in wanted.values()}
    }
    return {name: spaces[code][..., position] for name, (code, position) in wanted.items()}


def colour_features(rgb: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """The features of uint8 colours (..., 3) as (..., len(names)).

    Computed in float64 and rounded to float32, which is what scikit-learn fits and predicts on.
    """
    planes = np.empty((len(names), *rgb.shape[:-1]), np.float32)
    if rgb.size:
        primaries = [rgb[..., channel] for channel in range(3)]
        if not FORMULAS.keys().isdisjoint(names):
            primaries = [channel.astype(np.float64) for channel in primaries]
        ready = dict(zip(PRIMARIES, primaries, strict=True)) | converted_channels(rgb, names)
        for plane, name in enumerate(names):
            planes[plane] = ready[name] if name in ready else FORMULAS[name](*primaries)
    return np.moveaxis(planes, 0, -1)
