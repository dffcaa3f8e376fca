"""Delimited text files, parsed strictly so that no row is skipped or shifted."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import duckdb

from fairaudit.errors import InputError
from fairaudit.io import text
from fairaudit.io.header import Header, find_header, stated_header, total_label
from fairaudit.io.source import Column, Fetched, ReadOptions, Setting, Source, file_literal, literal
from fairaudit.values import name_key
from fairaudit.wording import listing

MAX_LINE_BYTES = 2_000_000
# Memory is a few buffers a thread. The default of 32 MB is no faster.
_BUFFER_BYTES = 8_000_000


class CsvSource(Source):
    """DuckDB reads UTF-8 with one kind of line end. Other text is read from a plain copy."""

    def __init__(self, setting: Setting, paths: Sequence[Path], options: ReadOptions) -> None:
        super().__init__(setting)
        self._setting, self._paths, self._options = setting, paths, options
        self._copied = False
        if len(paths) > 1:
            # DuckDB keeps the buffers of finished files until it reaches its limit.
            self.connection.execute(f"SET memory_limit = '{200 + 64 * (os.cpu_count() or 1)}MB'")
        # Whether another engine can read the files as they stand.
        self.is_plain = False
        if all(text.starts_as_utf8(path, options.encoding) for path in paths):
            self._read(paths)
        else:
            self._read_copies()

    def fetch(self, sql: str, take: Callable[[duckdb.DuckDBPyRelation], Fetched]) -> Fetched:
        try:
            return super().fetch(sql, take)
        except _ParseError:
            if self._copied:
                raise
        self._read_copies()
        return super().fetch(sql, take)

    def batches(self, sql: str, rows: int) -> Iterator[Any]:
        done = 0
        try:
            for batch in super().batches(sql, rows):
                done += len(batch)
                yield batch
        except _ParseError:
            if self._copied:
                raise
            self._read_copies()
            yield from super().batches(f"{sql} OFFSET {done}", rows)

    def verify(self) -> None:
        # Bad bytes show only in the columns that are read.
        self.rows(f"SELECT {', '.join(f'count({c.sql})' for c in self.columns)} FROM {self.view}")

    def unreadable(self, problem: str) -> InputError:
        line = re.search(r"CSV Error on Line: (\d+)", problem)
        widths = re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", problem)
        if widths:
            found = "more" if int(widths[2]) > int(widths[1]) else widths[2]
            cause = (
                f"the header has {widths[1]} cells and this row has {found}. Mend or remove the "
                "row; a cell that holds the separator needs quotes around it"
            )
        elif "unterminated quote" in problem or "invalid state" in problem:
            cause = 'a quote is out of place. Close it, and write a quote inside quotes as ""'
        elif "line size" in problem.lower() or "Parallel CSV Reader" in problem:
            cause = f"a row is over {MAX_LINE_BYTES:,} bytes. Look for a quote that never closes"
        else:
            return _ParseError(str(super().unreadable(problem)))
        named = [
            f
            for f, path in zip(self.files, self._read_from, strict=True)
            if str(path.absolute()) in problem
        ]
        name = named[0] if named and len(self.files) > 1 else self.name
        return _ParseError(f"{name}{f', line {line[1]}' if line else ''}: {cause}.")

    def _read(self, paths: Sequence[Path]) -> None:
        self._read_from = paths
        headers = [self._header(path) for path in paths]
        if any(header.mixed_line_ends for header in headers):
            # DuckDB takes the first line break as the file's kind, and could then find no rows.
            self._read_copies()
            return
        self.columns = [Column(n, f"c{i}", "VARCHAR") for i, n in enumerate(headers[0].names)]
        self.may_have_decimal_commas = any(header.delimiter != "," for header in headers)
        self.delimiter = headers[0].delimiter
        last_lines = [text.last_line(path, MAX_LINE_BYTES) for path in paths]
        if None in last_lines:  # DuckDB would drop one that outgrows its buffer, and say nothing.
            raise self.unreadable("line size")
        total = total_label((last_lines[0] or b"").decode(errors="replace"), self.delimiter)
        if total and total[0] < len(self.columns):
            self.total_rows = f"c{total[0]} = {literal(total[1])}"
        alike = all(
            h.names == headers[0].names and h[1:] == (self.delimiter, False, 0) for h in headers
        )
        self.is_plain = alike and not self._options.columns and list(paths) == self.files
        # Each scan has its own buffers, so files that are laid out alike share one.
        runs = groupby(zip(self.files, paths, headers, strict=True), key=itemgetter(2))
        scans = [self._scan(header, {path: file for file, path, _ in run}) for header, run in runs]
        self.expose(f"({' UNION ALL '.join(scans)})", self.columns)

    def _header(self, path: Path) -> Header:
        head = text.head(path).decode("utf_8_sig", "replace")
        if self._options.columns:
            return stated_header(head, self._options.columns, self.name)
        header = find_header(head, self._options.expected)
        if not header and head.strip(",;| \t\r\n"):
            raise InputError(f"{self.name} starts with a cell of over 128 KB. Is it a table?")
        if not header:
            raise InputError(f"{self.name} is empty. It needs a header and a row for each person.")
        return header

    def _scan(self, header: Header, files: dict[Path, Path]) -> str:
        """`files` maps each path to read to the user's file."""
        ours, theirs = [name_key(n) for n in self.names], [name_key(n) for n in header.names]
        if ours != theirs and (sorted(ours) != sorted(theirs) or len(set(ours)) < len(ours)):
            raise InputError(
                f"{next(iter(files.values()))} has the columns {listing(header.names)}, but "
                f"{self.files[0]} has "
                f"{listing(self.names)}. Give every file the same columns."
            )
        places = range(len(ours)) if ours == theirs else map(theirs.index, ours)
        types = ", ".join(f"c{place}: 'VARCHAR'" for place in range(len(theirs)))
        return (
            f"SELECT {', '.join(f'c{place}' for place in places)} FROM read_csv("
            f"[{', '.join(map(file_literal, files))}], auto_detect = false, columns = {{{types}}}, "
            f"header = "
            f"{not self._options.columns}, "
            f"skip = {header.rows_above}, delim = {literal(header.delimiter)}, "
            f"quote = '\"', escape = '\"', strict_mode = true, "
            f"compression = 'none', hive_partitioning = false, "
            f"max_line_size = {MAX_LINE_BYTES}, buffer_size = {_BUFFER_BYTES})"
        )

    def _read_copies(self) -> None:
        self._copied = True
        copies = [self._setting.scratch_file() for _ in self._paths]
        for file, path, copy in zip(self.files, self._paths, copies, strict=True):
            text.copy_plainly(path, copy, self._options.encoding, file)
        self._read(copies)


class _ParseError(InputError):
    pass
