"""Numbers in text columns, as people write them: 0,75 or $1,234.50 or 45% or (12)."""

import re
from collections.abc import Mapping, Sequence
from math import inf, isfinite, log, nextafter
from typing import NamedTuple

from fairaudit.errors import InputError, UnsettledError, either
from fairaudit.io.source import FILE_NUMBER, Column, NumberStyle, Source
from fairaudit.io.sql import constant, literal
from fairaudit.values import MISSING_MARKERS, NO_ANSWER, Unknowns, name_key, tidy, value_key
from fairaudit.wording import listing, quoted

# Region codes for cells that hold no number.
BLANK, NOT_A_NUMBER = -1, -2
ZERO, POSITIVE = 1, 2  # Where the one cut is at 0.
ON_EACH_SIDE = 0.05  # Of 0. Fewer negative amounts are refunds, losses or corrections.

_FORMATTED = re.compile(r"[\d\s.,'\u2019%+\u2212$\u20ac\xa3()-]+")
# East Asian keyboards type these full-width forms, which `value_key` also reads as the plain ones.
_NARROW = "0123456789.,+-%$ "
_FULL_WIDTH = "".join(chr(ord(char) + 0xFEE0) for char in _NARROW.strip()) + "\u3000"
_SPACES = r"\s\x{a0}\x{202f}"
MAX_AMOUNT = 1e60  # Its cube and that of its inverse, times weights, must fit in a double.


def finite(number: str) -> str:
    """SQL for a number, or NULL where it is NaN or infinite."""
    return f"CASE WHEN isfinite({number}) THEN {number} END"


class NotANumberError(InputError):
    """A column that should hold numbers holds text."""

    def __init__(self, message: str, column: Column) -> None:
        super().__init__(message)
        self.column = column


def region(number: str, blank: str, cuts: Sequence[float]) -> str:
    """SQL for where a number lies: 0 below the first cut, 1 on it, 2 between it and the next...

    Every condition on those cuts has one answer per region, so a scan need keep no more.
    `blank` is the test that tells a missing value from text that is no number.
    """
    steps = "".join(
        f" WHEN {number} < {constant(cut)} THEN {2 * i}"
        f" WHEN {number} = {constant(cut)} THEN {2 * i + 1}"
        for i, cut in enumerate(cuts)
    )
    return (
        f"CASE WHEN {number} IS NULL OR NOT isfinite({number}) THEN "
        f"if({blank}, {BLANK}, {NOT_A_NUMBER}){steps} ELSE {2 * len(cuts)} END"
    )


