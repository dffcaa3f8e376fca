"""What a feature's name or values show it to be: an id, people's names, a decision or a place."""

import re
from collections.abc import Collection, Sequence

from fairaudit.infer.persons import ID_WORDS, NUMBER_WORDS, PERSONAL_IDS, PERSONS
from fairaudit.infer.words import word_list
from fairaudit.values import name_key, name_words

_PLACES_AND_JOBS = word_list("features.places_and_jobs")
_DECISIONS = word_list("features.decisions")
_BESIDE_A_DECISION = word_list("features.beside_a_decision")
_ID_NAMES = word_list("features.id_names")
_PEOPLE = PERSONS | word_list("features.officials")
_THINGS = word_list("features.things")
_GIVEN_NAMES = word_list("features.given_names")
# That list knows only some people's names. Hardly any list of places or jobs reaches this share.
_NAMED_SHARE = 0.2
_FEWEST_NAMES = 3
_FEW_KINDS = 12  # A column such as `customer` with so few levels may hold kinds of people.
_PROPER_SHARE = 0.65
_WORD = re.compile(r"[a-z]{2,}|[^\W\da-z_]+")  # The one letter of a code such as A11 is none.
_EMAIL = re.compile(r"\S+@\S+\.\w+")


def is_place_or_job(name: str) -> bool:
    return not _PLACES_AND_JOBS.isdisjoint(name_words(name))


def names_a_decision(name: str) -> bool:
    words = set(name_words(name)) - _BESIDE_A_DECISION
    return len(words) == 1 and words <= _DECISIONS


def is_named_like_id(name: str) -> bool:
    words = name_words(name)
    if not words or words[0] in ("has", "is"):
        return False
    is_id = words[0] in ("id", "unnamed") or words[-1] in ID_WORDS | PERSONAL_IDS
    return is_id or " ".join(words) in _ID_NAMES


def ends_like_id(name: str) -> bool:
    """Whether it would be an id if no value repeated, as `loanno` would."""
    return name_key(name).endswith(("id", "code", *NUMBER_WORDS))


def names_people(name: str, levels: Sequence[str]) -> bool:
    """Whether a text column's levels are people, going by its header or by the levels."""
    levels = [level for level in levels if level]
    if _has_role(name) and (len(levels) > _FEW_KINDS or "name" in name_words(name)):
        return True
    sample = levels[:: len(levels) // 500 + 1]
    named = sum(
        bool(_EMAIL.fullmatch(level) or _GIVEN_NAMES.intersection(name_words(level)))
        for level in sample
    )
    return named >= max(_FEWEST_NAMES, _NAMED_SHARE * len(sample))


def could_name_people(name: str, levels: Sequence[str], spellings: Collection[str]) -> bool:
    """Whether the levels are many words or proper nouns, and the header does not say of what."""
    if _last_word(name) in _THINGS:
        return names_people(name, levels)
    levels = [level for level in levels if level]
    words = {word for level in levels for word in _WORD.findall(level)}
    if len(words) <= min(len(levels) / 2, 2):  # "Step 1" and "Step 2" have one between them.
        return False
    proper = sum(map(_is_proper_noun, spellings))
    return len(levels) > _FEW_KINDS or _has_role(name) or proper > _PROPER_SHARE * len(levels)


def _last_word(name: str) -> str:
    return ["", *(word for word in name_words(name) if word != "name")][-1]


def _has_role(name: str) -> bool:
    return _last_word(name) in (*_PEOPLE, "by")


def _is_proper_noun(text: str) -> bool:
    """Whether every word of four or more letters is capitalised, or the script has no capitals."""
    return not text.islower() and not any(w[0].islower() for w in re.findall(r"\w{4,}", text))
