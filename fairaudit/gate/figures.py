"""Finds a gap again in a saved report: for any two groups, over all rows or in a part of them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from math import hypot, inf
from typing import NamedTuple

from fairaudit.estimate.catalog import (
    ADJUSTED_RATIO,
    ADVERSE_GAP,
    CATEGORY_GAP,
    EXPOSURE_RATIO,
    FOUR_FIFTHS,
    RATE_RULES,
    PairMetric,
)
from fairaudit.estimate.intervals import Proportion, koopman
from fairaudit.estimate.sums import UndefinedError
from fairaudit.gate.rules import limit_of
from fairaudit.results.audit import Estimate, Finding, Group, Report, Scope, Slice
from fairaudit.values import label_key, name_key
from fairaudit.wording import spoken

_POOL_SIZE = re.compile(r"^the [\d,]+ (?=(minor|smallest) groups$)")

GroupKey = frozenset[str]


class Subject(NamedTuple):
    """Whom a gap is about. It is equal however a spec orders the attributes or data spells them."""

    audit: str
    attributes: frozenset[str]
    group: GroupKey
    scope: Scope = "whole"
    within: str = ""

    @property
    def whole(self) -> "Subject":
        """The same group over all rows."""
        return Subject(self.audit, self.attributes, self.group)


class StoredRates:
    """A group's rates as a report holds them, from which any gap can be worked out again."""

    def __init__(self, group: Group, part: tuple[int, float] | None = None) -> None:
        """`part` is the group's size and selection rate in one stratum or period."""
        self.name, self._group, self._part = group.name, group, part

    def rate(self, name: str) -> Proportion:
        if name == "adverse_rate":
            selected = self.rate("selection_rate")
            return Proportion(1 - selected.value, selected.size)
        stored = self._group.rates.get(name)
        if not stored or stored.value is None or not (size := stored.size):
            raise UndefinedError(f"{self.name} has no {spoken(name)}")
        if self._part:
            return Proportion(self._part[1], size * self._part[0] / max(self._group.n, 1))
        return Proportion(stored.value, size)


