"""What the words of an applicant tracking system say about each step of a funnel."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from msgspec import structs

from fairaudit.audit.assessment import Doubt
from fairaudit.errors import InputError
from fairaudit.infer.favorable import BAD, GOOD, negates_good
from fairaudit.infer.numbers import reads_as_dates
from fairaudit.infer.orders import direction_by_words, refuse_backwards
from fairaudit.infer.words import word_list, yes_or_no
from fairaudit.io.source import Source
from fairaudit.people.cells.spellings import Spellings
from fairaudit.people.scan import Scan
from fairaudit.people.stages import Move, listed_for, stage_places, stage_values
from fairaudit.people.table import State
from fairaudit.results.funnel import Funnel
from fairaudit.spec.model import OutcomeSpec, Spec, StagesSpec
from fairaudit.values import NO, YES, name_key, name_words, outcome_key
from fairaudit.wording import quoted

_WITHDREW = re.compile(
    r"withdr|no show|dropped out|drop ?out|declined (the |our |job )?(offer|interview)|"
    r"offer (was )?declined|(applicant|candidate) declined|declined by (applicant|candidate)|"
    r"has declined|"
    r"(accepted|took) (an)?other|(no longer|not) interested|"
    r"zurückgezogen|rückzug|désist|desisti|rinunci|ritirat"
)
# An offer or a job that the employer withdraws is a refusal.
_EMPLOYER_WITHDREW = re.compile(
    r"^(job|offer|position|posting|req|requisition|vacancy) (was )?withdrawn$|"
    r"(company|employer|we) withdr|by (the )?(company|employer|recruiter|manager|us)|"
    r"\b(not|no|never) withdr"
)
_PENDING = re.compile(r"^active$|pending|in pro(cess|gress)|on hold|(under|in) review")
_ABANDONED = re.compile(r"withdr|incomplete|cancel")  # By either side.
_FEWEST_FOR_A_SHAPE = 3  # Stages. At a single step, most people may well pass.
# What may stand beside a stage's name in a value such as "Rejected after interview".
_REJECTED_AT = re.compile(r"(rejected|failed|unsuccessful|not selected)( (at|after|during|in))?")
_CLOSED = re.compile(
    r"\b(rejected|disqualified|rescinded|regret|not (selected|hired|qualified|retained))\b"
)
_ENDING_WORDS = word_list("stages.ending_words")
_WITHDRAWAL_WORDS = word_list("stages.withdrawal_words")
_QUALIFIERS = word_list("stages.qualifiers")


def with_dispositions(source: Source, spec: Spec) -> Spec:
    """The spec, with the columns beside a funnel's own that may say how an application ended."""
    if not spec.stages or spec.stages.withdrawn is not None:
        return spec
    taken = set(map(name_key, [*spec.role_columns, *spec.strata, spec.by or ""]))
    columns: dict[str, list[str]] = {
        name: []
        for name in source.names
        if name_key(name) not in taken
        and len(words := set(name_words(name)) - _QUALIFIERS) > 0
        and words <= _ENDING_WORDS | _WITHDRAWAL_WORDS
    }
    stages = structs.replace(spec.stages, pending=columns | spec.stages.pending)
    return structs.replace(spec, stages=stages)


def with_stage_values(scan: Scan, spec: Spec) -> Spec:
    """The spec, with the values that withdraw, wait, pass a step or name a stage."""
    if not spec.stages or spec.stages.application_columns:  # A history's are settled already.
        return spec
    columns = (*scan.fields.stages, *scan.fields.dispositions)
    stages = with_endings(spec.stages, [stage_values(scan, field)[0] for field in columns])
    for field in scan.fields.stages:
        spellings, filled = stage_values(scan, field)
        if stages.order:
            stages = with_described(stages, spellings, filled)
        elif spellings.shown.keys().isdisjoint(map(outcome_key, spec.stages.favorable)):
            stages = _with_passes(stages, spellings, filled)
    return structs.replace(spec, stages=stages)


def backwards_doubts(spec: Spec, funnel: Funnel) -> Iterator[Doubt]:
    """Where each stage holds more people than the one before, and nothing confirms the order.

    Few funnels end with most people at their last stage, but most would if turned around.
    """
    if not spec.stages or spec.stages.favorable or spec.stages.application_columns:
        return
    order = spec.stages.order
    if len(order) < _FEWEST_FOR_A_SHAPE or direction_by_words(order):
        return
    steps = [step.everyone for step in funnel.steps]
    ending_at = [*(step.reached - step.passed for step in steps), steps[-1].passed]
    if all(people < later for people, later in pairwise(ending_at)):
        yield Doubt(
            f"the stages run the other way, from {quoted(order[-1])}, where most people are",
            f"Turn them around, or confirm the last with --favorable {quoted(order[-1])}",
            structs.replace(spec, stages=structs.replace(spec.stages, order=order[::-1])),
        )


