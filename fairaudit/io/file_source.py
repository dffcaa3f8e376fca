"""The files at a path as one table, whatever their formats."""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from fairaudit.errors import InputError
from fairaudit.io import text
from fairaudit.io.csv_reader import CsvReader, bytes_held, csv_fault, csv_reader, files_at_once
from fairaudit.io.database import MEMORY_MEGABYTES
from fairaudit.io.file_formats import PlainFile, plain_file
from fairaudit.io.json_reader import json_reader
from fairaudit.io.listing import Listing
from fairaudit.io.margins import pad_footers
from fairaudit.io.parquet_reader import parquet_readers
from fairaudit.io.scratch import needing_room, scratch_file
from fairaudit.io.source import FILE_NUMBER, Column, DataFile, Fetched, ReadOptions, Setting, Source
from fairaudit.io.spaced import copy_with_tabs, find_spacing
from fairaudit.io.sql import literal
from fairaudit.io.stacking import FilePart, Stack
from fairaudit.values import name_key
from fairaudit.wording import counted, quoted


class FileSource(Source):
    """Reads files in place, or from copies if they are not UTF-8 with one kind of line end.

    That may show only deep in a file, so a query that fails is tried once more, on copies.
    """

    def __init__(self, setting: Setting, listing: Listing, options: ReadOptions) -> None:
        super().__init__(setting._replace(files=listing.stored))
        self.tables, self.skipped_files = listing.tables, listing.skipped
        self._options = options
        self._plain = {file: plain_file(file, options, self.cleanup) for file in self.tables}
        self._shown = {plain.path: file.shown for file, plain in self._plain.items()}
        several = len(self.tables) > 1
        for file, plain in self._plain.items():
            if note := plain.copied.note:
                self.notes.append(f"{file.name}: {note}" if several else note)
        kinds = {plain.kind for plain in self._plain.values()}
        self.is_parquet = kinds == {"parquet"}
        self._read(copying=False)
        self._may_copy = "csv" in kinds
        if "csv" in kinds:
            self._limit_memory()

    def _run(self, query: Callable[[], Fetched]) -> Fetched:
        try:
            return super()._run(query)
        except _ParseError:
            if not self._may_copy:
                raise
        self._read_copies()
        return super()._run(query)

    def batches(self, sql: str, rows: int) -> Iterator[Any]:
        done = 0
        try:
            for batch in super().batches(sql, rows):
                done += len(batch)
                yield batch
        except _ParseError:
            if not self._may_copy:
                raise
            self._read_copies()
            yield from super().batches(f"{sql} OFFSET {done}", rows)

    def time_zone(self, column: Column) -> str | None:
        # Parquet stores instants, and only Arrow's own metadata keeps their zone.
        from pyarrow.parquet import read_schema

        zones = {
            getattr(field.type, "tz", None)
            for plain in self._plain.values()
            if plain.kind == "parquet"
            for field in read_schema(plain.path)
            if name_key(field.name) == name_key(column.name)
        }
        return zones.pop() if len(zones) == 1 else None

    def verify(self) -> None:
        if not self.is_parquet:
            # Bad bytes show only in the columns that are read.
            counts = ", ".join(f"count({column.sql})" for column in self.columns)
            self.rows(f"SELECT {counts} FROM {self.view}")

    def unreadable(self, problem: str, name: str | None = None) -> InputError:
        named = [path for path in self._shown if str(path.absolute()) in problem]
        if named:
            path = max(named, key=lambda path: len(str(path)))
            name = self._shown[path]
            problem = problem.replace(str(path.absolute()), name)
        fault = csv_fault(problem, name or self.name)
        return _ParseError(fault or str(super().unreadable(problem, name)))

    def _read_copies(self) -> None:
        with needing_room():
            self._read(copying=True)

    def _read(self, copying: bool) -> None:
        self._may_copy = False  # Not before the columns are known, and never twice.
        stored = [plain.path for plain in self._plain.values() if plain.kind == "parquet"]
        readers = parquet_readers(stored, self)
        parts = [
            FilePart(file, plain.path, readers[plain.path])
            if plain.kind == "parquet"
            else self._text_part(file, plain, copying)
            for file, plain in self._plain.items()
        ]
        self.stack = Stack(self._in_scans(parts))
        self.columns = [self._as_copied(column) for column in self.stack.columns]
        self.expose(f"({self.stack.query})", self.columns, [FILE_NUMBER] if parts[1:] else [])
        first = parts[0].reader
        self.delimiter = first.header.delimiter if isinstance(first, CsvReader) else ","
        self._find_margins()

    def _in_scans(self, parts: list[FilePart]) -> list[FilePart]:
        """Split large CSV files into scans of a few each, where that takes less memory."""
        if len(sizes := _csv_sizes(parts)) < 2:
            return parts
        at_once = files_at_once(sizes, self._threads)
        return [part._replace(scan=number // at_once) for number, part in enumerate(parts)]

    def _limit_memory(self) -> None:
        """Leave room for the buffers of the CSV files, which DuckDB counts toward its limit."""
        scans = [
            (_csv_sizes(run.parts), run.reader.parallel)
            for run in self.stack.runs
            if isinstance(run.reader, CsvReader)
        ]
        if len(self.tables) > 1:
            held = sum(bytes_held(sizes, self._threads, parallel) for sizes, parallel in scans)
            self.connection.execute(f"SET memory_limit = '{MEMORY_MEGABYTES + held // 10**6}MB'")
        elif not scans[0][1]:
            # One thread's buffers are freed only at the limit, so a low one keeps memory flat.
            self.connection.execute(f"SET memory_limit = '{216 + 64 * self._threads}MB'")

    @cached_property
    def _threads(self) -> int:
        [(threads,)] = self.rows("SELECT current_setting('threads')")
        return int(threads)

    def _text_part(self, file: DataFile, plain: PlainFile, copying: bool) -> FilePart:
        path = plain.path
        has_lead = plain.kind == "json" and text.head(path)[:1] not in b"[{"
        if copying or has_lead or not text.starts_as_utf8(path, plain.encoding):
            path, copying = scratch_file(self.cleanup), True
            text.copy_plainly(plain.path, path, plain.encoding, Path(file.shown))
            self._shown[path] = file.shown
        if plain.kind == "json":
            return FilePart(file, path, json_reader(path, file.shown, self))
        if spacing := find_spacing(path, self._options):
            if not copying:
                return self._text_part(file, plain, copying=True)
            spaced, path = path, scratch_file(self.cleanup)
            copy_with_tabs(spaced, path, spacing)
            self._shown[path] = file.shown
        reader = csv_reader(path, file.shown, self._options)
        lines = reader.margins.ragged_footers
        # DuckDB takes the first line break as the file's kind, and could then find no rows.
        if (lines or reader.header.mixed_line_ends) and not copying:
            return self._text_part(file, plain, copying=True)
        if lines:
            pad_footers(path, lines, reader.header)
            reader = csv_reader(path, file.shown, self._options)
        notes = []
        if self._options.columns and (above := reader.header.rows_above):
            unread = counted(above, "line")
            notes.append(f"{file.name} starts with {unread} of notes or names, left unread.")
        if layout := reader.header.layout:
            notes.append(f"With no header, the columns are named by {layout}.")
        self.notes += [note for note in notes if note not in self.notes]
        return FilePart(file, path, reader)

    def _as_copied(self, column: Column) -> Column:
        """The column with its value labels, and with any fault that copying a file showed."""
        key, copies = name_key(column.name), [plain.copied for plain in self._plain.values()]
        if fault := next((copy.faults[key] for copy in copies if key in copy.faults), None):
            return column._replace(fault=fault)
        if not any(copy.synonyms for copy in copies):
            return column
        files = [{name_key(n): s for n, s in c.synonyms.items()}.get(key, {}) for c in copies]
        # One file's labels beside another's bare codes would make two groups of one.
        if any(synonyms != files[0] for synonyms in files):
            return column._replace(
                fault=f"The files of {self.name} differ in the value labels of "
                f"{quoted(column.name)}. Give them the same labels, or make them one file."
            )
        return column._replace(synonyms=tuple(files[0].items()))

    def _find_margins(self) -> None:
        """Set `total_rows` and `margins` from what the CSV files' readers saw."""
        totals = set()
        tests: dict[str, set[str]] = {"row of units": set(), "subtotal row": set(), "footer": set()}
        for run in self.stack.runs:
            names = self.stack.sql_names(run)
            for reader in (part.reader for part in run.parts if isinstance(part.reader, CsvReader)):
                for reason, test in reader.margins.tests(names):
                    tests[reason].add(f"({test})")
                if reader.total:
                    index, label = reader.total
                    if index < len(names) and names[index] != "NULL":
                        totals.add(f"{names[index]} = {literal(label)}")
        self.total_rows = _any_of(totals) if totals else None
        self.margins = {reason: _any_of(sql) for reason, sql in tests.items() if sql}


def _any_of(tests: set[str]) -> str:
    return f"({' OR '.join(sorted(tests))})"


def _csv_sizes(parts: list[FilePart]) -> list[int]:
    return [part.path.stat().st_size for part in parts if isinstance(part.reader, CsvReader)]


class _ParseError(InputError):
    """DuckDB could not read a file as it stands."""
