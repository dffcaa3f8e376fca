"""Chooses the reader for whatever the user pointed at. Every command reads through here."""

import glob
import os
import re
import shutil
import sys
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from fairaudit.errors import InputError
from fairaudit.io.csv_source import CsvSource
from fairaudit.io.frame_source import ArrowSource, PandasSource
from fairaudit.io.joined_source import JoinedSource
from fairaudit.io.json_source import JsonSource
from fairaudit.io.parquet_source import ParquetSource
from fairaudit.io.source import ReadOptions, Setting, Source, connect

# A path, or a pandas, Polars, Arrow or Spark frame.
Data: TypeAlias = Any

STANDARD_INPUT = "-"

_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq", ".jsonl", ".ndjson", ".gz")
_GZIP, _WORKBOOKS = b"\x1f\x8b", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(rb'\s*\[?\s*\{\s*"')


class Engine(NamedTuple):
    name: str = "duckdb"
    master: str | None = None


class Join(NamedTuple):
    path: Path
    id: str
    their_id: str


DUCKDB = Engine()


def is_url(data: Data) -> bool:
    return isinstance(data, str) and "://" in data


def open_source(
    data: Data, options: ReadOptions, join: Join | None = None, engine: Engine = DUCKDB
) -> Source:
    if engine.name not in ("duckdb", "spark"):
        raise InputError("engine is duckdb or spark.")
    on_spark = engine.name == "spark" or engine.master is not None
    remote = (on_spark and is_url(data)) or type(data).__module__.startswith("pyspark.sql")
    with ExitStack() as opening:
        cleanup = opening.enter_context(ExitStack())
        setting = Setting(
            data if is_url(data) else "the DataFrame", [], cleanup.enter_context(connect()), cleanup
        )
        if remote and join:
            raise InputError(
                "join needs local files. Join the frames in Spark, and pass the result."
            )
        if join:
            expected = [*options.expected, join.id, join.their_id]
            first = _local(data, options._replace(expected=expected), setting._replace(view="ours"))
            second = _local(
                join.path, ReadOptions(expected, options.encoding), setting._replace(view="theirs")
            )
            data = JoinedSource(setting, first, second, (join.id, join.their_id))
        elif not remote:
            data = _local(data, options, setting)
        if on_spark or remote:
            from fairaudit.io.spark_source import SparkSource

            data = SparkSource(setting, data, engine.master)
        opening.pop_all()
    source: Source = data
    return source


def _local(data: Data, options: ReadOptions, setting: Setting) -> Source:
    if is_url(data):
        raise InputError(f"{data} is a URL, and fairaudit fetches nothing. Download it first.")
    if isinstance(data, str | os.PathLike):
        path = Path(os.path.expanduser(data))  # noqa: PTH111 (pathlib raises on '~$lock.csv')
        try:
            return _stored(path, options, setting)
        except (EOFError, zlib.error) as error:
            raise InputError(f"{path} is damaged or cut short. Export it again.") from error
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return PandasSource(setting, data)
    if hasattr(data, "collect_schema"):
        data = data.lazy().collect()
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        return ArrowSource(setting, data)
    raise InputError(f"Data must be a path or a DataFrame, not a {type(data).__name__}.")


def _stored(path: Path, options: ReadOptions, setting: Setting) -> Source:
    name = "standard input" if str(path) == STANDARD_INPUT else str(path)
    files = _files(path, setting)
    setting = setting._replace(name=name, files=files)
    notes: list[str] = []
    readable = [_unpacked(file, options, setting, notes) for file in files]
    kinds = {_kind(file) for file in readable}
    if len(kinds) > 1:
        raise InputError(f"{path} mixes {' and '.join(sorted(kinds))}. Pick one kind with a glob.")
    source: Source
    if kinds == {"Parquet"}:
        source = ParquetSource(setting, readable, path)
    elif kinds == {"JSON"}:
        source = JsonSource(setting, readable, options)
    else:
        # A sheet is copied as UTF-8, whatever the spec says of other files.
        source = CsvSource(
            setting, readable, options._replace(encoding="utf_8") if notes else options
        )
    source.notes += filter(None, notes)
    return source


def _files(path: Path, setting: Setting) -> list[Path]:
    if str(path) == STANDARD_INPUT or path.is_fifo():
        # A pipe can be read only once, and an audit may need several passes.
        copy = setting.scratch_file()
        with copy.open("wb") as kept, ExitStack() as stack:
            pipe = (
                sys.stdin.buffer
                if str(path) == STANDARD_INPUT
                else stack.enter_context(path.open("rb"))
            )
            shutil.copyfileobj(pipe, kept)
        return [copy]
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
    else:
        found = [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    files = sorted(file for file in found if file.is_file())
    if not files:
        raise InputError(f"No data file at {path}. Check the path.")
    return files


def _unpacked(file: Path, options: ReadOptions, setting: Setting, notes: list[str]) -> Path:
    readable = file
    if _start(readable).startswith(_GZIP):
        import gzip

        with gzip.open(file) as packed, (readable := setting.scratch_file()).open("wb") as plain:
            shutil.copyfileobj(packed, plain, 2**20)
    if _start(readable).startswith(_WORKBOOKS):
        from fairaudit.io.workbook import copy_sheet

        notes.append(copy_sheet(readable, copy := setting.scratch_file(), options, file))
        return copy
    return readable


def _kind(path: Path) -> str:
    start = _start(path)
    if start.startswith(b"PAR1"):
        return "Parquet"
    return "JSON" if _JSON_START.match(start.translate(None, b"\0\xef\xbb\xbf\xfe\xff")) else "CSV"


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(64)
