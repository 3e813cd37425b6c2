"""Operators and functions that work lane by lane."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin

from fieldseg.segment.lanes.base import BLOCK, FEATURES, WIDE, Lanes, call, repeat, shuffle

_FLOATS = ir.VectorType(ir.FloatType(), BLOCK // 4)


def _vector(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    return repeat(builder, context.cast(builder, value, kind, lanes.dtype), lanes.llvm)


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
        native = _X86.get((function, lanes.dtype))
        if native and "+avx2" in FEATURES:
            return call(builder, native, args[0], right)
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
        shape = f"v{left.type.count}{left.type.element}"
        return call(builder, f"llvm.{'s' if signed else 'u'}{name}.sat.{shape}", left, right)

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

# LLVM hoists the widening of an operand out of a loop, and then no longer sees these instructions.
_FORM = "llvm.x86.avx512.{}.w.512" if WIDE else "llvm.x86.avx2.{}.w"
_X86 = {
    (multiply_high, types.int16): _FORM.format("pmulh"),
    (multiply_high, types.uint16): _FORM.format("pmulhu"),
}

for _function, _emit in _OPERATIONS.items():
    _lanewise(_function, _emit)


@intrinsic
def multiply_pairs(_: Any, left: Any, right: Any) -> Any:
    """The products of int16 lanes, added two by two into int32 lanes."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        products = builder.mul(*(_widen(builder, value, True) for value in args))
        halves = (shuffle(builder, products, products, range(n, left.count, 2)) for n in (0, 1))
        return builder.add(*halves)

    return Lanes(types.int32)(left, left), emit


@intrinsic
def add_up(_: Any, lanes: Any) -> Any:
    """The sum of all lanes, in their own width."""
    element = lanes.llvm.element
    symbol = f"llvm.vector.reduce.add.v{lanes.count}{element}"
    return lanes.dtype(lanes), lambda _, ops, __, args: call(ops, symbol, *args, result=element)


@intrinsic
def quotient(_: Any, number: Any, lanes: Any) -> Any:
    """`number` over each 32-bit lane, divided in float32 and cut to a whole number."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        ratio = builder.fdiv(repeat(builder, args[0], _FLOATS), builder.sitofp(args[1], _FLOATS))
        return builder.fptosi(ratio, lanes.llvm)

    return lanes(types.float32, lanes), emit


@intrinsic
def float_bits(_: Any, lanes: Any) -> Any:
    """The bits of each 32-bit lane's value as a float32."""
    return lanes(lanes), lambda _, ops, __, args: ops.bitcast(
        ops.sitofp(*args, _FLOATS), lanes.llvm
    )
