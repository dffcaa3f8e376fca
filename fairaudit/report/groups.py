"""What every table of groups shares: how many it shows, their names, and the gate's marks."""

from collections.abc import Collection

from fairaudit.estimate.catalog import FOUR_FIFTHS
from fairaudit.report.page import Page
from fairaudit.results.audit import Audit, Gate, Group
from fairaudit.wording import quoted

FAILS, FAILS_IN_PART = ALARMS = "FAILS", "FAILS in part"
_MEANINGS = {
    FAILS_IN_PART: "that fails within strata or in the latest period",
    "unsure": "beyond a bound that more rows would settle",
    "chance?": "beyond a bound in a group too small to judge",
}
# What stays readable: groups and intersections in a terminal, and either on a printed page.
MOST_GROUPS, _MOST_CELLS, MOST_WITH_ROOM = 12, 5, 40

Marks = dict[str | None, str]  # By the group's name.


def gate_marks(audit: Audit, gate: Gate) -> Marks:
    """A word for each of an audit's groups that is beyond a bound."""
    marked = [(own, "unsure" if own.inconclusive else "chance?") for own in gate.within_chance]
    failing = [(own, FAILS_IN_PART if own.within else FAILS) for own in gate.violations]
    marked = [*reversed(marked), *reversed(failing)]
    return {own.group: mark for own, mark in marked if audit.holds(own)}


def mark_meanings(marks: Collection[str]) -> list[str]:
    """A sentence for each of these marks that does not explain itself."""
    return [
        f"{quoted(mark)} marks a gap {own}." for mark, own in _MEANINGS.items() if mark in marks
    ]


def screen_bound(gate: Gate) -> float:
    """The gate's bound on the impact ratio, or four-fifths where it has none."""
    return next((rule.bound for rule in gate.rules if rule.name == FOUR_FIFTHS), 0.8)


def most_groups(page: Page, audit: Audit) -> int:
    if page.roomy:
        return MOST_WITH_ROOM
    return MOST_GROUPS if len(audit.attributes) == 1 else _MOST_CELLS


def group_name(group: Group) -> str:
    return f"{group.name} (small)" if group.small and group.role != "unknown" else group.name


def add_unshown(page: Page, audit: Audit, shown: int) -> None:
    """Accounts for the people who are not in a table of `shown` groups."""
    page.more(len(audit.groups) - shown, "more group")
    if audit.outside:
        page.paragraph(f"{audit.outside:,} people are outside the listed groups.", "  ")
