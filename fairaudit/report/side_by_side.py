"""Several decisions about the same people, in one table."""

from fairaudit.report.figures import UNDEFINED, interval_text, p_number, share_text, value_text
from fairaudit.report.page import Page
from fairaudit.results.audit import Alternative, Estimate
from fairaudit.wording import beside_bound, quoted

_MOST_GROUPS = 4


def add_side_by_side(page: Page, alternatives: list[Alternative]) -> None:
    if not alternatives:
        return
    page.heading("Side by side")
    rows = [["Decision", "Accuracy", "Selection rate", "Lowest ratio", "Verdict"]]
    for own in alternatives:
        ratio = UNDEFINED if own.impact_ratio is None else beside_bound(own.impact_ratio, 0.8)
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
        for change in changes if page.every else changes[:_MOST_GROUPS]:
            estimates[f"Ratio of {change.attribute} {change.group}, factor"] = change.factor
        rows = [_row(name, estimate) for name, estimate in estimates.items() if estimate]
        page.table([[title, "Change", "95% interval", "p"], *rows])


def _row(name: str, change: Estimate) -> list[str]:
    return [name, value_text(change), interval_text(change), p_number(change.p_value)]
