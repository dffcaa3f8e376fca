"""An outcome's two sides in the data's own words, such as "Selected for RIF = yes"."""

from collections.abc import Mapping
from typing import Any

from fairaudit.people.cells.dates import are_dates
from fairaudit.people.cells.outcomes import condition_sides, outcome_cuts
from fairaudit.people.table import OutcomeWords, State
from fairaudit.spec.model import OutcomeSpec, ScoreSpec
from fairaudit.values import (
    BLANK_MARKERS,
    NO,
    OUR_DECISION,
    YES,
    name_key,
    name_words,
    outcome_key,
    tidy,
)
from fairaudit.wording import number_text

# Of the column that `apply` writes.
DECISION_WORDS = OutcomeWords("fair_decision", "favorable decisions", "unfavorable decisions")
_MOST_VALUES_NAMED = 3
_HMDA_DENIED = "3"  # In the US mortgage register's column action_taken.


def outcome_words(spec: OutcomeSpec, states: Mapping[Any, State]) -> OutcomeWords:
    """`states` holds the meaning of each of the column's cells."""
    column = spec.column
    if outcome_cuts(spec):
        return OutcomeWords(column, *(f"{column} {side}" for side in condition_sides(spec)))
    favorable, unfavorable = (_values(states, s) for s in (State.FAVORABLE, State.UNFAVORABLE))
    keys = [*map(outcome_key, favorable)], [*map(outcome_key, unfavorable)]
    if name_words(column) == ["action", "taken"] and keys[1] == [_HMDA_DENIED]:
        return OutcomeWords(column, "approval", "denial")
    if name_key(column) == OUR_DECISION and YES not in keys[1]:
        return DECISION_WORDS._replace(name=column)
    if {*keys[0], *keys[1]} <= {YES, NO}:  # However the file spells them.
        if YES in keys[0] or NO in keys[1]:
            return OutcomeWords(column, f"{column} = yes", f"{column} = no")
        # Where 0 is the code for an approval, "no" would read as a refusal.
        is_worded = any(text[0] in "yYnN" for text in (*favorable, *unfavorable))
        good_side, bad_side = ("no", "yes") if is_worded else (NO, YES)
        return OutcomeWords(column, f"{column} = {good_side}", f"{column} = {bad_side}")
    return OutcomeWords(
        column, _side(column, favorable, unfavorable), _side(column, unfavorable, favorable)
    )


def score_words(spec: ScoreSpec) -> OutcomeWords:
    """Named for the cutoff too, since a score may be audited at several."""
    if spec.threshold is not None:
        cutoff = number_text(spec.threshold)
        name = f"{spec.column} >= {cutoff}"
        high, low = name, f"{spec.column} < {cutoff}"
    elif spec.top:
        name = f"top {100 * spec.top:g}% of {spec.column}"
        high, low = f"being in the {name}", f"being outside the {name}"
    else:
        side = "above" if spec.higher_is_favorable else "below"
        name = f"{side} the median {spec.column}"
        return OutcomeWords(name, f"being {name}", f"not being {name}")
    return OutcomeWords(name, *((high, low) if spec.higher_is_favorable else (low, high)))


def _values(states: Mapping[Any, State], state: State) -> list[str]:
    """One spelling of each value that has this meaning."""
    cells = sorted(cell for cell in states if cell and states[cell] is state)
    shown = {outcome_key(cell): tidy(cell) for cell in cells}
    return [text for key, text in shown.items() if key not in BLANK_MARKERS]


def _side(column: str, values: list[str], others: list[str]) -> str:
    if are_dates(values or others):
        return f"having {'a' if values else 'no'} date in {column}"
    if 0 < len(values) <= _MOST_VALUES_NAMED:
        return f"{column} = {' or '.join(values)}"
    if 0 < len(others) <= _MOST_VALUES_NAMED:
        return f"{column} other than {' or '.join(others)}"
    return f"{column} = {', '.join(values[:_MOST_VALUES_NAMED])} and others"
