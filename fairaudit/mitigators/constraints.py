"""The gate's rules, tightened by the margin that lets a later audit pass too.

The margins are smooth in the decisions, so that a mitigator can follow their slope. Whether the
decisions pass at all is asked of the gate itself.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, comb, log, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from fairaudit.audit.pairs import lineup_of
from fairaudit.audit.rates.gaps import judge_table
from fairaudit.estimate.catalog import Index, PairMetric, metric_of
from fairaudit.estimate.significance import ALPHA
from fairaudit.gate.rules import limit_of
from fairaudit.mitigators.tallies import GroupTallies, Rates
from fairaudit.models.arrays import Bools, Floats, Ints
from fairaudit.models.dataset import Dataset
from fairaudit.people.groupings import groupings
from fairaudit.results.audit import Rule
from fairaudit.spec.model import GateSpec

# Where sampling error leaves no room, a gap within this share of its bound counts as parity.
_PARITY = 0.1
_NARROWEST = 0.01  # Gaps are measured in widths of the bound, so a bound of 0 needs some width.
_UNDEFINED = 10.0  # The shortfall of a rule that cannot be computed: wider than any real gap.
_REFUSED_BY_GATE = 0.05  # The least shortfall of decisions that the gate does not pass.
# The gate questions a minor group at about two standard errors. One is kept as the margin.
_MINOR_ERRORS = 1.0
# A tiny group's gap is mostly luck, and a model that is bent to follow it fails on other people.
# It keeps no margin, and is held only to what the gate asks. Under 100 people, a rate of a half
# is unsure by a fifth of itself, which is the whole of the four-fifths bound.
_TINY_PEOPLE, _TINY_SHARE = 100, 0.02
_TINY_ERRORS = NormalDist().inv_cdf(1 - ALPHA / 2)


class Violation(NamedTuple):
    shortfall: float  # The worst gap's excess, in widths of its bound. At most 0 is cleared.
    rows_needed: int | None  # By an audit, where the margin leaves room only for parity.
    risk: float = 0.0  # The chance that any group fails a later audit, were they independent.

    @property
    def clears(self) -> bool:
        return self.shortfall <= 0


@dataclass(frozen=True)
class _RulePairs:
    """One rule, on pairs of groups."""

    metric: PairMetric
    width: float
    group: Ints
    reference: Ints
    side: Floats  # The sign of a harmful gap, or 0 if either is.
    strict: Bools  # Otherwise the gate fails the pair only when its gap is significant.
    critical: Floats  # How many standard errors may be put down to chance.
    significant_only: bool

    def gaps(self, rates: list[Rates]) -> tuple[Floats, Floats]:
        """Each pair's gap, and the gap's slope in each of the group's rates."""
        values = [r.log_value if self.metric.kind == "ratio" else r.value for r in rates]
        each = np.array([value[self.group] - value[self.reference] for value in values])
        signs = np.sign(each if self.metric.kind == "absolute" else each.sum(axis=0))
        slopes = np.broadcast_to(np.where(self.side, self.side, signs) / len(rates), each.shape)
        return (slopes * each).sum(axis=0), slopes

    def errors(self, rates: list[Rates]) -> Floats:
        each = sum(r.log_variance if self.metric.kind == "ratio" else r.variance for r in rates)
        variance = np.asarray(each)
        return np.asarray(np.sqrt(variance[self.group] + variance[self.reference]) / len(rates))

    def defined(self, rates: list[Rates]) -> Bools:
        every = np.all([rate.among > 0 for rate in rates], axis=0)
        return np.asarray(every[self.group] & every[self.reference])


