"""A funnel's table: each group at each step, and at the bottom line."""

from fairaudit.report.figures import ratio_text, share_text
from fairaudit.report.groups import ALARMS, MOST_GROUPS, gate_marks
from fairaudit.report.page import Page
from fairaudit.results.audit import Report
from fairaudit.results.funnel import BOTTOM_LINE, Funnel, FunnelGroup, StepCounts
from fairaudit.wording import counted


def add_funnel(page: Page, report: Report, funnel: Funnel) -> None:
    for attribute in dict.fromkeys(group.attribute for group in funnel.groups):
        groups = [group for group in funnel.groups if group.attribute == attribute]
        marked = {gap.group for gap in report.gate.violations if gap.attribute == attribute}
        ranked = sorted(groups, key=lambda g: (g.name not in marked, -g.applicants))
        kept = page.first(ranked, MOST_GROUPS)
        shown = [group for group in groups if group in kept]
        page.heading(f"Funnel by {attribute}")
        page.chart("funnel", funnel, shown)
        page.table(_rows(report, funnel, shown), ALARMS)
        page.more(len(groups) - len(shown), "more group")
    withdrew = sum(step.everyone.withdrew for step in funnel.steps)
    undecided = sum(step.everyone.undecided for step in funnel.steps)
    page.paragraph(
        "The pass rate is among those who reached the step and got a decision there, and the "
        "ratio compares it with the reference group's. The cumulative rate is from the start. "
        f"{counted(withdrew, 'person', 'people')} withdrew and {undecided:,} had no decision; "
        "they count in the steps that they passed, and in no later rate.",
        "  ",
    )


def _rows(report: Report, funnel: Funnel, groups: list[FunnelGroup]) -> list[list[str]]:
    parts = [
        (step.name, step.title, [group.steps[index] for group in groups])
        for index, step in enumerate(funnel.steps)
    ]
    if len(parts) > 1:
        parts.append((BOTTOM_LINE, "Bottom line", [_bottom_line(group) for group in groups]))
    rows = [["Step and group", "Reached", "Withdrew", "Pass rate", "Ratio", "Cumulative", ""]]
    for name, title, counts in parts:
        audit = report.audit(groups[0].attribute, name=name)
        marks = gate_marks(audit, report.gate)
        ratios = {group.name: group.impact_ratio for group in audit.groups}
        rows.append([f"{title}:", *[""] * 6])
        for group, step_counts in zip(groups, counts, strict=True):
            rows.append(
                [
                    f"- {group.name}",
                    f"{step_counts.reached:,}",
                    f"{step_counts.withdrew:,}",
                    share_text(step_counts.rate),
                    ratio_text(ratios.get(group.name)),
                    share_text(step_counts.cumulative_rate),
                    marks.get(group.name, ""),
                ]
            )
    return rows


def _bottom_line(group: FunnelGroup) -> StepCounts:
    last = group.steps[-1]
    return StepCounts(
        reached=group.applicants,
        withdrew=sum(step.withdrew for step in group.steps),
        undecided=sum(step.undecided for step in group.steps),
        passed=last.passed,
        rate=last.cumulative_rate,
        cumulative_rate=last.cumulative_rate,
    )
