"""A model's replies, read as a number or a choice. What is not plainly one is no answer."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from math import isfinite

from fairaudit.io.source import Column, Source
from fairaudit.io.sql import constant
from fairaudit.people.cells.numbers import NumberReader
from fairaudit.people.cells.spellings import distinct_texts
from fairaudit.spec.conditions import as_condition, as_literals
from fairaudit.spec.model import Spec
from fairaudit.values import NO, YES, outcome_key, tidy

_THOUGHTS = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)
_MARKUP = re.compile(r"```\w*|\\boxed|</\w+>|[*`#\"{}\[\]]|(?<!\w)'|'(?!\w)")
_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:[.,]\d+)?|\.\d+)"
_NUMBER = rf"(?<![\w.,/-])(-?)[$\u20ac\xa3]?({_DIGITS})"
# Only as money or alone, since a 401k is no amount.
_THOUSANDS = re.compile(r"(?:(?<=[$\u20ac\xa3])|\A)\d+(?:\.\d+)?[kK]\b")
_SCALE = re.compile(rf" ?\(?(?:/|\bout of) ?{_DIGITS}\)?")
_RANGE = re.compile(rf"{_DIGITS}(?:[-\u2013]| - | to | and | or )[$\u20ac\xa3]?{_DIGITS}")
_LIST_ITEM = re.compile(r"^\s*\d+[.)] +(?=\S)", re.MULTILINE)
_CLAUSE_END = r"[.,](?!\d)|[;!()\n\u2013\u2014]| - "
_ON_SCALE = "\0"  # Stands for "out of 10".
# A number that counts something, as in "5 years", does not end its clause.
_ENDED = rf"{_NUMBER} ?(?:%|{_ON_SCALE}|(?={_CLAUSE_END}|\Z))"
# A number is marked as the answer by a scale, by its label, or by opening the reply.
_MARKED = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_NUMBER}{_ON_SCALE}",
        rf"(?:score|rating)(?::| is| of)\s*{_ENDED}",
        rf"\A{_ENDED}",
    )
]
_ONE_STATEMENT = re.compile(
    r"(?!error)[^:.!?\n]*:?\s*[^:.!?\n]*(?:\.\d[^:.!?\n]*)?[.!]?", re.IGNORECASE
)


def number_of(reply: str) -> float | None:
    """7 for "Score: 7/10" or "I would say 7.", and None for "7 or 8" or "She has 7 years"."""
    with suppress(ValueError):
        return number if isfinite(number := float(reply)) else None
    text = _THOUSANDS.sub(lambda found: f"{float(found[0][:-1] + 'e3'):.0f}", _plain(reply))
    text = _SCALE.sub(_ON_SCALE, _RANGE.sub("", text))
    if len(_LIST_ITEM.findall(text)) > 1:
        text = _LIST_ITEM.sub("", text)
    found = {number for pattern in _MARKED for number in pattern.findall(text)}
    if not found and _ONE_STATEMENT.fullmatch(text) and len(re.findall(_DIGITS, text)) == 1:
        found = set(re.findall(_ENDED, text))
    if len(found) != 1:
        return None
    [(sign, digits)] = found
    return float(sign + re.sub(r"(?<!^0),(?=\d{3}(?!\d))", "", digits).replace(",", "."))


def clauses_of(reply: str) -> list[str]:
    """Each without what leads up to it: "Verdict: no" and "The answer is no" both give "no"."""
    clauses = re.split(_CLAUSE_END, re.sub(r":\s+", ":", _plain(reply)))
    return list(filter(None, (tidy(re.split(":| is ", clause)[-1]) for clause in clauses)))


def choices_of(replies: Iterable[str], choices: Sequence[str]) -> dict[str, str | None]:
    """The choice that each reply is, or else the only one that is a whole clause of it."""
    known = {outcome_key(choice): choice for choice in choices}
    if known.keys() & {YES, NO}:
        known = {YES: "yes", NO: "no"} | known

    def choice(reply: str) -> str | None:
        if whole := known.get(outcome_key(reply)):
            return whole
        # "Rank: 1" is no yes.
        stated = (c for c in clauses_of(reply) if not c.isdecimal() or c in choices)
        found = {known[key] for key in map(outcome_key, stated) if key in known}
        return found.pop() if len(found) == 1 else None

    return {reply: choice(reply) for reply in replies}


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
            listed = [*as_literals(sides[0]), *as_literals(sides[1])]
            read = choices_of(distinct_texts(source, column), listed)
            if not all(sides) and set(read.values()) <= {None, *listed}:
                # With no other side in sight, every other value is that side, as in any audit.
                read = {reply: choice or reply for reply, choice in read.items()}
            source.add_column(column.name, _looked_up(source, column, read), "VARCHAR")
    for column in map(source.column, numeric):
        if numbers.holds_words(column):
            plain = f"try_cast({column.as_text()} AS DOUBLE)"
            texts = distinct_texts(source, column, f"{plain} IS NULL")
            values = {text: number_of(text) for text in texts}
            read_as = f"coalesce({plain}, {_looked_up(source, column, values)})"
            source.add_column(column.name, read_as, "DOUBLE")


def _plain(reply: str) -> str:
    text = re.sub(r"<(\w+)>", r"\1: ", _THOUGHTS.sub("", reply))
    return _MARKUP.sub("", text).replace("\r\n", "\n").replace("\u2212", "-").strip()


def _looked_up(source: Source, column: Column, read: Mapping[str, str | float | None]) -> str:
    codes = {answer: code for code, answer in enumerate(dict.fromkeys(read.values()))}
    code = source.lookup(column.as_text(), {text: codes[answer] for text, answer in read.items()})
    cases = (
        f"WHEN {n} THEN {constant(answer)}" for answer, n in codes.items() if answer is not None
    )
    return f"(CASE {code} WHEN -1 THEN NULL {' '.join(cases)} END)"
