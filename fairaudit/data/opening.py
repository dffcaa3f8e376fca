"""Chooses the reader for whatever the user pointed at."""

import glob
import os
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from fairaudit.data.csv_source import CsvSource
from fairaudit.data.frame_source import FrameSource
from fairaudit.data.parquet_source import ParquetSource
from fairaudit.data.source import Source
from fairaudit.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Data: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"

_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq")


def open_source(data: Data, expected: Collection[str], encoding: str | None = None) -> Source:
    """`expected` holds column names, by which a header is told from the titles above it."""
    if not isinstance(data, str | os.PathLike):
        return FrameSource(data)
    path = Path(os.path.expanduser(data))  # noqa: PTH111 (pathlib raises on '~$lock.csv')
    try:
        files = _files(path)
        are_parquet = {_is_parquet(file) for file in files}
        if len(are_parquet) > 1:
            raise InputError(f"{path} mixes CSV and Parquet. Pick one kind with a glob.")
        if are_parquet == {True}:
            return ParquetSource(str(path), files, partitioned=not path.is_file())
        return CsvSource(str(path), files, expected, encoding)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error


def _files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if path.is_dir():
        # Spark and others keep their bookkeeping under names that start with '_' or '.'.
        found = [
            file
            for file in path.rglob("*")
            if file.suffix.lower() in _TABLE_SUFFIXES
            and not any(part[0] in "._" for part in file.relative_to(path).parts)
        ]
    elif path.exists():
        raise InputError(f"{path} is a pipe or a device. Save the data to a file first.")
    else:
        found = [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    files = sorted(file for file in found if file.is_file())
    if not files:
        raise InputError(f"No CSV or Parquet file at {path}. Check the path.")
    return files


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(4)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise InputError(f"{path} is a workbook or an archive. Save it as CSV or Parquet.")
    return start == b"PAR1"
