"""The vector type, and what its operations are built from."""

from collections.abc import Iterable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, register_model

FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES

WIDE = "+avx512vbmi2" in FEATURES
"""AVX-512, from Ice Lake and Zen 4 on. Earlier kinds slow their clock for it."""

BLOCK = 64 if WIDE else 32
"""Bytes in a vector, and so pixels handled at a time."""

SPAN = 128
"""The longest step that a kernel takes along a row, and so the narrowest row."""

Vector: TypeAlias = Any
"""In annotations: a value of a `Lanes` type."""


I32 = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any, size: int = BLOCK) -> None:
        self.dtype = dtype
        self.count = size * 8 // dtype.bitwidth
        self.llvm = ir.VectorType(ir.IntType(dtype.bitwidth), self.count)
        super().__init__(f"Lanes({self.count} {dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.llvm)


BYTES = Lanes(types.uint8)

WORDS = Lanes(types.uint16)


def call(builder: Any, symbol: str, *args: Any, result: Any = None) -> Any:
    kind = ir.FunctionType(result or args[0].type, [value.type for value in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), args)


def shuffle(builder: Any, first: Any, second: Any, order: Iterable[int]) -> Any:
    picks = list(order)
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(picks))(picks))


def repeat(builder: Any, scalar: Any, vector: Any) -> Any:
    single = builder.insert_element(vector(ir.Undefined), scalar, I32(0))
    return shuffle(builder, single, single, [0] * vector.count)
