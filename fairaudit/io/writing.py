"""Streams rows to a CSV, Parquet or xlsx file."""

import csv
import io
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from fairaudit.errors import InputError
from fairaudit.io.database import connect
from fairaudit.io.outputs import Output, replacing
from fairaudit.io.source import Source, interruptible, literal
from fairaudit.values import FORMULA_START

PARQUET_SUFFIXES = (".parquet", ".pq")
SUFFIXES = ("", ".csv", ".tsv", ".txt", ".xlsx", *PARQUET_SUFFIXES)

# What starts like a formula but is none: a signed number as people write it, or a dash for none.
_HARMLESS = r"(?i)\s*([+-]? ?[$€£]?[.,]?\d[\d.,']*( \d{3}[\d.,]*)*(e[+-]?\d+)? ?[%$€£]?|-inf|-*)\s*"
_LONGEST_HEADER = 2_000_000  # Bytes, as for any line that is read.


def table_output(out: Path, kind: str, added: tuple[str, ...]) -> Output:
    """A table that ends in the `added` columns, and may replace an earlier one that does."""
    if out.suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot write {out}. Give it the ending .csv, .tsv, .parquet or .xlsx.")
    return Output(out, kind, lambda path: last_columns_are(path, added))


def write_rows(out: Path, source: Source, batches: Iterator[pa.RecordBatch]) -> None:
    """Write a source's rows with columns added, atomically and with the source's own marks."""
    if (first := next(batches, None)) is None:
        raise InputError(f"{source.name} has no rows.")
    delimiter = "\t" if out.suffix.lower() == ".tsv" else source.delimiter.replace("\t", ",")
    with replacing(out) as draft:
        stream = pa.RecordBatchReader.from_batches(first.schema, chain([first], batches))
        write_batches(draft, out.suffix, stream, delimiter, source.may_have_decimal_commas)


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
        _write_csv(path, batches, delimiter)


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
                first_row = next(csv.reader(io.StringIO(file.read(_LONGEST_HEADER), "")), [])
            header = re.findall(r"\w+", " ".join(first_row))  # Whatever its separator is.
    except (CalamineError, pa.ArrowException, csv.Error, OSError):
        return False
    if names[0] not in header:
        return False
    ours = header[header.index(names[0]) :]
    further = set(ours) - set(names)
    return set(names) <= set(ours) and all(str(name).startswith("fair_") for name in further)


def _guarded_name(name: str) -> str:
    is_formula = re.match(FORMULA_START, name) and not re.fullmatch(_HARMLESS, name)
    return f"'{name}" if is_formula else name


def _guarded_column(field: pa.Field) -> str:
    """SQL that puts an apostrophe before text that a spreadsheet would run as a formula."""
    if pa.types.is_primitive(field.type) or pa.types.is_decimal(field.type):
        return str(field.name)
    text = f"{field.name}::VARCHAR"
    return (
        # Most cells start with a digit or a letter, which is quicker to see than by a pattern.
        f"CASE WHEN {text} >= 'A' OR {text} BETWEEN '0' AND ':' THEN {text} "
        f"WHEN regexp_matches({text}, {literal(f'^({FORMULA_START})')}) "
        f"AND NOT regexp_full_match({text}, {literal(_HARMLESS)}) "
        f"THEN '''' || {text} ELSE {text} END"
    )


def _write_csv(path: Path, batches: pa.RecordBatchReader, delimiter: str) -> None:
    # DuckDB quotes only the cells that need it, but would rename empty and repeated names.
    header = io.StringIO()
    names = map(_guarded_name, batches.schema.names)
    csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow(names)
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
                f"COPY (SELECT {', '.join(map(_guarded_column, schema))} FROM rows) "
                f"TO {literal(str(path.absolute()))} (FORMAT csv, HEADER false, "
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