def with_endings(stages: StagesSpec, columns: list[Spellings]) -> StagesSpec:
    """Where the spec lists the withdrawals, nothing else is one."""
    withdrawn, pending = dict[str, list[str]](), dict(stages.pending)
    named = set(map(outcome_key, [*stages.order, *stages.favorable]))
    for spellings in columns:
        name = spellings.column
        is_own = name_key(name) in map(name_key, stages.names)
        settled = listed_for(name, pending) | (named if is_own else set())
        for key, text in sorted(spellings.shown.items()):
            if key not in settled and (move := ending(text, name)):
                listed = withdrawn if move is Move.WITHDREW else pending
                listed[name] = [*listed.get(name, []), text]
    stated = stages.withdrawn
    return structs.replace(
        stages, withdrawn=withdrawn if stated is None else stated, pending=pending
    )


def with_described(stages: StagesSpec, spellings: Spellings, filled: dict[str, str]) -> StagesSpec:
    """Give its stage to each value such as "Withdrew after interview"."""
    column, order, merge = spellings.column, stages.order, dict(stages.merge)
    if not stages.favorable:
        refuse_backwards(column, order, "the first stage to the last")
    positions = stage_places(stages, spellings)
    phrases = {f" {' '.join(name_words(key))} ": at for key, at in positions.items()}
    withdrawn, pending = (
        listed_for(column, listed or {}) for listed in (stages.withdrawn, stages.pending)
    )
    for key in sorted(filled.keys() - positions.keys()):
        words = f" {' '.join(name_words(filled[key]))} "
        if not (named := max((p for p in phrases if p in words), key=len, default="")):
            continue
        position = phrases[named]
        rest = " ".join(words.replace(named, " ").replace(" stage ", " ").split())
        if key in withdrawn | pending:
            is_awaited = key not in withdrawn and words.startswith(" pending")
            if is_awaited or re.search(r" (before|pre|prior to) ", words):
                position = max(position - 1, 0)
        elif position == len(order) - 1 or not _REJECTED_AT.fullmatch(rest):
            continue  # Nobody is turned down after the last stage.
        merge[order[position]] = [*merge.get(order[position], []), filled[key]]
    return structs.replace(stages, merge=merge)


def _with_passes(stages: StagesSpec, spellings: Spellings, filled: dict[str, str]) -> StagesSpec:
    """List the values that pass one step. It asks unless each is a date, an ending or plain."""
    name = spellings.column
    ended = listed_for(name, stages.withdrawn or {}) | listed_for(name, stages.pending)
    is_dated = reads_as_dates(name, list(filled.values()))
    moves = {
        text: _plain_decision(text, name)
        for key, text in sorted(filled.items())
        if key not in ended and not (is_dated and reads_as_dates(name, [text]))
    }
    if not all(moves.values()):
        raise InputError(
            f"Which values of {quoted(name)} pass the step? It holds {spellings.present()}. "
            "List them under stages.favorable, or with --favorable. If it holds the furthest "
            f"stage reached, give their order: --stages '{name}=FIRST,SECOND,LAST'."
        )
    passes = [text for text, move in moves.items() if move is Move.PASSED]
    return structs.replace(stages, favorable=list(dict.fromkeys([*stages.favorable, *passes])))


def ending(text: str, column: str = "") -> Move | None:
    """WITHDREW or PENDING where a cell plainly says so, as does a yes under `withdrew`."""
    words = " ".join(name_words(text))
    if yes_or_no(outcome_key(text)) == YES and _WITHDRAWAL_WORDS & set(name_words(column)):
        return Move.WITHDREW
    if _WITHDREW.search(words) and not _EMPLOYER_WITHDREW.search(words):
        return Move.WITHDREW
    return Move.PENDING if _PENDING.search(words) else None


def is_rejection(text: str) -> bool:
    """Whether a status plainly turns an application down, as "Not Selected" does."""
    words = " ".join(name_words(text))
    is_plain = _REJECTED_AT.match(words) or _plain_decision(text, "") is Move.REJECTED
    return not ending(text) and bool(
        is_plain or _EMPLOYER_WITHDREW.search(words) or _CLOSED.search(words)
    )


def _plain_decision(text: str, column: str) -> Move | None:
    """PASSED or REJECTED, unless a reader could doubt it, as with a yes under `screened_out`."""
    key = yes_or_no(outcome_key(text))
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
