"""The columns that an audit reads, each with the SQL that reduces it to a few distinct keys."""

from typing import NamedTuple

from fairaudit.io.source import Column, Source
from fairaudit.people.cells.ages import add_ages, age_rules
from fairaudit.people.cells.dates import dates_if_any, day_sql, day_texts
from fairaudit.people.cells.filters import first_reason, row_filters
from fairaudit.people.cells.groups import group_cuts
from fairaudit.people.cells.numbers import NumberReader, region
from fairaudit.people.cells.outcomes import outcome_cuts
from fairaudit.people.cells.periods import period_start
from fairaudit.people.cells.replies import add_answers
from fairaudit.people.probabilities import ProbabilityColumns
from fairaudit.spec.model import Spec
from fairaudit.values import name_key

TOTAL_ROW = "total row"
LONG_WEEK = 60.0  # Hours. Where most people have more, they are those of a longer period.
ENDING = "ending"  # A hidden column of a history's applications: the status that ended each.


class Field(NamedTuple):
    """With `cuts`, a cell's key is its region among them. Without, it is the cell's text."""

    column: Column
    cuts: list[float] | None
    blank: str = "false"  # SQL that is true where a number is missing.
    day: str | None = None  # SQL for a period's key, with no time of day to make each row its own.
    # For an estimated attribute. Its key says whether a row has usable probabilities.
    probabilities: ProbabilityColumns | None = None

    @property
    def number(self) -> str:
        """The name of the parsed number in `Fields.relation`."""
        return f"number_{self.column.sql}"

    @property
    def ends(self) -> list[str]:
        """Aggregates for its lowest and highest number."""
        return [f"min({self.number})", f"max({self.number})"]

    @property
    def key(self) -> str:
        """SQL to group rows by."""
        if self.probabilities:
            return self.probabilities.key
        if self.day:
            return self.day
        if self.cuts is None:
            return self.column.sql
        return region(self.number, self.blank, self.cuts)

    def readable(self, key: str) -> str:
        """SQL that turns a key into text or a region. It is cheaper after grouping than before."""
        return self.column.as_text(key) if self.cuts is None and not self.day else key


