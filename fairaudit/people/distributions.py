"""Exact quantiles in flat memory: a histogram, made finer only where a quantile lies."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from math import floor, log2, sqrt
from typing import Any, NamedTuple

from fairaudit.estimate.quantiles import Bucket, Distribution
from fairaudit.estimate.sums import NOBODY
from fairaudit.io.sql import constant, total
from fairaudit.people.people import People
from fairaudit.people.summing import value_sums
from fairaudit.people.table import Part, Scope

# These trade the number of passes against their size. No median or quartile depends on them.
_ROWS_KEPT_EXACT = 20_000
_MOST_BUCKETS = 60_000
_MOST_TO_A_DEVIATION = 128
_MOST_ROUNDS = 4

Cohort = tuple[Part, tuple[int, ...]]  # A part of the rows, and a group in each attribute.


class _Step(NamedTuple):
    """One cohort's rows within a step of a grid."""

    bucket: Bucket
    rows: int
    width: float  # Of the grid.
    codes: tuple[Any, ...]  # The cohort, as the engine has it.


def distributions(people: People, value: str, scope: Scope = ()) -> "Distributions":
    """Those of a value, which are read once."""
    return people.once(("distributions", value, scope), lambda: Distributions(people, value, scope))


class Distributions:
    """The distribution of one value, for any set of cohorts."""

    def __init__(self, people: People, value: str, scope: Scope) -> None:
        self._people, self._value, self._scope = people, value, scope
        self._keys = [*scope, *people.groups]
        self._steps: dict[Cohort, list[_Step]] = defaultdict(list)
        self._joined: dict[frozenset[Cohort], Distribution] = {}  # Until the steps change.
        tallies = [t for cells in value_sums(people, value, scope).values() for t in cells.values()]
        width = 0.0  # With no width, every distinct amount is a bucket.
        if people.stored.count > _ROWS_KEPT_EXACT and (everyone := sum(tallies, NOBODY)).terms:
            sums, entries = everyone.terms["weighted"] / everyone.weight, everyone.entries
            if (variance := sums[entries, entries] - sums[0, entries] ** 2) > 0:
                # Nearly all amounts lie within six deviations. Powers of two make grids nest.
                steps = min(max(_MOST_BUCKETS / 6 / len(tallies), 4), _MOST_TO_A_DEVIATION)
                width = 2.0 ** floor(log2(sqrt(variance) / steps))
        self._read(width, "")

    def of(self, cohorts: Collection[Cohort] | None = None) -> Distribution:
        """Of the people in these cohorts together, or of everyone."""
        key = frozenset(self._steps if cohorts is None else cohorts)
        if key not in self._joined:
            self._joined[key] = Distribution(s.bucket for one in key for s in self._steps[one])
        return self._joined[key]

    def make_exact(self, wanted: Collection[tuple[Collection[Cohort], float]]) -> None:
        """Read finer buckets until each quantile, given by its cohorts and its share, is exact."""
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            if not (coarse := self._coarse(wanted)):
                return
            steps, width = [step for _, step in coarse], 0.0
            if rounds_left and sum(s.rows for s in steps) > max(_ROWS_KEPT_EXACT, 50 * len(steps)):
                finer = 2.0 ** floor(log2(max(_MOST_BUCKETS / len(steps), 16)))
                width = min(step.width for step in steps) / finer
            for cohort in {cohort for cohort, _ in coarse}:
                self._steps[cohort] = [s for s in self._steps[cohort] if (cohort, s) not in coarse]
            names = [*(f"{key}_is" for key in self._keys), "lowest", "highest"]
            columns = zip(*((*step.codes, *step.bucket[:2]) for step in steps), strict=True)
            table = self._people.source.table_of(dict(zip(names, columns, strict=True)))
            same = "".join(f"{key} = {key}_is AND " for key in self._keys)
            self._read(
                width, f"JOIN {table} AS coarse ON {same}{self._value} BETWEEN lowest AND highest"
            )

    def _coarse(
        self, wanted: Iterable[tuple[Collection[Cohort], float]]
    ) -> set[tuple[Cohort, _Step]]:
        """The steps that a wanted quantile lies in, and that hold several distinct amounts."""
        coarse = set()
        for cohorts, share in wanted:
            whole = self.of(cohorts)
            for position in set(whole.places_at(share)) if whole.buckets else ():
                low, high, _ = whole.buckets[position]
                coarse |= {
                    (cohort, step)
                    for cohort in (cohorts if low < high else ())
                    for step in self._steps[cohort]
                    if low <= step.bucket.low < step.bucket.high <= high
                }
        return coarse

    def _read(self, width: float, join: str) -> None:
        self._joined.clear()
        people, value, keys = self._people, self._value, ", ".join(self._keys)
        # The grid starts at 0, so that no figure depends on the order of the rows.
        step, slices = (
            f"floor({value} * {constant(1 / width)})" if width else value,
            len(self._scope),
        )
        for *codes, low, high, weight, count in people.source.rows(
            f"SELECT {keys}, min({value}), max({value}), {total(people.mass)}, count(*) "
            f"FROM {people.relation} {join} WHERE {value} IS NOT NULL GROUP BY {keys}, {step}"
        ):
            cohort = people.part(self._scope, codes[:slices]), tuple(codes[slices:])
            self._steps[cohort].append(
                _Step(Bucket(low, high, float(weight)), count, width, (*codes,))
            )
