"""How fast a model runs on this machine."""

import timeit

import numpy as np

from fieldseg.frame import Image
from fieldseg.segment.model import Model
from fieldseg.segment.segmenter import Segmenter

WIDTH, HEIGHT = 1936, 1216


def frames_per_second(model: Model, image: Image) -> float:
    """With the threads that the daemon would use, for a camera frame tiled from `image`."""
    corner = image.pixels[:HEIGHT, :WIDTH]
    margins = (0, HEIGHT - corner.shape[0]), (0, WIDTH - corner.shape[1]), (0, 0)
    frame = Image(np.pad(corner, margins, "wrap"), image.bands)
    segmenter = Segmenter(model, threads=None)
    first = timeit.timeit(lambda: segmenter(*frame), number=1)
    more = timeit.repeat(lambda: segmenter(*frame), number=1, repeat=20 if first < 0.05 else 0)
    return 1 / float(np.percentile([first, *more], 25))  # other programs only ever add time
