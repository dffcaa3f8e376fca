"""Which columns a model may learn from."""

import numpy as np

from fairaudit.data.source import Column, Source
from fairaudit.errors import InputError
from fairaudit.modelling.columns import Categories, Values
from fairaudit.spec.model import Spec
from fairaudit.values import name_words
from fairaudit.wording import listing

_ID_WORDS = frozenset({"email", "guid", "id", "identifier", "ssn", "unnamed", "uuid"})
_ID_NAMES = frozenset({"index", "name", "first name", "last name", "full name", "row", "surname"})
_MANY = 20


def feature_columns(source: Source, spec: Spec) -> list[Column]:
    """Never a column that has a role in the audit."""
    roles = {source.column(name) for name in spec.role_columns}
    excluded = roles | {source.column(name) for name in spec.features.exclude}
    if spec.features.include is None:
        named = [source.column(name) for name in source.names if name]
    else:
        named = [source.column(name) for name in spec.features.include]
        protected = {source.column(name) for name in spec.protected}
        allowed = protected if spec.mitigate.protected_in_deployment else set()
        if leaks := [column.name for column in named if column in roles - allowed]:
            raise InputError(
                f"features.include names {listing(leaks)}, but outcomes, weights and (unless "
                "protected_in_deployment is true) protected columns are no features. Remove them."
            )
    return [column for column in dict.fromkeys(named) if column not in excluded]


def is_identifier(name: str, values: Values) -> bool:
    """Named like one, text that nearly never repeats, or a running number."""
    words = name_words(name)
    if _ID_WORDS.intersection(words) or " ".join(words) in _ID_NAMES:
        return True
    if isinstance(values, Categories):
        distinct = len(np.unique(values.codes))
        return distinct > _MANY and distinct > len(values.codes) / 2
    if len(values) <= _MANY or (values != np.floor(values)).any():
        return False
    dense = np.ptp(values) < 2 * len(values)
    return len(np.unique(values)) == len(values) and bool(dense or len(values) > 1000)
