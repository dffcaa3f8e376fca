"""Which columns a model may learn from."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from fairaudit.errors import InputError
from fairaudit.infer.columns import WEIGHT_NAMES
from fairaudit.infer.features import could_name_people, ends_like_id, is_named_like_id, names_people
from fairaudit.io.source import Column, Source
from fairaudit.models.columns import Categories, Feature, Values
from fairaudit.models.dataset import Dataset
from fairaudit.spec.model import Spec
from fairaudit.values import name_key
from fairaudit.wording import CHECK, listing, quoted

_OUR_OUTPUTS = {f"fair {word}" for word in ("decision", "score", "prediction", "label", "weight")}
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[a-z]{3})[-/. ](\d\d){1,2})([ t]\d.*)?"
)
_FEWEST_IDS = 20  # Fewer values may all differ by chance.
_SURELY_IDS = 1000  # Among more whole numbers, a real quantity would repeat.


class ColumnKinds(NamedTuple):
    features: list[str]
    identifiers: list[str]
    dates: list[str]
    unquoted: list[str]  # The features whose levels no model or report may spell out.


def candidate_columns(source: Source, spec: Spec, with_identifiers: bool = True) -> list[Column]:
    """The columns to load as features or identifiers. None has a role in the audit."""

    def columns(names: Iterable[str]) -> set[Column]:
        return {source.column(name) for name in names if source.has_column(name)}

    roles = columns([*spec.role_columns, *([spec.construct.column] if spec.construct else [])])
    # These are never read, so they may be repeated, or absent from some files.
    unwanted = {c.name for name in spec.features.exclude for c in source.columns_named(name)}
    excluded = set(roles)
    if spec.features.include is None:
        # A filter's column is often an outcome, such as a withdrawal.
        excluded |= columns([*spec.keep, *spec.drop])
        unfit = WEIGHT_NAMES | _OUR_OUTPUTS | {""}
        wanted = [name for name in source.names if name not in unwanted]
        named = [source.column(name) for name in wanted if name_key(name) not in unfit]
    else:
        named = [source.column(name) for name in spec.features.include]
        allowed = columns(spec.protected if spec.mitigate.protected_in_deployment else [])
        if leaks := [column.name for column in named if column in roles - allowed]:
            raise InputError(
                f"features.include names {listing(leaks)}, but outcomes, weights and (unless "
                "protected_in_deployment is true) protected columns are no features. Remove them."
            )
    brought_back = [source.column(name) for name in spec.features.allow]
    if with_roles := [column.name for column in brought_back if column in roles]:
        raise InputError(
            f"features.allow names {listing(with_roles)}, but outcomes, weights and the audited "
            "attributes are no features. Remove them. To let a model read the attributes, set "
            "mitigate.protected_in_deployment."
        )
    excluded -= set(brought_back)
    usable = [
        column
        for column in dict.fromkeys([*named, *brought_back])
        if column not in excluded and column.name not in unwanted
    ]
    if not with_identifiers:
        asked = requested_features(spec)
        return [c for c in usable if name_key(c.name) in asked or not _named_like_id(c.name, spec)]
    whole = [column.name for column in source.columns if not column.fault]
    ids = [name for name in whole if _named_like_id(name, spec) and whole.count(name) == 1]
    return usable + [c for c in map(source.column, ids) if c not in usable and c not in roles]


def requested_features(spec: Spec) -> set[str]:
    """The name keys of the features that the spec asks for."""
    asked = {name_key(name) for name in [*(spec.features.include or []), *spec.features.allow]}
    return asked - {name_key(name) for name in spec.features.exclude}


def named_number(people: Dataset, features: list[str], name: str, named_by: str) -> str:
    """The numeric feature that the spec means by `name`."""
    numeric = {name_key(feature): feature for feature in people.numbers(features)}
    if name_key(name) not in numeric:
        raise InputError(
            f"{named_by} names {quoted(name)}, which is no numeric feature. Those are "
            f"{listing(numeric.values(), 40)}."
        )
    return numeric[name_key(name)]


def column_kinds(people: Dataset, spec: Spec) -> ColumnKinds:
    """Sort the loaded columns into features, identifiers and dates."""
    rows = np.unique(people.row, return_index=True)[1]
    columns = (people.take(rows) if len(rows) < len(people) else people).columns
    kinds = ColumnKinds([], [], [], [])
    for name, values in columns.items():
        if (
            is_identifier(name, values, spec)
            or name == people.person_column
            or _never_repeats(name, values)
        ):
            kinds.identifiers.append(name)
        elif isinstance(values, Categories) and _are_dates(values.levels):
            kinds.dates.append(name)  # New people's dates are ones that training never saw.
        else:
            kinds.features.append(name)
            if is_unquoted(name, values, spec):
                kinds.unquoted.append(name)
    return kinds


def is_identifier(name: str, values: Values, spec: Spec) -> bool:
    """Whether it holds ids or people. One that the spec asks for, such as branch_id, is none."""
    is_people = isinstance(values, Categories) and names_people(name, values.levels)
    asked = name_key(name) in requested_features(spec)
    return (is_people or _named_like_id(name, spec)) and not asked


def is_unquoted(name: str, values: Values, spec: Spec) -> bool:
    """Whether a column's levels must be kept out of models and reports."""
    if not isinstance(values, Categories) or name_key(name) in map(name_key, spec.features.allow):
        return False
    return could_name_people(name, values.levels, values.spellings.values())


def unquoted_note(names: list[str]) -> str:
    return (
        f"The values of {listing(names)} could be people's names, so they are hashed in a model, "
        "and elsewhere numbered in sorted order. To spell them out, use features.allow."
    )


def feature_notes(kinds: ColumnKinds, described: Mapping[str, Feature]) -> Iterator[str]:
    """The report's notes on which columns were used, and which were left out."""
    yield f"Features: {listing(kinds.features, 20)}."
    if others := [*kinds.identifiers, *kinds.dates]:
        yield f"Identifiers and dates are no features: {listing(others)}."
    if unquoted := [name for name in kinds.unquoted if name in kinds.features]:
        yield unquoted_note(unquoted)
    if mixed := [name for name in kinds.features if described[name].holds_words]:
        yield f"{CHECK}Text among the numbers of {listing(mixed)} was read as missing."


def _named_like_id(name: str, spec: Spec) -> bool:
    return is_named_like_id(name) or bool(spec.join and name_key(name) == name_key(spec.join.id))


def _are_dates(levels: list[str]) -> bool:
    some = [level for level in levels[:200] if level]
    return 2 * sum(bool(_DATE.fullmatch(level)) for level in some) > len(some)


def _never_repeats(name: str, values: Values) -> bool:
    """Whether the values look like ids: text that is nearly all distinct, or a running number."""
    if isinstance(values, Categories):
        distinct = np.count_nonzero(np.bincount(values.codes))
        return bool(distinct > _FEWEST_IDS and distinct > len(values.codes) / 2)
    values = values[~np.isnan(values)]
    if len(values) <= _FEWEST_IDS or (values != np.floor(values)).any():
        return False
    likely = np.ptp(values) < 2 * len(values) or ends_like_id(name)
    return len(np.unique(values)) == len(values) and bool(likely or len(values) > _SURELY_IDS)
