"""Subgroups where a group's gap is worst: found on half the rows, confirmed on the rest."""

from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from fairaudit.decision.engine import metric_row
from fairaudit.estimate.intervals import mean_difference
from fairaudit.estimate.significance import ALPHA, bonferroni, normal_p
from fairaudit.explanation.binning import MISSING, Bins, binned
from fairaudit.explanation.context import CannotRunError, ExplainContext
from fairaudit.explanation.subgroup_search import Description, gap_test, worst_subgroup
from fairaudit.explanation.uncertainty import proportion
from fairaudit.models.arrays import Bools, Ints
from fairaudit.models.columns import Categories
from fairaudit.models.features.privacy import stand_ins
from fairaudit.models.features.selection import is_unquoted
from fairaudit.models.threads import in_parallel
from fairaudit.results.audit import Estimate
from fairaudit.results.explanation import Subgroup

_ROWS = 400_000  # Keeps the search to seconds.
_MOST_GROUPS = 12  # Of an attribute, the largest first. Each costs a search.
_LEADS_A_GROUP = 3  # Each is sought among the rows that the earlier ones leave.
_MOST_TESTED = 6  # Each further test makes the correction stricter for all.
_SAME_PEOPLE = 0.5  # Two leads that share half of their people are one finding.


class _Lead(NamedTuple):
    """A subgroup that the search found, and that the other half of the rows has yet to confirm."""

    attribute: int
    group: int
    description: Description


class _MetricTerms(NamedTuple):
    """The chosen metric as a mean over strata of the gap in a rate. Lower is worse."""

    metric: str
    stratum: Ints  # Negative for a row that has no part in it.
    good: Bools
    sign: int


def find_subgroups(context: ExplainContext) -> list[Subgroup]:
    """The confirmed subgroups, in the order of their quality in the search."""
    if len(context.people.attributes) < 2:
        context.need_features()
    finder = _SubgroupFinder(context)
    groups = [
        (attribute, group)
        for attribute in range(len(context.people.attributes))
        for group in finder.large_groups(attribute)
    ]
    leads = [*chain.from_iterable(in_parallel(partial(finder.leads, *group) for group in groups))]
    leads = finder.distinct(sorted(leads, key=lambda lead: -lead.description.quality))
    return [subgroup for lead in leads if (subgroup := finder.confirmed(lead, len(leads)))]


