"""Reading the JSON messages of the side streams."""

import json
from dataclasses import fields
from typing import Any, Self


class JsonMessage:
    """Base of a dataclass that is sent as one JSON object."""

    __slots__ = ()

    @classmethod
    def decode(cls, message: bytes | memoryview) -> Self:
        """Keys that a later version adds are ignored."""
        values: dict[str, Any] = json.loads(bytes(message))
        return cls(**{key.name: values[key.name] for key in fields(cls)})  # type: ignore[arg-type]
