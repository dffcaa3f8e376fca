"""The plan and its reasons, for a terminal."""

from fairaudit.report.page import Page
from fairaudit.report.terminal import add_metric
from fairaudit.result.audit import Decision


def render_advice(decision: Decision, color: bool = False) -> str:
    page = Page(color)
    add_metric(page, decision)
    for reason in decision.reasons:
        if reason.startswith("Not "):
            page.paragraph(reason, "  ")
    column = max(len(mitigator.name) for mitigator in decision.mitigators)
    for eligible, title in ((True, "Eligible mitigators"), (False, "Excluded mitigators")):
        page.heading(title)
        listed = [mitigator for mitigator in decision.mitigators if mitigator.eligible == eligible]
        for mitigator in listed:
            page.paragraph(mitigator.reason, f"  {mitigator.name:{column}}  ")
        if not listed:
            page.paragraph("None.", "  ")
    return str(page)
