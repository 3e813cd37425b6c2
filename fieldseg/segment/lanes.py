"""Explicit SIMD for numba: a value type that holds many lanes, with the usual operators.

numba widens all integer arithmetic to 64 bits and hopes that LLVM narrows it again. Lanes keep
their width and wrap around, and a scalar operand is repeated across them. They are plain LLVM
vectors, so the same kernels compile for AVX2, SSE2 and NEON. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

BLOCK = 32
"""Bytes in a vector, and so pixels handled at a time."""

SPAN = 4 * BLOCK
"""The longest step that a kernel takes along a row, and so the narrowest row."""

Vector: TypeAlias = Any
"""In annotations: a value of a `Lanes` type."""

_I32 = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = BLOCK * 8 // dtype.bitwidth
        self.llvm = ir.VectorType(ir.IntType(dtype.bitwidth), self.count)
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.llvm)


BYTES = Lanes(types.uint8)
WORDS = Lanes(types.uint16)


def _shuffle(builder: Any, first: Any, second: Any, order: Iterable[int]) -> Any:
    picks = list(order)
    return builder.shuffle_vector(first, second, ir.VectorType(_I32, len(picks))(picks))


def _vector(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    return _repeat(builder, context.cast(builder, value, kind, lanes.dtype), lanes.llvm)


def _repeat(builder: Any, scalar: Any, vector: Any) -> Any:
    single = builder.insert_element(vector(ir.Undefined), scalar, _I32(0))
    return _shuffle(builder, single, single, [0] * vector.count)


def _pointer(context: Any, builder: Any, kind: Any, place: Any, target: Any) -> Any:
    array, index = place
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), target.as_pointer())


def _lanewise(function: Any, emit: Callable[[Any, Any, Any, bool], Any]) -> None:
    """Define `function(lanes, lanes or scalar)` as `emit(builder, left, right, signed)`."""

    @infer_global(function)
    class Typing(AbstractTemplate):
        key = function

        def generic(self, args: Any, _: Any) -> Any:
            fits = len(args) == 2 and isinstance(args[0], Lanes)
            if fits and (args[1] == args[0] or isinstance(args[1], types.Integer)):
                return args[0](*args)
            return None

    @lower_builtin(function, Lanes, types.Any)
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, other = signature.args
        right = _vector(context, builder, args[1], other, lanes)
        return emit(builder, args[0], right, lanes.dtype.signed)


def _compare(builder: Any, sign: str, left: Any, right: Any, signed: bool) -> Any:
    return (builder.icmp_signed if signed else builder.icmp_unsigned)(sign, left, right)


def _widen(builder: Any, value: Any, signed: bool) -> Any:
    wide = ir.VectorType(ir.IntType(value.type.element.width * 2), value.type.count)
    return (builder.sext if signed else builder.zext)(value, wide)


def _multiply_high(builder: Any, left: Any, right: Any, signed: bool) -> Any:
    product = builder.mul(_widen(builder, left, signed), _widen(builder, right, signed))
    bits = product.type([left.type.element.width] * left.type.count)
    return builder.trunc(builder.lshr(product, bits), left.type)


def _average(builder: Any, left: Any, right: Any, signed: bool) -> Any:
    total = builder.add(_widen(builder, left, signed), _widen(builder, right, signed))
    one = total.type([1] * left.type.count)
    return builder.trunc(builder.lshr(builder.add(total, one), one), left.type)


def _saturating(name: str) -> Callable[[Any, Any, Any, bool], Any]:
    def emit(builder: Any, left: Any, right: Any, signed: bool) -> Any:
        vector = left.type
        symbol = f"llvm.{'s' if signed else 'u'}{name}.sat.v{vector.count}{vector.element}"
        kind = ir.FunctionType(vector, [vector, vector])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, symbol), [left, right]
        )

    return emit


def add_saturating(left: Any, right: Any) -> Any:
    """Each lane's sum, which stops at the end of its range."""


def subtract_saturating(left: Any, right: Any) -> Any:
    """Each lane's difference, which stops at the end of its range."""


def multiply_high(left: Any, right: Any) -> Any:
    """The upper half of each lane's product."""


def average(left: Any, right: Any) -> Any:
    """Each lane's mean, rounded up."""


