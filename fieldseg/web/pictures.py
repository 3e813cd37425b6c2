"""Pictures as the pages receive them."""

import io

import cv2
import numpy as np
import PIL.Image

from fieldseg.images.write import OVERLAY_COLOUR


def shrink(picture: np.ndarray, longest: int) -> np.ndarray:
    """Smaller by a whole factor, which OpenCV averages quickly, until no side exceeds `longest`."""
    height, width = picture.shape[:2]
    factor = -(-max(height, width) // longest)
    size = max(width // factor, 1), max(height // factor, 1)
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def jpeg(rgb: np.ndarray, quality: int) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()


def mask_png(mask: np.ndarray, longest: int) -> bytes:
    """A layer to lay over the shrunk picture: plants in colour, and soil clear."""
    step = -(-max(mask.shape) // longest)
    layer = PIL.Image.fromarray(mask[::step, ::step].astype(np.uint8))
    layer.putpalette((0, 0, 0, *OVERLAY_COLOUR))
    layer.save(file := io.BytesIO(), "PNG", bits=1, transparency=0, compress_level=1)
    return file.getvalue()
