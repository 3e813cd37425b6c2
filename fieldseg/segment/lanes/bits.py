"""Rearranging lanes, and turning them into bits."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fieldseg.segment.lanes.base import BLOCK, BYTES, WORDS, Lanes, shuffle


@intrinsic
def view(_: Any, lanes: Any, dtype: Any) -> Any:
    """The same bits as lanes of another type."""
    result = Lanes(dtype.instance_type)
    return result(lanes, dtype), lambda _, ops, __, args: ops.bitcast(args[0], result.llvm)


@intrinsic
def split(_: Any, lanes: Any) -> Any:
    """The even and the odd bytes, each as unsigned words."""
    result = types.UniTuple(WORDS, 2)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        words = builder.bitcast(args[0], WORDS.llvm)
        even = builder.and_(words, WORDS.llvm([255] * WORDS.count))
        odd = builder.lshr(words, WORDS.llvm([8] * WORDS.count))
        return context.make_tuple(builder, result, [even, odd])

    return result(lanes), emit


def _permutation(name: str, order: Callable[[int], int], doc: str) -> Any:
    """A function of two vectors of bytes whose lane `i` is `order(i)` of both laid end to end."""

    def permute(_: Any, first: Any, second: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
            first, second = [builder.bitcast(value, BYTES.llvm) for value in args]
            return shuffle(builder, first, second, map(order, range(BLOCK)))

        return BYTES(first, second), emit

    permute.__name__, permute.__doc__ = name, doc
    return intrinsic(permute)


alternate = _permutation(
    "alternate", lambda i: i + i % 2 * BLOCK, "The first's even bytes and the second's odd ones."
)

narrow = _permutation("narrow", lambda i: 2 * i, "The low bytes of two vectors of words.")


@intrinsic
def with_neighbours(_: Any, before: Any, lanes: Any, after: Any) -> Any:
    """Each lane plus the two beside it, in a row of three vectors."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        left = shuffle(builder, args[0], args[1], range(lanes.count - 1, 2 * lanes.count - 1))
        right = shuffle(builder, args[1], args[2], range(1, lanes.count + 1))
        return builder.add(builder.add(left, args[1]), right)

    return lanes(lanes, lanes, lanes), emit


@intrinsic
def top_bits(_: Any, lanes: Any) -> Any:
    """Each byte's top bit, as a uint64 whose first bytes are those of `numpy.packbits`."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        flipped = shuffle(builder, args[0], args[0], (i ^ 7 for i in range(BLOCK)))
        bits = builder.icmp_signed("<", flipped, BYTES.llvm(None))
        return builder.zext(builder.bitcast(bits, ir.IntType(BLOCK)), ir.IntType(64))

    return types.uint64(BYTES), emit


@intrinsic
def any_set(_: Any, lanes: Any) -> Any:
    """Whether any bit is set."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        whole = ir.IntType(BLOCK * 8)
        return builder.icmp_unsigned("!=", builder.bitcast(args[0], whole), whole(0))

    return types.boolean(lanes), emit


@intrinsic
def pick_bit(_: Any, lanes: Any, positions: Any) -> Any:
    """255 where a byte has bit `position % 8` set, else 0."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        position = builder.and_(args[1], BYTES.llvm([7] * BLOCK))
        bit = builder.shl(BYTES.llvm([1] * BLOCK), position)
        return builder.sext(
            builder.icmp_unsigned("==", builder.and_(args[0], bit), bit), BYTES.llvm
        )

    return BYTES(BYTES, BYTES), emit


@intrinsic
def count_bits(_: Any, number: Any) -> Any:
    """How many bits of an integer are set."""
    return number(number), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(_: Any, number: Any) -> Any:
    """The place of a non-zero uint64's lowest set bit."""
    return types.intp(types.uint64), lambda _, ops, __, args: ops.cttz(args[0], cgutils.true_bit)
