"""Seeded samples of a large file, picked in SQL so that the other rows are never loaded."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fairaudit.io.source import Column
from fairaudit.io.sql import literal
from fairaudit.models.arrays import Floats, Ints
from fairaudit.people.fields import Field, Fields
from fairaudit.people.roles import RoleMapping

_PRIME = 2**31 - 1
_BETWEEN_KEYS = "\x1f"
# With this many rows, a selection rate has a standard error of about one point.
_ENOUGH_OF_A_GROUP = 2500
# Rows without a label train nothing, and are read only to see who lacks one.
_UNLABELLED_SHARE = 0.25


class Sampling(NamedTuple):
    """Each row is kept if its random draw is under its share."""

    share: float
    seed: int
    person: Column | None = None  # The rows of one person have one draw.
    own_shares: Mapping[str, float] = {}  # Of the rows with these keys, in place of `share`.
    by_label: bool = False  # Whether those keys end with the label's.
    size: int | None = None  # The number of rows aimed at, where shares differ.

    @property
    def is_everyone(self) -> bool:
        return self.share == 1 and not self.own_shares

    def relation(self, fields: Fields) -> str:
        """SQL for the rows that are kept, each with its `place`, `draw` and `own_share`."""
        number = "place"
        if self.person:
            number = f"coalesce(nullif(hash({fields.person_sql(self.person)}), hash(NULL)), place)"
        # Squaring a row's number leaves no period that the file's order could share.
        mixed = f"((({number} % {_PRIME})::BIGINT + {self.seed}) * 48271 % {_PRIME})"
        draw = f"({mixed} * {mixed} % {_PRIME} * 16807 % {_PRIME} + 0.5::DOUBLE) / {_PRIME}"
        # A row that stands for several people is kept if any of them is.
        chance = f"1 - pow(1 - own_share, {fields.people})" if fields.count else "own_share"
        return (
            f"(SELECT *, {draw} AS draw, {self._share_sql(fields)} AS own_share "
            f"FROM {numbered(fields)}) WHERE draw < {chance}"
        )

    def _share_sql(self, fields: Fields) -> str:
        if not self.own_shares:
            return f"{self.share}::DOUBLE"
        keys = (
            f"coalesce(({field.readable(field.key)})::VARCHAR, '')"
            for field in _stratifying(fields, self.by_label)
        )
        key = f"concat_ws({literal(_BETWEEN_KEYS)}, {', '.join(keys)})"
        index = fields.source.lookup(key, {text: n + 1 for n, text in enumerate(self.own_shares)})
        return f"coalesce(('{list(self.own_shares.values())}'::DOUBLE[])[{index}], {self.share})"


EVERYONE = Sampling(1.0, 0)


def numbered(fields: Fields) -> str:
    """SQL for every row, with its `place` from 0."""
    return f"(SELECT *, row_number() OVER () - 1 AS place FROM {fields.relation})"


def sampled_counts(counts: Ints, share: Floats, draw: Floats) -> Ints:
    """How many of the people that each kept row stands for are in the sample."""
    from scipy.stats import binom

    return np.asarray(binom.ppf(1 - draw, counts, share), int)


def stratified_sample(roles: RoleMapping, size: int, seed: int, by_label: bool) -> Sampling:
    """About `size` rows, with more than their share of each rare combination of groups.

    With `by_label`, the size is that of the rows with a label.
    """
    if roles.people <= size:
        return EVERYONE
    indices = [roles.fields.every.index(field) for field in _stratifying(roles.fields, by_label)]
    strata: dict[str, tuple[int, ...] | None] = {}  # None stands for all rows without a label.
    people: Counter[tuple[int, ...] | None] = Counter()
    for cell in roles.cells:
        key = _BETWEEN_KEYS.join(_as_sql_text(cell.keys[index]) for index in indices)
        lacks_label = by_label and roles.label and roles.label.state(cell) < 0
        strata[key] = None if lacks_label else roles.groups_of(cell)
        people[strata[key]] += round(cell.people)
    unlabelled = people.pop(None, 0)
    share = min(size / max(people.total(), 1), 1.0)
    enough = min(_ENOUGH_OF_A_GROUP, size / 2 / max(len(people), 1))
    shares: dict[tuple[int, ...] | None, float] = {
        groups: min(max(share, enough / max(count, 1)), 1.0) for groups, count in people.items()
    }
    shares[None] = min(share, _UNLABELLED_SHARE * size / max(unlabelled, 1))
    by_key = {key: shares[strata[key]] for key in sorted(strata) if shares[strata[key]] != share}
    return Sampling(share, seed, roles.person, by_key, by_label, size)


def _stratifying(fields: Fields, by_label: bool) -> list[Field]:
    return [*fields.protected, *([fields.label] if by_label and fields.label else [])]


def _as_sql_text(key: object) -> str:
    if isinstance(key, bool):
        return str(key).lower()
    return "" if key is None else str(key)
