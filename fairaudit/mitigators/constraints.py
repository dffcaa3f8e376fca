"""The gate's rules, tightened by the margin that lets a later audit pass too."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, comb, log, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fairaudit.data.groupings import groupings
from fairaudit.mitigators.tallies import GroupTallies, Rates
from fairaudit.models.arrays import Bools, Floats, Ints
from fairaudit.models.dataset import Dataset
from fairaudit.results.audit import Rule
from fairaudit.stats.catalog import FOUR_FIFTHS, Comparison, Index, metric_of
from fairaudit.stats.significance import ALPHA

# Where sampling error leaves no room, a gap within this share of its bound counts as parity.
_PARITY = 0.1
_NARROWEST = 0.01
_UNDEFINED = 10.0


class Violation(NamedTuple):
    shortfall: float  # The worst gap's excess, in widths of its bound. At most 0 is cleared.
    rows_needed: int | None  # By an audit, where the margin leaves room only for parity.

    @property
    def clears(self) -> bool:
        return self.shortfall <= 0


@dataclass(frozen=True)
class _Check:
    """One rule, on pairs of groups."""

    metric: Comparison
    width: float
    group: Ints
    reference: Ints
    one_sided: Bools
    strict: Bools  # Otherwise the gate fails the pair only when its gap is significant.
    critical: Floats  # The z at which it is.
    significant_only: bool

    def gaps(self, rates: list[Rates]) -> tuple[Floats, Floats]:
        """Each pair's gap, and the gap's slope in each of the group's rates."""
        values = [r.log_value if self.metric.kind == "ratio" else r.value for r in rates]
        each = np.array([value[self.group] - value[self.reference] for value in values])
        signs = np.sign(each if self.metric.kind == "absolute" else each.sum(axis=0))
        slopes = np.broadcast_to(np.where(self.one_sided, -1, signs) / len(rates), each.shape)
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
        gate_on_privileged: bool,
        audit_size: int,
        seeks_parity: bool = False,
    ) -> None:
        self._people = people
        self._seeks_parity = seeks_parity
        self.tallies = GroupTallies(people)
        self._indices = [(r, m) for r in rules if isinstance(m := metric_of(r.name), Index)]
        self._checks = [
            _check(rule, metric, self.tallies, gate_on_privileged)
            for rule in rules
            if isinstance(metric := metric_of(rule.name), Comparison)
        ]
        self._z = NormalDist().inv_cdf(1 - ALPHA / max(self.tallies.comparisons, 1))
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
        for check, allowed in zip(self._checks, self.allowances(selected), strict=True):
            rates = self.tallies.rates(check.metric.rates, selected)
            excess = (check.gaps(rates)[0] - allowed) / check.width
            excess = np.where(check.defined(rates), excess, np.where(check.strict, _UNDEFINED, -1))
            excesses.append(excess.max(initial=-1))
            worst_error = check.errors(rates)[check.strict].max(initial=0)
            if self._z * self._both_samples * worst_error > (1 - _PARITY) * check.width:
                needed = max(needed, self._rows_needed(worst_error / check.width))
        if not self._people.weight[favorable].any():
            excesses.append(_UNDEFINED)
        return Violation(float(max(excesses)), needed or None)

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
            for grouping in groupings(self._people.count_table(favorable), ["prediction"], False):
                for rule, index in [] if grouping.is_intersection else self._indices:
                    value = index.estimate(grouping.groups).value
                    width = sqrt(rule.bound) or _NARROWEST
                    allowed = max(width - margin, _PARITY * width)
                    yield _UNDEFINED if value is None else (sqrt(value) - allowed) / width


def _check(
    rule: Rule, metric: Comparison, tallies: GroupTallies, gate_on_privileged: bool
) -> _Check:
    pairs = []
    for split in tallies.splits:
        four_fifths = rule.name == FOUR_FIFTHS
        fixed = split.privileged is not None and (gate_on_privileged or not four_fifths)
        references = [split.privileged or 0] if fixed else split.ordinary
        count = len(split.groups) - 1 if fixed else comb(len(split.groups), 2)
        critical = NormalDist().inv_cdf(1 - ALPHA / 2 / max(count, 1))
        for reference in references:
            for group in split.groups:
                ordinary = group in split.ordinary
                if group != reference and (fixed or not ordinary or group > reference):
                    strict = ordinary and not split.is_intersection
                    pairs.append((group, reference, fixed and four_fifths, strict, critical))
    columns = np.array(pairs, float).reshape(-1, 5).T
    width = -log(rule.bound) if metric.kind == "ratio" else rule.bound
    return _Check(
        metric=metric,
        width=max(width, _NARROWEST),
        group=columns[0].astype(int),
        reference=columns[1].astype(int),
        one_sided=columns[2] > 0,
        strict=columns[3] > 0,
        critical=columns[4],
        significant_only=rule.evidence == "significant",
    )
