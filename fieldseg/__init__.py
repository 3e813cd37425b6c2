"""Real-time plant/soil segmentation.

Public names load on first use, so that a subscriber never pays for importing the compiler.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fieldseg.errors import FieldsegError

if TYPE_CHECKING:
    from fieldseg.client import Subscriber
    from fieldseg.segment.segmenter import Segmenter
    from fieldseg.wire import BlindError, Mask

__all__ = ["BlindError", "FieldsegError", "Mask", "Segmenter", "Subscriber"]

_HOMES = {
    "BlindError": "wire",
    "Mask": "wire",
    "Segmenter": "segment.segmenter",
    "Subscriber": "client",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fieldseg' has no attribute {name!r}")
    return getattr(import_module(f"fieldseg.{_HOMES[name]}"), name)
