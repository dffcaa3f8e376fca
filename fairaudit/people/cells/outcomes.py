"""From the distinct values of an outcome column to favorable, unfavorable or left out."""

import re
import shlex
from collections.abc import Collection, Mapping
from typing import Any

from fairaudit.errors import InputError, UnsettledError, either
from fairaudit.people.cells.codebook import Codebook
from fairaudit.people.cells.dates import are_dates, is_stand_in
from fairaudit.people.cells.numbers import BLANK, number_in
from fairaudit.people.cells.spellings import Spellings, cuts_of
from fairaudit.people.table import State
from fairaudit.spec.conditions import as_condition, as_literals
from fairaudit.spec.model import OutcomeSpec
from fairaudit.values import BLANK_MARKERS, Unknowns, outcome_key
from fairaudit.wording import listing, quoted

# Past either of these, a column is a score or an id. No list of statuses is so long.
_MOST_VALUES = 1000
_MOST_FRACTIONS = 10


def outcome_cuts(spec: OutcomeSpec) -> list[float]:
    """Where a numeric outcome is cut; empty if its values are listed."""
    return cuts_of(spec.favorable, spec.unfavorable)


def read_outcome(
    role: str, spec: OutcomeSpec, seen: Mapping[Any, int], unknowns: Unknowns
) -> tuple[Codebook, list[str]]:
    """Give each cell text or region in `seen` a `State`. The notes say how it was read."""
    states, good, bad = (
        _by_condition(spec, seen) if outcome_cuts(spec) else _by_value(role, spec, seen, unknowns)
    )
    if spec.missing == "unfavorable" and State.BLANK in states.values():
        states = {c: State.UNFAVORABLE if s is State.BLANK else s for c, s in states.items()}
        bad = "blank" if bad == "none" else f"{bad} and blank"
    if spec.missing == "favorable" and State.BLANK in states.values():
        states = {c: State.FAVORABLE if s is State.BLANK else s for c, s in states.items()}
        good = "blank" if good == "none" else f"{good} and blank"
    notes = [f"{role.capitalize()} {quoted(spec.column)}: favorable {good}; unfavorable {bad}."]
    codebook = Codebook(
        spec.column, outcome_cuts(spec), {}, [], is_outcome=True, unknown=list(unknowns.listed)
    )
    codebook.record({cell: int(state) for cell, state in states.items()})
    codebook.names.extend(sorted(filter(None, codebook.codes)))
    return codebook, notes


def _by_condition(spec: OutcomeSpec, seen: Mapping[Any, int]) -> tuple[dict[Any, State], str, str]:
    good, bad = as_condition(spec.favorable), as_condition(spec.unfavorable)
    cuts = outcome_cuts(spec)
    states = {}
    for code in seen:
        if code == BLANK:
            states[code] = State.BLANK
        else:
            number = number_in(code, cuts)
            states[code] = _state(spec, good and good.holds(number), bad and bad.holds(number))
    return states, *condition_sides(spec)


def condition_sides(spec: OutcomeSpec) -> tuple[str, str]:
    """The favorable condition and the unfavorable. One that is left out is the other's opposite."""
    good, bad = as_condition(spec.favorable), as_condition(spec.unfavorable)
    return str(good or (bad and bad.opposite())), str(bad or (good and good.opposite()))


def _by_value(
    role: str, spec: OutcomeSpec, seen: Mapping[Any, int], unknowns: Unknowns
) -> tuple[dict[Any, State], str, str]:
    spellings = Spellings(spec.column, seen, outcome_key)
    # Beside another decision, a column of dates inherits values that it never holds.
    listed = map(outcome_key, [*as_literals(spec.favorable), *as_literals(spec.unfavorable)])
    keys = present_keys(spellings, unknowns, ())
    is_absent = spec.missing and spellings.shown.keys().isdisjoint(listed)
    is_open = is_absent or not (spec.favorable or spec.unfavorable)
    if is_open and are_dates([spellings.shown[key] for key in keys]):
        return _by_date(role, spec, spellings, keys)
    good = set(spellings.matching("favorable", as_literals(spec.favorable)))
    bad = set(spellings.matching("unfavorable", as_literals(spec.unfavorable)))
    keys = present_keys(spellings, unknowns, good | bad)
    refuse_scores(spec, [key for key in keys if key not in good | bad])
    assert good or bad or not keys, "the spec says which values are favorable"
    by_key = {
        key: _state(spec, key in good if good else None, key in bad if bad else None)
        for key in keys
    }
    states = {cell: by_key.get(key, State.BLANK) for cell, key in spellings.key_of.items()}
    good_text, bad_text = (
        listing(spellings.shown[key] for key in keys if by_key[key] is state)
        for state in (State.FAVORABLE, State.UNFAVORABLE)
    )
    if unlisted := [spellings.shown[key] for key in keys if by_key[key] is State.UNLISTED]:
        bad_text += f"; left out {listing(unlisted)}"
    return states, good_text, bad_text


def _by_date(
    role: str, spec: OutcomeSpec, spellings: Spellings, keys: list[str]
) -> tuple[dict[Any, State], str, str]:
    """A date says that something happened, such as a dismissal, and a blank that it did not."""
    name = quoted(spec.column)
    if spec.missing not in ("favorable", "unfavorable"):
        raise UnsettledError(
            f"{name} holds dates. If having a date is bad for the person, as for a termination, "
            "pass --missing favorable. If it is good, as for a promotion, pass --missing "
            f"unfavorable. The spec's key is {role}.missing.",
            *either("--missing", {"favorable": "A date is bad", "unfavorable": "A date is good"}),
        )
    dated = {key: spellings.shown[key] for key in keys if not is_stand_in(spellings.shown[key])}
    if words := [text for text in dated.values() if not are_dates([text])]:
        raise InputError(
            f"{name} holds {listing(words)} among its dates. Correct it, leave it out with --drop, "
            f"or pass --unknown {shlex.quote(f'{spec.column}={words[0]}')} if it means a blank."
        )
    is_good = spec.missing == "unfavorable"
    states = {c: State(is_good) if k in dated else State.BLANK for c, k in spellings.key_of.items()}
    return (states, "any date", "none") if is_good else (states, "none", "any date")


def present_keys(spellings: Spellings, unknowns: Unknowns, listed: Collection[str]) -> list[str]:
    """An outcome column's values, without those that mean missing. A `listed` one never does."""
    missing = (BLANK_MARKERS | unknowns.keys) - {*listed, *map(outcome_key, unknowns.known)}
    return [key for key in spellings.sorted_keys() if key not in missing]


def _state(spec: OutcomeSpec, good: object, bad: object) -> State:
    """Each side is None where the spec leaves it to be everything else."""
    if good and bad:
        raise InputError(
            f"A value of {quoted(spec.column)} is both favorable and unfavorable. Pick one side."
        )
    if good or (good is None and not bad):
        return State.FAVORABLE
    return State.UNFAVORABLE if bad or bad is None else State.UNLISTED


def refuse_scores(spec: OutcomeSpec, unlisted: list[str]) -> None:
    fractions = sum(1 for key in unlisted if re.fullmatch(r"-?\d*[.,]\d+", key))
    if len(unlisted) > _MOST_VALUES or fractions > _MOST_FRACTIONS:
        raise InputError(
            f"{quoted(spec.column)} has {len(unlisted):,} other values, such as "
            f"{listing(unlisted[:3])}, so it is not a yes/no outcome. If it is a score, name it "
            'under score with a threshold, or give a condition such as favorable: ">= 0.5". '
            "If it is pay, a price or a regression model's output, use --amount."
        )
