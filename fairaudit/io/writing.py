"""Streams rows to a CSV, Parquet or xlsx file."""

import csv
import io
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from fairaudit.errors import InputError
from fairaudit.io.csv_reader import MAX_LINE_BYTES
from fairaudit.io.csv_writer import CsvWriter
from fairaudit.io.database import connect
from fairaudit.io.outputs import Output, replacing
from fairaudit.io.source import Source

PARQUET_SUFFIXES = (".parquet", ".pq")
SUFFIXES = ("", ".csv", ".tsv", ".txt", ".xlsx", *PARQUET_SUFFIXES)


def table_output(out: Path, kind: str, added: tuple[str, ...]) -> Output:
    """A table that ends in the `added` columns, and may replace an earlier one that does."""
    if out.suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot write {out}. Give it the ending .csv, .tsv, .parquet or .xlsx.")
    return Output(out, kind, lambda path: last_columns_are(path, added))


def is_text(out: Path) -> bool:
    return out.suffix.lower() not in (".xlsx", *PARQUET_SUFFIXES)


def write_rows(
    out: Path, source: Source, batches: Iterator[pa.RecordBatch], private: bool = False
) -> None:
    """Write a source's rows with columns added, atomically, keeping its delimiter."""
    if (first := next(batches, None)) is None:
        raise InputError(f"{source.name} has no rows.")
    stream = pa.RecordBatchReader.from_batches(first.schema, chain([first], batches))
    write_table(out, stream, source.delimiter, source.may_have_decimal_commas, private)


def write_table(
    out: Path,
    rows: pa.RecordBatchReader,
    delimiter: str = ",",
    decimal_commas: bool = False,
    private: bool = False,
) -> None:
    """Atomically. Only a .tsv file has tabs."""
    delimiter = "\t" if out.suffix.lower() == ".tsv" else delimiter.replace("\t", ",")
    with replacing(out, private) as draft:
        write_batches(draft, out.suffix, rows, delimiter, decimal_commas)


def write_batches(
    path: Path,
    suffix: str,
    batches: pa.RecordBatchReader,
    delimiter: str = ",",
    decimal_commas: bool = False,
) -> None:
    """Write in the format that `suffix` names. Raises OSError if the file cannot be written."""
    if suffix.lower() in PARQUET_SUFFIXES:
        from pyarrow.parquet import ParquetWriter

        with path.open("wb") as file, ParquetWriter(file, batches.schema) as writer:
            _write_while_computing(writer, batches)
    elif suffix.lower() == ".xlsx":
        from fairaudit.io.spreadsheet import write_workbook

        write_workbook(path, batches, decimal_commas)
    else:
        with path.open("wb") as file, connect() as connection:
            writer = CsvWriter(file, batches.schema.names, delimiter, connection)
            _write_while_computing(writer, batches)


def last_columns_are(path: Path, names: tuple[str, ...]) -> bool:
    """Whether a table ends in these columns of ours, with none of the user's own after them."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if path.suffix.lower() in PARQUET_SUFFIXES:
            from pyarrow.parquet import read_schema

            header = read_schema(path).names
        elif path.suffix.lower() == ".xlsx":
            with CalamineWorkbook.from_path(path) as book:
                if len(book.sheet_names) > 1:
                    return False
                sheet = book.get_sheet_by_index(0, load_merged_cells=False)
                header = next(iter(sheet.to_python(nrows=1)), [])
        else:
            with path.open(encoding="utf-8", errors="replace", newline="") as file:
                first_row = next(csv.reader(io.StringIO(file.read(MAX_LINE_BYTES), "")), [])
            cells = re.split(r"[;|\t]", "\t".join(first_row))  # Whatever its separator is.
            header = [cell.strip('" ') for cell in cells]
    except (CalamineError, pa.ArrowException, csv.Error, OSError):
        return False
    if names[0] not in header:
        return False
    added = header[header.index(names[0]) :]
    further = set(added) - set(names)
    return set(names) <= set(added) and all(str(name).startswith("fair_") for name in further)


def _write_while_computing(writer: Any, batches: pa.RecordBatchReader) -> None:
    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(lambda: None)
        for batch in batches:
            writing.result()
            writing = thread.submit(writer.write_batch, batch)
        writing.result()
