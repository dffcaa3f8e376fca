"""Which columns a model may learn from."""

from collections.abc import Iterator

import numpy as np

from fairaudit.data.guess import WEIGHT_NAMES, describes_person
from fairaudit.data.source import Column, Source
from fairaudit.errors import InputError
from fairaudit.modelling.columns import Categories, Values
from fairaudit.modelling.people import People
from fairaudit.spec.model import Spec
from fairaudit.values import name_key, name_words
from fairaudit.wording import listing

_ID_WORDS = frozenset({"email", "guid", "id", "identifier", "ssn", "unnamed", "uuid"})
_ID_NAMES = frozenset({"index", "name", "first name", "last name", "full name", "row", "surname"})
_OUR_OUTPUTS = frozenset({"fair decision", "fair score", "fair label", "fair weight"})
_MANY = 20


def candidate_columns(source: Source, spec: Spec, with_identifiers: bool = True) -> list[Column]:
    """The features and the identifiers. Never a column that has a role in the audit."""
    with_role = [*spec.role_columns, *([spec.construct.column] if spec.construct else [])]
    with_role += [*spec.keep, *spec.drop]  # Often an outcome, such as a withdrawal.
    roles = {source.column(name) for name in with_role if source.has_column(name)}
    if spec.features.include is not None:
        roles -= {
            source.column(name)
            for name in (*spec.keep, *spec.drop)
            if name not in spec.role_columns
        }
    excluded = roles | {source.column(name) for name in spec.features.exclude}
    if spec.features.include is None:
        unfit = WEIGHT_NAMES | _OUR_OUTPUTS | {""}
        named = [source.column(name) for name in source.names if name_key(name) not in unfit]
    else:
        named = [source.column(name) for name in spec.features.include]
        allowed = set(
            map(name_key, spec.protected if spec.mitigate.protected_in_deployment else [])
        )
        if leaks := [c.name for c in named if c in roles and name_key(c.name) not in allowed]:
            raise InputError(
                f"features.include names {listing(leaks)}, but outcomes, weights and (unless "
                "protected_in_deployment is true) protected columns are no features. Remove them."
            )
    usable = [column for column in dict.fromkeys(named) if column not in excluded]
    if not with_identifiers:
        return [
            column for column in usable if spec.features.include or not _named_like_id(column.name)
        ]
    ids = [name for name in source.names if _named_like_id(name) and source.names.count(name) == 1]
    return usable + [c for c in map(source.column, ids) if c not in usable and c not in roles]


def split_identifiers(people: People, spec: Spec) -> tuple[list[str], list[str]]:
    """The loaded columns as features and as identifiers."""
    rows = np.unique(people.row, return_index=True)[1]
    distinct = people.take(rows) if len(rows) < len(people) else people
    ids = [
        name
        for name, values in distinct.columns.items()
        if _named_like_id(name) or _never_repeats(values)
    ]
    if spec.features.include is not None:
        # A code such as branch_id, which the user asks for and which repeats, is a feature.
        asked = set(map(name_key, spec.features.include))
        asked -= set(map(name_key, spec.features.exclude))
        ids = [n for n in ids if name_key(n) not in asked or _never_repeats(distinct.columns[n])]
    return [name for name in people.columns if name not in ids], ids


def feature_notes(
    features: list[str], identifiers: list[str], training: bool = True
) -> Iterator[str]:
    yield f"Features: {listing(features, 20)}."
    if identifiers:
        yield f"Identifiers are no features: {listing(identifiers)}."
    if training and (sensitive := [name for name in features if describes_person(name)]):
        yield (
            f"These features are named like protected attributes: {listing(sensitive)}. If they "
            "must not be used, list them under protected or features.exclude."
        )


def _named_like_id(name: str) -> bool:
    words = name_words(name)
    return bool(_ID_WORDS.intersection(words)) or " ".join(words) in _ID_NAMES


def _never_repeats(values: Values) -> bool:
    """Text that is nearly all distinct, or a running number."""
    if isinstance(values, Categories):
        distinct = np.count_nonzero(np.bincount(values.codes))
        return bool(distinct > _MANY and distinct > len(values.codes) / 2)
    if len(values) <= _MANY or (values != np.floor(values)).any():
        return False
    dense = np.ptp(values) < 2 * len(values)
    return len(np.unique(values)) == len(values) and bool(dense or len(values) > 1000)
