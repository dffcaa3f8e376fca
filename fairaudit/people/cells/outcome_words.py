"""An outcome in its own words: people "are laid off", and are never "selected" for it."""

from collections.abc import Mapping
from typing import Any

from fairaudit.people.cells.dates import are_dates
from fairaudit.people.table import OutcomeWords, State
from fairaudit.spec.conditions import as_condition
from fairaudit.spec.model import OutcomeSpec, ScoreSpec
from fairaudit.values import NO, OUR_DECISION, YES, name_key, name_words, outcome_key, tidy
from fairaudit.wording import number_text, quoted

# Of the column that `apply` writes.
DECISION_WORDS = OutcomeWords("fair_decision", "get a favorable decision", "are decided against")
# From the words of a column or a value to what is done to a person, where "-ed" does not tell.
_DONE_TO = {
    "accept": "accepted",
    "admission": "admitted",
    "admit": "admitted",
    "approval": "approved",
    "approve": "approved",
    "callback": "called back",
    "called back": "called back",
    "decline": "declined",
    "denial": "denied",
    "deny": "denied",
    "eligible": "eligible",
    "hire": "hired",
    "ineligible": "ineligible",
    "interview": "interviewed",
    "laid off": "laid off",
    "laidoff": "laid off",
    "layoff": "laid off",
    "let go": "let go",
    "offer": "made an offer",
    "offered": "made an offer",
    "promotion": "promoted",
    "reject": "rejected",
    "rejection": "rejected",
    "rif": "laid off",
    "termination": "terminated",
}
# What a person does.
_DONE_BY = {
    word: verb
    for verb, words in {
        "advance": "advance advanced",
        "default": "default defaulted",
        "die": "died",
        "fail": "fail failed",
        "graduate": "graduated",
        "pass": "pass passed",
        "reoffend": "reoffended",
        "repay": "repaid",
        "survive": "survived",
        "vote": "voted",
    }.items()
    for word in words.split()
}
_NOT_VERBS = frozenset({"expected", "observed", "predicted", "pred", "encoded", "coded"})
_FILLERS = frozenset("applicant application candidate flag got is job loan status was".split())
_MOST_VALUES_NAMED = 3
_HMDA_DENIED = "3"  # In the US mortgage register's column action_taken.


def outcome_words(spec: OutcomeSpec, states: Mapping[Any, State]) -> OutcomeWords:
    """`states` holds the meaning of each of the column's cells."""
    column = spec.column
    good, bad = as_condition(spec.favorable), as_condition(spec.unfavorable)
    if good or bad:
        sides = good or (bad and bad.opposite()), bad or (good and good.opposite())
        return OutcomeWords(column, *(f"have {column} {side}" for side in sides))
    favorable, unfavorable = (
        {
            outcome_key(cell): tidy(cell)
            for cell in sorted(filter(None, states))
            if states[cell] is s
        }
        for s in (State.FAVORABLE, State.UNFAVORABLE)
    )
    if {*favorable, *unfavorable} <= {YES, NO}:
        yes_is_good = YES in favorable or NO in unfavorable
        if yes_is_good and name_key(column) == OUR_DECISION:
            return OutcomeWords(column, DECISION_WORDS.favorable, DECISION_WORDS.unfavorable)
        if verbs := _verbs(column):
            return OutcomeWords(column, *(verbs if yes_is_good else verbs[::-1]))
    dates = {"favorable": unfavorable, "unfavorable": favorable}.get(spec.missing or "", {})
    if not (spec.favorable or spec.unfavorable) and are_dates(dates.values()):
        having = f"have a date in {column}", f"have no date in {column}"
        return OutcomeWords(column, *(having if dates is favorable else having[::-1]))
    if name_words(column) == ["action", "taken"] and {*unfavorable} == {_HMDA_DENIED}:
        return OutcomeWords(column, "are approved", "are denied")
    ours, theirs = _verbs(*favorable.values()), _verbs(*unfavorable.values())
    if verbs := ours or theirs:
        return OutcomeWords(
            column, ours[0] if ours else verbs[1], theirs[0] if theirs else verbs[1]
        )
    if not any(0 < len(side) <= _MOST_VALUES_NAMED for side in (favorable, unfavorable)):
        return OutcomeWords(column)
    return OutcomeWords(
        column, _having(column, favorable, unfavorable), _having(column, unfavorable, favorable)
    )


def score_words(spec: ScoreSpec) -> OutcomeWords:
    """Named for the cutoff too, since a score may be audited at several."""
    if spec.threshold is not None:
        cutoff = number_text(spec.threshold)
        name = f"{spec.column} >= {cutoff}"
        high, low = f"have {name}", f"have {spec.column} < {cutoff}"
    elif spec.top:
        name = f"top {100 * spec.top:g}% of {spec.column}"
        high, low = f"are in the {name}", f"are outside the {name}"
    else:
        side = "above" if spec.higher_is_favorable else "below"
        name = f"{side} the median {spec.column}"
        return OutcomeWords(name, f"are {name}", f"are not {name}")
    return OutcomeWords(name, *((high, low) if spec.higher_is_favorable else (low, high)))


def _verbs(*texts: str) -> tuple[str, str] | None:
    """Such as ("are hired", "are not hired"), if there is one text and it names an act."""
    if len(texts) != 1:
        return None
    words = [word for word in name_words(texts[0]) if word not in _FILLERS]
    if words[:1] in (["not"], ["no"]):
        verbs = _verbs(" ".join(words[1:]))
        return verbs and verbs[::-1]
    text = " ".join(words)
    if text in _DONE_BY:
        return _DONE_BY[text], f"do not {_DONE_BY[text]}"
    is_participle = len(words) == 1 and len(text) > 4 and text.endswith("ed")
    if text in _DONE_TO or (is_participle and text not in _NOT_VERBS):
        done = _DONE_TO.get(text, text)
        return f"are {done}", f"are not {done}"
    return None


def _having(column: str, values: dict[str, str], others: dict[str, str]) -> str:
    if 0 < len(values) <= _MOST_VALUES_NAMED:
        return f"have {column} {' or '.join(map(quoted, values.values()))}"
    return f"do not have {column} {' or '.join(map(quoted, others.values()))}"
