"""Python's keyword arguments: each flag and each key of a spec, under its own name."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from typing import Any

from fairaudit.errors import InputError
from fairaudit.spec.flags import Flags, Numbers, RemedyFlags, Texts, as_cells
from fairaudit.spec.model import GateSpec, MitigateSpec, RemedySpec, Spec
from fairaudit.spec.probing import Probing
from fairaudit.wording import quoted, suggestion

_SECTIONS = {"gate": GateSpec, "mitigate": MitigateSpec, "remedy": RemedySpec}
_ELSEWHERE = {
    "control_features": "strata",
    "sample_params": "sample_weight",
    "pos_label": "favorable",
}
_QUOTE = "'"
# A flag and the next word, which is its value if it is quoted, a placeholder or one of its choices.
_FLAG = re.compile(
    r"(?<![\w-])--([a-z][a-z0-9-]*)"
    r"(?: ('[^']*'|[^\s,]*[A-Z0-9=][^\s]*?|[\w-]+)(?=[,.;:]?(?:\s|$)))?"
)


def read_keywords(keywords: Mapping[str, Any], command: str) -> tuple[dict[str, Any], Flags]:
    """Keys to lay over the spec, and flags. A key of the command's own section needs no nesting."""
    kind = RemedyFlags if command == "remedy" else Flags
    types = {flag.name: flag.type for flag in fields(kind)}
    sections = {
        key: name
        for name in ("gate", command)
        for key in getattr(_SECTIONS.get(name), "__struct_fields__", ())
    }
    keys: dict[str, Any] = {}
    flags: dict[str, Any] = {}
    for name, value in ((name, value) for name, value in keywords.items() if value is not None):
        items = list(value) if _is_many(value) else [value]
        is_nested = any(isinstance(item, Mapping) for item in (value, *items))
        if name in Spec.__struct_fields__ and (is_nested or name not in types):
            keys[name] = keys.get(name, {}) | dict(value) if isinstance(value, Mapping) else value
        elif name in types:
            flags[name] = items if isinstance(value, Iterator) else value
        elif name in sections:
            keys[sections[name]] = {**keys.get(sections[name], {}), name: value}
        else:
            known = [*types, *Spec.__struct_fields__, *sections]
            hint = suggestion(_ELSEWHERE.get(name, name), [*known, "sample_weight"])
            raise InputError(f"{command} has no argument {quoted(name)}.{hint}")
    return keys, as_flags(flags, kind)


def as_flags(keywords: Mapping[str, Any], kind: type[Flags] = Flags) -> Flags:
    """Each value as the command line would give it."""
    types = {flag.name: flag.type for flag in fields(kind)}
    given = {name: value for name, value in keywords.items() if value is not None}
    return kind(**{name: _as_flag(value, types[name]) for name, value in given.items()})


def _is_many(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _as_flag(value: Any, kind: Any) -> Any:
    items = list(value) if _is_many(value) else [value]
    if isinstance(value, Mapping):  # As COLUMN=VALUE.
        pairs = ((key, each if _is_many(each) else [each]) for key, each in value.items())
        items = [f"{key}={item}" for key, each in pairs for item in each]
    texts = list(map(str, items))
    if kind in (Texts, Numbers):
        return texts
    return as_cells(texts) if _is_many(value) else texts[0]


def in_python(message: str) -> str:
    """A message with each flag named as its keyword argument."""
    choices = {flag.name: flag.metadata["metavar"].lower() for flag in fields(RemedyFlags)}
    choices |= {"missing": "exclude|unfavorable|favorable|zero", "out": "", "trust": ""}
    choices |= {flag.name: "" for flag in fields(Probing) if flag.name not in choices}
    choices["per"] = "hour|week|month|year"

    def keyword(match: re.Match[str]) -> str:
        name, value = match[1].replace("-", "_"), match[2] or ""
        if name == "config":
            return f"spec= {value}".strip()
        if name not in choices:
            return match[0]
        is_word = value.islower() and value.replace("-", "").isalpha()
        if is_word and value not in ("none", *choices[name].split("|")):
            return f"{name}= {value}"
        return f"{name}={value if value[:1] in ('', _QUOTE) else repr(value)}"

    message = message.replace("--force (force=True in Python)", "force=True")
    return _FLAG.sub(keyword, re.sub(r"\ba flag\b", "an argument", message))
