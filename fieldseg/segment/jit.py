"""The one place that says how fieldseg's loops are compiled and cached."""

import hashlib
import inspect
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

Compiled = Callable[..., Any]

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _QuickCache(FunctionCache):
    """numba readies its whole compiler, SciPy and all, before it loads a finished kernel."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def kernel(function: Callable[..., Any]) -> Compiled:
    """Compile a loop that Python calls. It releases the GIL, and is cached on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    usual = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(cache_folder(Path(inspect.getfile(function)).parent))
    try:
        compiled._cache = _QuickCache(function)
    except RuntimeError:
        pass  # nowhere to write, so it compiles at each start
    finally:
        numba.config.CACHE_DIR = usual
    return compiled


def cache_folder(sources: Path = Path(__file__).parent) -> Path:
    """numba notices edits to a kernel's own file only, so each state of the code gets a folder."""
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("fieldseg")
    return Path(root, _digest(Path(__file__).parent, sources))


def inlined(function: Callable[..., Any]) -> Compiled:
    """Compile a part of a kernel. Only compiled code can call it, and it cannot allocate."""
    return numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True, _nrt=False)(function)


def generated(function: Callable[..., Any]) -> Compiled:
    """Compile a loop made at run time, which has no file for a cache to follow."""
    return numba.njit(**_OPTIONS)(function)


@cache
def _digest(*folders: Path) -> str:
    paths = sorted({path for folder in folders for path in folder.rglob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]
