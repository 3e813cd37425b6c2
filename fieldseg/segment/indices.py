"""The colour formulas, each written once.

Every function takes red, green and blue from 0 to 255 as float64, either scalars or arrays: NumPy
runs them for training and the reference, and numba compiles the very same functions.
"""

from typing import Any, TypeAlias

import numpy as np

Value: TypeAlias = Any  # a float64 or an array of them

VEG_ALPHA = 0.667


def chromatic(red: Value, green: Value, blue: Value) -> tuple[Value, Value, Value]:
    """Each channel's share of the sum. Black has none, and counts as grey."""
    black = red + green + blue == 0
    total = red + green + blue + 3.0 * black
    return (red + black) / total, (green + black) / total, (blue + black) / total


def exg(red: Value, green: Value, blue: Value) -> Value:
    """Excess green."""
    r, g, b = chromatic(red, green, blue)
    return 2 * g - r - b


def exr(red: Value, green: Value, blue: Value) -> Value:
    """Excess red."""
    r, g, _ = chromatic(red, green, blue)
    return 1.3 * r - g


def cive(red: Value, green: Value, blue: Value) -> Value:
    """Colour index of vegetation extraction."""
    return 0.441 * red - 0.811 * green + 0.385 * blue + 18.787


def exgr(red: Value, green: Value, blue: Value) -> Value:
    """Excess green minus excess red."""
    return exg(red, green, blue) - exr(red, green, blue)


def ngrdi(red: Value, green: Value, blue: Value) -> Value:
    """Normalised green-red difference index; 0 without red and green."""
    return (green - red) / np.maximum(green + red, 1.0)


def veg(red: Value, green: Value, blue: Value) -> Value:
    """Vegetative index. A channel at 0 counts as 1, so black is grey and nothing is infinite."""
    reference = np.maximum(red, 1.0) ** VEG_ALPHA * np.maximum(blue, 1.0) ** (1 - VEG_ALPHA)
    return np.maximum(green, 1.0) / reference


def mexg(red: Value, green: Value, blue: Value) -> Value:
    """Modified excess green."""
    r, g, b = chromatic(red, green, blue)
    return 1.262 * g - 0.884 * r - 0.311 * b


# OpenCV rounds these two differently in its vector and scalar loops, so that a colour's value would
# depend on its place in the row.


def extremes(red: Value, green: Value, blue: Value) -> tuple[Value, Value]:
    """The darkest and the brightest channel."""
    return np.minimum(np.minimum(red, green), blue), np.maximum(np.maximum(red, green), blue)


def hls_l(red: Value, green: Value, blue: Value) -> Value:
    """HSL lightness, 0 to 255."""
    low, high = extremes(red, green, blue)
    return np.rint((low + high) / 2)


def hls_s(red: Value, green: Value, blue: Value) -> Value:
    """HSL saturation, 0 to 255."""
    low, high = extremes(red, green, blue)
    return np.rint(255 * (high - low) / np.maximum(255 - np.abs(low + high - 255), 1.0))
