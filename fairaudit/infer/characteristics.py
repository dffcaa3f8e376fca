"""Recognises columns that hold a protected characteristic, or a probability of one."""

from collections.abc import Collection, Mapping

from fairaudit.infer.columns import MOST_GROUPS, describes_person, is_birth_date
from fairaudit.infer.races import RACE_VALUES
from fairaudit.infer.sexes import SEX_NAMES, SEX_VALUES
from fairaudit.infer.words import word_list, word_lists
from fairaudit.spec.probabilities import PROBABILITY_WORDS
from fairaudit.values import name_key, name_words, unnumbered_words

_RACE = "race or ethnicity"
_NAMED_BY = word_lists("named_by")
_NAMED_BY["sex"] |= SEX_NAMES
_CENSUS_NAMES = word_lists("census_names")
_VALUES = word_lists("held_values")
_VALUES["sex"] |= set(SEX_VALUES)
_OTHER_SUBJECTS = word_list("characteristics.other_subjects")
_RACES = word_list("characteristics.races")
_RACE_WORDS = _RACES | word_list("characteristics.race_words")
_FURTHER_RACES = word_list("characteristics.further_races")
_ESTIMATES = PROBABILITY_WORDS | word_list("characteristics.estimates")
_FILLERS = word_list("characteristics.fillers")
_PROXY_INPUTS = word_list("characteristics.proxy_inputs")


def protected_characteristics(columns: Mapping[str, Collection[str]]) -> dict[str, str]:
    """What each such column holds, such as "sex" or "a probability of race or ethnicity".

    `columns` has the values of each column of text. Age is not among them; see `holds_age`.
    """
    characteristics = {}
    has_races = any(_is_race_column(name, _RACES) for name in columns)
    for name, values in columns.items():
        held = _by_name(name) or _by_values(values)
        if has_races and _is_race_column(name, _RACES | _FURTHER_RACES):
            held = _RACE
        if held:
            is_estimate = _ESTIMATES.intersection(unnumbered_words(name))
            characteristics[name] = f"a probability of {held}" if is_estimate else held
    return characteristics


def holds_age(name: str) -> bool:
    """Whether the name shows a person's age, an age band or a year of birth."""
    words = set(unnumbered_words(name))
    return is_birth_date(name) or (describes_person(name) and bool(words & {"age", "agep"}))


def is_race_probability(name: str) -> bool:
    """Whether a column is named as p_black or bisg_hispanic is."""
    words = set(name_words(name))
    return bool(words & PROBABILITY_WORDS and words & _RACE_WORDS)


def is_proxy_input(name: str) -> bool:
    """Whether a column is named like a surname or a small area, which probabilities come from."""
    words = unnumbered_words(name)
    return bool(_PROXY_INPUTS & {*words, "".join(words[-2:])})


def _by_name(name: str) -> str | None:
    words = unnumbered_words(name)
    if _OTHER_SUBJECTS.intersection(words):
        return None
    for held, phrases in _NAMED_BY.items():
        if any(f" {phrase} " in f" {' '.join(words)} " for phrase in phrases):
            return held
    for held, names in _CENSUS_NAMES.items():
        # Only in the survey's capitals: `Mar` is more often a month.
        if name.isupper() and name_key(name) in names:
            return held
    return "a protected characteristic" if describes_person(name) and not holds_age(name) else None


def _by_values(values: Collection[str]) -> str | None:
    if len(values) > MOST_GROUPS:  # A few such words are then chance, as among surnames.
        return None
    first_words = {word for value in values for word in name_words(value)[:1]}
    if len(first_words & (RACE_VALUES | _VALUES[_RACE])) > 2:  # Two could be colours.
        return _RACE
    return next((held for held, words in _VALUES.items() if len(first_words & words) > 1), None)


def _is_race_column(name: str, races: frozenset[str]) -> bool:
    """Whether the name is of a race: `p_black` and `is_white` are, `white_collar` is not."""
    words = set(unnumbered_words(name))
    return bool(words & races) and words <= races | _ESTIMATES | _FILLERS
