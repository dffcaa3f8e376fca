"""Finds numbers that probably stand for "not recorded", such as an age of 999.

Only the user knows what such a number means, so the run stops and asks.
"""

import re
import shlex
from collections.abc import Iterable
from itertools import pairwise
from math import isfinite

from fairaudit.errors import Answer, UnsettledError
from fairaudit.infer.groups import EVERYONE_HAS_ONE
from fairaudit.io.source import Source
from fairaudit.people.cells.ages import OLDEST_AGE
from fairaudit.people.cells.numbers import is_plain_number
from fairaudit.people.controls import Control
from fairaudit.people.fields import Field, Fields
from fairaudit.people.scan import Scan, score_bucket
from fairaudit.spec.flags import for_values
from fairaudit.values import Unknowns, is_age, name_words, value_key
from fairaudit.wording import number_text, quoted

# As surveys and registers write them: 99, 998, 999.9, 8888, 1111, -1, -9, -999.
_CODE = re.compile(r"-?(9+[6-9](\.9+)?|88+|77+|666+|1111+)|-[1-9]|-9\.9+")
_ONE_DIGIT = [0, 1, 9], [1, 2, 9]  # Such fields keep 9, as ISO 5218 does for sex.

_YOUNGEST_CODED_AGE = 97  # Two-digit fields keep 97 to 99 for codes.
_AGE_GAP = 14  # Years between a real age and the next, which no sample of adults leaves empty.

_TIMES_LARGER = 9  # As 99 is beside ratings up to 10, or 999 beside percentages.
_FEWEST_FOR_A_SHAPE = 5  # Fewer distinct numbers say nothing about their spacing.
_TIMES_WIDER = 5  # A gap this much wider than any other, in evenly spread numbers, is no chance.


def looks_like_code(number: float) -> bool:
    """By its digits alone."""
    return bool(_CODE.fullmatch(number_text(number)))


def code_probes(fields: Fields) -> list[str]:
    """Aggregates that let the scan show a code."""
    return [sql for field in _searched(fields) for sql in _ends(field)]


def refuse_scanned_codes(scan: Scan) -> None:
    """Ask about any number among the groups, outcomes and scores that seems to be a code."""
    fields = scan.fields
    for field in _searched(fields):
        unknowns = fields.numbers.unknowns(field.column)
        if field.cuts is None:
            keys = {value_key(text or "") for text in scan.seen(field)}
            numbers = {float(key) for key in keys if is_plain_number(key)}
        else:
            numbers = _finite(scan.probed(*_ends(field)))
            suspect = numbers and any(map(looks_like_code, (min(numbers), max(numbers))))
            suspect = suspect or sorted(numbers) in _ONE_DIGIT  # Only the ends, as yet.
            if suspect and unknowns.guess and not is_age(field.column.name):
                people = f"(SELECT * FROM {fields.relation} WHERE aside IS NULL)"
                numbers = _spread(fields.source, people, field.number)
        refuse_codes(field.column.name, numbers, unknowns)
    if score := fields.score:
        ends = _finite(e for cell in scan.cells for e in (cell.lowest_score, cell.highest_score))
        refuse_codes(score.column.name, ends, fields.numbers.unknowns(score.column), is_score=True)


def refuse_control_codes(
    fields: Fields, control: Control, relation: str, low: float, high: float
) -> None:
    """Ask about a code in a numeric control, which runs from `low` to `high`."""
    name = control.column.name
    odd_age = is_age(name) and not 0 < low <= high < 100
    if odd_age or looks_like_code(low) or looks_like_code(high):
        numbers = _spread(fields.source, relation, control.name)
        refuse_codes(name, numbers, fields.numbers.unknowns(control.column))


def refuse_codes(
    column: str, numbers: Iterable[float], unknowns: Unknowns, is_score: bool = False
) -> None:
    """`numbers` need not be all of the column's, but must show its ends and any wide gaps."""
    if codes := find_codes(column, numbers, unknowns, is_score):
        shown = [number_text(code) for code in codes]
        unknown, known = (for_values(flag, column, shown) for flag in ("--unknown", "--known"))
        # A 9 or a 99 may well be real, as hours are.
        is_code = is_age(column) or all(code < 0 or code > 100 for code in codes)
        raise UnsettledError(
            f"What does {' or '.join(shown)} mean in {quoted(column)}? It stands far from the "
            f"column's other numbers. If it means not recorded, pass {shlex.join(unknown)}, or add "
            f"`unknown: {{{column}: [{', '.join(shown)}]}}` to the spec. If it is a real value, "
            f"pass {shlex.join(known)}, or list it under `known`.",
            Answer("It means not recorded", unknown, is_code),
            Answer("It is a real value", known),
        )


