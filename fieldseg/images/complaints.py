"""Hearing what libjpeg and libpng have to say about a file.

OpenCV lets them print to the C library's `stderr`, and returns a damaged JPEG as if it were whole.
While a decoder runs, that stream is swapped for one that keeps each thread's words apart. File
descriptor 2, where Python and the log write, is never touched.
"""

import ctypes
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_Write = ctypes.CFUNCTYPE(ctypes.c_ssize_t, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)


class _StreamFunctions(ctypes.Structure):
    _fields_ = (
        ("read", ctypes.c_void_p),
        ("write", _Write),
        ("seek", ctypes.c_void_p),
        ("close", ctypes.c_void_p),
    )


_heard: dict[int, bytearray] = {}
_lock = threading.Lock()


@_Write
def _write(_cookie: int, address: int, size: int) -> int:
    text = ctypes.string_at(address, size)
    if (words := _heard.get(threading.get_ident())) is None:
        return os.write(2, text)
    words += text
    return size


_libc = ctypes.CDLL(None)
_libc.fopencookie.restype = ctypes.c_void_p
_listener = ctypes.c_void_p(_libc.fopencookie(None, b"w", _StreamFunctions(write=_write)))
_libc.setbuf(_listener, None)
_stderr = ctypes.c_void_p.in_dll(_libc, "stderr")
_original = _stderr.value


@contextmanager
def complaints() -> Iterator[bytearray]:
    """Yield what C code prints in this thread during the block."""
    with _lock:
        words = _heard[threading.get_ident()] = bytearray()
        _stderr.value = _listener.value
    try:
        yield words
    finally:
        with _lock:
            del _heard[threading.get_ident()]
            if not _heard:
                _stderr.value = _original
