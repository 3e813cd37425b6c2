"""Raw pixels to 8-bit RGB, the plain way. The kernels reproduce this bit for bit."""

import cv2
import numpy as np

from fieldseg.frame import NEUTRAL, Gains, Image, Layout, PixelFormat, find_format


def develop(pixels: np.ndarray, pixel_format: Layout, gains: Gains = NEUTRAL) -> np.ndarray:
    """The (H, W, 3) RGB picture that a model sees: top 8 bits, demosaiced, white-balanced."""
    if not isinstance(pixel_format, str):
        return Image(pixels, pixel_format).rgb()
    layout = find_format(pixel_format)
    layout.check(pixels)
    if layout.bayer:
        rgb = _demosaic(pixels, layout)
    elif layout.order == "RGB":
        rgb = np.ascontiguousarray(pixels)
    else:
        rgb = cv2.cvtColor(pixels, getattr(cv2, f"COLOR_{layout.order.upper()}2RGB"))
    if gains == NEUTRAL:
        return rgb
    curves = (np.arange(256)[:, None] * gains.in_256ths() + 128) >> 8
    return cv2.LUT(rgb, curves.clip(max=255).astype(np.uint8)[None])


def as_image(pixels: np.ndarray, pixel_format: Layout, gains: Gains = NEUTRAL) -> Image:
    """Any picture as named bands."""
    if isinstance(pixel_format, str):
        return Image(develop(pixels, pixel_format, gains))
    return Image(pixels, pixel_format)


def preview(pixels: np.ndarray, pixel_format: Layout, gains: Gains = NEUTRAL) -> np.ndarray:
    """As `develop`, but a picture without red, green and blue is shown in false colour."""
    return as_image(pixels, pixel_format, gains).preview()


def mosaic(rgb: np.ndarray, pixel_format: str) -> np.ndarray:
    """What a sensor with this Bayer format would deliver for an 8-bit RGB scene."""
    layout = find_format(pixel_format)
    raw = np.empty(rgb.shape[:2], layout.dtype)
    for site, colour in enumerate(layout.order):
        y, x = divmod(site, 2)
        raw[y::2, x::2] = rgb[y::2, x::2, "RGB".index(colour)]
    return raw << (layout.bits - 8) if layout.bits > 8 else raw


def _demosaic(raw: np.ndarray, layout: PixelFormat) -> np.ndarray:
    if layout.bits > 8:
        raw = np.minimum(raw >> (layout.bits - 8), 255).astype(np.uint8)
    # Below 3×3 no pixel has all its neighbours, and OpenCV gives black.
    return cv2.cvtColor(raw, getattr(cv2, f"COLOR_Bayer{layout.order}2RGB"))
