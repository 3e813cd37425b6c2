"""The public way to segment a picture."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fieldseg.batch import cores
from fieldseg.errors import InputError
from fieldseg.frame import NEUTRAL, Frame, Gains, Image, Layout, find_format
from fieldseg.segment.band_engine import BandEngine
from fieldseg.segment.colour_kernel import ColourEngine
from fieldseg.segment.context import Context
from fieldseg.segment.context_engine import ContextEngine
from fieldseg.segment.engine import Engine, Picture
from fieldseg.segment.lanes import SPAN
from fieldseg.segment.model import Model, ModelSource, load_model
from fieldseg.segment.tree import Tree

MAX_THREADS = 256
_PIXELS_PER_THREAD = 300_000  # waking a thread costs more than it saves on fewer


class PackedMask(NamedTuple):
    bits: np.ndarray
    """Shape (H, ⌈W / 8⌉), as `numpy.packbits` along rows."""
    plant_pixels: int


class Segmenter:
    """A model, compiled. It may be called from several threads at once.

    >>> pixels = np.full((4, 6, 3), (60, 140, 50), np.uint8)
    >>> bool(Segmenter("exg")(pixels, "RGB8").all())
    True
    """

    def __init__(self, model: ModelSource = "default", threads: int | None = 1) -> None:
        """With `threads` None, it takes `suitable_threads`."""
        self.model = load_model(model)
        threads = suitable_threads(self.model) if threads is None else threads
        if not 1 <= threads <= MAX_THREADS:
            raise InputError(f"threads must be from 1 to {MAX_THREADS}, not {threads}")
        self.threads = threads
        self._engine = _engine_for(self.model)
        self._helpers = ThreadPoolExecutor(max(threads - 1, 1), "segment")
        bands = self.model.classifier.bands
        blank = np.zeros((4, SPAN, len(bands)), np.uint8)
        self(blank, bands)  # compile now, and not on the first frame

    def __call__(
        self, pixels: np.ndarray, pixel_format: Layout = "RGB8", gains: Gains = NEUTRAL
    ) -> np.ndarray:
        """The (H, W) bool mask, true for plant. Rows of `pixels` may be padded.

        `pixel_format` is a GenICam name or, for shape (H, W, bands), the bands' names.
        """
        return self._unpacked(_picture(pixels, pixel_format, gains))

    def packed(self, frame: Frame) -> PackedMask:
        """The frame's mask at one bit per pixel, as it is published."""
        picture = _picture(frame.pixels, frame.pixel_format, frame.gains)
        height, width = frame.pixels.shape[:2]
        if width < SPAN:
            mask = self._unpacked(picture)
            return PackedMask(np.packbits(mask, axis=1), int(np.count_nonzero(mask)))
        bits = np.empty((height, (width + 7) // 8), np.uint8)
        return PackedMask(bits, self._fill(picture, bits))

    def _unpacked(self, picture: Picture) -> np.ndarray:
        height, width = picture.pixels.shape[:2]
        out = np.empty((height, max(width, SPAN)), np.uint8)
        self._fill(picture, out)
        return (out if width >= SPAN else out[:, :width].copy()).view(bool)

    def _fill(self, picture: Picture, out: np.ndarray) -> int:
        task = self._engine.prepare(picture)
        height, width = picture.pixels.shape[:2]
        shares = min(self.threads, height, height * width // _PIXELS_PER_THREAD)
        if shares <= 1:
            return task(0, height, out)
        own, *others = pairwise(height * share // shares for share in range(shares + 1))
        running = [self._helpers.submit(task, *rows, out) for rows in others]
        return task(*own, out) + sum(share.result() for share in running)


def suitable_threads(model: Model) -> int:
    """A tree is fast enough on one, which leaves the other cores to the consumers."""
    return 1 if isinstance(model.classifier, Tree) else min(cores(), 4)


def _engine_for(model: Model) -> Engine:
    if isinstance(model.classifier, Tree):
        return ColourEngine(model.classifier, model.median)
    if isinstance(model.classifier, Context):
        return ContextEngine(model.classifier, model.median)
    return BandEngine(model.classifier, model.median)


def _picture(pixels: np.ndarray, pixel_format: Layout, gains: Gains) -> Picture:
    pixels = np.asarray(pixels)
    if isinstance(pixel_format, str):
        find_format(pixel_format).check(pixels)
        return Picture(pixels, pixel_format, gains if gains is NEUTRAL else Gains(*gains))
    Image(pixels, tuple(pixel_format)).require(())
    return Picture(pixels, tuple(pixel_format), NEUTRAL)
