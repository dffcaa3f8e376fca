"""The people and outcomes to be explained."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fairaudit.data.groupings import Grouping, groupings
from fairaudit.models.arrays import Bools, Ints, at_most
from fairaudit.models.dataset import Dataset
from fairaudit.models.encoding import FeatureMatrix, encode, learn_codings
from fairaudit.models.threads import once
from fairaudit.spec.model import Spec
from fairaudit.stats.counts import Counts

_MOST_PAIRS = 4  # Of an attribute.
FEWEST_PEOPLE = 40


class CannotRunError(Exception):
    """A part cannot run. The message says why, and what would enable it."""


class Pair(NamedTuple):
    """A group and its reference, by their places in an attribute."""

    place: int
    attribute: str
    group: int
    reference: int
    counts: tuple[Counts, Counts]

    @property
    def names(self) -> tuple[str, str, str]:
        return self.attribute, self.counts[0].name, self.counts[1].name


class Flipper(NamedTuple):
    """A model's decisions for some rows: as they are, or with an attribute set to a group."""

    decide: Callable[[Ints, tuple[int, int] | None], Bools]
    reads: list[bool]  # By attribute.


@dataclass
class ExplainContext:
    spec: Spec
    people: Dataset
    favorable: Bools
    features: list[str]
    outcome_name: str
    flipper: Flipper | None = None
    samples: dict[str, int] = field(default_factory=dict)  # Rows used by parts that sampled.

    @property
    def seed(self) -> int:
        return self.spec.explain.seed

    @once
    def pairs(self) -> list[Pair]:
        """Each attribute's widest gaps, the widest first."""
        split = groupings(self.people.count_table(self.favorable), ["prediction"], False)
        return [
            pair for grouping in split if not grouping.is_intersection for pair in _pairs(grouping)
        ]

    @property
    def widest_pairs(self) -> list[Pair]:
        return sorted(
            {pair.place: pair for pair in reversed(self.pairs)}.values(), key=lambda p: p.place
        )

    def members(self, place: int, *groups: int) -> Bools:
        return np.isin(self.people.groups[:, place], groups)

    def sample(self, part: str, limit: int, among: Bools | None = None) -> Ints:
        rows = np.arange(len(self.people)) if among is None else np.flatnonzero(among)
        if len(rows) > limit:
            self.samples[part] = limit
        return np.asarray(rows[at_most(limit, len(rows), self.seed)])

    def design(self, people: Dataset) -> FeatureMatrix:
        self.need_features()
        return encode(learn_codings(people, self.features), people)

    def need_features(self) -> None:
        if not self.features:
            raise CannotRunError("it needs features: columns that describe the people")
        if len(self.people) < FEWEST_PEOPLE:
            raise CannotRunError(f"it needs at least {FEWEST_PEOPLE} rows")

    def random_parts(self, rows: Ints, parts: int) -> Ints:

        return np.random.default_rng(self.seed).permutation(len(rows)) % parts


def _pairs(grouping: Grouping) -> list[Pair]:
    reference = grouping.reference
    if not reference or grouping.is_small(reference):
        return []
    others = [g for g in grouping.groups if g is not reference and not grouping.is_small(g)]
    others.sort(key=lambda g: -abs(g.exact_selection_rate - reference.exact_selection_rate))
    [place], keys = grouping.places, grouping.key_of
    return [
        Pair(place, grouping.name, keys[group][0], keys[reference][0], (group, reference))
        for group in others[:_MOST_PAIRS]
    ]
