"""Gates each stratum on its own. There may be thousands, and few can hold a sure gap."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from heapq import nsmallest
from itertools import permutations

from fairaudit.audit.pairs import GroupPair, Lineup
from fairaudit.audit.yes_no.rate_checks import hypothesis, lineup, pair_checks
from fairaudit.audit.yes_no.slices import Parts
from fairaudit.estimate.catalog import PairMetric
from fairaudit.estimate.counts import Counts, UndefinedError
from fairaudit.estimate.significance import ALPHA, likelihoods
from fairaudit.gate.comparison import Family, GroupComparison, restricted
from fairaudit.gate.rules import limit_of
from fairaudit.people.groupings import Grouping
from fairaudit.results.audit import Estimate, Rule
from fairaudit.wording import quoted


def each_stratum_checks(
    whole: Grouping, parts: Parts, rule: Rule, metric: PairMetric, title: str
) -> Iterator[GroupComparison]:
    """A record for each family that counts its tests, and then the gaps that could fail."""
    lineups = {name: lineup(part, rule) for name, part in parts.items()}
    tests: dict[Family, float] = defaultdict(float)
    for groups in lineups.values():
        for pair in groups.pairs(rivals=lambda _: ()):
            if _is_testable(metric, pair):
                tests[pair.family] += pair.tests
    for family, count in tests.items():
        yield GroupComparison(
            rule,
            whole.words.name,
            whole.name,
            group=None,
            reference=None,
            value=float(limit_of(rule.name).is_ratio),  # Parity, which no bound excludes.
            estimate=Estimate(None, None, None),
            family=family,
            tests=count,
            hypothesis=hypothesis(metric),
            scope="stratum",
        )
    for name, part in parts.items():
        screen = _Screen(lineups[name], metric, tests)
        if screen.has_any_pair():
            own = pair_checks(part, rule, metric, screen.could_fail)
            for one in restricted(own, "stratum", name, f"In {title} {quoted(name)}"):
                if one.harm:
                    yield one._replace(tests=0)


def _is_testable(metric: PairMetric, pair: GroupPair[Counts]) -> bool:
    try:
        if metric.needs_labels:
            metric.value(pair.group, pair.reference)
    except UndefinedError:
        return False
    return True


class _Screen:
    """Rules out a stratum's pairs whose p-value cannot be under 5% once it is corrected."""

    def __init__(
        self, groups: Lineup[Counts], metric: PairMetric, tests: Mapping[Family, float]
    ) -> None:
        self._groups, self._tests = groups, tests
        # Estimated groups have a test of another kind, so none of their pairs is ruled out.
        members = (*groups.groups, *groups.pools)
        self._likelihood = dict.fromkeys(members, 0.0 if groups.reference.is_estimated else 1.0)
        for rate in hypothesis(metric).split():
            known = [own for own in members if own.has_rate(rate)]
            for own, chance in zip(known, likelihoods([g.rate(rate) for g in known]), strict=True):
                self._likelihood[own] = min(self._likelihood[own], chance)

    def could_fail(self, group: Counts, other: Counts) -> bool:
        least_p = self._likelihood[group] * self._likelihood[other] / 2
        return least_p * max(self._tests.get(self._groups.family(group, other), 1), 1) < ALPHA

    def has_any_pair(self) -> bool:
        """A pair's family follows from its groups' parts, so the oddest of each part will do."""
        groups = self._groups
        oddest = {groups.reference, *groups.pools}
        for members in (groups.majors, [own for own in groups.groups if own not in groups.majors]):
            oddest.update(nsmallest(2, members, key=self._likelihood.__getitem__))
        return any(self.could_fail(*pair) for pair in permutations(oddest, 2))
