"""How fast a model runs on this machine."""

import time
import timeit
from functools import partial

import numpy as np

from fieldseg.frame import Image
from fieldseg.segment.model import Model
from fieldseg.segment.segmenter import Segmenter, suitable_threads

WIDTH, HEIGHT = 1936, 1216
_SERIAL = 0.15  # the share of a frame's work that threads cannot split


def frames_per_second(model: Model, image: Image) -> float:
    """With the threads that the daemon would use, for a camera frame tiled from `image`.

    It goes by processor time, so that other programs that happen to run do not change the answer.
    """
    corner = image.pixels[:HEIGHT, :WIDTH]
    margins = (0, HEIGHT - corner.shape[0]), (0, WIDTH - corner.shape[1]), (0, 0)
    frame = Image(np.pad(corner, margins, "wrap"), image.bands)
    timer = timeit.Timer(partial(Segmenter(model), *frame), timer=time.thread_time)
    first = timer.timeit(1)
    seconds = float(np.median([first, *timer.repeat(20 if first < 0.05 else 0, 1)]))
    return 1 / (seconds * (_SERIAL + (1 - _SERIAL) / suitable_threads(model)))