def is_plain_number(key: str) -> bool:
    """Whether a value key spells a number."""
    return bool(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", key))


def numbers_among(values: Sequence[str]) -> list[float]:
    """The numbers that some of these values spell, such as codes for "not recorded"."""
    return [float(key) for key in map(value_key, values) if is_plain_number(key)]


def number_in(code: int, cuts: Sequence[float]) -> float:
    """A number that lies in the region."""
    if code == 2 * len(cuts):
        return nextafter(cuts[-1], inf)
    return cuts[code // 2] if code % 2 else nextafter(cuts[code // 2], -inf)


class Contents(NamedTuple):
    numbers: int
    words: int
    first_word: str | None
    last_word: str | None

    @property
    def may_be_formatted(self) -> bool:
        """Whether some words look like numbers. Those sort before real words, or after them."""
        ends = filter(None, (self.first_word, self.last_word))
        return any(_FORMATTED.fullmatch(value_key(word)) for word in ends)


class NumberReader:
    """Gives the SQL that reads each column as a double, NULL where it holds no number."""

    def __init__(
        self, source: Source, decimal: str | None, unknowns: Mapping[str, Unknowns]
    ) -> None:
        """`unknowns` is by column name."""
        self._unknowns = {name_key(name): stated for name, stated in unknowns.items()}
        self._source = source
        self._decimal = decimal
        self._studied: dict[Column, str] = {}
        self._in_several_units: set[Column] = set()  # These are checked when they are first used.
        self.with_decimal_commas: set[Column] = set()  # Among those that were studied.
        self.in_any_currency: set[str] = set()  # Name keys of columns that are converted by row.

    def unknowns(self, column: Column) -> Unknowns:
        return self._unknowns.get(name_key(column.name), Unknowns())

    def sql(self, column: Column) -> str:
        """SQL for the column's number. A code for "not recorded" is no number."""
        number = self._number(column)
        if column in self._in_several_units:
            self._refuse_mixed_units(column)
            self._in_several_units.remove(column)
        return number

    def _number(self, column: Column) -> str:
        """As `sql`, for a column that may only be looked at, and never used."""
        if is_code := self._is_code(column):
            return f"CASE WHEN {is_code} THEN NULL ELSE {self._as_written(column)} END"
        return self._as_written(column)

    def is_blank(self, column: Column, protected: bool = False) -> str:
        """SQL that is true where the value is missing, or refused in a protected attribute."""
        text = f"coalesce(lower(trim({column.as_text()}, ' \t\xa0')), '')"
        listed = {tidy(value).lower() for value in self.unknowns(column).listed}
        tests = [f"{text} IN ({', '.join(map(literal, sorted(MISSING_MARKERS | listed)))})"]
        if is_code := self._is_code(column):
            tests.append(f"coalesce({is_code}, false)")
        if protected:
            tests.append(f"regexp_matches({text}, {literal(NO_ANSWER)})")
        return f"({' OR '.join(tests)})"

    def _is_code(self, column: Column) -> str | None:
        codes = [constant(n) for n in numbers_among(self.unknowns(column).listed) if isfinite(n)]
        return f"{self._as_written(column)} IN ({', '.join(codes)})" if codes else None

    def _as_written(self, column: Column) -> str:
        if column.is_number or column.type == "BOOLEAN":
            return column.as_double()
        if NumberStyle.OPEN in column.styles or self._decimal == ",":
            self.study(column)
        return self._studied.get(column, _plain(column))

    def study(self, column: Column) -> bool:
        """Settle from all its cells how a column writes numbers. False if that was known."""
        if column in self._studied or column.is_number:
            return False
        marks, units = self._marks_and_units(column)
        if set(marks) == {","}:
            self.with_decimal_commas.add(column)
        if len(set(marks)) == 1:
            self._studied[column] = _formatted(column, marks[0])
        else:
            files = ", ".join(str(file) for file, mark in enumerate(marks) if mark == ",")
            self._studied[column] = (
                f"CASE WHEN {column.file_sql} IN ({files}) THEN {_formatted(column, ',')} "
                f"ELSE {_formatted(column, '.')} END"
            )
        if len(units) > 1 and name_key(column.name) not in self.in_any_currency:
            self._in_several_units.add(column)
        return True

    def tally(self, columns: Sequence[Column], among: str = "") -> dict[Column, Contents]:
        """How many numbers and how many words each column holds, in whatever format it has.

        `among` is SQL for the rows that are people, if the caller knows more than the source.
        """
        among = among or self._source.is_person
        if not columns:
            return {}
        parts = (
            f"count({self._number(c)}), count(*) FILTER ({self._is_word(c)}), "
            f"min({c.as_text()}) FILTER ({self._is_word(c)}), "
            f"max({c.as_text()}) FILTER ({self._is_word(c)})"
            for c in columns
        )
        [row] = self._source.rows(f"SELECT {', '.join(parts)} FROM people WHERE {among}")
        contents = {column: Contents(*row[4 * n : 4 * n + 4]) for n, column in enumerate(columns)}
        formatted = [c for c in columns if contents[c].may_be_formatted and self.study(c)]
        return contents | self.tally(formatted, among)

    def holds_words(self, column: Column) -> bool:
        return not column.is_number and self.tally([column])[column].words > 0

    def _is_word(self, column: Column) -> str:
        return f"CASE WHEN {self._number(column)} IS NULL THEN NOT {self.is_blank(column)} END"

    def first(self, column: Column, test: str) -> str | None:
        """Where the first cell that passes `test` is. In that SQL, {number} is its value."""
        rows = self._source.rows(
            f"SELECT place, {column.file_sql}, {column.as_text()} FROM "
            f"(SELECT {self._source.row_number} AS place, * FROM people) "
            f"WHERE {self._source.is_person} AND ({test.replace('{number}', self.sql(column))}) "
            "LIMIT 1"
        )
        for row, file, cell in rows:
            name = self._source.name
            if column.file_sql == FILE_NUMBER:
                name = self._source.tables[file].shown
                earlier = f"SELECT count(*) FROM people WHERE {FILE_NUMBER} < {file}"
                row = row and row - self._source.rows(earlier)[0][0]
            shown = quoted(cell) if cell else "an empty cell"
            index = f", data row {row:,}" if row else ""
            return f"{name}{index}, column {quoted(column.name)}: {shown}"
        return None

    def refuse_text(self, column: Column, advice: str = "") -> InputError:
        kind = region("{number}", self.is_blank(column), [])
        cell = self.first(column, f"{kind} = {NOT_A_NUMBER}")
        message = f"{cell} is not a number. Correct it or leave it empty.{advice}"
        return NotANumberError(message, column)

    def _refuse_mixed_units(self, column: Column) -> None:
        """7.5% beside 0.075 is one unit. Beside 7.5 it is not, and neither is $75 beside €75."""
        rows = self._source.rows(
            "SELECT unit, avg(ln(abs(number))), min(cell) FROM "
            f"(SELECT {_unit(_narrowed(column))} AS unit, {self._number(column)} AS number, "
            f"{column.as_text()} AS cell FROM people) WHERE isfinite(number) AND number <> 0 "
            "GROUP BY unit ORDER BY unit"
        )
        sizes = {unit: size for unit, size, _ in rows}
        # The two readings of a bare number are a factor of 100 apart.
        are_percents = {"", "%"} <= sizes.keys() and sizes[""] - sizes["%"] > log(10)
        if are_percents or len(sizes.keys() - {""}) > 1:
            raise InputError(
                f"{quoted(column.name)} mixes units, as in {listing(row[2] for row in rows)}. "
                "Write all its numbers in one unit, each with its sign or each without."
            )

    def _marks_and_units(self, column: Column) -> tuple[list[str], set[str]]:
        """Each file's decimal mark, and some of the column's units: two or more, if it has two.

        A stated mark holds unless the file's format speaks against it.
        """
        rows = self._source.rows(
            "SELECT file, count_if(point), count_if(comma), min(cell) FILTER (point AND comma), "
            f"min(unit), max(unit) FROM (SELECT *, {_unit('narrow')} AS unit, "
            f"{_has_mark('narrow', '.')} AS point, {_has_mark('narrow', ',')} AS comma "
            f"FROM (SELECT {column.file_sql} AS file, {column.as_text()} AS cell, "
            f"{_narrowed(column)} AS narrow FROM people) WHERE narrow <> '') "
            "GROUP BY file ORDER BY file"
        )
        styles, units = set(column.styles), {unit for row in rows for unit in row[-2:]}
        if self._decimal and len(styles) == 1 and self._takes_stated_mark(*styles):
            return [self._decimal], units
        marks = ["."] * len(column.styles)
        for file, by_point, by_comma, differing, *_ in rows:
            style = column.styles[file]
            if self._decimal and self._takes_stated_mark(style):
                marks[file] = self._decimal
            elif style is NumberStyle.TYPED:
                continue
            elif by_comma > by_point:
                marks[file] = ","
            elif by_comma == by_point and differing:
                self._refuse_either_mark(column, style, differing)
        return marks, units

    def _takes_stated_mark(self, style: NumberStyle) -> bool:
        """Beside files that leave the mark open, it is stated for those, not for a workbook."""
        if style is NumberStyle.COMMA_SEPARATED:
            return not self._source.may_have_decimal_commas
        return style is NumberStyle.OPEN

    def _refuse_either_mark(self, column: Column, style: NumberStyle, cell: str) -> None:
        doubt = (
            f"In column {quoted(column.name)}, {quoted(cell)} could hold a decimal mark or a "
            "thousands mark."
        )
        if style is NumberStyle.OPEN:
            raise UnsettledError(
                f'{doubt} Name the decimal mark: `decimal: ","` or `decimal: "."` in the spec, '
                "or --decimal.",
                *either("--decimal", {",": "1,5 is one and a half", ".": "1.5 is one and a half"}),
            )
        if self._decimal == ",":
            raise InputError(
                f"{doubt} Its file is not laid out like those with decimal commas. Save the files "
                "alike, or leave out `decimal`."
            )


def _plain(column: Column) -> str:
    # DuckDB would read the age band 25_34 as 2534.
    text = column.as_text()
    return f"CASE WHEN NOT contains({text}, '_') THEN try_cast({text} AS DOUBLE) END"


def _narrowed(column: Column) -> str:
    """SQL for the column's text, with plain digits and signs. Translating every cell is slow."""
    text, unusual = column.as_text(), f"{_FULL_WIDTH}\u2212"
    narrow = f"translate({text}, '{unusual}', '{_NARROW}-')"
    return f"CASE WHEN regexp_matches({text}, '[{unusual}]') THEN {narrow} ELSE {text} END"


def _unit(text: str) -> str:
    """SQL for a number's percent or currency sign, or '' if it has none."""
    signs = (f"WHEN contains({text}, '{sign}') THEN '{sign}'" for sign in "%$\u20ac\xa3")
    return f"CASE {' '.join(signs)} ELSE '' END"


def _has_mark(text: str, decimal: str) -> str:
    """As `_is_formatted`, but false for digits alone, which fit either mark."""
    has_any = f"contains({text}, '.') OR contains({text}, ',')"
    return f"CASE WHEN {has_any} THEN {_is_formatted(text, decimal)} ELSE false END"


def _is_formatted(text: str, decimal: str) -> str:
    """SQL that is true where a text is a number with this decimal mark."""
    space, currency = f"[{_SPACES}]", "[$\u20ac\xa3]"
    thousands = f"[{_SPACES}''\u2019{',' if decimal == '.' else '.'}]"
    sign = f"[+-]?({space}*{currency}{space}*)?|{currency}{space}*[+-]"
    whole = rf"[1-9]\d{{0,2}}({thousands}\d{{3}})+|\d+"
    digits = rf"({whole})([{decimal}]\d*)?|[{decimal}]\d+"
    unit = rf"([eE][+-]?\d+|{space}?%)?({space}*{currency})?"
    bracketed = f"({currency}{space}*)?[(]({currency}{space}*)?({digits}){unit}[)]"  # A negative.
    number = f"({sign})({digits}){unit}|{bracketed}"
    return f"regexp_matches({text}, '^[{_SPACES}'']*({number}){space}*$')"


def _formatted(column: Column, decimal: str) -> str:
    text = _narrowed(column)
    bare = f"regexp_replace(replace({text}, '(', '-'), '[^0-9eE{decimal}%+-]', '', 'g')"
    return (
        f"CASE WHEN {_is_formatted(text, decimal)} "
        f"THEN try_cast(replace(replace({bare}, ',', '.'), '%', 'e-2') AS DOUBLE) END"
    )


def refuse_scale(column: str, low: float, high: float) -> None:
    """Refuse a column, which runs from `low` to `high`, whose sums would not fit in a double."""
    size = max(-low, high)
    if size and not 1 / MAX_AMOUNT <= size <= MAX_AMOUNT:
        raise InputError(
            f"The largest number in {quoted(column)} is about {size:.0e}, and the limits are "
            f"{1 / MAX_AMOUNT:.0e} and {MAX_AMOUNT:.0e}. Correct it, or use other units."
        )
