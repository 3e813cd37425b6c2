"""From a frame to its mask: the one step that live use and replay share."""

import threading
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from fieldseg.batch import Problems, each
from fieldseg.cameras.health import Checks, examine
from fieldseg.cameras.playlist import Shot
from fieldseg.errors import InputError
from fieldseg.frame import Frame
from fieldseg.segment.model import ModelSource, load_model
from fieldseg.segment.segmenter import Segmenter
from fieldseg.wire import Fault, Mask


def make_mask(frame: Frame, segmenter: Segmenter, fault: Fault = Fault.NONE) -> Mask:
    bits, plant_pixels = segmenter.packed(frame)
    height, width = frame.pixels.shape[:2]
    return Mask(
        *(frame.frame_id, frame.captured_ns, frame.captured_unix_ns),
        width=width,
        height=height,
        payload=bits.reshape(-1).data,
        plant_pixels=plant_pixels,
        fault=fault,
        model_hash=segmenter.model.hash,
        replayed=frame.replayed,
        simulated=frame.simulated,
    )


class Replayed(NamedTuple):
    shot: Shot
    frame: Frame
    mask: Mask
    """It keeps the frame's original times, and its pixels even if it is not valid."""


def replay_masks(
    shots: Iterable[Shot],
    model: ModelSource | None,
    problems: Problems,
    also: Callable[[Replayed], None] | None = None,
) -> Iterator[Replayed]:
    """Segment every shot on all cores, in order. `also` runs on those cores too.

    Without a `model`, a recording uses the one that was live, and anything else `default`.
    """
    fallback, checks, lock = load_model(model or "default"), Checks(), threading.Lock()
    compiled: dict[str, Segmenter] = {}

    def work(pair: tuple[Shot | None, Shot]) -> Replayed:
        before, shot = pair
        frame = shot.load()
        chosen = shot.model if model is None and shot.model else fallback
        with lock:
            if chosen.hash not in compiled:
                compiled[chosen.hash] = Segmenter(chosen)
            segmenter = compiled[chosen.hash]
        # Only a camera can freeze: equal stills, or a video of a still scene, are in order.
        previous = before.load() if before and before.model and shot.model else None
        try:
            mask = make_mask(frame, segmenter, examine(frame, previous, checks).fault)
        except InputError as error:
            raise InputError(f"{frame.source}: {error}") from None
        replayed = Replayed(shot, frame, mask)
        if also:
            also(replayed)
        return replayed

    return (replayed for _, replayed in each(_with_previous(shots), work, problems))


def _with_previous(shots: Iterable[Shot]) -> Iterator[tuple[Shot | None, Shot]]:
    before = None
    for shot in shots:
        yield before, shot
        before = shot
