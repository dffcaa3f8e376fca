"""Which of a column's values mean male and female."""

from collections.abc import Iterable

from fairaudit.values import value_key

MALE, FEMALE = "Male", "Female"
_WORDS = {
    **dict.fromkeys("hombre homme male males man mann männlich men uomo".split(), MALE),
    **dict.fromkeys(
        "donna female females femme frau mujer vrouw weiblich woman women".split(), FEMALE
    ),
}
# The initials of male and female, where they mean one thing. H and M do not: M is for mujer.
_INITIALS = (("m", "f"), ("m", "w"), ("h", "f"))
_FURTHER_INITIALS = frozenset("dnotux")  # Diverse, non-binary, other, trans, unknown.


def sexes_of(values: Iterable[str]) -> dict[str, str]:
    """MALE or FEMALE for each value that is plain. A letter is so only if the others fit it."""
    keys = {value: value_key(value) for value in values}
    letters = {key for key in keys.values() if len(key) == 1 and key.isalpha()} - _FURTHER_INITIALS
    meanings = dict(_WORDS)
    has_women = FEMALE in map(_WORDS.get, keys.values())
    for male, female in _INITIALS:
        if letters <= {male, female} and (female in letters or has_women):
            meanings |= {male: MALE, female: FEMALE}
            break
    return {value: meanings[key] for value, key in keys.items() if key in meanings}
