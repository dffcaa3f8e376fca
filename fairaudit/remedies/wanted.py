"""Which gaps a remedy is for: those that the audit left open, and any that the user names."""

from collections.abc import Iterator
from typing import NamedTuple

from fairaudit.audit.assessment import Assessment
from fairaudit.audit.gaps import Gaps, Pair
from fairaudit.decision.engine import every_rule
from fairaudit.errors import InputError
from fairaudit.estimate.catalog import CATEGORY_GAP
from fairaudit.gate.rules import UNKNOWN_RULE
from fairaudit.gate.sentences import worst_first
from fairaudit.people.groupings import Grouping
from fairaudit.people.table import PERIOD, STRATUM
from fairaudit.results.audit import Finding, Gate, Rule, Scope
from fairaudit.values import name_key, value_key
from fairaudit.wording import listing, quoted

PARTS: dict[Scope, str] = {"stratum": STRATUM, "latest": PERIOD}


class Wanted(NamedTuple):
    """One gap by its names, so that it can be found again in the audit of the new amounts."""

    audit: str
    attribute: str
    group: str
    reference: str
    rule: Rule
    scope: Scope = "whole"
    within: str = ""
    is_raw: bool = False  # Whether it was judged with nothing held equal.

    def whole(self, result: Assessment) -> Gaps | None:
        """The gaps of its attribute over all rows."""
        ours = self.audit, self.attribute
        same = (g for g in result.gaps if (g.grouping.words.name, g.grouping.name) == ours)
        return next(same, None)

    def pair(self, grouping: Grouping) -> Pair | None:
        return grouping.pair(self.group, self.reference)

    def reversed(self) -> "Wanted":
        return self._replace(group=self.reference, reference=self.group)


def wanted_gaps(result: Assessment, gate: Gate) -> list[Wanted]:
    named = (gap for text in result.spec.remedy.groups for gap in _named(result, text))
    return list(dict.fromkeys([*open_gaps(gate), *named]))


def open_gaps(gate: Gate) -> list[Wanted]:
    """The worst first. An audit that passes has none, even where it is lenient about a gap."""
    findings = [] if gate.passed else worst_first(gate.open_gaps)
    return [_of(f) for f in findings if f.rule != UNKNOWN_RULE and f.group and f.reference]


def _of(finding: Finding) -> Wanted:
    rule = Rule(finding.rule, finding.bound, "balanced")
    names, scope, within = [finding.group or "", finding.reference or ""], finding.scope, ""
    if is_category := finding.rule == CATEGORY_GAP:  # Its names end in the category's.
        within = finding.within if scope == "whole" else names[0].partition(" in ")[2]
        names, scope = [name.removesuffix(f" in {within}") for name in names], "stratum"
    elif scope in PARTS:
        within = finding.within
    is_raw = is_category and not finding.detail.held_equal
    return Wanted(finding.audit, finding.attribute, names[0], names[1], rule, scope, within, is_raw)


def against_reference(gaps: Gaps, rule: Rule) -> Iterator[Wanted]:
    """Each group, against the one that the gate compares it with."""
    if not gaps.obstacle(rule):
        reference, grouping = gaps.lineup(rule).reference, gaps.grouping
        for group in grouping.groups:
            yield Wanted(grouping.words.name, grouping.name, group.name, reference.name, rule)


def _named(result: Assessment, text: str) -> list[Wanted]:
    """From VALUE or COLUMN=VALUE."""
    singles = (gaps for gaps in result.gaps if not gaps.grouping.is_intersection)
    rules = every_rule(result.spec)
    rule = next((rule for rule in rules if rule.name != CATEGORY_GAP), rules[0])
    every = [gap for gaps in singles for gap in against_reference(gaps, rule)]
    column, _, value = text.partition("=")
    named = [gap for gap in every if value_key(gap.group) == value_key(text)] or [
        gap
        for gap in every
        if (name_key(gap.attribute), value_key(gap.group)) == (name_key(column), value_key(value))
    ]
    if len({gap.attribute for gap in named}) != 1:
        groups = dict.fromkeys(f"{gap.attribute}={gap.group}" for gap in named or every)
        raise InputError(
            f"{quoted(text)} does not name one group. Give --group, or remedy.groups, one of "
            f"{listing(groups, 30)}."
        )
    return [gap for gap in named if gap.group != gap.reference]
