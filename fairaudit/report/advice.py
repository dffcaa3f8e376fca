"""The plan and its reasons."""

from fairaudit.report.audit import add_metric
from fairaudit.report.page import Page
from fairaudit.results.audit import Decision


def write_advice(page: Page, decision: Decision) -> None:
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
