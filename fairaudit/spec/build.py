"""Checks a document against the model, with errors that give the line and the fix."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from math import isfinite
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec
from msgspec.structs import replace

from fairaudit.estimate.catalog import ROC_AUC
from fairaudit.spec.conflicts import refuse_conflicts
from fairaudit.spec.document import Document, KeyPath
from fairaudit.spec.model import AboutSpec, AmountsSpec, ProtectedSpec, Section, Spec
from fairaudit.values import NO, YES, name_key, name_words, outcome_key
from fairaudit.wording import listing, quoted, suggestion

_PLAIN_NUMBER = "a number with no unit or thousands mark, such as 0.5 or 25000"


def build_spec(document: Document) -> Spec:
    """The checked spec, or an InputError that names the key and its line."""
    for key in ("protected", "prediction", "score", "amount"):
        if isinstance(document.values.get(key), list | tuple | Mapping | str):
            document.section(key)
    spec: Spec = _convert(document.values, Spec, (), document)
    try:
        spec = _spelled_out(spec)
        refuse_conflicts(spec)
    except ValueError as error:
        raise document.error((), str(error)) from error
    return spec


def build_about(document: Document) -> dict[str, str]:
    """The facts under `about` alone, for a command that audits nothing."""
    about = _convert(document.section("about"), AboutSpec, ("about",), document)
    facts: dict[str, str] = msgspec.to_builtins(about)
    return facts


def _spelled_out(spec: Spec) -> Spec:
    """The spec, with each key that another implies."""
    if spec.ll144:
        columns = filter(None, [spec.ll144.sex, spec.ll144.race, spec.ll144.ethnicity])
        known = set(map(name_key, spec.protected))
        more = {name: ProtectedSpec() for name in columns if name_key(name) not in known}
        if not (protected := spec.protected | more):
            raise ValueError("name the columns of sex and race, under ll144 or protected")
        spec = replace(spec, protected=protected, preset=spec.preset or "ll144")
    if spec.preset == "layoff" and spec.applicants and not spec.rejected:
        spec = replace(spec, selected=None, rejected=spec.selected)  # Being selected is the harm.
    if name_key(spec.weight or "") == "none":
        spec = replace(spec, weight=None, unweighted=True)
    if spec.pair_column and spec.score and not spec.has_decision:  # A median would hide gaps.
        amount = AmountsSpec(spec.score.column, spec.score.higher_is)
        spec = replace(spec, amount=spec.amount or amount, score=None, label=None)
    is_about_score = spec.preset == "ll144" or not spec.label or ROC_AUC in spec.scores
    if spec.score and not spec.has_decision and is_about_score:
        spec = replace(spec, score=replace(spec.score, above_median=True))
    return spec


def _convert(value: Any, kind: Any, keys: KeyPath, document: Document) -> Any:
    """The value as the type `kind`. `keys` is where it stands in the document."""
    if kind == dict[str, Any]:
        return parameter(_mapping(value, keys, document))
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        choices = [part for part in parts if part is not NoneType]
        for words in (get_args(part) for part in choices if get_origin(part) is Literal):
            if chosen := [word for word in words if _spelling(word) == _spelling(str(value))]:
                return chosen[0]
        bare_text = str in choices and not _is_list(value)
        return _convert(value, str if bare_text else choices[0], keys, document)
    if origin is list:
        items = value if _is_list(value) else [value]
        return [_convert(item, parts[0], keys, document) for item in items]
    if origin is dict:
        # `sex:` with nothing after it still asks for an audit of sex.
        return {
            str(name): _convert(
                {} if item is None else item, parts[1], (*keys, str(name)), document
            )
            for name, item in _mapping(value, keys, document).items()
            if item is not None or parts[1] is ProtectedSpec
        }
    if isinstance(kind, type) and issubclass(kind, Section):
        return _section(value, kind, keys, document)
    if _is_list(value) or isinstance(value, Mapping) or value is None:
        raise document.error(keys, "expected a single value")
    try:
        return _scalar(value.as_posix() if isinstance(value, PurePath) else str(value), kind)
    except ValueError as error:
        raise document.error(keys, f"got {quoted(value)}, expected {error}") from error


def _section(value: Any, kind: type[Section], keys: KeyPath, document: Document) -> Section:
    if kind.shorthand and not isinstance(value, Mapping):
        value = {kind.shorthand: value}
    fields = _fields(kind)
    given = {}
    for name, item in _mapping(value, keys, document).items():
        here = (*keys, str(name))
        if name not in fields:
            hint = suggestion(str(name), fields, likeness=0)
            raise document.error(here, f"unknown key.{hint} Keys here: {', '.join(fields)}")
        if item is not None:
            given[name] = _convert(item, fields[name].type, here, document)
    for name, field in fields.items():
        if field.required and name not in given:
            raise document.error(keys, f"the key {quoted(name)} is required")
    try:
        return kind(**given)
    except ValueError as error:
        raise document.error(keys, str(error)) from error


@cache
def _fields(kind: type[Section]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.name: field for field in msgspec.structs.fields(kind)}


def _scalar(text: str, kind: Any) -> Any:
    """Raises ValueError with what was expected."""
    if get_origin(kind) is Literal:
        for choice in get_args(kind):
            if _spelling(text) == _spelling(choice):
                return choice
        raise ValueError(f"one of {listing(get_args(kind))}")
    if kind is str:
        if not text.strip():
            raise ValueError('some text (a condition needs quotes: "> 25")')
        return text
    if kind is bool:
        if outcome_key(text) not in (YES, NO):
            raise ValueError("true or false")
        return outcome_key(text) == YES
    try:
        number = float(text)
        if isfinite(number):
            return msgspec.convert(number, kind, strict=False)
    except (ValueError, msgspec.ValidationError):
        pass
    whole = get_origin(kind) is Annotated and get_args(kind)
    raise ValueError(f"a whole number from {whole[1].ge}" if whole else _PLAIN_NUMBER)


def parameter(value: Any) -> Any:
    """A model's parameter, whose type only its library knows, so that its spelling must tell."""
    if isinstance(value, Mapping):
        return {str(name): parameter(item) for name, item in value.items()}
    if _is_list(value):
        return [parameter(item) for item in value]
    text = str(value)
    for kind in (int, float):
        with suppress(ValueError):
            if isfinite(number := kind(text)):
                return number
    return {"true": True, "false": False, "none": None, "null": None}.get(text.lower(), text)


def _spelling(choice: str) -> str:
    return "".join(name_words(choice)) or choice.strip()


def _mapping(value: Any, keys: KeyPath, document: Document) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        example = ", such as {privileged: [White]}" if keys[:1] == ("protected",) else ""
        raise document.error(keys, f"expected keys and their values{example}")
    return value


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple)
