"""Baked tables, kept on disk so that a tree is compiled once and not at every start."""

import hashlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from fieldseg.errors import InputError
from fieldseg.files import replacing
from fieldseg.segment.codegen import classify_all_colours, tree_source
from fieldseg.segment.jit import cache_folder
from fieldseg.segment.screen import Screen
from fieldseg.segment.table import ColourTable, bake
from fieldseg.segment.tree import Tree


@lru_cache(maxsize=4)
def table_for(tree: Tree) -> ColourTable:
    key = hashlib.sha256(f"{cv2.__version__}\n{tree_source(tree)}".encode()).hexdigest()[:32]
    path = cache_folder() / f"{key}.npz"
    with suppress(Exception):  # absent, or it fails its checksum
        return _read(path)
    table = bake(classify_all_colours(tree))
    with suppress(InputError), replacing(path, durable=False) as scratch:
        np.savez_compressed(scratch, bits=table.bits, screen=table.screen)
    return table


def _read(path: Path) -> ColourTable:
    with np.load(path) as stored:
        curved, *numbers = stored["screen"].tolist()
        return ColourTable(stored["bits"], Screen(bool(curved), *numbers))
