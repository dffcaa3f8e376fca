"""A matched study: each group's gap within pairs, beside the spread of cases and of names."""

from math import floor, log10

from fairaudit.estimate.catalog import MEAN_DIFFERENCE, PARITY_DIFFERENCE
from fairaudit.report.closing import add_closing, add_opening
from fairaudit.report.figures import UNDEFINED, ends_text, formatted, share_text
from fairaudit.report.groups import (
    Column,
    add_group_table,
    add_unshown,
    failing_first,
    gate_marks,
    metric_column,
    most_groups,
    name_column,
    shown_audits,
)
from fairaudit.report.page import Page
from fairaudit.report.slices import add_statuses
from fairaudit.results.audit import Audit, Estimate, Group, Report
from fairaudit.wording import counted

_MOST_STRATA = 24


def write_matched(page: Page, report: Report) -> None:
    add_opening(page, report)
    for audit in shown_audits(page, failing_first(report.audits, report.gate)):
        is_at_fault = any(map(audit.holds, report.gate.violations))
        if audit.kind != "answered" or is_at_fault or page.has_room(3):
            _add_audit(page, report, audit)
    add_statuses(page, report)
    add_closing(page, report)


def _add_audit(page: Page, report: Report, audit: Audit) -> None:
    assert audit.matched
    matched, is_rate = audit.matched, bool(audit.wording)
    metric = PARITY_DIFFERENCE if is_rate else MEAN_DIFFERENCE
    gaps = (group.metrics.get(metric) for group in audit.groups)
    widths = [
        gap.high - gap.low for gap in gaps if gap and gap.high is not None and gap.low is not None
    ]
    scale = max(widths, default=0) or matched.spread or 1
    decimals = min(max(1 - floor(log10(scale)), 0), 12)

    def number(value: float) -> str:
        return f"{100 * value:z.1f}" if is_rate else f"{value:z,.{decimals}f}"

    def size(gap: Estimate) -> str:
        return UNDEFINED if gap.value is None else number(gap.value)

    def interval(gap: Estimate) -> str:
        return ends_text(gap, number)

    def level(group: Group) -> str:
        if is_rate or not group.amount:
            return share_text(group.rate)
        return size(group.amount.mean)

    title = f"Rate of {audit.wording[0]}" if is_rate else f"Mean {audit.name}"
    against = f", against {audit.reference}" if audit.reference else ""
    page.heading(f"{title}, by {audit.attribute}{against}")
    marks = gate_marks(audit, report.gate, [metric], audit.reference)
    ordered = sorted(audit.groups, key=lambda g: (g.role != "reference", g.name not in marks))
    shown = page.first(ordered, most_groups(page, audit))
    gap_title = "Gap, points" if is_rate else "Gap"
    columns: list[Column] = [
        name_column(),
        ("Names", lambda group: f"{group.persons or group.n:,}"),
        ("Rate" if is_rate else "Mean", level),
        metric_column(gap_title, metric, size),
        metric_column("95% interval", metric, interval),
        metric_column(
            "In spreads", "standardized_mean_difference", lambda e: formatted(e.value, "z.2f")
        ),
    ]
    add_group_table(page, shown, columns, marks)
    add_unshown(page, audit, len(shown))
    if audit is report.audits[0] or (page.roomy and not audit.attributes[1:]):
        spread, noise = number(matched.spread), number(matched.noise)
        unit = ", in points" * is_rate
        page.paragraph(
            f"The spread between the {counted(matched.pairs, 'case')} is {spread}, and the noise "
            f"between names of one group is {noise} (standard deviations{unit}).",
            "  ",
        )
    if matched.strata and (page.roomy or page.has_room(3)):
        strata = page.first(matched.strata, _MOST_STRATA)
        rows = [
            [f"{s.stratum}: {s.group}", size(s.difference), interval(s.difference)] for s in strata
        ]
        page.gap()
        page.table([["Stratum and group", gap_title, "95% interval"], *rows])
        page.more(len(matched.strata) - len(strata), "more row")
