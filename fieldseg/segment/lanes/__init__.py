"""Explicit SIMD for numba: a value type that holds many lanes, with the usual operators.

numba widens all integer arithmetic to 64 bits and hopes that LLVM narrows it again. Lanes keep
their width and wrap around, and a scalar operand is repeated across them. They are plain LLVM
vectors, so the same kernels compile for AVX-512, AVX2, SSE2 and NEON. Nothing here checks
bounds.
"""

from fieldseg.segment.lanes.arithmetic import (
    add_saturating,
    add_up,
    average,
    float_bits,
    multiply_high,
    multiply_pairs,
    quotient,
    subtract_saturating,
)
from fieldseg.segment.lanes.base import BLOCK, SPAN, WIDE, Vector
from fieldseg.segment.lanes.bits import (
    alternate,
    any_set,
    count_bits,
    lowest_bit,
    narrow,
    pick_bit,
    split,
    top_bits,
    view,
    with_neighbours,
)
from fieldseg.segment.lanes.memory import (
    above_bits,
    copy_bytes,
    gather,
    load,
    load_channels,
    load_fours,
    load_span,
    load_spread,
    load_widened,
    prefetch,
    store,
    store_keys,
)
from fieldseg.segment.lanes.packing import compress, expand, packed_size
