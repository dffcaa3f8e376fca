"""Delimited text files, parsed strictly so that no row is skipped or shifted."""

import codecs
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import duckdb

from fairaudit.data.header import Header, find_header, total_label
from fairaudit.data.source import Column, Fetched, Source, file_literal, literal
from fairaudit.errors import InputError
from fairaudit.files import encoding_of
from fairaudit.values import name_key
from fairaudit.wording import listing, quoted

MAX_LINE_BYTES = 2_000_000
_HEAD_BYTES = 256 * 1024
_TAIL_BYTES = 16 * 1024
# Memory is a few buffers a thread. The default of 32 MB is no faster.
_BUFFER_BYTES = 8_000_000


class CsvSource(Source):
    """DuckDB reads UTF-8 with one kind of line end. Other text is read from a plain copy."""

    def __init__(
        self, name: str, files: Sequence[Path], expected: Collection[str], encoding: str | None
    ) -> None:
        super().__init__(name, files)
        self._expected = expected
        self._encoding = encoding
        self._copies = ExitStack()
        self._copied = False
        heads = [_head(file) for file in files]
        if all((encoding or encoding_of(_whole_lines(head))) == "utf_8" for head in heads):
            self._read(files)
        else:
            self._read_copies()

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._copies.close()

    def fetch(self, sql: str, take: Callable[[duckdb.DuckDBPyRelation], Fetched]) -> Fetched:
        try:
            return super().fetch(sql, take)
        except _ParseError:
            if self._copied:
                raise
        self._read_copies()
        return super().fetch(sql, take)

    def verify(self) -> None:
        # Bad bytes show only in the columns that are read.
        self.rows(f"SELECT {', '.join(f'count({c.sql})' for c in self.columns)} FROM people")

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
        elif "line size" in problem.lower():
            cause = f"a row is over {MAX_LINE_BYTES:,} bytes. Look for a quote that never closes"
        else:
            return _ParseError(str(super().unreadable(problem)))
        return _ParseError(f"{self.name}{f', line {line[1]}' if line else ''}: {cause}.")

    def _read(self, paths: Sequence[Path]) -> None:
        headers = [self._header(path) for path in paths]
        if any(header.mixed_line_ends for header in headers):
            # DuckDB takes the first line break as the file's kind, and could then find no rows.
            self._read_copies()
            return
        self.columns = [Column(n, f"c{i}", "VARCHAR") for i, n in enumerate(headers[0].names)]
        self.may_have_decimal_commas = any(header.delimiter != "," for header in headers)
        self.delimiter = headers[0].delimiter
        total = total_label(_tail(paths[0]).decode(errors="replace"), self.delimiter)
        if total and total[0] < len(self.columns):
            self.total_rows = f"c{total[0]} = {literal(total[1])}"
        scans = map(self._scan, self.files, paths, headers)
        self.expose(f"({' UNION ALL '.join(scans)})", self.columns)

    def _header(self, path: Path) -> Header:
        header = find_header(_head(path).decode("utf_8_sig", "replace"), self._expected)
        if not header:
            raise InputError(f"{self.name} is empty. It needs a header and a row for each person.")
        return header

    def _scan(self, file: Path, path: Path, header: Header) -> str:
        ours, theirs = [name_key(n) for n in self.names], [name_key(n) for n in header.names]
        if ours != theirs and (sorted(ours) != sorted(theirs) or len(set(ours)) < len(ours)):
            raise InputError(
                f"{file} has the columns {listing(header.names)}, but {self.files[0]} has "
                f"{listing(self.names)}. Give every file the same columns."
            )
        places = range(len(ours)) if ours == theirs else map(theirs.index, ours)
        types = ", ".join(f"c{place}: 'VARCHAR'" for place in range(len(theirs)))
        return (
            f"SELECT {', '.join(f'c{place}' for place in places)} FROM read_csv("
            f"{file_literal(path)}, auto_detect = false, columns = {{{types}}}, header = true, "
            f"skip = {header.rows_above}, delim = {literal(header.delimiter)}, "
            f"quote = '\"', escape = '\"', strict_mode = true, "
            f"compression = 'none', hive_partitioning = false, "
            f"max_line_size = {MAX_LINE_BYTES}, buffer_size = {_BUFFER_BYTES})"
        )

    def _read_copies(self) -> None:
        from tempfile import TemporaryDirectory

        self._copied = True
        folder = Path(self._copies.enter_context(TemporaryDirectory(prefix="fairaudit-")))
        copies = [folder / f"{place}.csv" for place in range(len(self.files))]
        for file, copy in zip(self.files, copies, strict=True):
            _copy_plainly(file, copy, self._encoding)
        self._read(copies)


class _ParseError(InputError):
    pass


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _tail(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        return file.read().replace(b"\0", b"")


def _whole_lines(head: bytes) -> bytes:
    """A character cut in two would make UTF-8 look like another encoding."""
    return head if len(head) < _HEAD_BYTES or b"\0" in head else head.rstrip(bytes(range(128, 256)))


def _copy_plainly(path: Path, copy: Path, encoding: str | None) -> None:
    """As UTF-8 with one kind of line end, and with lines of nothing but spaces emptied."""
    encoding = encoding or encoding_of(_telling_sample(path))
    if not encoding:
        raise InputError(
            f"{path} is not CSV or Parquet, or not in UTF-8, UTF-16 or Windows-1252. "
            "For other text, name its encoding with --encoding or `encoding:` in the spec."
        )
    try:
        with (
            path.open(encoding=codecs.lookup(encoding).name) as lines,
            copy.open("w", encoding="utf-8", newline="") as plain,
        ):
            plain.writelines(line if line.strip(" \t\n\xa0\x1a") else "\n" for line in lines)
    except (LookupError, UnicodeError) as error:
        raise InputError(
            f"{path} cannot be read as {quoted(encoding)}. Name its encoding, such as utf-8, "
            "utf-16 or windows-1252, with --encoding or `encoding:` in the spec."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot make a temporary copy of {path}: {error.strerror}.") from error


def _telling_sample(path: Path) -> bytes:
    """Lines of plain ASCII say nothing about the encoding, however many come first."""
    head = _head(path)
    if b"\0" in head:
        return head
    with path.open("rb") as lines:
        return b"".join(islice((line for line in lines if not line.isascii()), 1000))