class Constraints:
    """A gap must stay z standard errors inside its bound, counting the error of both samples.

    z gives a later audit of `audit_size` rows a 95% chance to pass every comparison.
    """

    def __init__(
        self,
        people: Dataset,
        rules: list[Rule],
        gate: GateSpec,
        audit_size: int,
        seeks_parity: bool = False,
    ) -> None:
        self._people, self._rules, self._gate = people, rules, gate
        self._seeks_parity = seeks_parity
        self.tallies = GroupTallies(people, gate)
        self._indices = [(r, m) for r in rules if isinstance(m := metric_of(r.name), Index)]
        self._checks = [
            _pairs_under(rule, part, self.tallies)
            for rule in rules
            if isinstance(metric := metric_of(rule.name), PairMetric)
            for part in metric.parts
        ]
        singles = [grouping for grouping in self.tallies.groupings if not grouping.is_intersection]
        comparisons = sum(max(len(grouping.majors) - 1, 0) for grouping in singles)
        self._z = NormalDist().inv_cdf(1 - ALPHA / max(comparisons, 1))
        self._both_samples = sqrt(1 + len(people) / audit_size)

    @property
    def compares_pairs(self) -> bool:
        return bool(self._checks)

    @property
    def needs_labels(self) -> bool:
        return any(check.metric.needs_labels for check in self._checks)

    def violation(self, favorable: Bools) -> Violation:
        selected = self.tallies.selected(favorable * 1.0)
        excesses, needed = [-1.0, *self._index_excesses(favorable)], 0
        risks, index_risk = np.zeros(len(selected)), 0.5 * (max(excesses) > 0)
        for check, allowed in zip(self._checks, self.allowances(selected), strict=True):
            rates = self.tallies.rates(check.metric.rates, selected)
            gaps, errors, defined = check.gaps(rates)[0], check.errors(rates), check.defined(rates)
            excess = (gaps - allowed) / check.width
            excess = np.where(defined, excess, np.where(check.strict, _UNDEFINED, -1))
            excesses.append(excess.max(initial=-1))
            np.maximum.at(risks, check.group, self._risks(check, gaps, errors) * defined)
            worst_error = errors[check.strict].max(initial=0)
            if self._z * self._both_samples * worst_error > (1 - _PARITY) * check.width:
                needed = max(needed, self._rows_needed(worst_error / check.width))
        if not self._people.weight[favorable].any():
            excesses.append(_UNDEFINED)
        if max(excesses) <= 0 and not self.passes(favorable):
            excesses.append(_REFUSED_BY_GATE)
        risk = 1 - (1 - index_risk) * np.prod(1 - risks)
        return Violation(float(max(excesses)), needed or None, float(risk))

    def _risks(self, check: _RulePairs, gaps: Floats, errors: Floats) -> Floats:
        """That each pair fails a later audit. A thin one does so only if it is beyond chance."""
        later = errors * sqrt(self._both_samples**2 - 1)
        is_tested = ~check.strict | check.significant_only
        limits = np.maximum(check.width, check.critical * later * is_tested)
        return np.asarray(ndtr((gaps - limits) / (errors * self._both_samples)))

    def passes(self, favorable: Bools) -> bool:
        """Whether `measure` would exit 0 on these decisions."""
        return judge_table(self._people.count_table(favorable), self._rules, self._gate).passed

    def allowances(self, selected: Floats) -> list[Floats]:
        """How wide each pair's gap may be under each rule."""
        allowances = []
        for check in self._checks:
            error = check.errors(self.tallies.rates(check.metric.rates, selected))
            by_chance = check.critical * error
            # Lack of evidence never excuses an ordinary group's gap beyond the bound itself.
            least = np.minimum(by_chance, check.width) if check.significant_only else 0.0
            least = np.where(check.strict, np.maximum(least, _PARITY * check.width), by_chance)
            allowed = np.maximum(check.width - self._z * self._both_samples * error, least)
            allowances.append(np.where(check.strict & self._seeks_parity, 0.0, allowed))
        return allowances

    def penalty(
        self, selected: Floats, allowances: list[Floats], inset: float
    ) -> tuple[float, Floats]:
        """The squared excesses, starting `inset` widths early, and their slope in `selected`."""
        total, gradient = 0.0, np.zeros_like(selected)
        for check, allowed in zip(self._checks, allowances, strict=True):
            rates = self.tallies.rates(check.metric.rates, selected)
            gaps, slopes = check.gaps(rates)
            excess = np.maximum((gaps - allowed) / check.width + inset, 0) * check.defined(rates)
            total += excess @ excess
            for rate, slope in zip(rates, slopes, strict=True):
                pull = 2 * excess * slope / check.width
                size = len(selected)
                pulls = np.bincount(check.group, pull, size) - np.bincount(
                    check.reference, pull, size
                )
                own = rate.log_slope if check.metric.kind == "ratio" else rate.slope
                gradient += pulls[:, None] * own
        return total, gradient

    def _rows_needed(self, relative_error: float) -> int:
        """For the margin to fit when training and audit have that many rows each."""
        return ceil(2 * len(self._people) * (self._z * relative_error / (1 - _PARITY)) ** 2)

    def _index_excesses(self, favorable: Bools) -> Iterator[float]:
        """An index grows as a squared gap, so its root has an error of about 1 / sqrt(2 n)."""
        margin = self._z * self._both_samples / sqrt(2 * len(self._people))
        if self._indices:
            table = self._people.count_table(favorable)
            for grouping in groupings(table, ["prediction"], self._gate):
                for rule, index in [] if grouping.is_intersection else self._indices:
                    value = index.estimate(grouping.groups).value
                    width = sqrt(rule.bound) or _NARROWEST
                    allowed = max(width - margin, _PARITY * width)
                    yield _UNDEFINED if value is None else (sqrt(value) - allowed) / width


def _pairs_under(rule: Rule, metric: PairMetric, tallies: GroupTallies) -> _RulePairs:
    """The gate's pairs. Tuning moves the rates, so any major group may become the reference."""
    limit, rows = limit_of(rule.name), []
    for grouping in tallies.groupings:
        if not grouping.best_major:
            continue
        groups = lineup_of(grouping, rule, grouping.best_major)
        count = len(groups.groups) - 1 if groups.is_named else comb(len(groups.groups), 2)
        corrected = NormalDist().inv_cdf(1 - ALPHA / 2 / max(count, 1))
        references = [groups.reference] if groups.is_named else list(groups.majors)
        for index, reference in enumerate(references):
            for group in (*groups.groups, *groups.pools):
                ours, theirs = tallies.place_of.get(group), tallies.place_of.get(reference)
                if ours is None or theirs is None or group in references[: index + 1]:
                    continue
                family = groups.family(group, reference)
                strict = family == "major" and not limit.needs_test
                critical = corrected if strict or family == "intersection" else _MINOR_ERRORS
                is_tiny = group.people < min(_TINY_PEOPLE, _TINY_SHARE * grouping.people)
                if is_tiny and family != "major":
                    critical = max(critical, _TINY_ERRORS)
                side = {"low": -1, "high": 1, "either": 0}[limit.harm] if groups.is_named else 0
                rows.append((ours, theirs, side, strict, critical))
    columns = np.array(rows, float).reshape(-1, 5).T
    width = abs(log(rule.bound)) if limit.is_ratio else rule.bound
    return _RulePairs(
        metric=metric,
        width=max(width, _NARROWEST),
        group=columns[0].astype(int),
        reference=columns[1].astype(int),
        side=columns[2],
        strict=columns[3] > 0,
        critical=columns[4],
        significant_only=rule.evidence == "significant",
    )
