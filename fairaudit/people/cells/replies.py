"""A model's replies, read as a number or a choice. What is not plainly one is no answer."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from math import isfinite

from fairaudit.io.source import Column, Source
from fairaudit.io.sql import constant
from fairaudit.people.cells.numbers import NumberReader
from fairaudit.spec.conditions import as_condition, as_literals
from fairaudit.spec.model import Spec
from fairaudit.values import NO, YES, outcome_key, tidy

_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_MARKUP = re.compile(r"```\w*|[*_`#\"{}\[\]]")
_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:[.,]\d+)?|\.\d+)"
_NUMBER = rf"(?<![\w.,/-])(-?)[$\u20ac\xa3]?({_DIGITS})"
_SCALE = rf" ?(?:%|(?:/|out of) ?{_DIGITS})"
_RANGE = re.compile(rf"{_DIGITS}(?: ?[-\u2013] ?| to | and | or ){_DIGITS}")
_LIST_ITEM = re.compile(r"^\s*\d+[.)] +(?=\S)", re.MULTILINE)
# A number that counts something, as in "5 years", does not end its clause.
_ENDS = rf"(?:{_SCALE}|(?=[.,;!)](?!\d)|[ \t]*$))"
# Where to look for the answer, in turn: alone at the start, after a label, or ending any clause.
_PLACES = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf"\A{_NUMBER}(?:{_SCALE}|\.?[ \t]*$)",
        rf":\s*{_NUMBER}{_ENDS}",
        f"{_NUMBER}{_ENDS}",
    )
]
_LABEL = re.compile(r"\A[^:\n.,!?]*:\s*")  # Such as "Decision:".
_CLAUSE_END = re.compile(r"[.,](?!\d)|[;!(\n\u2013\u2014]| - ")
_LONGEST_CHOICE = 3  # Words.


def number_of(reply: str) -> float | None:
    """7 for "Score: 7/10" or "I would say 7.", and None for "7 or 8" or "She has 7 years"."""
    with suppress(ValueError):
        return number if isfinite(number := float(reply)) else None
    text = _RANGE.sub("", _plain(reply))
    if len(_LIST_ITEM.findall(text)) > 1:
        text = _LIST_ITEM.sub("", text)
    found = set(next(filter(None, (place.findall(text) for place in _PLACES)), []))
    if len(found) != 1:
        return None
    [(sign, digits)] = found
    return float(sign + re.sub(r"(?<!^0),(?=\d{3}(?!\d))", "", digits).replace(",", "."))


def choices_of(
    replies: Iterable[str], favorable: Sequence[str], unfavorable: Sequence[str]
) -> dict[str, str | None]:
    """The choice that each reply opens with. Where the other side is unnamed, any short one."""
    known = {outcome_key(choice): choice for choice in (*unfavorable, *favorable)}
    sides = [set(map(outcome_key, side)) for side in (favorable, unfavorable)]
    if known.keys() & {YES, NO}:
        known = {YES: "yes", NO: "no"} | known

    clauses = {r: tidy(_CLAUSE_END.split(_LABEL.sub("", _plain(r)))[0]) for r in replies}
    choices = {
        reply: known.get(outcome_key(reply)) or known.get(outcome_key(clause))
        for reply, clause in clauses.items()
    }
    named = set(map(outcome_key, filter(None, choices.values())))
    if not (all(sides) or named - (sides[0] or sides[1])):
        short = {r: c for r, c in clauses.items() if 0 < len(c.split()) <= _LONGEST_CHOICE}
        choices = {reply: choice or short.get(reply) for reply, choice in choices.items()}
    return choices


def add_answers(source: Source, numbers: NumberReader, spec: Spec) -> None:
    """Put the answers in place of each outcome that holds replies."""
    decisions = spec.prediction.each if spec.prediction else [*filter(None, [spec.label])]
    numeric = [amount.column for amount in (spec.amount.each if spec.amount else [])]
    numeric += [spec.score.column] if spec.score else []
    for outcome in decisions:
        sides = outcome.favorable, outcome.unfavorable
        column = source.column(outcome.column)
        if any(map(as_condition, sides)):
            numeric.append(outcome.column)
        elif any(sides) and not column.is_number and column not in source.added:
            read = choices_of(_texts(source, column, "true"), *map(as_literals, sides))
            source.add_column(column.name, _looked_up(source, column, read), "VARCHAR")
    for column in map(source.column, numeric):
        if numbers.holds_words(column):
            plain = f"try_cast({column.as_text()} AS DOUBLE)"
            values = {text: number_of(text) for text in _texts(source, column, f"{plain} IS NULL")}
            read_as = f"coalesce({plain}, {_looked_up(source, column, values)})"
            source.add_column(column.name, read_as, "DOUBLE")


def _plain(reply: str) -> str:
    return _MARKUP.sub("", _THOUGHTS.sub("", reply)).replace("\r\n", "\n").strip()


def _texts(source: Source, column: Column, where: str) -> list[str]:
    query = f"SELECT DISTINCT {column.as_text()} FROM people WHERE {where} ORDER BY 1"
    return [text for (text,) in source.rows(query) if text]


def _looked_up(source: Source, column: Column, read: Mapping[str, str | float | None]) -> str:
    codes = {answer: code for code, answer in enumerate(dict.fromkeys(read.values()))}
    code = source.lookup(column.as_text(), {text: codes[answer] for text, answer in read.items()})
    cases = (
        f"WHEN {n} THEN {constant(answer)}" for answer, n in codes.items() if answer is not None
    )
    return f"(CASE {code} WHEN -1 THEN NULL {' '.join(cases)} END)"
