"""Before and after mitigation, for a terminal."""

from fairaudit.report.figures import rows_text, value_text
from fairaudit.report.page import Page
from fairaudit.report.terminal import add_metric, add_verdict
from fairaudit.result import Candidate, MitigationReport
from fairaudit.wording import percent, spoken


def render_mitigation(report: MitigationReport, color: bool = False) -> str:
    page = Page(color)
    add_verdict(page, report.gate)
    add_metric(page, report.decision)
    page.heading(f"On {report.held_out_rows:,} held-out rows; chosen: {report.chosen}")
    rows = [["Model", "Accuracy", "Balanced", "Selected", "Gate"]]
    for one in report.candidates:
        shares = (one.accuracy, one.balanced_accuracy, one.selection_rate)
        rows.append([one.name, *map(percent, shares), spoken(one.gate.status)])
    page.table(rows)
    for place, audit in enumerate(report.candidates[0].audits):
        if audit.outcome == "prediction" and len(audit.attributes) == 1:
            page.heading(f"Selection rate (and ratio) by {audit.attribute}")
            rows = [["Group", "People", *(one.name for one in report.candidates)]]
            for group in audit.groups:
                rates = [_rate(one, place, group.name) for one in report.candidates]
                rows.append([group.name, f"{group.n:,}", *rates])
            metric = report.decision.metric
            gaps = [value_text(one.audits[place].metrics[metric]) for one in report.candidates]
            page.table([*rows, [spoken(metric), "", *gaps]])
    page.gap()
    page.paragraph(" ".join([rows_text(report.rows), *report.notes]))
    return str(page)


def _rate(candidate: Candidate, place: int, name: str) -> str:
    group = candidate.audits[place].group(name)
    ratio = "" if group.impact_ratio is None else f" ({group.impact_ratio:.3f})"
    return percent(group.rate) + ratio
