"""A colour-only classifier baked into a bit per colour, behind a quick screen."""

from typing import NamedTuple

import numpy as np

from fieldseg.segment.jit import inlined
from fieldseg.segment.lanes import (
    BLOCK,
    alternate,
    any_set,
    compress,
    expand,
    gather,
    load,
    packed_size,
    pick_bit,
    split,
    store,
    store_keys,
)
from fieldseg.segment.screen import Screen, fit_screen, score_lanes
from fieldseg.segment.unpack import Source, fetch_ahead


class ColourTable(NamedTuple):
    bits: np.ndarray
    """With g = (G − B) % 256 and r = (R − B) % 256: bit g % 8 of the byte at [g // 8, r, B].

    Light and shade of one material then share cache lines, which makes look-ups a third faster.
    """
    screen: Screen


def bake(plant: np.ndarray) -> ColourTable:
    """The table for a verdict on every colour, indexed by [blue, red, green]."""
    sheared = [
        np.packbits(np.roll(slab, -blue, axis=(0, 1)), axis=1, bitorder="little")
        for blue, slab in enumerate(plant)
    ]
    return ColourTable(np.transpose(sheared).flatten(), fit_screen(plant))


@inlined
def classify_row(
    table: ColourTable,
    source: Source,
    y: int,
    planes: np.ndarray,
    queue: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write 255 for each plant pixel in the planes of row `y`, and 0 for soil."""
    screen, pitch = table.screen, planes.shape[1]
    blocks, unsure = queue[0], 0
    for x in range(0, source.width, BLOCK):
        reds, greens = split(load(planes, x)), split(load(planes, pitch + x))
        blues = split(load(planes, 2 * pitch + x))
        even = score_lanes(screen, reds[0], greens[0], blues[0])
        odd = score_lanes(screen, reds[1], greens[1], blues[1])
        plant = alternate(even[0] > screen.plant_above, odd[0] > screen.plant_above)
        maybe = alternate(even[1] > screen.soil_up_to, odd[1] > screen.soil_up_to)
        store(out, x, maybe)
        fetch_ahead(source, y, x)
        # Queueing takes no branch, so it costs the same however hard the outcome is to predict.
        blocks[np.uintp(unsure)] = x
        unsure += any_set(plant ^ maybe)
    if unsure:
        _look_up(table.bits, planes, blocks[:unsure], queue[1], out)


@inlined
def _look_up(
    bits: np.ndarray, planes: np.ndarray, blocks: np.ndarray, keys: np.ndarray, out: np.ndarray
) -> None:
    """Settle each pixel that `out` marks in these blocks. `planes[3:6]` are scratch."""
    pitch, reds, greens, blues = planes.shape[1], planes[3], planes[4], planes[5]
    count = 0
    for x in blocks:
        blue, maybe = load(planes, 2 * pitch + x), load(out, x)
        store(reds, count, compress(load(planes, x) - blue, maybe))
        store(greens, count, compress(load(planes, pitch + x) - blue, maybe))
        store(blues, count, compress(blue, maybe))
        count += packed_size(maybe)
    for at in range(0, count, BLOCK):
        store_keys(keys, at, load(blues, at), load(reds, at), load(greens, at) >> 3)
    for at in range(0, count, BLOCK):
        store(greens, at, pick_bit(gather(bits, keys, at), load(greens, at)))
    count = 0
    for x in blocks:
        maybe = load(out, x)
        store(out, x, expand(load(greens, count), maybe))
        count += packed_size(maybe)
