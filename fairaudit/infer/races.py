"""Which category of the US EEO-1 report a value of race or ethnicity stands for."""

import re

from fairaudit.infer.words import word_list, yes_or_no
from fairaudit.values import NO, YES, name_words, outcome_key

HISPANIC = "Hispanic or Latino"
# Each category, and a pattern for the words that files use for it.
RACES = {
    HISPANIC: "(hispanic ?)?(latin(o|a|x|e|o a))?",
    "White": "white|caucasian|white caucasian",
    "Black or African American": "(black ?)?(african american)?",
    "Native Hawaiian or Pacific Islander": "(native hawaiian ?)?((other )?pacific islander)?"
    "|nho?pi",
    "Asian": "asian( american)?",
    "Native American or Alaska Native": "((native american|american indian) ?)?(alaskan? native)?"
    "|aian",
    "Two or More Races": "(two|2) more( races)?|multi ?racial",
}
RACE_VALUES = word_list("races.race_values")
_NOT_HISPANIC = re.compile(r"\b(not|non) ?(hispanic|latino)( latin[oax])?\b")


def race_category(value: str) -> str | None:
    """The EEO-1 category that a value stands for, if it is recognised."""
    text = " ".join(_NOT_HISPANIC.sub("", _plain(value)).split())
    matches = (name for name, pattern in RACES.items() if re.fullmatch(pattern, text))
    return next(matches, None) if text else None


def hispanic_groups(groups: list[str]) -> set[int] | None:
    """The places of the answers that say Hispanic or Latino. None if they are not understood."""
    answers = [yes_or_no(outcome_key(group)) for group in groups]
    if set(answers) <= {YES, NO}:
        return {index for index, answer in enumerate(answers) if answer == YES}
    hispanic = {index for index, group in enumerate(groups) if race_category(group) == HISPANIC}
    says_nobody = any(_NOT_HISPANIC.search(_plain(group)) for group in groups)
    return hispanic if hispanic or says_nobody else None


def _plain(value: str) -> str:
    return " ".join(word for word in name_words(value) if word not in ("or", "and"))
