"""Gates each stratum on its own. There may be thousands, and few can hold a sure gap."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from heapq import nsmallest
from itertools import permutations

from fairaudit.audit.pairs import GroupPair, Lineup
from fairaudit.audit.yes_no.rate_checks import hypothesis, lineup, pair_checks
from fairaudit.audit.yes_no.slices import Parts
from fairaudit.data.groupings import Grouping
from fairaudit.gate.comparison import Family, GroupComparison, restricted
from fairaudit.gate.rules import limit_of
from fairaudit.results.audit import Estimate, Rule
from fairaudit.stats.catalog import PairMetric
from fairaudit.stats.counts import Counts, UndefinedError
from fairaudit.stats.significance import ALPHA, likelihoods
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
        if part.is_estimated or _could_fail(lineups[name], metric, tests):
            own = pair_checks(part, rule, metric, is_stratum=True)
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


def _could_fail(groups: Lineup[Counts], metric: PairMetric, tests: Mapping[Family, float]) -> bool:
    """False if no pair's p-value can be under 5% once it is corrected for so many tests."""
    for rate in hypothesis(metric).split():
        known = [own for own in (*groups.groups, *groups.pools) if own.has_rate(rate)]
        likelihood = dict(zip(known, likelihoods([own.rate(rate) for own in known]), strict=True))
        # A pair's family follows from its groups' parts, so the oddest of each part will do.
        oddest = {groups.reference, *groups.pools} & likelihood.keys()
        for members in (groups.majors, set(groups.groups).difference(groups.majors)):
            oddest.update(nsmallest(2, likelihood.keys() & members, key=likelihood.__getitem__))
        for group, other in permutations(oddest, 2):
            least_p = likelihood[group] * likelihood[other] / 2
            if least_p * max(tests.get(groups.family(group, other), 1), 1) < ALPHA:
                return True
    return False
