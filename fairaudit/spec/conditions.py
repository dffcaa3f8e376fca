"""Numeric conditions such as "> 25" or ">= 25 and < 60"."""

import operator
import re
from math import isfinite
from typing import NamedTuple

from fairaudit.wording import number_text

_TESTS = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
}
_OPPOSITES = {">": "<=", ">=": "<", "<": ">=", "<=": ">", "=": "!=", "!=": "="}
_SPELLINGS = {"==": "=", "\u2265": ">=", "\u2264": "<="}
_CLAUSE = re.compile(
    r"(>=|<=|!=|==|[<>=\u2264\u2265])\s*([+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?)"
)


class Condition(NamedTuple):
    """Comparisons with numbers, each a sign and a cut, which must all hold."""

    clauses: tuple[tuple[str, float], ...]

    @property
    def cuts(self) -> list[float]:
        return [cut for _, cut in self.clauses]

    def holds(self, number: float) -> bool:
        return all(_TESTS[sign](number, cut) for sign, cut in self.clauses)

    def opposite(self) -> str:
        """The condition's negation, in words."""
        return " or ".join(f"{_OPPOSITES[sign]} {number_text(cut)}" for sign, cut in self.clauses)

    def __str__(self) -> str:
        return " and ".join(f"{sign} {number_text(cut)}" for sign, cut in self.clauses)


def as_condition(selection: list[str] | str | None) -> Condition | None:
    """The condition that a bare string spells. Lists, and text like '>50K', are literals."""
    if not isinstance(selection, str):
        return None
    clauses = []
    for part in selection.lower().split("and"):
        clause = _CLAUSE.fullmatch(part.strip())
        if not clause or not isfinite(float(clause[2])):
            return None
        clauses.append((_SPELLINGS.get(clause[1], clause[1]), float(clause[2])))
    return Condition(tuple(clauses))


def as_literals(selection: list[str] | str | None) -> list[str]:
    """The values that a selection lists; none if it is a condition."""
    if selection is None or as_condition(selection):
        return []
    return [selection] if isinstance(selection, str) else selection
