"""Recognises columns that hold a protected characteristic, or a probability of one."""

from collections.abc import Mapping

import numpy as np

from fairaudit.infer.columns import describes_person
from fairaudit.infer.sexes import SEX_NAMES, SEX_VALUES
from fairaudit.models.columns import Categories, Values
from fairaudit.values import is_age, name_key, name_words

# Any one of these in a column's name shows the characteristic.
_NAMED_BY = {
    "sex": " ".join(
        [*SEX_NAMES, "female male woman women transgender pregnant pregnancy maternity"]
    ),
    "race or ethnicity": "race racial rac1p ethnic ethnicity hisp hispanic latino minority caste",
    "religion": "religion religious",
    "marital status": "marital married divorced widowed",
    "national origin": "nationality citizen citizenship nativity immigrant ancestry birthplace",
    "disability": "disability disabled",
    "veteran status": "veteran",
    "sexual orientation": "lgbt lgbtq sexuality",
}
_PHRASES = {
    "national origin": "national origin, native country, country of birth, birth country, "
    "country of origin, place of birth, foreign born, foreign worker, immigration status, "
    "preferred language, primary language, native language, language preference, mother tongue",
    "receipt of public assistance": "public assistance",
    "marital status": "civil status, personal status",
    "sexual orientation": "sexual orientation",
}
# The American Community Survey's names.
_CENSUS_NAMES = {
    "marital status": "mar msp",
    "national origin": "cit pobp",
    "disability": "dis dear deye dphy drem dvet",
}
# Beside these a name is about something else, as `sex_offense_count` is.
_OTHER_SUBJECTS = frozenset(
    "crime crimes insurance offence offences offender offense offenses premium senior".split()
)
# A column with this many of these words as its values holds the characteristic, whatever its name.
_VALUES = [
    ("sex", 2, " ".join(SEX_VALUES)),
    ("sex", 2, "mr mrs ms miss"),
    ("sex and marital status", 2, "husband wife"),
    ("race or ethnicity", 3, "african asian black caucasian hispanic latino white"),
    ("race or ethnicity", 2, "african asian caucasian hispanic latino"),
    ("religion", 2, "buddhist catholic christian hindu jewish muslim protestant sikh"),
    ("marital status", 2, "married divorced widowed single unmarried"),
]
_MOST_GROUPS = 30  # Among more values, a few such words are chance, as in a list of surnames.

_RACES = frozenset("aapi afam african aian asian black caucasian nonwhite white".split())
# These name a race only beside columns that plainly do: `p_other` beside `p_black`.
_FURTHER_RACES = frozenset("api mult multi multiple multiracial native other prace".split())
_PROBABILITY_WORDS = frozenset(
    "bifsg bisg est estimated frac inferred likelihood p pct percent percentage pr pred predicted "
    "prob proba probability proportion proxy share".split()
)
_FILLERS = frozenset(
    "alone american applicant being blkgrp block borrower county flag geo group ind is name "
    "neighborhood nh non of pop population score surname tract zcta zip".split()
)
_BIRTH_WORDS = frozenset({"birthdate", "birthyear", "dob", "yob"})


def protected_characteristics(columns: Mapping[str, Values]) -> dict[str, str]:
    """What each such column holds, such as "sex" or "a probability of race or ethnicity".

    Age is not among them; see `holds_age`.
    """
    characteristics = {}
    has_races = any(_is_race_column(name, _RACES) for name in columns)
    for name, values in columns.items():
        held = _by_name(name) or _by_values(values)
        if has_races and _is_race_column(name, _RACES | _FURTHER_RACES):
            held = "race or ethnicity"
        if held:
            is_estimate = _words(name) & _PROBABILITY_WORDS
            characteristics[name] = f"a probability of {held}" if is_estimate else held
    return characteristics


def holds_age(name: str) -> bool:
    """Whether the name shows a person's age, an age band or a year of birth."""
    words = _words(name)
    if words & _BIRTH_WORDS or words in ({"birth", "year"}, {"year", "of", "birth"}):
        return True
    return is_age(name) or (describes_person(name) and "age" in words)


def _words(name: str) -> set[str]:
    return {word.strip("0123456789") for word in name_words(name)} - {""}


def _by_name(name: str) -> str | None:
    words, spaced = _words(name), f" {' '.join(name_words(name))} "
    if words & _OTHER_SUBJECTS:
        return None
    for held, telling in _NAMED_BY.items():
        if words.intersection(telling.split()):
            return held
    for held, phrases in _PHRASES.items():
        if any(f" {phrase} " in spaced for phrase in phrases.split(", ")):
            return held
    for held, names in _CENSUS_NAMES.items():
        # Only in the survey's capitals: `Mar` is more often a month.
        if name.isupper() and name_key(name) in names.split():
            return held
    if describes_person(name) and not holds_age(name):
        return "a protected characteristic"
    return None


def _by_values(values: Values) -> str | None:
    if not isinstance(values, Categories):
        return None
    present = np.flatnonzero(np.bincount(values.codes))
    if len(present) > _MOST_GROUPS:
        return None
    first_words = {word for code in present for word in name_words(values.levels[code])[:1]}
    for held, fewest, telling in _VALUES:
        if len(first_words.intersection(telling.split())) >= fewest:
            return held
    return None


def _is_race_column(name: str, races: frozenset[str]) -> bool:
    """Whether the name is of a race: `p_black` and `is_white` are, `white_collar` is not."""
    words = _words(name)
    return bool(words & races) and words <= races | _PROBABILITY_WORDS | _FILLERS
