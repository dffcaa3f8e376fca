"""The table of groups, which every kind of outcome fills with its own columns."""

from collections.abc import Callable, Collection, Sequence

from fairaudit.estimate.catalog import FOUR_FIFTHS
from fairaudit.report.figures import interval_text, share_text, value_text
from fairaudit.report.page import Page
from fairaudit.results.audit import Audit, Estimate, Gate, Group
from fairaudit.wording import quoted

FAILS, FAILS_IN_PART = ALARMS = "FAILS", "FAILS in part"
_MEANINGS = {
    FAILS_IN_PART: "that fails within strata or in the latest period",
    "unsure": "beyond a bound that more rows would settle",
    "chance?": "beyond a bound in a group too small to judge",
}
# What stays readable: groups and intersections in a terminal, and either on a printed page.
MOST_GROUPS, _MOST_INTERSECTIONS, MOST_WITH_ROOM = 12, 5, 40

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


def gate_marks(audit: Audit, gate: Gate) -> Marks:
    """A word for each of an audit's groups that is beyond a bound."""
    marked = [(gap, "unsure" if gap.inconclusive else "chance?") for gap in gate.within_chance]
    failing = [(gap, FAILS_IN_PART if gap.within else FAILS) for gap in gate.violations]
    marked = [*reversed(marked), *reversed(failing)]
    return {finding.group: mark for finding, mark in marked if audit.holds(finding)}


def mark_meanings(marks: Collection[str]) -> list[str]:
    """A sentence for each of these marks that does not explain itself."""
    return [
        f"{quoted(mark)} marks a gap {text}." for mark, text in _MEANINGS.items() if mark in marks
    ]


def screen_bound(gate: Gate) -> float:
    """The gate's bound on the impact ratio, or four-fifths where it has none."""
    return next((rule.bound for rule in gate.rules if rule.name == FOUR_FIFTHS), 0.8)


def most_groups(page: Page, audit: Audit) -> int:
    if page.roomy:
        return MOST_WITH_ROOM
    return MOST_GROUPS if len(audit.attributes) == 1 else _MOST_INTERSECTIONS


def group_name(group: Group) -> str:
    return f"{group.name} (small)" if group.small and group.role != "unknown" else group.name


NAME: Column = "Group", group_name
PEOPLE: Column = "People", lambda group: f"{group.persons or group.n:,}"
RATE: Column = "Rate", lambda group: share_text(group.rate)


def add_unshown(page: Page, audit: Audit, shown: int) -> None:
    """Say how many groups and people are not in a table of `shown` groups."""
    page.more(len(audit.groups) - shown, "more group")
    if audit.outside:
        page.paragraph(f"{audit.outside:,} people are outside the listed groups.", "  ")
