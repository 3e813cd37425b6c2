"""The vector type, and what its operations are built from."""

from collections.abc import Iterable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

BLOCK = 32
"""Bytes in a vector, and so pixels handled at a time."""


SPAN = 4 * BLOCK
"""The longest step that a kernel takes along a row, and so the narrowest row."""


Vector: TypeAlias = Any
"""In annotations: a value of a `Lanes` type."""


I32 = ir.IntType(32)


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


def shuffle(builder: Any, first: Any, second: Any, order: Iterable[int]) -> Any:
    picks = list(order)
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(picks))(picks))


def repeat(builder: Any, scalar: Any, vector: Any) -> Any:
    single = builder.insert_element(vector(ir.Undefined), scalar, I32(0))
    return shuffle(builder, single, single, [0] * vector.count)
