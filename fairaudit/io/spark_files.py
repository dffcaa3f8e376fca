"""Hands Spark the listed files, where it reads them as DuckDB does."""

import re
from pathlib import PurePosixPath
from typing import Any

from pyspark.sql import functions

from fairaudit.errors import InputError
from fairaudit.io.csv_reader import CsvReader
from fairaudit.io.file_source import FileSource
from fairaudit.io.listing import (
    TABLE_LOGS,
    is_known_as_no_data,
    is_named_like_a_table,
    table_with_a_log,
)
from fairaudit.io.parquet_reader import ParquetReader
from fairaudit.io.source import FILE_NUMBER
from fairaudit.io.stacking import Run
from fairaudit.values import name_key
from fairaudit.wording import listing

# DuckDB's types that Spark reads from Parquet with the same values, by Spark's names for them.
_SHARED_TYPES = {
    **{kind: kind for kind in ("BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT")},
    **{kind: kind for kind in ("FLOAT", "DOUBLE", "DATE")},
    "UTINYINT": "SMALLINT",
    "USMALLINT": "INTEGER",
    "UINTEGER": "BIGINT",
    "VARCHAR": "STRING",
    "TIMESTAMP": "TIMESTAMP_NTZ",
    "TIMESTAMP WITH TIME ZONE": "TIMESTAMP_LTZ",
}
_CSV = {
    "header": True,
    "multiLine": True,
    "escape": '"',
    "mode": "FAILFAST",
    "unescapedQuoteHandling": "RAISE_ERROR",
}


def spark_type(kind: str) -> str | None:
    """Spark's name for a DuckDB type, or None if it lacks the type, as it does nanoseconds."""
    if decimal := re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", kind):
        # With no digit before the point, DuckDB writes .5 where Spark writes 0.5.
        return kind if decimal[1] != decimal[2] else None
    return _SHARED_TYPES.get(kind)


def direct_frame(spark: Any, local: FileSource) -> Any | None:
    """The files as a DataFrame, or None if Spark needs a copy. It lacks unreadable columns."""
    run, *others = local.stack.runs
    if others or [part.path for part in run.parts] != local.files:
        return None
    paths = [re.sub(r"[*?\[\]{}\\]", r"\\\g<0>", str(file.absolute())) for file in local.files]
    # This stops Spark from taking columns from folder names itself.
    read = spark.read.option("recursiveFileLookup", True)
    if isinstance(run.reader, CsvReader) and run.reader.has_header:
        if run.reader.header.rows_above:
            return None
        frame, cells = _csv(read, paths, run, run.reader.header.delimiter)
    elif isinstance(run.reader, ParquetReader):
        if len({name_key(column.name) for column in run.stored}) < len(run.stored):
            return None
        frame, cells = _parquet(read, paths, run)
    else:
        return None
    if len(frame.inputFiles()) != len(paths):
        return None  # Spark skips names that start with '_' or '.', even if it is given them.
    if len(paths) == 1 and not run.partitions:
        return frame.select(*cells)
    # In a path, unlike in a form, '+' stands for itself.
    address = (
        "url_decode(replace(regexp_replace(_metadata.file_path, '^file:/+', '/'), '+', '%2B'))"
    )
    rows = frame.select(*cells, functions.expr(address).alias("path"))
    joined = rows.join(functions.broadcast(_file_table(spark, run)), "path", "left")
    return joined.where(_or_fail(functions.col(FILE_NUMBER).isNotNull())).drop("path")


def remote_frame(spark: Any, url: str) -> Any:
    """What Spark finds at a URL, if that is every table there and all have the same columns."""
    read = spark.read.options(**_CSV, enforceSchema=False)
    frame = read.csv(url) if ".csv" in url else spark.read.parquet(url)
    java, settings = spark._jvm.org.apache, spark._jsc.hadoopConfiguration()
    taken = {java.hadoop.fs.Path(spark._jvm.java.net.URI(f)).toString() for f in frame.inputFiles()}
    pattern = java.hadoop.fs.Path(url)
    system = pattern.getFileSystem(settings)
    schemas: dict[tuple[str, ...], str] = {}
    for match in system.globStatus(pattern):
        top = match.getPath().getParent().toString()
        files = system.listFiles(match.getPath(), True)
        while files.hasNext():
            path = files.next().getPath()
            name = PurePosixPath(path.toString().removeprefix(top).lstrip("/"))
            for log, kind in TABLE_LOGS.items():
                if name.match(log) or log in name.parts:
                    raise table_with_a_log(url, kind)
            if path.toString() not in taken and is_known_as_no_data(name):
                continue
            if path.toString() not in taken or not is_named_like_a_table(name):
                raise InputError(
                    f"Spark would not read just the tables at {url}: see {name}. Move that file, "
                    "or load the data in Spark and pass the DataFrame."
                )
            if ".csv" not in url:
                footer = java.parquet.hadoop.ParquetFileReader.readFooter(settings, path)
                fields = footer.getFileMetaData().getSchema().toString().splitlines()[1:]
                stored = sorted(re.sub(r"^\s*(optional|required) ", "", line) for line in fields)
                schemas.setdefault(tuple(stored), str(name))
    if len(schemas) > 1:
        raise InputError(
            f"At {url}, {listing(schemas.values(), 2)} have different columns or types. Give every "
            "file the same, or load the data in Spark and pass the DataFrame."
        )
    return frame


def _csv(read: Any, paths: list[str], run: Run, delimiter: str) -> tuple[Any, list[Any]]:
    """Read CSV files, failing on cells that Spark may misparse, so that a copy is read."""
    names = [column.sql for column in run.stored]
    frame = read.schema(", ".join(f"{name} STRING" for name in names))
    frame = frame.options(sep=delimiter, **_CSV).csv(paths)
    # A quote after a space, bytes that are not UTF-8, and a quote that swallows the rows below it.
    doubtful = functions.concat_ws("\n", *names).rlike('(?m)^ +"|\ufffd')
    doubtful |= functions.coalesce(names[-1], functions.lit("")).rlike("[\r\n]")
    return frame.where(_or_fail(~doubtful)), names


def _parquet(read: Any, paths: list[str], run: Run) -> tuple[Any, list[Any]]:
    readable = {c: f"`{c.name.replace('`', '``')}`" for c in run.stored if spark_type(c.type)}
    schema = ", ".join(f"{name} {spark_type(column.type)}" for column, name in readable.items())
    cells = [functions.col(name).alias(column.sql) for column, name in readable.items()]
    return read.schema(schema).parquet(*paths), cells


def _file_table(spark: Any, run: Run) -> Any:
    """A row for each file: its path, its number and the columns that its folders give."""

    def text(value: str | None) -> str:
        return "string(NULL)" if value is None else f"string(X'{value.encode().hex()}')"

    paths = [str(part.path.absolute()) for part in run.parts]
    rows = [
        f"({number}, {', '.join(map(text, cells))})"
        for number, cells in enumerate(zip(paths, *run.partitions.values(), strict=True))
    ]
    names = [f"c{len(run.stored) + index}" for index in range(len(run.partitions))]
    return spark.sql(f"VALUES {', '.join(rows)}").toDF(FILE_NUMBER, "path", *names)


def _or_fail(test: Any) -> Any:
    """A filter that keeps every row, and fails the query on one that does not pass the test."""
    return functions.assert_true(test).isNull()
