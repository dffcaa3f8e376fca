"""Columns that give each person's probability of each group, and the SQL that reads them."""

from collections.abc import Iterator
from typing import NamedTuple

from fairaudit.errors import InputError
from fairaudit.io.source import Column, Source
from fairaudit.io.sql import constant
from fairaudit.people.cells.codebook import Codebook
from fairaudit.people.cells.groups import read_groups
from fairaudit.people.cells.numbers import BLANK, NOT_A_NUMBER, NumberReader, finite
from fairaudit.people.table import MIXED, UNKNOWN, Attribute, EstimatedAttribute
from fairaudit.spec.model import ProtectedSpec
from fairaudit.values import Unknowns
from fairaudit.wording import counted, listing, number_text, quoted

# A row's key, beside BLANK and NOT_A_NUMBER.
USABLE, ODD_SUM = 0, 1
REMAINDER_NAME = "(other)"

_ROUNDING = 0.005  # Of a probability that is written with two decimals.
_EXACT = 0.001
# Fractions never add up to this, even if they are faulty.
_SURELY_PERCENT = 20
# A way of writing that fewer rows than this share show is a fault in those rows.
_FEWEST_OF_A_KIND = 0.02


class ProbabilityColumns(NamedTuple):
    """One attribute's columns. Their SQL is for `Fields.relation`."""

    attribute: str
    columns: tuple[Column, ...]
    groups: tuple[str, ...]  # One for each column.
    # If set, the columns leave a remainder of this whole, 1 or 100. If not, they add up to either.
    whole: int | None = None

    @property
    def names(self) -> list[str]:
        """Of the group of each probability."""
        return [*self.groups, REMAINDER_NAME] if self.whole else list(self.groups)

    @property
    def key(self) -> str:
        return f"usable_{self.columns[0].sql}"

    @property
    def shares(self) -> list[str]:
        """A row's probabilities, which add up to 1. They are 0 where it has none."""
        return [f"share_{self.columns[0].sql}_{index}" for index in range(len(self.names))]

    def added_to(self, relation: str, numbers: NumberReader) -> str:
        """The relation with `key` and `shares`."""
        parsed = ", ".join(
            f"{finite(numbers.sql(c))} AS {name}"
            for c, name in zip(self.columns, self._values, strict=True)
        )
        keyed = f"{self._key_sql(numbers)} AS {self.key}, {self._total} AS {self._sum}"
        parts = [f"coalesce({value}, 0)" for value in self._values]
        whole = self._sum
        if self.whole:
            whole = f"greatest({self._sum}, {self.whole})"
            parts.append(f"({whole} - {self._sum})")
        shares = ", ".join(
            f"CASE WHEN {self.key} = {USABLE} THEN {part} / {whole} ELSE 0 END AS {name}"
            for part, name in zip(parts, self.shares, strict=True)
        )
        for added in (parsed, keyed, shares):
            relation = f"(SELECT *, {added} FROM {relation})"
        return relation

    def reread(self, source: Source, relation: str) -> "ProbabilityColumns":
        """After some rows did not add up: the columns with a remainder, or else an error."""
        total, key = self._sum, self.key
        shapes = (
            f"{key} = {USABLE} AND (abs({total} - 1) < {_EXACT} OR abs({total} - 100) < 0.1)",
            f"{total} > {_SURELY_PERCENT}",
        )
        [(rows, exact, percent)] = source.rows(
            f"SELECT count(*), {', '.join(f'count(CASE WHEN {s} THEN 1 END)' for s in shapes)} "
            f"FROM {relation} WHERE aside IS NULL AND {key} >= 0"
        )
        if not self.whole and rows - exact >= _FEWEST_OF_A_KIND * rows:
            return self._replace(whole=100 if percent >= _FEWEST_OF_A_KIND * rows else 1)
        odd = f"FROM {relation} WHERE aside IS NULL AND {key} = {ODD_SUM}"
        [(count,)] = source.rows(f"SELECT count(*) {odd}")
        [values] = source.rows(f"SELECT {', '.join(self._values)} {odd} LIMIT 1")
        shown = " + ".join("blank" if v is None else number_text(round(v, 4)) for v in values)
        raise InputError(
            f"The probabilities of {quoted(self.attribute)} do not add up on "
            f"{counted(count, 'row')}, such as {shown} in {listing(c.name for c in self.columns)}. "
            "None may be negative, and a row's must add up to 1 or to 100, or to less throughout "
            "if some group has no column. Correct them, or leave them all blank where not known."
        )

    def notes(self) -> Iterator[str]:
        if self.whole:
            kind = "percentages" if self.whole == 100 else "probabilities"
            yield (
                f"The {kind} of {quoted(self.attribute)} add up to less than {self.whole}. The "
                f"remainder is the group {REMAINDER_NAME}."
            )

    @property
    def _values(self) -> list[str]:
        return [f"probability_{column.sql}" for column in self.columns]

    @property
    def _sum(self) -> str:
        return f"sum_{self.columns[0].sql}"

    @property
    def _total(self) -> str:
        return f"({' + '.join(f'coalesce({value}, 0)' for value in self._values)})"

    def _key_sql(self, numbers: NumberReader) -> str:
        values, total = self._values, self._total
        slack = _ROUNDING * max(len(values), 2) + 1e-9
        is_text = " OR ".join(
            f"CASE WHEN {value} IS NULL THEN NOT {numbers.is_blank(column)} ELSE false END"
            for value, column in zip(values, self.columns, strict=True)
        )
        wholes = [self.whole] if self.whole else [1, 100]
        fits = " OR ".join(
            f"abs({total} - {whole}) <= {constant(whole * slack)}" for whole in wholes
        )
        empty = " AND ".join(f"{value} IS NULL" for value in values)
        if self.whole:  # A blank could be a part of the remainder or not, so all must be filled.
            fits += f" OR {' + '.join(values)} < {self.whole}"
        elif len(values) > 1:  # Some programs write zeros where they have no estimate.
            empty = f"{total} = 0"
        # Subtraction leaves rounding errors just under 0.
        negative = " OR ".join(f"{value} < {constant(-1e-6)}" for value in values)
        return (
            f"CASE WHEN {is_text} THEN {NOT_A_NUMBER} WHEN {negative} THEN {ODD_SUM} "
            f"WHEN {empty} THEN {BLANK} WHEN {fits} THEN {USABLE} ELSE {ODD_SUM} END"
        )


def estimated_groups(
    columns: ProbabilityColumns, spec: ProtectedSpec, earlier: list[Attribute]
) -> tuple[Attribute, Codebook]:
    """Name an estimated attribute's groups. Its sums follow those of the `earlier` attributes."""
    name, names = columns.attribute, columns.names
    named, codebook = read_groups(name, spec, dict.fromkeys(names, 1), Unknowns(guess=False))
    members = tuple(
        tuple(index for index, column in enumerate(names) if codebook.code(column) == group)
        for group in range(len(named.groups))
    )
    ends = (other.shares.stop for other in earlier if isinstance(other, EstimatedAttribute))
    attribute, start = EstimatedAttribute(*named), max(ends, default=1)
    attribute.shares, attribute.members = range(start, start + len(names)), members
    return attribute, Codebook(name, [0], {str(USABLE): MIXED, str(BLANK): UNKNOWN}, named.groups)
