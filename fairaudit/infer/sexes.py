"""Which of a column's values mean male and female."""

from collections.abc import Iterable

from fairaudit.infer.words import word_list
from fairaudit.values import value_key

MALE, FEMALE = "Male", "Female"
_MEN = word_list("sexes.men")
_WOMEN = word_list("sexes.women")
SEX_VALUES = dict.fromkeys(_MEN, MALE) | dict.fromkeys(_WOMEN, FEMALE)
SEX_NAMES = word_list("sexes.sex_names")
# The initials of male and female, where they mean one thing. H and M do not: M is for mujer.
_INITIALS = (("m", "f"), ("m", "w"), ("h", "f"))
_FURTHER_INITIALS = word_list("sexes.further_initials")


def sexes_of(values: Iterable[str]) -> dict[str, str]:
    """MALE or FEMALE for each value that is plain. A letter is so only if the others fit it."""
    keys = {value: value_key(value) for value in values}
    letters = {key for key in keys.values() if len(key) == 1 and key.isalpha()} - _FURTHER_INITIALS
    meanings = dict(SEX_VALUES)
    has_women = FEMALE in map(SEX_VALUES.get, keys.values())
    for male, female in _INITIALS:
        if letters <= {male, female} and (female in letters or has_women):
            meanings |= {male: MALE, female: FEMALE}
            break
    return {value: meanings[key] for value, key in keys.items() if key in meanings}


def holds_both_sexes(keys: Iterable[str]) -> bool:
    """Whether some value keys spell out both men and women."""
    return {MALE, FEMALE} <= set(map(SEX_VALUES.get, keys))
