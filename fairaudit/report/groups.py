"""The table of groups, which every kind of outcome fills with its own columns."""

from collections.abc import Callable, Collection, Sequence
from math import inf
from typing import NamedTuple

from fairaudit.estimate.catalog import ADVERSE_RATIO, FOUR_FIFTHS
from fairaudit.gate.findings import RARE_HARM
from fairaudit.gate.sentences import worst_first
from fairaudit.report.figures import UNDEFINED, interval_text, ratio_text, share_text, value_text
from fairaudit.report.page import FULL_ROOM, Page
from fairaudit.report.verdict import ALARMS, FAILS, marked_findings
from fairaudit.results.audit import Audit, Estimate, Gate, Group
from fairaudit.wording import beside_bound

Marks = dict[str | None, str]  # By the group's name.
Column = tuple[str, Callable[[Group], str]]  # A title, and what a group's row shows under it.


def add_group_table(
    page: Page, groups: Sequence[Group], columns: Sequence[Column], marks: Marks | None = None
) -> None:
    page.table(group_rows(groups, columns, marks), () if marks is None else ALARMS)


def group_rows(
    groups: Sequence[Group], columns: Sequence[Column], marks: Marks | None = None
) -> list[list[str]]:
    """The titles, then a row for each group. The gate's marks, if given, stand last."""
    if marks is not None:
        columns = [*columns, ("", lambda group: marks.get(group.name, ""))]
    rows = [[text(group) for _, text in columns] for group in groups]
    return [[title for title, _ in columns], *rows]


def metric_column(
    title: str, metric: str, text: Callable[[Estimate], str] = value_text, absent: str = ""
) -> Column:
    """A column of one metric. A group that lacks it, as the reference does, shows `absent`."""
    return title, lambda group: text(group.metrics[metric]) if metric in group.metrics else absent


def interval_column(metric: str, decimals: int = 2) -> Column:
    return metric_column("95% interval", metric, lambda estimate: interval_text(estimate, decimals))


def rate_column(title: str, rate: str) -> Column:
    return title, lambda group: share_text(group.rates[rate].value)


def name_column(title: str = "Group") -> Column:
    return title, lambda group: group.name


def gate_marks(audit: Audit, gate: Gate, rules: Collection[str], reference: str | None) -> Marks:
    """A word for each group whose figure, under one of these rules and against this reference,
    is beyond the bound over all rows. Any other finding has its own row among the findings."""
    marked = [(gap, "unsure" if gap.inconclusive else "chance?") for gap in gate.within_chance]
    return {
        gap.group: mark
        for gap, mark in reversed([*((gap, FAILS) for gap in gate.violations), *marked])
        if audit.holds(gap) and gap.rule in rules and gap.reference == reference and not gap.within
    }


class Facing(NamedTuple):
    """The side from which a table shows a yes/no outcome: the favorable one, or the harm."""

    rule: str
    bound: float
    side: str  # Such as "hired = yes".

    @property
    def is_harm(self) -> bool:
        return self.rule == ADVERSE_RATIO

    def rate(self, group: Group) -> float | None:
        return 1 - group.rate if self.is_harm and group.rate is not None else group.rate

    def rate_text(self, group: Group) -> str:
        return share_text(self.rate(group))

    def ratio(self, group: Group) -> Estimate | None:
        return group.metrics.get(ADVERSE_RATIO if self.is_harm else "impact_ratio")

    def text(self, ratio: Estimate | None) -> str:
        if ratio is None or ratio.value is None:
            return UNDEFINED if ratio else ""
        return (
            f"{beside_bound(ratio.value, self.bound, 2)}x"
            if self.is_harm
            else ratio_text(ratio.value, self.bound)
        )

    def marks(self, audit: Audit, gate: Gate) -> Marks:
        is_gated = audit.outcome == gate.outcome
        return gate_marks(audit, gate, [self.rule], audit.gate_reference) if is_gated else {}


def facing(audit: Audit, gate: Gate) -> Facing:
    """The side that bears the marks, or else that of the worst finding, or else a rare harm."""
    bounds = {rule.name: rule.bound for rule in gate.rules}
    good, bad = audit.wording or ("the favorable outcome", "the unfavorable outcome")
    favorable = Facing(FOUR_FIFTHS, bounds.get(FOUR_FIFTHS, 0.8), good)
    if ADVERSE_RATIO not in bounds or not audit.gate_reference or audit.kind == "top":
        return favorable
    harm = Facing(ADVERSE_RATIO, bounds[ADVERSE_RATIO], bad)
    ours, theirs = (
        {name for name, mark in side.marks(audit, gate).items() if mark != "chance?"}
        for side in (harm, favorable)
    )
    if ours != theirs:
        return harm if ours - theirs else favorable
    leading = (gap.rule for gap in worst_first(gate.open_gaps) if gap.audit == audit.name)
    is_rare = (harm.rate(audit.group(audit.gate_reference)) or 0) <= RARE_HARM
    return harm if is_rare or next(leading, "") == ADVERSE_RATIO else favorable


def failing_first(audits: Sequence[Audit], gate: Gate) -> list[Audit]:
    """Single attributes before intersections, each in the order of its worst finding."""
    ranks: dict[str, int] = {}
    for rank, (finding, _) in enumerate(marked_findings(gate)):
        ranks.setdefault(finding.attribute, rank)
    return sorted(audits, key=lambda a: (len(a.attributes) > 1, ranks.get(a.attribute, inf)))


def most_groups(page: Page, audit: Audit) -> int:
    return page.most(3, 5 if audit.attributes[1:] else 12)


def group_name(group: Group) -> str:
    return f"{group.name} (small)" if group.small and group.role != "unknown" else group.name


NAME: Column = "Group", group_name
PEOPLE: Column = "People", lambda group: f"{group.persons or group.n:,}"


def add_unshown(page: Page, audit: Audit, shown: int) -> None:
    """Say how many groups and people are not in a table of `shown` groups."""
    page.more(len(audit.groups) - shown, "more group")
    if audit.outside:
        page.paragraph(f"{audit.outside:,} people are outside the listed groups.", "  ")


def shown_audits(page: Page, audits: Sequence[Audit]) -> list[Audit]:
    """Those that get a table. An intersection's findings stand among the others in any case."""
    singles = [audit for audit in audits if len(audit.attributes) == 1]
    if page.every or (len(audits) == len(singles) + 1 and page.has_room(FULL_ROOM)):
        return list(audits)
    return singles if page.has_room(1) else singles[:1]
