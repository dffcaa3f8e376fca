"""What `preset: lending` fills into a spec: the roles, age 62, and each control group."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from fairaudit.errors import InputError
from fairaudit.infer.columns import fitting, guess_roles
from fairaudit.infer.race_ethnicity import NON_HISPANIC_WHITE
from fairaudit.infer.sexes import MALE, sexes_of
from fairaudit.io.source import Source
from fairaudit.people.cells.groups import MAX_GROUPS
from fairaudit.people.cells.numbers import is_plain_number
from fairaudit.people.cells.spellings import distinct_texts
from fairaudit.presets import hmda
from fairaudit.spec.document import Document
from fairaudit.spec.flags import Flags
from fairaudit.spec.model import AGE_EDGE, ELDERLY, OUTCOME_KEYS
from fairaudit.values import gives_no_answer, is_age, name_key, name_words, value_key
from fairaudit.wording import listing

# The usual control groups, as their words sort. Of several in one column, the earliest wins.
_CONTROL_GROUPS = (
    "hispanic non white",
    "hispanic not white",
    "hispanic latino not or white",
    "white",
    "caucasian",
    "hispanic latino not or",
    "hispanic non",
    "hispanic not",
    "62 under",
)


def is_lending(document: Document) -> bool:
    return name_key(str(document.values.get("preset"))) == "lending"


def complete(source: Source | None, document: Document, flags: Flags) -> list[str]:
    """Fill in all that the user left open, and apply the flags that qualify roles. Returns notes.

    Before the data is open, stand-ins let the rest of the spec say how to open it.
    """
    if not source:
        if _names_every_role(document):
            flags.describe_columns(document)
        else:
            document.values["protected"] = document.values.get("protected") or {"race": {}}
            if not any(map(document.values.get, OUTCOME_KEYS)):
                document.values["prediction"] = hmda.ACTION
        return []
    stated = document.section("protected").values()
    has_bins = any(isinstance(keys, Mapping) and keys.get("bins") for keys in stated)
    notes = hmda.fill_roles(source, hmda.register_fields(source, is_lending=True), document)
    if not _names_every_role(document):
        notes += guess_roles(source, document.values, ELDERLY)
    flags.describe_columns(document, source.names, partial(fitting, source))
    # --born adds the usual bins, unless --bins follows.
    has_own_bins = bool(flags.bins) or (has_bins and not flags.born)
    return notes + _name_control_groups(source, document, has_own_bins)


def _names_every_role(document: Document) -> bool:
    values = document.values
    return bool(values.get("protected") and any(map(values.get, OUTCOME_KEYS)))


def _name_control_groups(source: Source, document: Document, has_own_bins: bool) -> list[str]:
    """Give each attribute a control group, and have the gate compare with it. Returns notes.

    Unless the user `has_own_bins`, age's split for employment gives way to the one for credit.
    """
    protected, lacking = document.section("protected"), []
    for name, given in protected.items():
        if not isinstance(given or {}, Mapping):
            return []  # Building the spec says what is wrong.
        keys = protected[name] = dict(given or {})
        if keys.get("bins") == [AGE_EDGE] and not has_own_bins:
            del keys["bins"]
        if not keys.get("privileged") and not (keys.get("bins") or keys.get("unprivileged")):
            keys["privileged"] = _control_group(source, str(name), keys)
        if not keys.get("privileged"):
            lacking.append(name)
    if len(lacking) == len(protected):
        raise InputError(
            f"A lending review compares with a control group. Name it for {listing(lacking)} with "
            "--privileged COLUMN=VALUE, or under privileged in the spec."
        )
    document.section("gate").setdefault("reference", "privileged")
    if not lacking:
        return []
    return [f"For {listing(lacking)} no control group is named, so it is the best major group."]


def _control_group(source: Source, name: str, keys: Mapping[str, Any]) -> list[str] | str | None:
    if keys.get("born"):
        return f"< {ELDERLY}"
    if keys.get("race"):
        return [NON_HISPANIC_WHITE]
    groups = list(keys.get("probabilities") or [])
    if not groups:
        texts = distinct_texts(source, source.column(name), most=MAX_GROUPS)
        groups = [text for text in texts if not gives_no_answer(value_key(text))]
    numbers = [text for text in groups if is_plain_number(value_key(text))]
    if is_age(name) and 2 * len(numbers) > len(groups):
        return f"< {ELDERLY}" if any(float(value_key(n)) > 17 for n in numbers) else None
    merged = keys.get("merge") or {}
    groups = [*groups, *map(str, merged)]
    by_words = {" ".join(sorted(name_words(group))): group for group in groups}
    usual = [by_words[words] for words in _CONTROL_GROUPS if words in by_words]
    # The names that merge gives outrank the letters that it renames.
    men = [group for group, sex in sexes_of(map(str, merged or groups)).items() if sex == MALE]
    men = men or [group for group, sex in sexes_of(groups).items() if sex == MALE]
    return [*usual, *men][:1] or None
