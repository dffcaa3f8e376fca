"""The names that stand for each group, and what each fills a case's placeholders with."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from fairaudit.errors import InputError
from fairaudit.infer.sexes import FEMALE, MALE, sexes_of
from fairaudit.io.opening import Data, open_source
from fairaudit.io.source import ReadOptions, Source
from fairaudit.values import name_key, tidy, value_key
from fairaudit.wording import counted, listing, quoted

CENSUS_NAMES = Path(__file__).with_name("names.csv")
NAME_FIELDS = ("name", "first name", "last name", "email")
# A placeholder is any of a row's words, or both sexes' with a slash. But "her" has two senses.
_PRONOUNS = (
    ("he", "she", "they"),
    ("him", "her", "them"),
    ("his", "her", "their"),
    ("himself", "herself", "themselves"),
    ("Mr", "Ms", "Mx"),
)
PRONOUNS = {
    key.lower(): {MALE: male, FEMALE: female}
    for male, female, neutral in _PRONOUNS
    for key in (male, female, neutral, f"{male}/{female}", f"{female}/{male}")
    if key != "her"
}


class Name(NamedTuple):
    groups: tuple[str, ...]
    fields: dict[str, str]  # By a placeholder's key.


class Names(NamedTuple):
    attributes: list[str]
    by_group: dict[tuple[str, ...], list[Name]]
    notes: list[str]
    files: list[Path]


def read_names(data: Data | None, protected: Sequence[str], used: Collection[str]) -> Names:
    """`used` has the keys of the placeholders that the cases hold."""
    with open_source(CENSUS_NAMES if data is None else data, ReadOptions(NAME_FIELDS)) as source:
        own = [key for key in NAME_FIELDS if source.has_column(key)]
        if "name" not in own and "first name" not in own:
            raise InputError(f"{source.name} needs a column called name, beside those of groups.")
        others = [name for name in source.names if name_key(name) not in NAME_FIELDS]
        usual = [name for name in others if name_key(name) in ("race", "sex")]
        sexed = [name for name in others if name_key(name) in ("sex", "gender")]
        chosen = protected or (usual if len(usual) == 2 else others)
        attributes = [source.column(name).name for name in chosen]
        if not attributes:
            raise InputError(f"{source.name} needs a column of groups, such as race or sex.")
        rows = texts_of(source, [*own, *attributes, *sexed[:1]])
    rows = [[tidy(cell) for cell in row] for row in rows if any(map(tidy, row))]
    sexes = sexes_of(row[-1] for row in rows) if sexed else {}
    spelling: dict[tuple[int, str], str] = {}
    by_group: dict[tuple[str, ...], dict[tuple[str, ...], Name]] = {}
    for row in rows:
        fields, cells = _fields(dict(zip(own, row, strict=False))), row[len(own) :]
        if not (fields["name"] and all(cells[: len(attributes)])):
            raise InputError(f"In {source.name}, the row {listing(row)} has a blank. Fill it in.")
        if row[-1] in sexes:
            fields |= {key: words[sexes[row[-1]]] for key, words in PRONOUNS.items()}
        for key in sorted(set(used) - fields.keys()):
            raise InputError(
                f"The cases hold {{{key}}}, and {source.name} does not say whether "
                f"{quoted(fields['name'])} is male or female. Give it a column sex."
            )
        pairs = enumerate(cells[: len(attributes)])
        groups = tuple(spelling.setdefault((n, value_key(cell)), cell) for n, cell in pairs)
        # Two names that a case shows alike are one name, and must not count as two.
        shown = tuple(value_key(fields[key]) for key in NAME_FIELDS if key in used)
        by_group.setdefault(groups, {}).setdefault(shown, Name(groups, fields))
    for place, attribute in enumerate(attributes):
        if len({groups[place] for groups in by_group}) < 2:
            raise InputError(
                f"{source.name} has under two groups of {quoted(attribute)}. Add one, or choose "
                "the columns of groups with --protected."
            )
    repeats = len(rows) - sum(map(len, by_group.values()))
    notes = [f"Left out {counted(repeats, 'name')} that the cases would show twice."] * bool(
        repeats
    )
    listed = {groups: list(by_group[groups].values()) for groups in sorted(by_group)}
    return Names(attributes, listed, notes, source.files)


def texts_of(source: Source, names: Sequence[str]) -> list[list[str]]:
    """Some columns of every row, with a blank as empty text."""
    texts = ", ".join(f"coalesce({source.column(name).as_text()}, '')" for name in names)
    return list(map(list, source.rows(f"SELECT {texts} FROM people")))


def _fields(given: dict[str, str]) -> dict[str, str]:
    """With each part that the file leaves out made from the others."""
    name = (
        given.get("name") or f"{given.get('first name', '')} {given.get('last name', '')}".strip()
    )
    first, last = name.partition(" ")[0], name.rpartition(" ")[2]
    plain = re.sub(r"[^\w ]", "", unicodedata.normalize("NFKD", name)).lower()
    made = name, first, last, f"{plain.replace(' ', '.')}@example.com"
    return {key: given.get(key) or part for key, part in zip(NAME_FIELDS, made, strict=True)}
