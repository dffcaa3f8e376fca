"""Several decisions about the same people, in one table."""

from fairaudit.report.figures import UNDEFINED, estimate_row, ratio_text, share_text
from fairaudit.report.page import Page
from fairaudit.results.audit import Alternative
from fairaudit.wording import quoted

_MOST_GROUPS = 4


def add_side_by_side(page: Page, alternatives: list[Alternative]) -> None:
    if not alternatives:
        return
    page.heading("Side by side")
    rows = [["Decision", "Accuracy", "Selection rate", "Lowest ratio", "Verdict"]]
    for own in alternatives:
        ratio = ratio_text(own.impact_ratio)
        accuracy = share_text(own.accuracy.value) if own.accuracy else UNDEFINED
        status = own.status.replace("_", " ").upper()
        rows.append([own.name, accuracy, share_text(own.selection_rate.value), ratio, status])
    page.table(rows, ["FAILED"])
    for own in alternatives[1:]:
        page.gap()
        title = f"{quoted(own.name)} against {quoted(alternatives[0].name)}, paired"
        changes = sorted(own.ratio_changes, key=lambda change: change.factor.p_value or 0)
        estimates = {
            "Accuracy, difference": own.accuracy_change,
            "Selection rate, difference": own.selection_rate_change,
        }
        for change in page.first(changes, _MOST_GROUPS):
            estimates[f"Ratio of {change.attribute} {change.group}, factor"] = change.factor
        rows = [estimate_row(name, estimate) for name, estimate in estimates.items() if estimate]
        page.table([[title, "Change", "95% interval", "p"], *rows])
