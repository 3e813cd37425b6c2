"""From a tree to if-else source, and from that source to a verdict on every colour."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba.extending import register_jitable

from fieldseg.segment import indices
from fieldseg.segment.features import CONVERTED, FORMULAS, converted_channels
from fieldseg.segment.jit import generated
from fieldseg.segment.tree import Leaf, Tree

for _formula in (*FORMULAS.values(), indices.chromatic, indices.extremes):
    register_jitable(error_model="numpy", forceinline=True)(_formula)

_DRIVER = """
def classify_slab(blue, converted, out):
    for red in range(256):
        for green in range(256):
            out[red, green] = is_plant(float(red), float(green), float(blue){channels})
"""


def tree_source(tree: Tree) -> str:
    """The tree as a Python function. Only known feature names and finite floats go into it."""
    names = tree.used_features
    given = "".join(f", {name}" for name in names if name in CONVERTED)
    lines = [f"def is_plant(red, green, blue{given}):"]
    lines += [
        f"    {name} = float32(indices.{name}(red, green, blue))"
        for name in names
        if name in FORMULAS
    ]
    return "\n".join([*lines, *_branches(tree, 0, "    ")]) + "\n"


def _branches(tree: Tree, index: int, indent: str) -> Iterator[str]:
    node = tree.nodes[index]
    if isinstance(node, Leaf):
        yield f"{indent}return {node.plant}"
    else:
        yield f"{indent}if {node.feature} <= {node.threshold!r}:"
        yield from _branches(tree, node.low, indent + "    ")
        yield f"{indent}else:"
        yield from _branches(tree, node.high, indent + "    ")


def colour_slabs() -> Iterator[np.ndarray]:
    """All 2²⁴ colours: for each level of blue, an RGB picture indexed by [red, green]."""
    red, green = np.indices((256, 256), np.uint8)
    slab = np.dstack([red, green, green])
    for blue in range(256):
        slab[..., 2] = blue
        yield slab


def classify_all_colours(tree: Tree) -> np.ndarray:
    """Compile the tree's source and run it on every colour. Indexed by [blue, red, green]."""
    names = [name for name in tree.used_features if name in CONVERTED]
    channels = "".join(f", converted[{plane}, red, green]" for plane in range(len(names)))
    scope: dict[str, Any] = {"indices": indices, "float32": np.float32}
    exec(tree_source(tree) + _DRIVER.format(channels=channels), scope)
    register_jitable(error_model="numpy", forceinline=True)(scope["is_plant"])
    classify_slab = generated(scope["classify_slab"])

    plant = np.empty((256, 256, 256), bool)
    converted = np.empty((len(names), 256, 256), np.uint8)
    for blue, slab in enumerate(colour_slabs()):
        for plane, channel in enumerate(converted_channels(slab, names).values()):
            converted[plane] = channel
        classify_slab(blue, converted, plant[blue])
    return plant
