"""Streams rows to a CSV or Parquet file."""

import csv
import io
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from fairaudit.io.source import connect, interruptible, literal

PARQUET_SUFFIXES = (".parquet", ".pq")


def write_batches(
    path: Path, suffix: str, batches: pa.RecordBatchReader, delimiter: str = ","
) -> None:
    """Raises OSError if the file cannot be written."""
    if suffix.lower() in PARQUET_SUFFIXES:
        from pyarrow.parquet import ParquetWriter

        with path.open("wb") as file, ParquetWriter(file, batches.schema) as writer:
            _write_while_computing(writer, batches)
        return
    # DuckDB quotes only the cells that need it, but would rename empty and repeated names.
    header = io.StringIO()
    csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow(batches.schema.names)
    places = [f"c{place}" for place in range(len(batches.schema))]
    schema = pa.schema(
        field.with_name(name) for field, name in zip(batches.schema, places, strict=True)
    )
    failures: list[BaseException] = []

    def renamed() -> Iterator[pa.RecordBatch]:
        try:
            for batch in batches:
                yield batch.rename_columns(places)
        except BaseException as error:  # DuckDB would wrap it beyond recognition.
            failures.append(error)

    with connect() as connection, interruptible():
        connection.register("rows", pa.RecordBatchReader.from_batches(schema, renamed()))
        try:
            connection.execute(
                f"COPY rows TO {literal(str(path.absolute()))} (FORMAT csv, HEADER false, "
                f"DELIMITER {literal(delimiter)}, PREFIX {literal(header.getvalue())}, "
                "SUFFIX '\n', COMPRESSION none, USE_TMP_FILE false)"
            )
        except duckdb.IOException as error:
            raise OSError(str(error).rpartition(": ")[2]) from error
    if failures:
        raise failures[0]


def _write_while_computing(writer: Any, batches: pa.RecordBatchReader) -> None:
    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(lambda: None)
        for batch in batches:
            writing.result()
            writing = thread.submit(writer.write_batch, batch)
        writing.result()
