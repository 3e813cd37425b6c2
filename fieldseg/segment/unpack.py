"""The kernels' first stage: one row of any pixel format to planes of red, green and blue."""

from typing import NamedTuple

import numpy as np

from fieldseg.frame import Gains, PixelFormat
from fieldseg.segment.develop import develop
from fieldseg.segment.jit import inlined, kernel
from fieldseg.segment.lanes import (
    BLOCK,
    SPAN,
    Vector,
    alternate,
    average,
    load,
    load_channels,
    narrow,
    prefetch,
    split,
    store,
)


class Source(NamedTuple):
    """A picture as the kernels read it."""

    data: np.ndarray
    stride: int
    height: int
    width: int
    channels: int
    red_x: int
    """Red's channel or, for Bayer, the column of the first red site."""
    red_y: int
    gains: tuple[int, int, int]


def source_of(pixels: np.ndarray, layout: PixelFormat, gains: Gains) -> Source:
    """Describe `pixels` to the kernels, without a copy unless their layout is unusual.

    A picture narrower than `SPAN` is widened by repeating its last column.
    """
    height, width = pixels.shape[:2]
    if width < SPAN or height < 3:
        spare = max(SPAN - width, 0)
        rgb = np.pad(develop(pixels, layout.name), ((0, 0), (0, spare), (0, 0)), "edge")
        return Source(_flat(rgb), rgb.strides[0], height, width + spare, 3, 0, 0, gains.in_256ths())
    row_strides = (layout.channels * pixels.itemsize, 1)[: pixels.ndim - 1]
    if pixels.strides[1:] != row_strides or pixels.strides[0] < 0 or not pixels.flags.aligned:
        pixels = pixels.copy()
    if layout.bits > 8:
        raw, pixels = pixels, np.empty(pixels.shape, np.uint8)
        _keep_top_bits(_flat(raw), raw.strides[0] // 2, layout.bits - 8, pixels)
    red = layout.order.index("R")
    red_y, red_x = divmod(red, 2) if layout.bayer else (0, red)
    stride = pixels.strides[0]
    return Source(
        _flat(pixels), stride, height, width, layout.channels, red_x, red_y, gains.in_256ths()
    )


def _flat(pixels: np.ndarray) -> np.ndarray:
    """All of a picture's memory, row padding too. Always read-only, so kernels compile once."""
    if not pixels.flags.c_contiguous:
        size = (len(pixels) - 1) * pixels.strides[0] // pixels.itemsize + pixels[0].size
        return np.lib.stride_tricks.as_strided(pixels, (size,), (pixels.itemsize,), writeable=False)
    flat = pixels.reshape(-1)
    flat.setflags(write=False)
    return flat


@kernel
def _keep_top_bits(raw: np.ndarray, stride: int, shift: int, out: np.ndarray) -> None:
    height, width = out.shape
    for y in range(height):
        for block in range(0, width, BLOCK):
            x = min(block, width - BLOCK)
            left = min(load(raw, y * stride + x) >> shift, 255)
            right = min(load(raw, y * stride + x + BLOCK // 2) >> shift, 255)
            store(out, y * width + x, narrow(left, right))


@inlined
def unpack_row(source: Source, y: int, planes: np.ndarray) -> None:
    """Fill `planes[0:3]` with the white-balanced red, green and blue of row `y`."""
    if source.channels == 1:
        _demosaic(source, y, planes)
    else:
        _deinterleave(source, y, planes)
    for channel in range(3):
        gain = source.gains[channel]
        if gain != 256:
            start = channel * planes.shape[1]
            for x in range(start, start + source.width, BLOCK):
                even, odd = split(load(planes, x))
                store(planes, x, _amplify(even, gain) | _amplify(odd, gain) << 8)


@inlined
def fetch_ahead(source: Source, y: int, x: int) -> None:
    """Ask memory for a block that the row after `y` needs. Call it where the processor is busy."""
    at = (y + 1 + (source.channels == 1)) * source.stride + x * source.channels
    for line in range(0, 3 * BLOCK, 64):
        prefetch(source.data, at + line)


@inlined
def _amplify(levels: Vector, gain: int) -> Vector:
    """levels × gain / 256, rounded, in two parts that each fit 16 bits."""
    return min(levels * (gain >> 8) + ((levels * (gain & 255) + 128) >> 8), 255)


@inlined
def _deinterleave(source: Source, y: int, planes: np.ndarray) -> None:
    data, pitch = source.data, planes.shape[1]
    for block in range(0, source.width, BLOCK):
        x = min(block, source.width - BLOCK)  # the last block overlaps rather than overruns
        at = y * source.stride + x * source.channels
        if source.channels == 3:
            first, green, third = load_channels(data, at, 3)
        else:
            first, green, third = load_channels(data, at, 4)
        store(planes, source.red_x * pitch + x, first)
        store(planes, pitch + x, green)
        store(planes, (2 - source.red_x) * pitch + x, third)


@inlined
def _demosaic(source: Source, y: int, planes: np.ndarray) -> None:
    """Bilinear, as OpenCV does it: the outermost rows and columns repeat their neighbours."""
    data, stride, width, pitch = source.data, source.stride, source.width, planes.shape[1]
    y = min(max(y, 1), source.height - 2)
    # A row holds green and its own colour. The other colour is in the rows above and below.
    blue_row = (y ^ source.red_y) & 1
    own, other = 2 * blue_row * pitch, 2 * (1 - blue_row) * pitch
    for block in range(1, width - 1, BLOCK):
        x = min(block, width - 1 - BLOCK)
        at = y * stride + x
        above, centre, below = load(data, at - stride), load(data, at), load(data, at + stride)
        left, right = load(data, at - 1), load(data, at + 1)
        level, upright = average(left, right), average(above, below)
        cross = _mean_of_four(left, right, above, below)
        corners = _mean_of_four(
            load(data, at - stride - 1),
            load(data, at - stride + 1),
            load(data, at + stride - 1),
            load(data, at + stride + 1),
        )
        if (x ^ source.red_x ^ blue_row) & 1:
            store(planes, own + x, alternate(level, centre))
            store(planes, pitch + x, alternate(centre, cross))
            store(planes, other + x, alternate(upright, corners))
        else:
            store(planes, own + x, alternate(centre, level))
            store(planes, pitch + x, alternate(cross, centre))
            store(planes, other + x, alternate(corners, upright))
    for channel in range(3):
        planes[channel, 0] = planes[channel, 1]
        planes[channel, width - 1] = planes[channel, width - 2]


@inlined
def _mean_of_four(a: Vector, b: Vector, c: Vector, d: Vector) -> Vector:
    """(a + b + c + d + 2) >> 2 without leaving bytes: average twice, then undo the excess."""
    first, second = average(a, b), average(c, d)
    return average(first, second) - ((a ^ b | c ^ d) & (first ^ second) & 1)
