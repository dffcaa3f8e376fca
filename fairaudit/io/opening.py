"""Chooses the reader for whatever the user pointed at. Every command reads through here."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from fairaudit.errors import InputError
from fairaudit.io.database import connect
from fairaudit.io.file_source import FileSource
from fairaudit.io.frame_source import ArrowSource, PandasSource, as_frame
from fairaudit.io.joined_source import JoinedSource
from fairaudit.io.listing import list_files, shown_name
from fairaudit.io.scratch import needing_room
from fairaudit.io.source import ReadOptions, Setting, Source
from fairaudit.io.text import expanded

# A path, or a pandas, Polars, Arrow or Spark frame.
Data: TypeAlias = Any


class Engine(NamedTuple):
    name: str = "duckdb"
    master: str | None = None


class Join(NamedTuple):
    path: Path | None  # None for another sheet of the data's own workbook.
    id: str
    their_id: str
    sheet: str | None = None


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
        reads_files = bool(join) or on_spark or isinstance(data, str | os.PathLike)
        connection = cleanup.enter_context(connect(reusable=not reads_files))
        setting = Setting(data if is_url(data) else "the DataFrame", [], connection, cleanup)
        if remote and join:
            raise InputError(
                "join needs local files. Join the frames in Spark, and pass the result."
            )
        if join:
            expected = [*options.expected, join.id, join.their_id]
            ours = options._replace(
                expected=expected, joined_sheet=None if join.path else join.sheet
            )
            first = _local(data, ours, setting._replace(view="ours"))
            if not (join.path or isinstance(data, str | os.PathLike)):
                raise InputError(
                    "join needs data, the file to join, unless the data is a workbook."
                )
            # What the first lacks tells the second's header and sheet from the first's.
            lacking = [name for name in options.expected if not first.has_column(name)]
            theirs = ReadOptions(
                [*lacking, join.their_id], options.encoding, None, join.sheet, options.numeric
            )
            second = _local(join.path or data, theirs, setting._replace(view="theirs"))
            data = JoinedSource(setting, first, second, (join.id, join.their_id))
        elif not remote:
            data = _local(data, options, setting)
        if on_spark or remote:
            from fairaudit.io.spark_source import SparkSource

            data = SparkSource(setting, data, engine.master)
        opening.pop_all()
    source: Source = data
    return source


def open_columns(name: str, columns: Mapping[str, Sequence[Any]]) -> Source:
    """A source of some short lists of texts or numbers, which needs no file and no pandas."""
    cleanup = ExitStack()
    source = Source(Setting(name, [], cleanup.enter_context(connect(reusable=False)), cleanup))
    listed = source.table_of({f"c{index}": cells for index, cells in enumerate(columns.values())})
    source.fetch(f"CREATE TEMP TABLE listed AS FROM {listed}", id)
    described = zip(source.describe("listed"), columns, strict=True)
    source.columns = [column._replace(name=title) for column, title in described]
    source.expose("listed", source.columns)
    return source


def _local(data: Data, options: ReadOptions, setting: Setting) -> Source:
    if is_url(data):
        raise InputError(f"{data} is a URL, and fairaudit fetches nothing. Download it first.")
    if isinstance(data, str | os.PathLike):
        path = expanded(data)
        try:
            with needing_room():
                files = list_files(path, setting.cleanup)
                return FileSource(setting._replace(name=shown_name(path)), files, options)
        except OSError as error:
            raise InputError(
                f"Cannot read {error.filename or path}: {error.strerror or error}."
            ) from error
    if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        data = as_frame(data)
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return PandasSource(setting, data)
    if hasattr(data, "collect_schema"):
        data = data.lazy().collect()
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        return ArrowSource(setting, data)
    raise InputError(
        f"Data must be a path, a DataFrame or a list of dicts, not a {type(data).__name__}."
    )
