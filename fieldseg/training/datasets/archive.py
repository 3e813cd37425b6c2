"""Unpacking a zipped data set, within limits."""

import shutil
import zlib
from pathlib import Path, PureWindowsPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from fieldseg.errors import InputError
from fieldseg.images.find import IMAGE_SUFFIXES, MAX_FOLDER_DEPTH
from fieldseg.training.datasets.exports import EXPORT_SUFFIXES

MAX_FILES = 100_000
MAX_BYTES = 32 << 30
MAX_RATIO = 100  # photographs hardly shrink at all
SMALL_BYTES = 256 << 20  # below this, any ratio is harmless

_SUFFIXES = IMAGE_SUFFIXES | EXPORT_SUFFIXES | {".txt"}
_UTF8_FLAG = 0x800


def unpack(path: Path, folder: Path) -> None:
    try:
        with ZipFile(path) as archive:
            members = archive.infolist()
            _check(members, path.stat().st_size, folder)
            for member in members:
                name = PureWindowsPath(_name(member))
                if member.is_dir() or name.suffix.lower() not in _SUFFIXES:
                    continue
                if name.anchor or ".." in name.parts or len(name.parts) > MAX_FOLDER_DEPTH:
                    raise InputError(f"{member.filename[:200]!r} is not a plain path inside it")
                target = folder.joinpath(*name.parts)
                target.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as packed, target.open("xb") as file:
                    shutil.copyfileobj(packed, file)
    except (BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or str(error) or "it is cut short"
        raise InputError(f"{path}: cannot unpack: {cause}") from None


def _check(members: list[ZipInfo], packed_bytes: int, folder: Path) -> None:
    size = sum(member.file_size for member in members)
    if len(members) > MAX_FILES:
        raise InputError(f"it has more than the limit of {MAX_FILES:,} files")
    if size > min(MAX_BYTES, max(SMALL_BYTES, MAX_RATIO * packed_bytes)):
        raise InputError(
            f"{size >> 20:,} MiB is over the limit of {MAX_RATIO} times the zip's size, "
            f"up to {MAX_BYTES >> 30} GiB"
        )
    if size > shutil.disk_usage(folder).free:
        raise InputError(f"{folder.parent} has no room for {size >> 20:,} MiB")
    # The other methods are unpacked in one piece, whatever size the archive declares.
    if any(m.compress_type not in (ZIP_STORED, ZIP_DEFLATED) or m.flag_bits & 1 for m in members):
        raise InputError("it is encrypted or not compressed with deflate; unpack it yourself")


def _name(member: ZipInfo) -> str:
    """macOS and Linux write UTF-8 names without saying so."""
    if member.flag_bits & _UTF8_FLAG:
        return member.filename
    try:
        return member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename
