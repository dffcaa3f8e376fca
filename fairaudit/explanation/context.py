"""The people and outcomes to be explained."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fairaudit.decision.engine import individual_rules
from fairaudit.estimate.catalog import SELECTION, PairMetric
from fairaudit.estimate.rates import Counts
from fairaudit.models.arrays import Bools, Ints, at_most
from fairaudit.models.dataset import Dataset
from fairaudit.models.features.encoding import FeatureMatrix, encode, learn_codings
from fairaudit.models.threads import once
from fairaudit.people.groupings import Grouping, groupings
from fairaudit.people.table import CountTable
from fairaudit.results.explanation import Gap
from fairaudit.spec.model import Spec

_MOST_PAIRS = 4  # Of an attribute. Each pair costs ten model fits.
_FEWEST_ROWS = 40  # With fewer, a held-out third is too small to measure anything on.


class CannotRunError(Exception):
    """A part cannot run. The message says why, and what would enable it."""


class Pair(NamedTuple):
    """A group and its reference, by their indices among an attribute's groups."""

    column: int  # Of `Dataset.groups`.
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
    unflipped: Sequence[str] = ()  # Columns that it decides by, and that can tell a group too.


@dataclass
class ExplainContext:
    """What every part of an explanation reads: the people, their outcomes and the features."""

    spec: Spec
    table: CountTable  # As `measure` counts the whole file, so that the gaps are the same.
    people: Dataset
    favorable: Bools
    features: list[str]
    outcome_name: str
    flipper: Flipper | None = None
    samples: dict[str, int] = field(default_factory=dict)  # Rows used by parts that sampled.
    limits: set[str] = field(default_factory=set)  # In words, each other limit that applied.

    @property
    def seed(self) -> int:
        return self.spec.explain.seed

    @once
    def pairs(self) -> list[Pair]:
        """Each attribute's widest gaps, the widest first."""
        split = groupings(self.table, self.table.outcomes[:1], self.spec.gate)
        each = [_pairs(grouping) for grouping in split if not grouping.is_intersection]
        # A rule is about every group.
        most = None if individual_rules(self.spec) else _MOST_PAIRS
        if any(pairs[:most] != pairs for pairs in each):
            self.limits.add(f"only the {_MOST_PAIRS} widest gaps of an attribute are examined")
        return [pair for pairs in each for pair in pairs[:most]]

    @property
    def limit_notes(self) -> Iterator[str]:
        """Notes on the samples and limits that applied. Read them after the parts have run."""
        if self.samples:
            sizes = ", ".join(f"{part} {rows:,}" for part, rows in sorted(self.samples.items()))
            yield f"Seeded samples were used, of at most this many rows: {sizes}."
        if self.limits:
            yield f"These limits applied: {'; '.join(sorted(self.limits))}."

    @property
    def widest_pairs(self) -> list[Pair]:
        """The pair with the widest gap, for each attribute."""
        return sorted(
            {pair.column: pair for pair in reversed(self.pairs)}.values(), key=lambda p: p.column
        )

    @property
    def gaps(self) -> list[Gap]:
        """Each attribute's widest raw difference in the rate of the favorable outcome."""
        parity = PairMetric("difference", SELECTION)
        return [Gap(*pair.names, parity.estimate(*pair.counts)) for pair in self.widest_pairs]

    @once
    def one_row_each(self) -> Bools:
        """Each person's first row, for methods that take rows to be independent."""
        if self.people.person is None:
            return np.ones(len(self.people), bool)
        self.limits.add("consistency and the discovered graph use each person's first row")
        return np.isin(np.arange(len(self.people)), self.people.first_rows())

    def members(self, column: int, *groups: int) -> Bools:
        """Which rows are in any of these groups of the attribute in `column`."""
        return np.isin(self.people.groups[:, column], groups)

    def sample(self, part: str, limit: int, among: Bools | None = None) -> Ints:
        """At most `limit` rows, drawn by seed. The report lists each part that had more."""
        rows = np.arange(len(self.people)) if among is None else np.flatnonzero(among)
        if len(rows) > limit:
            self.samples[part] = limit
        return np.asarray(rows[at_most(limit, len(rows), self.seed)])

    def feature_matrix(self, people: Dataset) -> FeatureMatrix:
        self.need_features()
        return encode(learn_codings(people, self.features), people)

    def need_features(self) -> None:
        """Raise CannotRunError unless there is enough to fit a model on."""
        if not self.features:
            raise CannotRunError("it needs features: columns that describe the people")
        if len(self.people) < _FEWEST_ROWS:
            raise CannotRunError(f"it needs at least {_FEWEST_ROWS} rows")

    def folds(self, rows: Ints, count: int) -> Ints:
        """The seeded cross-validation fold of each of these rows. One person has one fold."""
        from sklearn.model_selection import GroupKFold

        person = rows if self.people.person is None else self.people.person[rows]
        if len(np.unique(person)) < count:
            raise CannotRunError(f"it needs at least {count} people")
        fold = np.empty(len(rows), int)
        splitter = GroupKFold(count, shuffle=True, random_state=self.seed)
        for number, (_, held_out) in enumerate(splitter.split(rows, groups=person)):
            fold[held_out] = number
        return fold


def _pairs(grouping: Grouping) -> list[Pair]:
    reference = grouping.reference
    if not reference or grouping.is_small(reference):
        return []
    others = [g for g in grouping.groups if g is not reference and not grouping.is_small(g)]
    others.sort(key=lambda g: -abs(g.exact_selection_rate - reference.exact_selection_rate))
    [column], keys = grouping.places, grouping.key_of
    return [
        Pair(column, grouping.name, keys[group][0], keys[reference][0], (group, reference))
        for group in others
    ]