_OPERATIONS: dict[Any, Callable[[Any, Any, Any, bool], Any]] = {
    operator.add: lambda ops, a, b, _: ops.add(a, b),
    operator.sub: lambda ops, a, b, _: ops.sub(a, b),
    operator.mul: lambda ops, a, b, _: ops.mul(a, b),
    operator.and_: lambda ops, a, b, _: ops.and_(a, b),
    operator.or_: lambda ops, a, b, _: ops.or_(a, b),
    operator.xor: lambda ops, a, b, _: ops.xor(a, b),
    operator.lshift: lambda ops, a, b, _: ops.shl(a, b),
    operator.rshift: lambda ops, a, b, signed: (ops.ashr if signed else ops.lshr)(a, b),
    # A comparison sets every bit of the lanes where it holds.
    operator.gt: lambda ops, a, b, signed: ops.sext(_compare(ops, ">", a, b, signed), a.type),
    min: lambda ops, a, b, signed: ops.select(_compare(ops, "<", a, b, signed), a, b),
    max: lambda ops, a, b, signed: ops.select(_compare(ops, ">", a, b, signed), a, b),
    multiply_high: _multiply_high,
    average: _average,
    add_saturating: _saturating("add"),
    subtract_saturating: _saturating("sub"),
}
for _function, _emit in _OPERATIONS.items():
    _lanewise(_function, _emit)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The lanes that start at `array[index]`."""
    lanes = Lanes(array.dtype)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, array, args, lanes.llvm), align=1)

    return lanes(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write the lanes' bytes from `array[index]` on."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, array, args[:2], lanes.llvm), align=1)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching `array[index]` from memory. Any index is safe."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        pointer = _pointer(context, builder, array, args, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, _I32(0), _I32(3), _I32(1)])

    return types.void(array, types.intp), emit


@intrinsic(prefer_literal=True)
def load_channels(_: Any, array: Any, index: Any, channels: Any) -> Any:
    """The first three channels of a block of interleaved pixels. `channels` is a constant."""
    step = channels.literal_value
    result = types.UniTuple(BYTES, 3)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        whole = ir.VectorType(ir.IntType(8), BLOCK * step)
        pixels = builder.load(_pointer(context, builder, array, args[:2], whole), align=1)
        planes = [_shuffle(builder, pixels, pixels, range(c, BLOCK * step, step)) for c in range(3)]
        return context.make_tuple(builder, result, planes)

    return result(array, types.intp, channels), emit


@intrinsic
def load_fours(_: Any, array: Any, index: Any) -> Any:
    """The sums of each four neighbours from `array[index]` on."""
    lanes = Lanes(array.dtype)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        whole = ir.VectorType(lanes.llvm.element, 4 * lanes.count)
        values = builder.load(_pointer(context, builder, array, args, whole), align=1)
        for count in (4 * lanes.count, 2 * lanes.count):
            even, odd = (_shuffle(builder, values, values, range(n, count, 2)) for n in (0, 1))
            values = builder.add(even, odd)
        return values

    return lanes(array, types.intp), emit


@intrinsic
def load_spread(_: Any, array: Any, index: Any) -> Any:
    """The values from `array[index]` on, each repeated four times."""
    lanes = Lanes(array.dtype)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        quarter = ir.VectorType(lanes.llvm.element, lanes.count // 4)
        values = builder.load(_pointer(context, builder, array, args, quarter), align=1)
        return _shuffle(builder, values, values, (i // 4 for i in range(lanes.count)))

    return lanes(array, types.intp), emit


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
            return _shuffle(builder, first, second, map(order, range(BLOCK)))

        return BYTES(first, second), emit

    permute.__name__, permute.__doc__ = name, doc
    return intrinsic(permute)


alternate = _permutation(
    "alternate", lambda i: i + i % 2 * BLOCK, "The first's even bytes and the second's odd ones."
)
narrow = _permutation("narrow", lambda i: 2 * i, "The low bytes of two vectors of words.")


@intrinsic
def store_keys(_: Any, array: Any, index: Any, low: Any, middle: Any, high: Any) -> Any:
    """Write a block of uint32s from `array[index]` on, each made of three bytes."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        lower = _shuffle(builder, args[2], args[3], range(2 * BLOCK))
        upper = _shuffle(builder, args[4], BYTES.llvm(None), range(2 * BLOCK))
        keys = _shuffle(builder, lower, upper, (i // 4 + i % 4 * BLOCK for i in range(4 * BLOCK)))
        builder.store(keys, _pointer(context, builder, array, args[:2], keys.type), align=1)

    return types.void(array, types.intp, low, middle, high), emit


@intrinsic
def gather(_: Any, table: Any, keys: Any, index: Any) -> Any:
    """The bytes of `table` at a block of keys from `keys[index]` on."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        first = _pointer(context, builder, keys, args[1:], _I32)
        found = BYTES.llvm(ir.Undefined)
        for lane in range(BLOCK):
            key = builder.zext(builder.load(builder.gep(first, [_I32(lane)])), ir.IntType(64))
            byte = builder.load(_pointer(context, builder, table, (args[0], key), ir.IntType(8)))
            found = builder.insert_element(found, byte, _I32(lane))
        return found

    return BYTES(table, keys, types.intp), emit


@intrinsic
def top_bits(_: Any, lanes: Any) -> Any:
    """Each byte's top bit, as a uint32 whose bytes are those of `numpy.packbits`."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        flipped = _shuffle(builder, args[0], args[0], (i ^ 7 for i in range(BLOCK)))
        return builder.bitcast(builder.icmp_signed("<", flipped, BYTES.llvm(None)), _I32)

    return types.uint32(BYTES), emit


@intrinsic
def any_set(_: Any, lanes: Any) -> Any:
    """Whether any bit is set."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        whole = ir.IntType(BLOCK * 8)
        return builder.icmp_unsigned("!=", builder.bitcast(args[0], whole), whole(0))

    return types.boolean(lanes), emit


@intrinsic
def count_bits(_: Any, number: Any) -> Any:
    """How many bits of an integer are set."""
    return number(number), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def copy_bytes(_: Any, target: Any, source: Any, count: Any) -> Any:
    """Copy the first `count` bytes of one array to another."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        into = context.make_array(target)(context, builder, args[0]).data
        start = context.make_array(source)(context, builder, args[1]).data
        cgutils.raw_memcpy(builder, into, start, args[2], 1)

    return types.void(target, source, types.intp), emit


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
def lowest_bit(_: Any, number: Any) -> Any:
    """The place of a non-zero uint64's lowest set bit."""
    return types.intp(types.uint64), lambda _, ops, __, args: ops.cttz(args[0], cgutils.true_bit)


@intrinsic
def above_bits(_: Any, array: Any, index: Any, threshold: Any) -> Any:
    """A uint64 whose bit `i` says whether the float32 `array[index + i]` is above the threshold."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        floats = ir.VectorType(ir.FloatType(), 64)
        values = builder.load(_pointer(context, builder, array, args[:2], floats), align=1)
        above = builder.fcmp_ordered(">", values, _repeat(builder, args[2], floats))
        return builder.bitcast(above, ir.IntType(64))

    return types.uint64(array, types.intp, types.float32), emit
