"""Lines up the columns of several files, and stacks their rows in one query."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from fairaudit.errors import InputError
from fairaudit.io.csv_reader import CsvReader
from fairaudit.io.json_reader import JsonReader
from fairaudit.io.parquet_reader import ParquetReader
from fairaudit.io.source import FILE_NUMBER, Column, DataFile, NumberStyle
from fairaudit.io.sql import literal
from fairaudit.values import OUR_DECISION, name_key
from fairaudit.wording import quoted

# A column's name key, and which of the file's columns with that key it is.
_Key = tuple[str, int]
_INDEX = "file_index::BIGINT"  # DuckDB's count of the files in one scan, from 0.


class FilePart(NamedTuple):
    """One file, ready to be read."""

    file: DataFile
    path: Path  # The file itself, or its plain copy.
    reader: CsvReader | JsonReader | ParquetReader  # Neighbours with equal ones share a scan.
    scan: int = 0  # Neighbours with other numbers are scanned apart, however alike they are.


class Run:
    """Neighbouring files that have the same columns."""

    def __init__(self, parts: list[FilePart], first_number: int) -> None:
        self.parts, self.first_number, self.reader = parts, first_number, parts[0].reader
        self.stored = [Column(n, f"c{i}", kind) for i, (n, kind) in enumerate(self.reader.columns)]
        # The value for each file of the columns that folders give. A stored column comes first.
        self.partitions: dict[str, list[str | None]] = {}
        stored_keys = {name_key(column.name) for column in self.stored}
        columns = list(self.stored)
        for name in dict(parts[0].file.partition):
            if name_key(name) not in stored_keys:
                values = self.partitions[name] = [dict(p.file.partition)[name] for p in parts]
                listed = ", ".join("NULL" if v is None else literal(v) for v in values)
                columns.append(Column(name, f"([{listed}]::VARCHAR[])[{_INDEX} + 1]", "VARCHAR"))
        self.columns = _by_key(columns)

    def column(self, key: _Key) -> Column | None:
        """The column for a key. If only other files repeat its name, one column serves for all."""
        name, _ = key
        return self.columns.get(key) or (self.columns.get((name, 0)) if name else None)

    def number_style(self, column: Column | None) -> NumberStyle:
        if isinstance(self.reader, CsvReader) and self.reader.header.delimiter != ",":
            return NumberStyle.OPEN
        return NumberStyle.TYPED if column and column.is_number else NumberStyle.COMMA_SEPARATED

    def select(self, wanted: dict[_Key, Column], numbered: bool) -> str:
        cells = [_converted(self.column(key), column.type) for key, column in wanted.items()]
        if numbered:
            cells.append(f"{self.first_number} + {_INDEX}")
        relation = self.reader.relation([part.path for part in self.parts])
        aliases = ", ".join(column.sql for column in self.stored)
        return f"SELECT {', '.join(cells)} FROM {relation} AS stored({aliases})"


class Stack:
    """The files as one table. Names are matched as a spec's are, and keep their first spelling."""

    def __init__(self, parts: Sequence[FilePart]) -> None:
        self.runs: list[Run] = []
        done = 0
        for _, alike in groupby(parts, lambda p: (p.reader, p.scan, [*dict(p.file.partition)])):
            self.runs.append(Run(list(alike), done))
            done += len(self.runs[-1].parts)
        self._numbered = len(parts) > 1
        keys = dict.fromkeys(key for run in self.runs for key in run.columns)
        # pandas stores a frame's index only if it was filtered, so some files have it and some not.
        kept = [k for k in keys if k[0] != "index level 0" or all(r.column(k) for r in self.runs)]
        self._columns = {key: self._lined_up(key, f"c{index}") for index, key in enumerate(kept)}
        self.columns = list(self._columns.values())

    @property
    def query(self) -> str:
        """SQL for every row: the columns and, if there are several files, the file's number."""
        return " UNION ALL ".join(run.select(self._columns, self._numbered) for run in self.runs)

    def sql_names(self, run: Run) -> list[str]:
        """The stack's SQL name for each column that a run's files store, or NULL if it has none."""
        names = {run.columns[k].sql: c.sql for k, c in self._columns.items() if k in run.columns}
        return [names.get(column.sql, "NULL") for column in run.stored]

    def _lined_up(self, key: _Key, sql: str) -> Column:
        by_run = {run: run.column(key) for run in self.runs}
        present = {run: column for run, column in by_run.items() if column}
        holder = next(run for run in self.runs if key in run.columns)
        name, fault = holder.columns[key].name, None
        if lacking := next((run for run in self.runs if run not in present), None):
            having, without = (run.parts[0].file.shown for run in (holder, lacking))
            if key[0] in (OUR_DECISION, "fair label"):
                raise InputError(
                    f"{having} holds fairaudit's {quoted(name)} and {without} does not, so people "
                    "may be in both. Move the output elsewhere."
                )
            fault = (
                f"{without} has no column {quoted(name)}, which {having} has. Give every file the "
                "same columns, or name the files to read with a glob."
            )
        styles = []
        for run, column in by_run.items():
            styles += [run.number_style(column)] * len(run.parts)
        file_sql = FILE_NUMBER if self._numbered else "0"
        return Column(
            name, sql, _common_type(list(present.values())), tuple(styles), file_sql, fault
        )


def _by_key(columns: list[Column]) -> dict[_Key, Column]:
    """Key each column. Names that share a key are numbered by spelling, alike in all files."""
    sharing: dict[str, list[Column]] = {}
    for column in sorted(columns, key=lambda column: column.name):
        sharing.setdefault(name_key(column.name), []).append(column)
    keys = {c: (key, number) for key, alike in sharing.items() for number, c in enumerate(alike)}
    return {keys[column]: column for column in columns}


def _common_type(columns: list[Column]) -> str:
    types = {column.type for column in columns}
    if len(types) == 1:
        return types.pop()
    if types <= {"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER"}:
        return "BIGINT"
    return "DOUBLE" if all(column.is_number for column in columns) else "VARCHAR"


def _converted(column: Column | None, to: str) -> str:
    if not column:
        return "NULL"
    if column.type == to:
        return column.sql
    # By way of text, since a float32 of 0.7 that is widened directly falls just under 0.7.
    return f"{column.as_text()}::{to}"