class Fields:
    """The field of each role in a spec, and the rows that they are read from."""

    def __init__(self, source: Source, spec: Spec, grouped: bool = True) -> None:
        """`grouped` is False for training rows that lack the protected attributes."""

        def field(name: str, cuts: list[float] | None, protected: bool = False) -> Field:
            column = source.column(name)
            if cuts is None:
                return Field(column, None)
            return Field(column, cuts, self.numbers.is_blank(column, protected))

        self.source = source
        if grouped:
            add_ages(source, age_rules(spec))
        self.numbers = NumberReader(source, spec.decimal, spec.unknowns)
        if spec.amount and "currency" in spec.amount.basis_columns:
            self.numbers.in_any_currency = set(map(name_key, spec.amount.columns.values()))
        self.pair = source.column(spec.pair_column) if spec.pair_column else None
        if self.pair:
            add_answers(source, self.numbers, spec)
        attributes = spec.protected if grouped else {}
        self.protected = [
            _estimated_field(source, name, stated.probabilities)
            if stated.probabilities
            else field(name, group_cuts(stated) or None, protected=True)
            for name, stated in attributes.items()
        ]
        # Each reason to leave rows out unread, with its SQL test. The first that holds counts.
        self.set_aside = {TOTAL_ROW: source.total_rows} if source.total_rows else {}
        self.set_aside |= source.margins
        filters, self.notes = row_filters(source, self.numbers, spec)
        self.set_aside |= filters
        self.label, self.prediction = (
            field(outcome.column, outcome_cuts(outcome) or None) if outcome else None
            for outcome in (spec.label, spec.prediction)
        )
        self.beside = [  # Further decisions about the same people.
            field(other.column, outcome_cuts(other) or None)
            for other in (spec.prediction.each[1:] if spec.prediction else [])
        ]
        columns = spec.amount.columns if spec.amount else {}
        self.amounts = {role: field(name, [0.0]) for role, name in columns.items()}
        columns = spec.amount.basis_columns if spec.amount else {}
        self.basis = {
            key: field(name, [0.0, LONG_WEEK] if key in ("hours", "fte") else None)
            for key, name in columns.items()
        }
        self.weight, self.count = (field(n, []) if n else None for n in (spec.weight, spec.count))
        self.stages = [field(name, None) for name in (spec.stages.names if spec.stages else [])]
        self.dispositions = [field(name, None) for name in spec.disposition_columns]
        if spec.stages and spec.stages.application_columns:
            self.dispositions.append(Field(self.stages[0].column._replace(sql=ENDING), None))
        self.strata = [field(name, None) for name in spec.strata]
        self.by = _period_field(source, spec.by) if spec.by else None
        self._period_start = ""  # SQL for the first day of a row's period, once it is known.
        self.score = None
        if spec.score:
            self.score = field(spec.score.column, sorted(spec.score.thresholds))
        self.within: list[Column] = []  # They name a query, of which there are too many for keys.
        if spec.ranking:
            self.score = field(spec.ranking.column, [])
            self.within = [source.column(name) for name in spec.ranking.within]
        if self.within:
            self.set_aside["missing query"] = " OR ".join(map(self.numbers.is_blank, self.within))
        if self.pair:
            self.set_aside["missing pair"] = f"{self.person_sql(self.pair)} IS NULL"

    def merge_days(self, spec: Spec) -> None:
        """If `by` holds dates, give all the days of a period one key. It takes a query."""
        assert self.by
        name, texts = self.by.column.name, day_texts(self.source, self.by.column)
        starts = {
            text: int(f"{period_start(span.first, spec.period):%Y%m%d}")
            for text, span in dates_if_any(name, texts, spec).items()
        }
        if starts:
            day = self.by.key
            self._period_start = f"coalesce({self.source.lookup(day, starts)}::VARCHAR, {day})"
            self.by = self.by._replace(day="period_start")

    @property
    def every(self) -> list[Field]:
        """In the order of a scanned cell's keys, the protected attributes first."""
        roles = (
            self.label,
            self.prediction,
            *self.beside,
            *self.stages,
            *self.dispositions,
            self.score,
            *self.amounts.values(),
            *self.basis.values(),
            self.weight,
            self.count,
            *self.strata,
            self.by,
        )
        return [*self.protected, *filter(None, roles)]

    @property
    def ranged(self) -> list[Field]:
        """The fields whose lowest and highest numbers the scan gives."""
        return [*self.amounts.values(), *(f for f in self.basis.values() if f.cuts is not None)]

    @property
    def first_slice(self) -> int:
        """The place in `every` from which only strata and the period follow."""
        return len(self.every) - len(self.strata) - bool(self.by)

    @property
    def categorical(self) -> list[Field]:
        """The fields whose values become groups or outcomes."""
        recorded = [field for field in self.protected if not field.probabilities]
        return [*recorded, *filter(None, (self.label, self.prediction)), *self.beside]

    @property
    def estimated(self) -> list[ProbabilityColumns]:
        """The columns of each attribute that is known only as probabilities."""
        return [field.probabilities for field in self.protected if field.probabilities]

    @property
    def shares(self) -> list[str]:
        """The columns of `relation` that follow the 1 in a row's membership vector."""
        return [share for columns in self.estimated for share in columns.shares]

    def person_sql(self, column: Column) -> str:
        """An id whatever its letter case and outer spaces, or NULL where it is blank or unknown."""
        blank = self.numbers.is_blank(column, protected=not column.is_number)
        return f"CASE WHEN NOT {blank} THEN lower(trim({column.as_text()})) END"

    @property
    def relation(self) -> str:
        """The source's rows, with each numeric field parsed once, and why a row is `aside`."""
        numbers = {
            field.number: self.numbers.sql(field.column)
            for field in self.every
            if field.cuts is not None
        }
        parsed = "".join(f", {sql} AS {name}" for name, sql in numbers.items())
        if self._period_start:
            parsed += f", {self._period_start} AS period_start"
        relation = f"(SELECT *{parsed}, {first_reason(self.set_aside)} AS aside FROM people)"
        for columns in self.estimated:
            relation = columns.added_to(relation, self.numbers)
        return relation

    @property
    def people(self) -> str:
        """SQL for how many people a row stands for."""
        return self.count.number if self.count else "1"

    @property
    def mass(self) -> str:
        """SQL for a row's whole weight."""
        return " * ".join(f.number for f in (self.count, self.weight) if f) or "1"


def _estimated_field(source: Source, name: str, columns: dict[str, str]) -> Field:
    shares = ProbabilityColumns(name, tuple(map(source.column, columns.values())), tuple(columns))
    return Field(shares.columns[0], [], probabilities=shares)


def _period_field(source: Source, name: str) -> Field:
    column = source.column(name)
    return Field(column, None, day=day_sql(source, column))
