"""How applicant tracking systems say why an application ended."""

import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

from fairaudit.io.source import Source
from fairaudit.people.cells.outcomes import BAD, GOOD, negates_good
from fairaudit.people.table import State
from fairaudit.spec.model import OutcomeSpec, Spec
from fairaudit.values import NO, YES, name_key, name_words, outcome_key


class Move(Enum):
    """What became of a person at one step of a funnel."""

    PASSED = auto()
    REJECTED = auto()
    WITHDREW = auto()
    PENDING = auto()
    BLANK = auto()
    ABSENT = auto()  # They never got that far, or skipped the step.


_WITHDREW = re.compile(
    r"withdr|no show|dropped out|drop ?out|declined (the |our |job )?(offer|interview)|"
    r"offer (was )?declined|(applicant|candidate) declined|declined by (applicant|candidate)|"
    r"(accepted|took) (an)?other|(no longer|not) interested"
)
# An offer or a job that the employer withdraws is a refusal.
_EMPLOYER_WITHDREW = re.compile(
    r"^(job|offer|position|posting|req|requisition|vacancy) (was )?withdrawn$|"
    r"(company|employer|we) withdr|by (the )?(company|employer|recruiter|manager|us)|"
    r"\b(not|no|never) withdr"
)
_PENDING = re.compile(r"pending|in pro(cess|gress)|on hold|(under|in) review")
_ABANDONED = re.compile(r"withdr|incomplete|cancel")  # By either side.
_ENDING_WORDS = frozenset({"disposition", "outcome", "result", "status"})
_WITHDRAWAL_WORDS = frozenset({"withdraw", "withdrawal", "withdrawn", "withdrew"})
_QUALIFIERS = frozenset(
    "app applicant application candidate code current desc description final flag has is last "
    "reason rejection".split()
)


def disposition_columns(source: Source, spec: Spec) -> list[str]:
    """The columns beside a funnel's own that say who withdrew: those named, or else plain ones."""
    if not spec.stages:
        return []
    own = set(map(name_key, spec.role_columns))
    if spec.stages.withdrawn is not None:
        return [name for name in spec.stages.withdrawn if name_key(name) not in own]
    own |= set(map(name_key, [*spec.strata, spec.by or ""]))
    return [
        name
        for name in dict.fromkeys(source.names)
        if name_key(name) not in own
        and len(words := set(name_words(name)) - _QUALIFIERS) > 0
        and words <= _ENDING_WORDS | _WITHDRAWAL_WORDS
    ]


def ending(text: str, column: str = "") -> Move | None:
    """WITHDREW or PENDING where a cell plainly says so, as does a yes under `withdrew`."""
    words = " ".join(name_words(text))
    if outcome_key(text) == YES and _WITHDRAWAL_WORDS & set(name_words(column)):
        return Move.WITHDREW
    if _WITHDREW.search(words) and not _EMPLOYER_WITHDREW.search(words):
        return Move.WITHDREW
    return Move.PENDING if _PENDING.search(words) else None


def plain_decision(text: str, column: str) -> Move | None:
    """PASSED or REJECTED, unless a reader could doubt it, as with a yes under `screened_out`."""
    key = outcome_key(text)
    if key in (YES, NO):
        if set(name_words(column)) & (BAD | {"no", "not", "out", "knockout", "disqualified"}):
            return None
        return Move.PASSED if key == YES else Move.REJECTED
    if key in GOOD:
        return Move.PASSED
    return Move.REJECTED if key in BAD or negates_good(text) else None


def undecided_values(spec: OutcomeSpec, states: Mapping[Any, State]) -> list[str]:
    """Values such as "withdrawn", which count as unfavorable only because they are not listed."""
    if spec.unfavorable:
        return []
    refused = {str(cell).strip() for cell, state in states.items() if state is State.UNFAVORABLE}
    return sorted(text for text in refused if ending(text) or _ABANDONED.search(text.lower()))
