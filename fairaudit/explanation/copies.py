"""Finds the columns that only repeat a protected attribute or an outcome.

A copy of an attribute would be its strongest proxy and leave nobody comparable. A copy of the
outcome would account for the whole gap. A column with an unrelated name that gives the groups away
is no copy: it is the proxy that the user must hear of.
"""

from collections.abc import Iterator

import numpy as np

from fairaudit.infer.columns import describes_person
from fairaudit.models.arrays import Ints, at_most
from fairaudit.models.columns import Values, as_levels, take
from fairaudit.models.dataset import Dataset
from fairaudit.models.features.leakage import settles_decision
from fairaudit.models.features.selection import requested_features
from fairaudit.spec.model import Spec
from fairaudit.values import name_key, name_words
from fairaudit.wording import CHECK, listing, quoted

_ROWS = 50_000  # A copy shows in a sample of this size.


def find_copies(
    people: Dataset, features: list[str], outcomes: dict[str, Ints], spec: Spec
) -> dict[str, list[str]]:
    """The features that copy each attribute or outcome. One that the spec asks for is no copy."""
    rows = people.first_rows()  # A person's other rows are no further evidence.
    rows = rows[at_most(_ROWS, len(rows))]

    def originals(name: str) -> Iterator[str]:
        values = take(people.columns[name], rows)
        for attribute, groups in zip(people.attributes, people.groups[rows].T, strict=True):
            is_source = name_key(name) in map(name_key, attribute_columns(spec, attribute.name))
            is_namesake = describes_person(name) or {*name_words(name)} & {
                *name_words(attribute.name)
            }
            if is_source or (is_namesake and settles_decision(values, groups)):
                yield attribute.name
        yield from (n for n, states in outcomes.items() if _copies_outcome(values, states[rows]))

    copies: dict[str, list[str]] = {}
    for name in features:
        if name_key(name) not in requested_features(spec) and (first := next(originals(name), "")):
            copies.setdefault(first, []).append(name)
    return copies


def copies_note(copies: dict[str, list[str]]) -> str:
    """The report's note, which is a caution because a copy of the outcome may be its cause."""
    named = "; ".join(f"{listing(names)} (of {quoted(of)})" for of, names in copies.items())
    return f"{CHECK}Left out as copies: {named}. To use one, list it under features.allow."


def attribute_columns(spec: Spec, attribute: str) -> list[str]:
    """The attribute's column, and any that it was worked out from, such as a date of birth."""
    protected = spec.protected[attribute]
    return list(filter(None, (attribute, protected.born, protected.race, protected.ethnicity)))


def _copies_outcome(values: Values, states: Ints) -> bool:
    """Whether one value marks exactly the people with one outcome, as a blank price does denials.

    A score with a cutoff also settles the outcome, but it is the cause, and so it stays.
    """
    codes = as_levels(values).codes
    commonest = (np.bincount(codes, states == state).argmax() for state in (0, 1))
    return any(settles_decision((codes == code) * 1.0, states) for code in commonest)
