"""The cases: texts with placeholders, each within the prompt."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fairaudit.errors import InputError
from fairaudit.io.source import Source
from fairaudit.probes.names import NAME_FIELDS, PRONOUNS, texts_of
from fairaudit.values import name_key
from fairaudit.wording import counted, quoted, suggestion

_PLACEHOLDER = re.compile(r"\{\{? *([^\W\d][\w /-]{0,60}?) *\}\}?")
_KEYS = (*NAME_FIELDS, *PRONOUNS)
_TEXT = "text"  # The prompt's placeholder for the case.


class Case(NamedTuple):
    number: int  # Of its row.
    parts: list[str]  # Plain text and placeholders in turn.
    strata: list[str]

    @property
    def keys(self) -> set[str]:
        return set(map(name_key, self.parts[1::2]))

    def under(self, fields: Mapping[str, str]) -> str:
        """The text for one name. {He} gives He or She."""
        parts = list(self.parts)
        for place in range(1, len(parts), 2):
            word = fields[key := name_key(parts[place])]
            is_capital = key in PRONOUNS and parts[place][0].isupper()
            parts[place] = word.capitalize() if is_capital else word
        return "".join(parts)


def read_cases(
    source: Source, text: str, prompt: str, strata: Sequence[str]
) -> tuple[list[Case], list[str]]:
    """The cases, and a note on each kind of row that is none."""
    column = source.column(text).name
    asked = set(map(name_key, _PLACEHOLDER.findall(prompt)))
    if asked.isdisjoint((_TEXT, name_key(column))):
        prompt = f"{prompt.rstrip()}\n\n{{{_TEXT}}}".lstrip()
    quoted_columns = [key for key in asked - {*_KEYS, _TEXT} if source.has_column(key)]
    rows = texts_of(source, [column, *quoted_columns, *strata])
    cases: dict[tuple[str, ...], Case] = {}
    for number, (own, *cells) in enumerate(rows, 1):
        if own.strip():
            values = dict(zip(quoted_columns, cells, strict=False)) | {_TEXT: own}
            parts = _split(_filled(prompt, values), f"Case {number} of {source.name}")
            cases.setdefault(tuple(parts), Case(number, parts, cells[len(quoted_columns) :]))
    if not cases:
        raise InputError(f"Column {quoted(column)} of {source.name} holds no cases.")
    blank = sum(not own.strip() for own, *_ in rows)
    others = {"with no text": blank, "whose case stands above": len(rows) - blank - len(cases)}
    notes = [f"Left out {counted(n, 'row')} {why}." for why, n in others.items() if n]
    return list(cases.values()), notes


def _filled(prompt: str, values: Mapping[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: values.get(name_key(found[1]), found[0]), prompt)


def _split(text: str, where: str) -> list[str]:
    """Other braces stay, as in code or JSON. A case that shows no name would pass any model."""
    parts, start = [], 0
    for found in _PLACEHOLDER.finditer(text):
        if (key := name_key(found[1])) in _KEYS:
            parts += [text[start : found.start()], found[1]]
            start = found.end()
        elif key == "her":
            raise InputError(f"{where} holds {found[0]}. Write {{his/her}} or {{him/her}}.")
        elif hint := suggestion(key, (name.replace(" ", "_") for name in NAME_FIELDS), 0.75):
            raise InputError(f"{where} holds {found[0]}, which is no placeholder.{hint}")
    if not any(name_key(part) in NAME_FIELDS for part in parts[1::2]):
        raise InputError(f"{where} has no {{name}}. Write that in place of the person's name.")
    return [*parts, text[start:]]
