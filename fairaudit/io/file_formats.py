"""The file formats. DuckDB reads CSV, Parquet and JSON; any other is copied to one of those first.

A new format is one line in `CONVERTERS`. Formats are told by content, since names often mislead.
"""

import re
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from fairaudit.errors import InputError
from fairaudit.io.labelled import copy_labelled
from fairaudit.io.scratch import scratch_file
from fairaudit.io.source import Copied, DataFile, ReadOptions
from fairaudit.io.text import head

# Tables shrink about tenfold in an archive. Far more than that is a bomb that would fill the disk.
MAX_ARCHIVE_RATIO = 100
# Up to this size any ratio passes, since a small table of few values shrinks a thousandfold.
ALWAYS_UNPACKED_BYTES = 500 * 2**20

_GZIP, _ZIP, _OLD_WORKBOOK = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MAGIC_BYTES = 64  # How much of a file is read to tell its format.
_JSON_START = re.compile(rb'\s*\[?\s*\{\s*"')
# One of these is in every Office and OpenDocument file, which are zip archives too.
_DOCUMENT_PARTS = {"[Content_Types].xml", "mimetype"}


class Converter(NamedTuple):
    """A format that is read from a plain copy."""

    suffixes: tuple[str, ...]  # By which its files count as tables in a folder.
    starts: tuple[bytes, ...]  # One of these begins each file.
    # Takes the file, the copy to write (UTF-8 CSV or Parquet), the options and the name to show.
    copy: Callable[[Path, Path, ReadOptions, Path], Copied]


def _copy_sheet(path: Path, copy: Path, options: ReadOptions, shown: Path) -> Copied:
    from fairaudit.io.workbook import copy_sheet

    return copy_sheet(path, copy, options, shown)


# Before Stata 13, a file began with its format's number, its byte order and a 1.
_OLD_STATA = tuple(bytes([number, order, 1]) for number in range(104, 116) for order in (1, 2))
_SAS = bytes(12) + b"\xc2\xea\x81\x60"

CONVERTERS = (
    Converter((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), (_ZIP, _OLD_WORKBOOK), _copy_sheet),
    Converter((".dta",), (b"<stata_dta>", *_OLD_STATA), partial(copy_labelled, "read_dta")),
    Converter((".sav", ".zsav"), (b"$FL2", b"$FL3"), partial(copy_labelled, "read_sav")),
    Converter((".sas7bdat",), (_SAS,), partial(copy_labelled, "read_sas7bdat")),
    Converter((".xpt",), (b"HEADER RECORD*******LIB",), partial(copy_labelled, "read_xport")),
)

TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data", ".prn"),
    *(".parquet", ".parq", ".pq", ".json", ".jsonl", ".ndjson", ".gz", ".zip"),
    *(suffix for converter in CONVERTERS for suffix in converter.suffixes),
)


class PlainFile(NamedTuple):
    """A table in a format that DuckDB reads: the file itself, or a copy."""

    path: Path
    kind: Literal["csv", "parquet", "json"]
    encoding: str | None
    copied: Copied


def plain_file(file: DataFile, options: ReadOptions, cleanup: ExitStack) -> PlainFile:
    """Decompresses and converts a file, where it needs that."""
    path, start, encoding = file.path, head(file.path, size=_MAGIC_BYTES), options.encoding
    copied = Copied("", {}, {})
    if start.startswith(_GZIP):
        _decompress(file, path := scratch_file(cleanup))
        start = head(path, size=_MAGIC_BYTES)
    for converter in CONVERTERS:
        if start.startswith(converter.starts):
            copy = scratch_file(cleanup)
            copied = converter.copy(path, copy, options, Path(file.shown))
            # The copy is UTF-8, whatever the spec says of other files.
            path, start, encoding = copy, head(copy, size=_MAGIC_BYTES), "utf_8"
            break
    if start.startswith(b"PAR1"):
        return PlainFile(path, "parquet", None, copied)
    is_json = _JSON_START.match(start.translate(None, b"\0\xef\xbb\xbf\xfe\xff"))
    return PlainFile(path, "json" if is_json else "csv", encoding, copied)


def is_archive(path: Path) -> bool:
    """Whether it is a zip archive of files, rather than a workbook."""
    if not head(path, size=_MAGIC_BYTES).startswith(_ZIP):
        return False
    import zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            return _DOCUMENT_PARTS.isdisjoint(archive.namelist())
    except zipfile.BadZipFile:
        return path.suffix.lower() == ".zip"


def unpack_archive(file: DataFile, folder: Path) -> None:
    """Extract a zip archive. zipfile keeps members inside the folder and to their stated size."""
    import zipfile

    try:
        with zipfile.ZipFile(file.path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            size = sum(member.file_size for member in members)
            if size > _most_unpacked(file):
                raise InputError(
                    f"{file.shown} unpacks to {size:,} bytes, over {MAX_ARCHIVE_RATIO} times its "
                    "size, which is the limit. If you trust it, unpack it and name the folder."
                )
            folder.mkdir()
            archive.extractall(folder, members)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"Cannot unpack {file.shown}: it is damaged, has a password or is packed in a rare "
            "way. Unpack it yourself and name the folder."
        ) from error
    if sum(path.is_file() for path in folder.rglob("*")) < len(members):
        raise InputError(f"{file.shown} holds two files with one name. Pack it again.")


def _decompress(file: DataFile, copy: Path) -> None:
    import gzip

    # gzip does not record a large file's size, so the limit is met while unpacking.
    most = _most_unpacked(file)
    try:
        with gzip.open(file.path) as packed, copy.open("wb") as plain:
            while block := packed.read(2**20):
                plain.write(block)
                if plain.tell() > most:
                    raise InputError(
                        f"{file.shown} unpacks to over {MAX_ARCHIVE_RATIO} times its size, the "
                        "limit. If it is a real table, unpack it yourself."
                    )
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{file.shown} is damaged or cut short. Export it again.") from error


def _most_unpacked(file: DataFile) -> int:
    return max(ALWAYS_UNPACKED_BYTES, MAX_ARCHIVE_RATIO * file.path.stat().st_size)
