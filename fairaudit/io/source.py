"""A table of people that DuckDB can query, whatever it was stored as."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import duckdb

from fairaudit.errors import InputError, TooLargeError
from fairaudit.io.scratch import needing_room
from fairaudit.io.sql import aliased, literal
from fairaudit.values import name_key, outcome_key
from fairaudit.wording import listing, quoted, suggestion

Fetched = TypeVar("Fetched")
# By column: the cell that stands for a code, or for a label, in a file that has value labels.
Synonyms = dict[str, dict[str, str]]

# Where rows come from several files, the view also has this column, which counts them from 0.
FILE_NUMBER = "file_number"

SAMPLE_ROWS = 2000  # The first rows, from which a column's kind is told.
# Two columns may spell their values differently, as 1 and 1.0. More ways than this is a difference.
_MAX_RESPELLINGS = 10_000
_BATCH_VALUES = 2_000_000
_NUMBER_TYPES = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "FLOAT", "DOUBLE")


def batch_rows(width: int) -> int:
    """How many rows to stream at a time, if each takes so many values. No result depends on it."""
    return max(_BATCH_VALUES // width, 1000)


@contextmanager
def interruptible() -> Iterator[None]:
    """Raise KeyboardInterrupt for the errors that DuckDB turns Ctrl-C into."""
    try:
        yield
    except (duckdb.InterruptException, RuntimeError) as error:
        if "interrupt" in str(error).lower():
            raise KeyboardInterrupt from error
        raise


class NumberStyle(Enum):
    """What a file's format says about the decimal mark of its numbers."""

    TYPED = auto()  # They are stored as numbers, so their text has a point.
    COMMA_SEPARATED = auto()  # 1,234 can only be a thousand and more.
    OPEN = auto()  # 1,234 may also be a little over one.


class Column(NamedTuple):
    """A column of a source. Its SQL name is by position, so a header never becomes SQL."""

    name: str
    sql: str
    type: str
    # How each file writes its numbers, and SQL for the number of a row's file.
    styles: tuple[NumberStyle, ...] = (NumberStyle.COMMA_SEPARATED,)
    file_sql: str = "0"
    fault: str | None = None  # Why a run that needs this column must stop.
    synonyms: tuple[tuple[str, str], ...] = ()  # Its entry in `Synonyms`.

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

    def as_double(self) -> str:
        """SQL for the value of a column of numbers or booleans."""
        # Widened directly, a stored 0.7 would fall just below a threshold of 0.7.
        return f"{self.as_text() if self.type == 'FLOAT' else self.sql}::DOUBLE"


class DataFile(NamedTuple):
    """One table that a path stands for."""

    path: Path  # Where its bytes are, which for a pipe or an archive is a temporary copy.
    shown: str  # Its path as the user knows it, for messages.
    name: str  # Its path below the folder or archive that was named, for reports.
    partition: tuple[tuple[str, str | None], ...] = ()  # From folders such as year=2025.


class Setting(NamedTuple):
    name: str
    files: list[Path]  # As the user has them.
    connection: duckdb.DuckDBPyConnection
    cleanup: ExitStack
    view: str = "people"


class ReadOptions(NamedTuple):
    """What is known of a file before it is read."""

    expected: Collection[str] = ()  # Column names, by which a header is told from titles.
    encoding: str | None = None
    columns: list[str] | None = None  # Of a file with no header.
    sheet: str | None = None
    numeric: Collection[str] = ()  # Columns whose codes must not give way to value labels.
    joined_sheet: str | None = None  # One that is not the data, since it is joined to it.


class Copied(NamedTuple):
    """What a file's plain copy does not say by itself."""

    note: str  # For the report, or "".
    synonyms: Synonyms
    faults: dict[str, str]  # By a column's name key, why a run that needs it must stop.


