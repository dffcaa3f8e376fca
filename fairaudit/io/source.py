"""A table of people that DuckDB can query, whatever it was stored as."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import duckdb

from fairaudit.errors import InputError
from fairaudit.values import name_key
from fairaudit.wording import listing, quoted, suggestion

Fetched = TypeVar("Fetched")

_NUMBER_TYPES = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "FLOAT", "DOUBLE")


def literal(text: str) -> str:
    """Text as an SQL string. Bound parameters would make DuckDB import pandas."""
    return "'" + text.replace("'", "''") + "'"


def file_literal(path: Path) -> str:
    """One local file: absolute, so never a URL, and with glob characters disarmed."""
    return literal("".join(f"[{c}]" if c in "*?[" else c for c in str(path.absolute())))


def connect() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            # Only a runaway column fills this; personal data is never spilled to disk.
            "memory_limit": f"{1024 + 128 * (os.cpu_count() or 1)}MB",
            "temp_directory": "",
        }
    )
    return connection.execute("SET enable_progress_bar = false")


@contextmanager
def interruptible() -> Iterator[None]:
    """DuckDB passes Ctrl-C on as errors of its own."""
    try:
        yield
    except (duckdb.InterruptException, RuntimeError) as error:
        if "interrupt" in str(error).lower():
            raise KeyboardInterrupt from error
        raise


class Column(NamedTuple):
    """Queries name columns by position, so users' headers never become SQL."""

    name: str
    sql: str
    type: str

    @property
    def is_number(self) -> bool:
        return self.type.removeprefix("U") in _NUMBER_TYPES or (
            self.type.startswith("DECIMAL") and self.type.endswith(")")
        )

    def as_text(self, expression: str | None = None) -> str:
        expression = expression or self.sql
        if self.type in ("FLOAT", "DOUBLE"):
            expression = f"nullif({expression}, 'nan'::{self.type})"
        return f"{expression}::VARCHAR"


class Setting(NamedTuple):
    name: str
    files: list[Path]  # As the user has them.
    connection: duckdb.DuckDBPyConnection
    cleanup: ExitStack
    view: str = "people"

    def scratch_file(self, suffix: str = "") -> Path:
        """In a private folder that goes when the source is closed."""
        from tempfile import TemporaryDirectory

        return Path(
            self.cleanup.enter_context(TemporaryDirectory(prefix="fairaudit-")), f"copy{suffix}"
        )


class ReadOptions(NamedTuple):
    """What is known of a file before it is read."""

    expected: Collection[str] = ()  # Column names, by which a header is told from titles.
    encoding: str | None = None
    columns: list[str] | None = None  # Of a file with no header.
    sheet: str | None = None


class Source:
    """The rows stand in a view named `people`, with columns c0, c1, ..."""

    # False where 1,234 can only be a thousand and more.
    may_have_decimal_commas = False
    # SQL that is true on rows which are labelled like the last one, if that reads "Total".
    total_rows: str | None = None
    delimiter = ","
    # SQL for a row's number, for messages.
    row_number = "row_number() OVER ()"

    def __init__(self, setting: Setting) -> None:
        self.name, self.files, self.connection, self.cleanup, self.view = setting
        self.columns: list[Column] = []
        self.notes: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def has_column(self, name: str) -> bool:
        return name_key(name) in map(name_key, self.names)

    def column(self, name: str) -> Column:
        matches = [column for column in self.columns if column.name == name] or [
            column for column in self.columns if name_key(column.name) == name_key(name)
        ]
        if not matches:
            raise InputError(
                f"Column {quoted(name)} is not in {self.name}.{suggestion(name, self.names)} "
                f"Columns: {listing(self.names, 40)}."
            )
        if len(matches) > 1:
            raise InputError(
                f"{self.name} has {len(matches)} columns named {quoted(name)}. Rename all but one."
            )
        return matches[0]

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self.fetch(sql, lambda result: result.fetchall())

    def fetch(self, sql: str, take: Callable[[duckdb.DuckDBPyRelation], Fetched]) -> Fetched:
        with self._translating():
            return take(self.connection.sql(sql))

    def batches(self, sql: str, rows: int) -> Iterator[Any]:
        """The result as Arrow batches, in order and without holding it all."""
        reader = self.fetch(sql, lambda result: result.to_arrow_reader(rows))
        with self._translating():
            yield from reader

    def expose_every_column(self) -> None:
        """Before a query that does not name its columns through `column`."""

    def verify(self) -> None:
        """Meet any fault in the file now, before a query that also reads another file."""

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            with interruptible():
                yield
        except (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException):
            raise  # Our SQL is at fault, not the user's data.
        except duckdb.OutOfMemoryException as error:
            raise InputError(
                f"{self.name} has too many distinct values to count. Is an id column given as "
                "a protected attribute or an outcome?"
            ) from error
        except (duckdb.Error, OSError) as error:
            raise self.unreadable(str(error)) from error

    def unreadable(self, problem: str) -> InputError:
        return InputError(
            f"Cannot read {self.name}: {problem.splitlines()[0][:200].rstrip('.')}. "
            "If it is damaged or cut short, export it again."
        )

    def describe(self, relation: str) -> list[Column]:
        described = self.rows(f"DESCRIBE FROM {relation}")
        return [Column(row[0], f"c{place}", row[1]) for place, row in enumerate(described)]

    def expose(self, relation: str, columns: Sequence[Column]) -> None:
        aliases = ", ".join(column.sql for column in columns)
        self.fetch(
            f"CREATE OR REPLACE VIEW {self.view} AS FROM {relation} AS stored({aliases})", id
        )