class _SubgroupFinder:
    def __init__(self, context: ExplainContext) -> None:
        self._limits = context.limits
        rows = context.sample("subgroups", _ROWS)
        self._people = people = context.people.take(rows)
        self._favorable = context.favorable[rows]
        self._terms = _terms(context, people.label, self._favorable)
        self._confirming = context.folds(rows, 2) == 0
        self._names = [*(attribute.name for attribute in people.attributes), *context.features]
        self._columns = [
            Bins(np.where(codes < 0, len(a.groups), codes), [*a.groups, MISSING])
            for a, codes in zip(people.attributes, people.groups.T, strict=True)
        ]
        for name in context.features:
            values = people.columns[name]
            if isinstance(values, Categories) and is_unquoted(name, values, context.spec):
                values = values._replace(spellings=stand_ins(values.spellings))
            self._columns.append(binned(values))

    def large_groups(self, attribute: int) -> list[int]:
        groups = self._people.groups[:, attribute]
        sizes = np.bincount(groups[groups >= 0])
        if np.count_nonzero(sizes) > _MOST_GROUPS:
            self._limits.add(f"subgroups are sought in the {_MOST_GROUPS} largest groups")
        return [int(g) for g in np.argsort(-sizes, kind="stable")[:_MOST_GROUPS] if sizes[g]]

    def leads(self, attribute: int, group: int) -> list[_Lead]:
        rows, leads = self._rows(attribute, ~self._confirming), list[_Lead]()
        columns = list(self._columns)
        columns[attribute] = Bins(np.zeros(len(self._people), int), [""])  # Not by itself.
        while len(leads) < _LEADS_A_GROUP and len(rows):
            kind = self._kind(attribute, group, rows)
            if not (description := worst_subgroup(columns, rows, kind, self._people.weight[rows])):
                break
            leads.append(_Lead(attribute, group, description))
            rows = rows[~description.holds(self._columns, rows)]
        return leads

    def distinct(self, leads: list[_Lead]) -> list[_Lead]:
        """Drop each lead that mostly holds the same people as an earlier one."""
        kept: list[tuple[_Lead, Bools]] = []
        for lead in leads:
            new = self._members(lead)
            if all((new & other).sum() < _SAME_PEOPLE * (new | other).sum() for _, other in kept):
                kept.append((lead, new))
        if len(kept) > _MOST_TESTED:
            self._limits.add(f"only the {_MOST_TESTED} most marked subgroups are tested")
        return [lead for lead, _ in kept[:_MOST_TESTED]]

    def confirmed(self, lead: _Lead, tested: int) -> Subgroup | None:
        """The lead's figures on the confirming half, or None if they are within chance."""
        rows, terms = self._rows(lead.attribute, self._confirming), self._terms
        inside = lead.description.holds(self._columns, rows)
        kind = self._kind(lead.attribute, lead.group, rows)
        weight, kinds = self._people.weight[rows], 4 * (terms.stratum.max() + 1)
        side = np.where(inside, kind, kind + kinds) // 2
        if len(np.unique(side)) < kinds:
            return None
        rates = [
            proportion(kind[side == code] % 2 == 1, self._people.take(rows[side == code]))
            for code in range(kinds)
        ]
        effective = np.ravel([(size * (1 - rate), size * rate) for rate, size in rates])
        ([gap], [elsewhere]), [z], [enough] = gap_test(
            effective[None, :kinds], effective[None, kinds:]
        )
        p_value = bonferroni(normal_p(min(z, 0)), tested)
        if p_value >= ALPHA or not enough:
            return None
        pairs = [(rates[others + 1], rates[others]) for others in range(0, kinds // 2, 2)]
        low, high = sorted(terms.sign * end for end in mean_difference(pairs))
        member, members = kind // 2 % 2 == 1, self._members(lead)
        attribute = self._people.attributes[lead.attribute]
        conditions = {
            self._names[c]: self._columns[c].described(b)
            for c, b in sorted(lead.description.conditions.items())
        }
        favorable = self._favorable[rows]
        return Subgroup(
            conditions={attribute.name: [attribute.groups[lead.group]], **conditions},
            attribute=attribute.name,
            group=attribute.groups[lead.group],
            n=int(members.sum()),
            share=float(np.average(members, weights=self._people.weight)),
            rate=float(np.average(favorable, weights=weight * (inside & member))),
            others_rate=float(np.average(favorable, weights=weight * (inside & ~member))),
            metric=terms.metric,
            gap=Estimate(float(terms.sign * gap), low, high, p_value),
            gap_elsewhere=float(terms.sign * elsewhere),
        )

    def _rows(self, attribute: int, half: Bools) -> Ints:
        known = (self._people.groups[:, attribute] >= 0) & (self._terms.stratum >= 0)
        return np.flatnonzero(half & known)

    def _kind(self, attribute: int, group: int, rows: Ints) -> Ints:
        member = self._people.groups[rows, attribute] == group
        return np.asarray(4 * self._terms.stratum[rows] + 2 * member + self._terms.good[rows])

    def _members(self, lead: _Lead) -> Bools:
        inside = lead.description.holds(self._columns, np.arange(len(self._people)))
        return np.asarray(inside & (self._people.groups[:, lead.attribute] == lead.group))


def _terms(context: ExplainContext, label: Ints, favorable: Bools) -> _MetricTerms:
    row = metric_row(context.spec)
    if row.fairness == "independence":
        return _MetricTerms(row.metric, np.zeros(len(label), int), favorable, 1)
    if not (context.spec.has_decision and context.spec.label):
        raise CannotRunError("error rates need both decisions and labels. Name both in the spec")
    if row.fairness == "separation":
        return _MetricTerms(row.metric, label, favorable, 1)
    # A group with more favorable labels behind the same decision got less than it deserved.
    return _MetricTerms(row.metric, np.where(label < 0, -1, favorable), label == 0, -1)