class Source:
    """A table to query as the view `people`, whose columns are c0, c1, ..."""

    is_parquet = False
    is_distributed = False  # Whether a query may use more than this machine's memory.
    skipped_files = 0  # Markers, readmes and the like, found beside the tables.
    # SQL that is true on rows which are labelled like the last one, if that reads "Total".
    total_rows: str | None = None
    delimiter = ","
    # SQL for a row's number, for messages.
    row_number = "row_number() OVER ()"

    def __init__(self, setting: Setting) -> None:
        self.name, self.files, self.connection, self.cleanup, self.view = setting
        self.columns: list[Column] = []
        self.notes: list[str] = []
        self.tables: list[DataFile] = []
        self.margins: dict[str, str] = {}  # SQL that is true on each kind of row that is no person.
        # Columns from a joined file whose repeated ids were made one row, each with a message.
        self.merged: dict[str, str] = {}
        self.added: dict[Column, str] = {}  # Columns that are worked out, each with its SQL.
        self._beside = ""  # SQL that joins the values of `beside` to the rows.
        self._alike: set[tuple[str, str]] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def may_have_decimal_commas(self) -> bool:
        return any(NumberStyle.OPEN in column.styles for column in self.columns)

    @property
    def is_person(self) -> str:
        """SQL that is false on units, subtotals and footers."""
        return f"NOT coalesce({' OR '.join(self.margins.values()) or 'false'}, false)"

    @property
    def is_record(self) -> str:
        """As `is_person`, and false on rows of totals too."""
        return f"{self.is_person} AND NOT coalesce({self.total_rows or 'false'}, false)"

    @cached_property
    def first_rows(self) -> dict[str, list[str | None]]:
        """The text of each column's first cells, by its name."""
        # A repeated column, or one that some files lack, is refused later if it is given a role.
        self.expose_every_column()
        columns = [self.columns_named(name)[0] for name in dict.fromkeys(self.names) if name]
        texts = ", ".join(column.as_text() for column in columns)
        query = f"SELECT {texts} FROM people WHERE {self.is_record} LIMIT {SAMPLE_ROWS}"
        rows = self.rows(query) if texts else []
        return {column.name: [row[n] for row in rows] for n, column in enumerate(columns)}

    def has_column(self, name: str) -> bool:
        return name_key(name) in map(name_key, [*self.names, *(c.name for c in self.added)])

    def refuse_taken(self, names: Sequence[str]) -> None:
        """Refuse a source that already has one of the columns about to be added to it."""
        for name in filter(self.has_column, names):
            raise InputError(f"{self.name} already has a column {quoted(name)}. Rename it first.")

    def add_column(self, name: str, sql: str, kind: str) -> None:
        """Add a computed column. It hides a stored one of its name, and is never written out."""
        self.added[Column(name, f"added{len(self.added)}", kind)] = sql

    def lookup(self, key: str, numbers: Mapping[str, int]) -> str:
        """SQL for the whole number that each row's text stands for, or NULL if there is none."""
        if not numbers:
            return "NULL::INT"
        # An enum finds a text by its hash and, unlike a join, keeps the rows in order.
        texts = f"texts_{os.urandom(8).hex()}"
        self.fetch(f"CREATE TEMP TYPE {texts} AS ENUM ({', '.join(map(literal, numbers))})", id)
        listed = f"'{list(numbers.values())}'::INT[]"
        return f"({listed})[enum_code(try_cast({key} AS {texts}))::INT + 1]"

    def table_of(self, columns: Mapping[str, Sequence[Any]]) -> str:
        """SQL for a small relation that has these columns of texts or numbers."""
        # One cast of a long text is parsed far sooner than as many numbers in VALUES.
        lists = {
            name: f"[{', '.join(map(literal, cells))}]"
            if isinstance(cells[0], str)
            else f"'{list(cells)}'::{'INT' if isinstance(cells[0], int) else 'DOUBLE'}[]"
            for name, cells in columns.items()
        }
        return f"(SELECT {aliased({name: f'unnest({sql})' for name, sql in lists.items()})})"

    def columns_named(self, name: str) -> list[Column]:
        """Every column of that name, whether or not it can be read. An exact spelling wins."""
        matches = [column for column in self.columns if column.name == name] or [
            column for column in self.columns if name_key(column.name) == name_key(name)
        ]
        if not matches:
            raise InputError(
                f"Column {quoted(name)} is not in {self.name}.{suggestion(name, self.names)} "
                f"Columns: {listing(self.names, 40)}."
            )
        return matches

    def column(self, name: str) -> Column:
        """A column that the run needs. Every file must have it, and any repeats must agree."""
        for added in self.added:
            if name_key(added.name) == name_key(name):
                return added
        first, *repeats = map(self._ready, self.columns_named(name))
        for repeat in repeats:
            if (first.sql, repeat.sql) not in self._alike and self._differ(first, repeat):
                raise InputError(
                    f"{self.name} has {len(repeats) + 1} columns named {quoted(name)}, which "
                    "differ. Rename all but one."
                )
            self._alike.add((first.sql, repeat.sql))
        # Records that spell a key in two ways make two columns, each blank for some people.
        for other in self.columns if first.name == name else ():
            if other.name != name and name_key(other.name) == name_key(name) and not other.fault:
                ours, theirs = (f"coalesce({self._ready(c).as_text()}, '')" for c in (first, other))
                if self.rows(f"SELECT 1 FROM {self.view} WHERE {ours}='' AND {theirs}<>'' LIMIT 1"):
                    raise InputError(
                        f"{self.name} has the columns {quoted(name)} and {quoted(other.name)}, and "
                        "some rows fill only the second. Make them one column, or rename one."
                    )
        return first

    def refuse_merged(self, outcomes: Collection[str]) -> None:
        """Refuse outcomes from a joined file with repeated ids, which would lose decisions."""
        for name, message in self.merged.items():
            if name_key(name) in map(name_key, outcomes):
                raise InputError(message)

    def time_zone(self, column: Column) -> str | None:
        """The zone that a column of zoned timestamps was stored in, where the data names one."""
        return None

    def local_time(self, column: Column) -> str:
        """SQL for a column's text. A zoned timestamp is in the data's zone, never the machine's."""
        if column.type not in ("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ_NS"):
            return column.as_text()
        zone = self.time_zone(column) or "UTC"
        if zone.startswith(("+", "-")):
            zone = f"UTC{zone}"
        moment = column.sql
        if column.type == "TIMESTAMPTZ_NS":
            moment += "::TIMESTAMPTZ"
        return column.as_text(f"({moment} AT TIME ZONE {literal(zone)})")

    def _ready(self, column: Column) -> Column:
        if column.fault:
            raise InputError(column.fault)
        return column

    def _differ(self, one: Column, other: Column) -> bool:
        ours, theirs = (f"coalesce({column.as_text()}, '')" for column in (one, other))
        pairs = self.rows(
            f"SELECT DISTINCT {ours}, {theirs} FROM {self.view} WHERE {ours} <> {theirs} "
            f"LIMIT {_MAX_RESPELLINGS + 1}"
        )
        return len(pairs) > _MAX_RESPELLINGS or any(
            outcome_key(a) != outcome_key(b) for a, b in pairs
        )

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        # A relation can stream, but has DuckDB plan the query twice.
        return self._run(lambda: self.connection.execute(self.seeing_added_columns(sql)).fetchall())

    def fetch(self, sql: str, take: Callable[[duckdb.DuckDBPyRelation], Fetched]) -> Fetched:
        return self._run(lambda: take(self.connection.sql(self.seeing_added_columns(sql))))

    def _run(self, query: Callable[[], Fetched]) -> Fetched:
        with self._translating():
            return query()

    def seeing_added_columns(self, sql: str) -> str:
        """A query whose `people` also has the columns that were added."""
        if not (self.added and sql.lstrip().startswith(("SELECT", "WITH"))):
            return sql
        widened = self.with_added_columns(f"main.{self.view}")
        return f"WITH {self.view} AS NOT MATERIALIZED ({widened}) FROM ({sql})"

    def take(self, columns: Sequence[Column], indices: Any) -> Any:
        """An Arrow table of the rows at these indices, which ascend. No others are kept."""
        import pyarrow as pa

        sql = f"SELECT {', '.join(column.sql for column in columns)} FROM people"
        parts, start = [], 0
        for batch in self.batches(sql, batch_rows(len(columns))):
            first, last = indices.searchsorted([start, start + len(batch)])
            parts.append(batch.take(indices[first:last] - start))
            start += len(batch)
        return pa.Table.from_batches(parts)

    def to_pandas(self, columns: Sequence[Column], indices: Any) -> Any:
        """As `take`, under the user's names."""
        names = [column.name for column in columns]
        return self.take(columns, indices).rename_columns(names).to_pandas()

    @contextmanager
    def beside(self, name: str, values: Any, kind: str) -> Iterator[None]:
        """For a while, add a column from an Arrow array that has a value for each row."""
        import pyarrow as pa

        self.connection.register("beside", pa.table({"beside_value": values}))
        before, self._beside = dict(self.added), " POSITIONAL JOIN beside"
        self.add_column(name, "beside_value", kind)
        try:
            yield
        finally:
            self.added, self._beside = before, ""
            self.connection.unregister("beside")

    def with_added_columns(self, view: str) -> str:
        added = ", ".join(f"{sql} AS {column.sql}" for column, sql in self.added.items())
        return f"SELECT *, {added} FROM {view}{self._beside}"

    def select(self, selected: Mapping[str, str], rows: int) -> Iterator[Any]:
        """As `batches`, for every row. `selected` has the SQL for each column, by its name."""
        return self.batches(f"SELECT {aliased(selected)} FROM people", rows)

    def batches(self, sql: str, rows: int) -> Iterator[Any]:
        """The result as Arrow batches, in order and without holding it all."""
        reader = self.fetch(sql, lambda result: result.to_arrow_reader(rows))
        # DuckDB starts no other query while a result is open, as after a failed write.
        with self._translating(), reader:
            yield from reader

    def gathered(self, sql: str) -> Any:
        """The whole result as an Arrow table, in any order."""
        return self.fetch(sql, lambda result: result.to_arrow_table())

    def derived(self, query: str) -> "Source":
        """On an engine that keeps no files: a source with these columns, and a query's rows."""
        raise NotImplementedError

    def expose_every_column(self) -> None:
        """Make all columns queryable, for a query that does not get them through `column`."""

    def verify(self) -> None:
        """Read the whole file now, so that any fault shows before it is joined to another."""

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            with interruptible(), needing_room():
                yield
        except (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException):
            raise  # Our SQL is at fault, not the user's data.
        except duckdb.OutOfMemoryException as error:
            raise TooLargeError(
                f"{self.name} has too many distinct values to count. Is an id column given as "
                "a protected attribute or an outcome?"
            ) from error
        except (duckdb.Error, OSError) as error:
            raise self.unreadable(str(error)) from error

    def unreadable(self, problem: str, name: str | None = None) -> InputError:
        return InputError(
            f"Cannot read {name or self.name}: {problem.splitlines()[0][:200].rstrip('.')}. "
            "If it is damaged or cut short, export it again."
        )

    def describe(self, relation: str) -> list[Column]:
        described = self.rows(f"DESCRIBE FROM {relation}")
        return [Column(row[0], f"c{index}", row[1]) for index, row in enumerate(described)]

    def expose(self, relation: str, columns: Sequence[Column], hidden: Sequence[str] = ()) -> None:
        """Make the view. The relation has the columns, and then those named in `hidden`."""
        aliases = ", ".join([*(column.sql for column in columns), *hidden])
        self.fetch(
            f"CREATE OR REPLACE TEMP VIEW {self.view} AS FROM {relation} AS stored({aliases})", id
        )
