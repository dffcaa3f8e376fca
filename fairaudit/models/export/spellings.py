"""Regular expressions for every spelling of a value, since ONNX cannot call `value_key`.

ONNX's own lower-casing needs a system locale, which small containers lack.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from fairaudit.people.cells.numbers import is_plain_number
from fairaudit.values import INVISIBLE, TRUTH_WORDS

_SPACES = "".join(char for char in map(chr, range(0x3001)) if char.isspace())
_HIDDEN = f"[{INVISIBLE}]*"
_PADDING = f"[{_SPACES}{INVISIBLE}]*"
_LONGEST_FOLD = 3  # The ligature ffi.


def spellings(keys: Iterable[str], truth_words: bool) -> str:
    """An RE2 pattern for the cells with one of these keys, by `outcome_key` or `value_key`."""
    keys = set(keys)
    if truth_words:
        keys -= set(TRUTH_WORDS)
        keys |= {word for word, key in TRUTH_WORDS.items() if key in keys}
    return f"{_PADDING}(?:{'|'.join(map(_pattern, sorted(keys)))}){_PADDING}"


def _pattern(key: str) -> str:
    if is_plain_number(key):
        return _number(key)
    guard = "'?" if key.startswith(("=", "+", "@", "-")) else ""
    full_stop = r"\.?" if key[-1:].isalpha() else ""
    return guard + _HIDDEN.join(_letters(key)) + full_stop


def _number(key: str) -> str:
    """A pattern for every spelling of a number: '1.5' is also '+01.50' and '1,5'."""
    whole, _, fraction = key.removeprefix("-").partition(".")
    sign = "'?-" if key.startswith("-") else "(?:'?+)?"
    if key == "0":
        sign = "(?:'?+|'?-)?"
    endings = [f".{fraction}0*", *([] if fraction else [""])]
    endings += [f",{fraction.ljust(digits, '0')}" for digits in (1, 2) if len(fraction) <= digits]
    # So far digits, signs and marks stand for themselves. Each has a full-width form too.
    pattern = f"{sign}0*{whole}(?:{'|'.join(endings)})"
    return re.sub("[0-9.,+-]", lambda match: _letter(match[0]), pattern)


def _letters(key: str) -> Iterator[str]:
    """A pattern for each letter, or for each run of them that one character can stand for."""
    while key:
        size = next((n for n in range(_LONGEST_FOLD, 1, -1) if key[:n] in _folded_from()), 1)
        run, key = key[:size], key[size:]
        apart = _HIDDEN.join(map(_letter, run))
        yield apart if len(run) == 1 else f"(?:{apart}|{_any_of(_folded_from()[run])})"


def _letter(char: str) -> str:
    if char == " ":
        return f"[{_SPACES}]{_PADDING}"
    whole = _any_of([char, *_folded_from().get(char, [])])
    parts = unicodedata.normalize("NFD", char)  # As macOS writes an accent: after its letter.
    return whole if parts == char else f"(?:{whole}|{''.join(map(_letter, parts))})"


def _any_of(chars: list[str]) -> str:
    return (
        "[" + "".join(char if char.isalnum() else rf"\x{{{ord(char):x}}}" for char in chars) + "]"
    )


@cache
def _folded_from() -> dict[str, list[str]]:
    """The other characters that `value_key` turns into each text: 'ss' comes from 'ß'."""
    sources = defaultdict(list, {"'": ["\u2019"]})
    for char in map(chr, range(0x10000)):
        folded = unicodedata.normalize("NFKC", char).casefold()
        # Signs for units, such as one for "ms", would hide the "ss" that overlaps them.
        if folded != char and (len(folded) == 1 or len(char.casefold()) > 1):
            sources[folded].append(char)
    return dict(sources)
