"""Loads words.txt, which holds the word lists of every guess."""

from configparser import ConfigParser
from pathlib import Path

from fairaudit.values import NO, YES

_LISTS = ConfigParser()
_LISTS.read_string(Path(__file__).with_name("words.txt").read_text(encoding="utf-8"))


def word_list(name: str) -> frozenset[str]:
    """The words of one list, named as in "persons.id_words"."""
    return frozenset(word.replace("_", " ") for word in _LISTS.get(*name.split(".")).split())


def word_lists(section: str) -> dict[str, frozenset[str]]:
    """Every list of one section, by its name."""
    return {name: word_list(f"{section}.{name}") for name in _LISTS.options(section)}


_ANSWERS = dict.fromkeys(word_list("any.yes"), YES) | dict.fromkeys(word_list("any.no"), NO)


def yes_or_no(key: str) -> str:
    """YES or NO for such an outcome key in another language, and any other key unchanged."""
    return _ANSWERS.get(key, key)
