"""Packing chosen lanes together, so that costly work skips the others. 255 chooses a lane.

Only `WIDE` processors do that quickly. On the others the lanes stay in place, and fill a block.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fieldseg.segment.lanes.base import BLOCK, BYTES, WIDE, call


def _flags(builder: Any, chosen: Any) -> Any:
    return builder.icmp_signed("<", chosen, BYTES.llvm(None))


def _move(builder: Any, way: str, lanes: Any, chosen: Any) -> Any:
    if not WIDE:
        return builder.and_(lanes, chosen)
    symbol = f"llvm.x86.avx512.mask.{way}.v64i8"
    return call(builder, symbol, lanes, BYTES.llvm(None), _flags(builder, chosen))


@intrinsic
def compress(_: Any, lanes: Any, chosen: Any) -> Any:
    """The chosen lanes, within the first `packed_size`. All others are 0."""
    return BYTES(BYTES, BYTES), lambda _, ops, __, args: _move(ops, "compress", *args)


@intrinsic
def expand(_: Any, lanes: Any, chosen: Any) -> Any:
    """Compressed lanes back in their places. All others are 0."""
    return BYTES(BYTES, BYTES), lambda _, ops, __, args: _move(ops, "expand", *args)


@intrinsic
def packed_size(_: Any, chosen: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        word = ir.IntType(64)
        return builder.ctpop(builder.bitcast(_flags(builder, *args), word)) if WIDE else word(BLOCK)

    return types.int64(BYTES), emit
