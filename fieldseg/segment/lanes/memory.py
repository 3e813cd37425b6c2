"""Moving lanes to and from arrays. An index counts elements, as if the array were flat."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fieldseg.segment.lanes.base import BLOCK, BYTES, I32, SPAN, WIDE, Lanes, call, repeat, shuffle

_I64 = ir.IntType(64)


def _pointer(context: Any, builder: Any, kind: Any, place: Any, target: Any) -> Any:
    array, index = place
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), target.as_pointer())


def _loading(array: Any, size: int) -> Any:
    lanes = Lanes(array.dtype, size)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, array, args, lanes.llvm), align=1)

    return lanes(array, types.intp), emit


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The lanes that start at `array[index]`."""
    return _loading(array, BLOCK)


@intrinsic
def load_span(_: Any, array: Any, index: Any) -> Any:
    """`SPAN` bytes as one value, which takes several registers and so hides their latency."""
    return _loading(array, SPAN)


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
        call(builder, "llvm.prefetch.p0", pointer, I32(0), I32(3), I32(1), result=ir.VoidType())

    return types.void(array, types.intp), emit


@intrinsic(prefer_literal=True)
def load_channels(_: Any, array: Any, index: Any, channels: Any) -> Any:
    """The first three channels of a block of interleaved pixels. `channels` is a constant."""
    step = channels.literal_value
    result = types.UniTuple(BYTES, 3)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        if WIDE:  # LLVM sorts a single load in 16-byte parts, which suits only narrower vectors
            first = _pointer(context, builder, array, args[:2], BYTES.llvm)
            parts = [builder.load(builder.gep(first, [I32(n)]), align=1) for n in range(step)]
            low = shuffle(builder, parts[0], parts[1], range(2 * BLOCK))
            high = shuffle(builder, parts[2], parts[-1], range(2 * BLOCK))
        else:
            whole = ir.VectorType(ir.IntType(8), BLOCK * step)
            low = high = builder.load(_pointer(context, builder, array, args[:2], whole), align=1)
        planes = [shuffle(builder, low, high, range(n, BLOCK * step, step)) for n in range(3)]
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
            even, odd = (shuffle(builder, values, values, range(n, count, 2)) for n in (0, 1))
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
        return shuffle(builder, values, values, (i // 4 for i in range(lanes.count)))

    return lanes(array, types.intp), emit


@intrinsic
def load_widened(_: Any, array: Any, index: Any) -> Any:
    """The bytes from `array[index]` on, each as an int16."""
    lanes = Lanes(types.int16)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        half = ir.VectorType(ir.IntType(8), lanes.count)
        values = builder.load(_pointer(context, builder, array, args, half), align=1)
        return builder.zext(values, lanes.llvm)

    return lanes(array, types.intp), emit


@intrinsic
def store_keys(_: Any, array: Any, index: Any, low: Any, middle: Any, high: Any) -> Any:
    """Write a block of uint32s from `array[index]` on, each made of three bytes."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        lower = shuffle(builder, args[2], args[3], range(2 * BLOCK))
        upper = shuffle(builder, args[4], BYTES.llvm(None), range(2 * BLOCK))
        keys = shuffle(builder, lower, upper, (i // 4 + i % 4 * BLOCK for i in range(4 * BLOCK)))
        builder.store(keys, _pointer(context, builder, array, args[:2], keys.type), align=1)

    return types.void(array, types.intp, low, middle, high), emit


@intrinsic
def gather(_: Any, table: Any, keys: Any, index: Any) -> Any:
    """The bytes of `table` at a block of keys from `keys[index]` on, which must be 8-aligned."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        first = _pointer(context, builder, keys, args[1:], _I64)
        found = BYTES.llvm(ir.Undefined)
        for lane in range(BLOCK):
            if lane % 2 == 0:
                # Loads are the limit, so one brings two keys. LLVM would split a plain one again.
                pair = builder.load_atomic(builder.gep(first, [I32(lane // 2)]), "unordered", 8)
            key = builder.lshr(pair, _I64(32)) if lane % 2 else builder.and_(pair, _I64(2**32 - 1))
            byte = builder.load(_pointer(context, builder, table, (args[0], key), ir.IntType(8)))
            found = builder.insert_element(found, byte, I32(lane))
        return found

    return BYTES(table, keys, types.intp), emit


@intrinsic
def copy_bytes(_: Any, target: Any, source: Any, count: Any) -> Any:
    """Copy the first `count` bytes of one array to another."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        into = context.make_array(target)(context, builder, args[0]).data
        start = context.make_array(source)(context, builder, args[1]).data
        cgutils.raw_memcpy(builder, into, start, args[2], 1)

    return types.void(target, source, types.intp), emit


@intrinsic
def above_bits(_: Any, array: Any, index: Any, threshold: Any) -> Any:
    """A uint64 whose bit `i` says whether the float32 `array[index + i]` is above the threshold."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        floats = ir.VectorType(ir.FloatType(), 64)
        values = builder.load(_pointer(context, builder, array, args[:2], floats), align=1)
        above = builder.fcmp_ordered(">", values, repeat(builder, args[2], floats))
        return builder.bitcast(above, _I64)

    return types.uint64(array, types.intp, types.float32), emit
