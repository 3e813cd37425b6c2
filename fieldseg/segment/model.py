"""The model file: a classifier, a median size and the story of its training."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, BaseModel, Field, JsonValue

from fieldseg.errors import InputError
from fieldseg.files import Document, read_text, validating, write_atomically
from fieldseg.segment.context import Context
from fieldseg.segment.forest import Forest
from fieldseg.segment.svm import GaussianSvm, LinearSvm
from fieldseg.segment.tree import Tree

VERSION = 1
MAX_MEDIAN = 15  # 15 × 15 votes fit in a byte
MAX_FILE_BYTES = 64 << 20
MAX_CONTAINERS, MAX_VALUES = 100_000, 10_000_000

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the built-in models inside the package; a checkout has them beside it.
BUILT_IN = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"


def check_median(size: int) -> int:
    if size not in range(1, MAX_MEDIAN + 1, 2):
        raise InputError(f"the median size must be odd, from 1 to {MAX_MEDIAN}, not {size}")
    return size


Classifier: TypeAlias = Tree | Context | Forest | LinearSvm | GaussianSvm


class _Envelope(BaseModel):
    """What every version of the format starts with."""

    format: Literal["fieldseg-model"]
    version: int


class Model(Document):
    format: Literal["fieldseg-model"] = "fieldseg-model"
    version: Literal[1] = 1
    median: Annotated[int, AfterValidator(check_median)]
    provenance: dict[str, JsonValue] = {}
    classifier: Classifier = Field(discriminator="kind")

    @cached_property
    def hash(self) -> str:
        """Sixteen hex digits that depend on what the model does, and not on its provenance."""
        behaviour = self.model_dump_json(include={"median", "classifier"})
        return hashlib.sha256(behaviour.encode()).hexdigest()[:16]

    def replace(self, **changes: object) -> "Model":
        """A validated copy with some fields changed."""
        return Model.model_validate(
            {name: getattr(self, name) for name in Model.model_fields} | changes
        )

    def to_json(self) -> str:
        readable = isinstance(self.classifier, Tree | LinearSvm)
        return self.model_dump_json(indent=1 if readable else None) + "\n"

    def save(self, path: Path) -> None:
        write_atomically(path, self.to_json())


ModelSource: TypeAlias = Model | Path | str


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.json"))


def parse_model(text: str, source: object) -> Model:
    """The model in `text`. Errors name `source`."""
    # Parsed, a file of empty lists would take a hundred times its size.
    if text.count("[") + text.count("{") > MAX_CONTAINERS or text.count(",") > MAX_VALUES:
        limits = f"{MAX_CONTAINERS:,} lists and objects, or {MAX_VALUES:,} values"
        raise InputError(f"{source}: over the limit of {limits}")
    with validating(f"{source}: not a fieldseg model"):
        version = _Envelope.model_validate_json(text).version
    if version > VERSION:
        raise InputError(f"{source}: model format {version} needs a newer fieldseg")
    with validating(source):
        return Model.model_validate_json(text, strict=True)


def load_model(source: ModelSource) -> Model:
    """A model from its file or its built-in name. Write `./default` for a file of that name."""
    if isinstance(source, Model):
        return source
    names = built_in_names()
    path = BUILT_IN / f"{source}.json" if source in names else Path(source)
    if not path.exists():
        raise InputError(f"{source}: no such model file, nor a built-in ({', '.join(names)})")
    return parse_model(read_text(path, MAX_FILE_BYTES), path)
