"""Reading validated documents, and writing files whole or not at all."""

import os
import random
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo

from fieldseg.errors import InputError

MAX_TOML_BYTES = 1 << 20

_scratch_names = random.Random()  # seeded by the system, whatever a program seeds


class Document(BaseModel):
    """Base of everything read from a user's file: immutable, and a misspelt key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


Coefficient = Annotated[float, Field(ge=-1e15, le=1e15)]
"""A number that arithmetic cannot overflow on. An overflow would look like "no plants"."""


def anchor(path: Path, info: ValidationInfo) -> Path:
    if "\0" in str(path):
        raise ValueError("a path cannot hold a NUL character")
    return Path(info.context or "", os.path.expanduser(path))  # noqa: PTH111 (pathlib's can raise)


LocalPath = Annotated[Path, AfterValidator(anchor)]
"""A path in a TOML file starts at that file's folder, wherever the program was started."""

D = TypeVar("D", bound=BaseModel)


def read_text(path: Path, max_bytes: int) -> str:
    """The text of a UTF-8 file of at most `max_bytes`."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise InputError(f"{path}: larger than the limit of {max_bytes / 2**20:g} MiB")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def _read_toml(path: Path, schema: type[D]) -> D:
    """A TOML file, checked against `schema`."""
    text = read_text(path, MAX_TOML_BYTES)
    try:
        table = tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: values are nested too deeply") from None
    with validating(path):
        return schema.model_validate(table, context=path.parent.absolute())


def read_settings(path: Path | None, schema: type[D], **options: object) -> D:
    """A TOML file's settings, or the defaults, under the command line's `options`.

    An option that is None is not given, and one that is a dict changes keys of that table.
    """
    values = _read_toml(path, schema).model_dump(exclude_unset=True) if path else {}
    for key, value in options.items():
        if isinstance(value, dict):
            values[key] = values.get(key, {}) | {k: v for k, v in value.items() if v is not None}
        elif value is not None:
            values[key] = value
    with validating("command line"):
        return schema.model_validate(values)


@contextmanager
def validating(source: object) -> Iterator[None]:
    """Turn a pydantic error into one line that names `source`, the key and the cause."""
    try:
        yield
    except ValidationError as error:
        found = error.errors(include_url=False, include_input=False)
        # A misspelt key is also a missing one, and the misspelling is the news.
        first = min(found, key=lambda problem: problem["type"] != "extra_forbidden")
        parts = (str(source), ".".join(map(str, first["loc"])), _cause(first))
        raise InputError(": ".join(filter(None, parts))) from None


def _cause(problem: Mapping[str, Any]) -> str:
    """pydantic's words, unless they are about Python."""
    match problem["type"]:
        case "extra_forbidden":
            return "unknown key"
        case "too_long":
            return f"more entries than the limit of {problem['ctx']['max_length']:,}"
        case "too_short":
            return f"too few entries; it needs at least {problem['ctx']['min_length']}"
        case "tuple_type":
            return "should be a list, in square brackets"
    return problem["msg"].removeprefix("Value error, ")


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if the block succeeds.

    A `durable` file also survives a power cut. Bulk output that can be made again skips that wait.
    """
    folder = path.parent
    scratch = folder / f".{os.getpid()}-{_scratch_names.getrandbits(48):x}.part{path.suffix}"
    try:
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            if durable:
                with scratch.open("rb") as file:
                    os.fsync(file.fileno())
            os.replace(scratch, path)  # noqa: PTH105 (pathlib's builds another path)
        except BaseException:
            scratch.unlink(missing_ok=True)
            raise
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from None


def write_atomically(path: Path, content: bytes | str, *, durable: bool = True) -> None:
    """Write `path` whole or not at all, making its folder if need be."""
    rest = memoryview(content.encode() if isinstance(content, str) else content)
    with replacing(path, durable=durable) as scratch, scratch.open("wb", buffering=0) as file:
        while rest:
            rest = rest[file.write(rest) :]