class Figures:
    """A report's groups, strata, periods and findings, by their subjects."""

    def __init__(self, report: Report, by_name: bool, outcome: str | None = None) -> None:
        """Unless `by_name`, the outcome may be renamed, as when a new model has a new column.

        `outcome` picks one of several that stand side by side.
        """
        self.report, self._by_name = report, by_name
        audits = [audit for audit in report.gated_audits if outcome in (None, audit.name)]
        self._outcomes = {"", *(audit.name for audit in audits)}
        self._columns = {audit.attribute: audit.attributes for audit in audits}
        self._values = {(a.attribute, g.name): g.values for a in audits for g in a.groups}
        self.audits = {self.subject(audit.name, audit.attribute)[:2]: audit for audit in audits}
        self.groups = {
            self.subject(a.name, a.attribute, g.name): g for a in audits for g in a.groups
        }
        self.latest = [label_key(period.name) for period in report.periods if period.gated]
        self._slices: dict[Subject, Slice] = {}
        self.sizes: dict[Subject, tuple[int, float | None]] = {}  # With the selection rate.
        self._common: dict[Subject, Estimate] = {}
        for strata in report.stratified:
            subject = self.subject(strata.audit, strata.attribute, strata.group)
            self._common[subject] = strata.common_ratio
            self._add_slices(subject, strata.attribute, strata.reference, "stratum", strata.strata)
        for trend in report.trends:
            subject = self.subject(trend.audit, trend.attribute, trend.group)
            self._add_slices(subject, trend.attribute, trend.reference, "latest", trend.periods)
        others = {audit.name for audit in report.gated_audits} - self._outcomes
        failed, doubtful = (
            {
                (finding.rule, self.subject_of(finding)): finding
                for finding in findings
                if finding.audit not in others
            }
            for findings in (
                report.gate.violations + report.gate.inherited,
                report.gate.within_chance,
            )
        )
        self.findings = doubtful | failed
        # Those that bear on the verdict, with the most telling first.
        self.counted = failed | {
            key: finding for key, finding in doubtful.items() if finding.inconclusive
        }

    def columns(self, attribute: str) -> tuple[str, ...]:
        """The attribute itself, or those of an intersection."""
        return tuple(self._columns.get(attribute, [attribute]))

    def subject(self, audit: str, attribute: str, group: str | None = None) -> Subject:
        """Over all rows. A further amount, such as the bonus, always goes by its name."""
        columns = self.columns(attribute)
        name = "" if audit in self._outcomes and not self._by_name else name_key(audit)
        return Subject(name, frozenset(map(name_key, columns)), self.group_key(attribute, group))

    def group_key(self, attribute: str, group: str | None) -> GroupKey:
        """A pool of minor groups stays the same pool when it gains a member."""
        columns = self.columns(attribute)
        parts = self._values.get((attribute, group or ""), [])
        if len(columns) == 1 or len(columns) != len(parts):
            return frozenset([label_key(_POOL_SIZE.sub("", group or ""))])
        pairs = zip(columns, parts, strict=True)
        return frozenset(f"{name_key(column)}={label_key(part)}" for column, part in pairs)

    def subject_of(self, finding: Finding) -> Subject:
        """With its stratum or period."""
        subject = self.subject(finding.audit, finding.attribute, finding.group)
        scope = finding.scope
        within = label_key(finding.within)
        if finding.rule == CATEGORY_GAP and scope == "whole":  # The group's name has the category.
            return subject
        if within and scope == "whole":  # Reports of 0.2.0 give only the name.
            is_common = finding.within.startswith("each ")
            scope = "latest" if within in self.latest else "strata" if is_common else "stratum"
        return subject._replace(scope=scope, within="" if scope == "strata" else within)

    def figure(
        self, rule: str, subject: Subject, reference: GroupKey, as_found: bool = False
    ) -> Estimate | None:
        """A rule's figure for a group against any other, or None if the report does not hold it.

        It comes from the report's tables or from a finding, which leads if `as_found`.
        """
        known = [self._from_tables(rule, subject, reference)]
        finding = self.findings.get((rule, subject))
        if finding and self.group_key(finding.attribute, finding.reference) == reference:
            known.insert(0 if as_found else 1, Estimate(finding.value, finding.low, finding.high))
        return next((each for each in known if each and each.value is not None), None)

    def _from_tables(self, rule: str, subject: Subject, reference: GroupKey) -> Estimate | None:
        audit, other = self.audits.get(subject[:2]), subject._replace(group=reference)
        if audit and rule == CATEGORY_GAP:
            return None if subject.within else self._category_gap(subject)
        group, against = (self.groups.get(side.whole) for side in (subject, other))
        if not (audit and group and against):
            return audit.metrics.get(rule) if audit and not any(subject.group) else None
        if subject.scope == "strata":
            both = (self._common.get(side.whole) for side in (subject, other))
            return _between(rule, *both) if rule == FOUR_FIFTHS else None
        is_adjusted = rule in (FOUR_FIFTHS, EXPOSURE_RATIO) and ADJUSTED_RATIO in group.metrics
        metric = None if audit.matched else RATE_RULES.get(rule)  # Its gaps are within pairs.
        if subject.scope != "whole":
            if isinstance(metric, PairMetric) and not metric.needs_labels:
                return self._rates_in_part(metric, (subject, group), (other, against))
            if rule == ADVERSE_GAP:
                has_controls = "adjusted_difference" in group.metrics | against.metrics
                return self.gap_in_part(subject, reference, has_controls)
            return None
        if isinstance(metric, PairMetric) and metric.kind == "lowest":
            # Its rates turn on the user's labels, which a report does not keep.
            return group.metrics.get(rule) if against.name == audit.reference else None
        if isinstance(metric, PairMetric) and not is_adjusted:
            return _of_rates(metric, StoredRates(group), StoredRates(against))
        name = ADJUSTED_RATIO if is_adjusted else rule
        return _between(rule, group.metrics.get(name), against.metrics.get(name))

    def _add_slices(
        self,
        subject: Subject,
        attribute: str,
        reference: str,
        scope: Scope,
        slices: Sequence[Slice],
    ) -> None:
        against = self.group_key(attribute, reference)
        for part in slices:
            there = subject._replace(scope=scope, within=label_key(part.name))
            self._slices[there] = part
            self.sizes[there] = part.n, part.rate
            self.sizes[there._replace(group=against)] = part.reference_n, part.reference_rate

    def _rates_in_part(self, metric: PairMetric, *sides: tuple[Subject, Group]) -> Estimate | None:
        rates = []
        for subject, group in sides:
            size, rate = self.sizes.get(subject, (0, None))
            if not size or rate is None:
                return None
            rates.append(StoredRates(group, (size, rate)))
        return _of_rates(metric, *rates)

    def gap_in_part(self, subject: Subject, reference: GroupKey, adjusted: bool) -> Estimate | None:
        """An amount's adverse gap in a stratum or period, raw or at equal controls."""
        audit, subjects = self.audits.get(subject[:2]), (subject, subject._replace(group=reference))
        parts = [self._slices.get(side) for side in subjects]
        ratios = [(p.adjusted_ratio if adjusted else p.ratio) if p else None for p in parts]
        if any(part and not ratio for part, ratio in zip(parts, ratios, strict=True)):
            return None
        ratio = _between("mean_ratio", *ratios) if all(p in self.sizes for p in subjects) else None
        if not (audit and ratio) or ratio.value is None or ratio.low is None or ratio.high is None:
            return None
        sign = 1 if audit.wording[:1] == ["get more"] else -1
        low, high = sorted((sign * (1 - ratio.low), sign * (1 - ratio.high)))
        return Estimate(sign * (1 - ratio.value), low, high)

    def _category_gap(self, subject: Subject) -> Estimate | None:
        [group] = subject.group
        for category in self.report.pay_report.categories if self.report.pay_report else []:
            if group.partition(" in ")[2] == category.name.casefold():
                raw, adjusted = category.mean_gap, category.adjusted_gap
                return Estimate(raw if adjusted is None else adjusted, None, None)
        return None


def _of_rates(metric: PairMetric, group: StoredRates, reference: StoredRates) -> Estimate:
    """A ratio to a rate of 0 is infinite, and still has a lower limit."""
    estimate = metric.estimate(group, reference)
    if estimate.value is None and metric.kind == "ratio":
        with suppress(UndefinedError):
            ours, theirs = (side.rate(metric.rates[0]) for side in (group, reference))
            return Estimate(inf if ours.value else 1.0, *koopman(ours, theirs))
    return estimate


def _between(rule: str, group: Estimate | None, other: Estimate | None) -> Estimate | None:
    """From two groups' gaps to the report's reference, which itself has none."""
    if not other or other.low is None or other.high is None:
        return None if other and other.value is None else group
    is_ratio = limit_of(rule).is_ratio
    group = group or Estimate(float(is_ratio), None, None)
    if group.value is None or other.value is None or (is_ratio and not other.value):
        return None
    value = group.value / other.value if is_ratio else group.value - other.value
    widths = (group.high or 0) - (group.low or 0), other.high - other.low
    half_width = hypot(*widths) / 2 / (other.value if is_ratio else 1)
    return Estimate(value, value - half_width, value + half_width)