def find_codes(
    column: str, numbers: Iterable[float], unknowns: Unknowns, is_score: bool = False
) -> list[float]:
    """The suspect numbers that the user has not yet explained."""
    values = sorted(set(numbers))
    if not unknowns.guess or len(values) < 2:
        return []
    if is_age(column):
        codes = _age_codes(values)
    elif values in _ONE_DIGIT:
        codes = [] if is_score else [9]
    elif values[:3] == [-1, 0, 1] and EVERYONE_HAS_ONE & set(name_words(column)):  # No scale.
        codes = [-1, *_high_codes(values[1:])]
    else:
        high = _high_codes(values)
        codes = [*_low_codes(values[: len(values) - len(high)], is_score), *high]
    explained = set(map(value_key, [*unknowns.known, *unknowns.listed]))
    return [code for code in codes if number_text(code) not in explained]


def _age_codes(values: list[float]) -> list[float]:
    impossible = [age for age in values if not 0 <= age <= OLDEST_AGE]
    if len(impossible) >= _FEWEST_FOR_A_SHAPE:  # Not in years, then.
        return [
            age for age in values[:1] + values[-1:] if age in impossible and looks_like_code(age)
        ]
    ordinary = [age for age in values if 0 < age < _YOUNGEST_CODED_AGE]
    if not ordinary:
        return []
    too_young = [0.0] if 0 in values and ordinary[0] >= _AGE_GAP else []
    old = [age for age in values if _YOUNGEST_CODED_AGE <= age <= OLDEST_AGE]
    apart = old and old[0] - ordinary[-1] >= _AGE_GAP and all(map(looks_like_code, old))
    return sorted([*impossible, *too_young, *(old if apart else [])])


def _high_codes(values: list[float]) -> list[float]:
    start = len(values)
    while start > 2 and values[start - 1] > 0 and looks_like_code(values[start - 1]):
        start -= 1
    for index in range(start, len(values)):
        code, rest = values[index], values[:index]
        nines = number_text(code).startswith("9")
        if code >= _TIMES_LARGER * abs(rest[-1]) or (nines and _is_past_the_end(code, rest)):
            return values[index:]
    return []


def _is_past_the_end(code: float, rest: list[float]) -> bool:
    """As 999 is for credit scores up to 850. A long tail, as of incomes, has no end to be past."""
    low, middle, high = rest[0], rest[len(rest) // 2], rest[-1]
    if len(rest) < _FEWEST_FOR_A_SHAPE or high - middle > 2 * (middle - low):
        return False
    widest = max(b - a for a, b in pairwise(rest))
    return code - high > max((high - low) / 4, _TIMES_WIDER * widest)


def _low_codes(values: list[float], is_score: bool) -> list[float]:
    if is_score and values[0] == 0 and values[1] >= 100:  # Credit files write 0 for no score.
        return [0.0] if _is_past_the_end(0, [-value for value in reversed(values[1:])]) else []
    negative = [value for value in values if value < 0]
    rest = values[len(negative) :]
    if not negative or len(rest) < 2 or not all(map(looks_like_code, negative)):
        beside = max(map(abs, values[1:]))
        far = len(values) > 2 and -values[0] >= _TIMES_LARGER * beside
        return values[:1] if far and looks_like_code(values[0]) else []
    # Whole numbers that run on through zero, as months overdue or a change of rank do.
    runs_through_zero = rest[0] == 0 and negative == list(range(-len(negative), 0))
    is_short_scale = rest[-1] <= 10 and (
        len(rest) < _FEWEST_FOR_A_SHAPE or all(value % 1 == 0 for value in rest)
    )
    if runs_through_zero and (is_short_scale or (len(negative) > 1 and rest[1] == 1)):
        return []
    return negative


def _searched(fields: Fields) -> list[Field]:
    return [*fields.categorical, *fields.ranged]


def _ends(field: Field) -> list[str]:
    if field.cuts is None:
        return []
    young = f"min(CASE WHEN {field.number} > 0 THEN {field.number} END)"
    old = f"max(CASE WHEN {field.number} < {_YOUNGEST_CODED_AGE} THEN {field.number} END)"
    return [*field.ends, young, old] if is_age(field.column.name) else field.ends


def _spread(source: Source, relation: str, number: str) -> set[float]:
    """Enough of a column's numbers to show where its gaps are."""
    rows = source.rows(
        f"SELECT min({number}), max({number}) FROM {relation} GROUP BY {score_bucket(number)}"
    )
    return _finite(end for row in rows for end in row)


def _finite(numbers: Iterable[float | None]) -> set[float]:
    return {number for number in numbers if number is not None and isfinite(number)}
