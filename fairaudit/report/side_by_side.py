"""Several decisions about the same people, in one table."""

from fairaudit.report.figures import UNDEFINED, estimate_row, ratio_text, share_text
from fairaudit.report.page import Page
from fairaudit.results.audit import Alternative
from fairaudit.wording import quoted, status_text

_MOST_GROUPS = 4


def add_side_by_side(page: Page, alternatives: list[Alternative]) -> None:
    if not alternatives:
        return
    page.heading("Side by side")
    rows = [["Decision", "Accuracy", "Selection rate", "Lowest ratio", "Verdict"]]
    for option in alternatives:
        ratio = ratio_text(option.impact_ratio)
        accuracy = share_text(option.accuracy.value) if option.accuracy else UNDEFINED
        status = "incumbent" if option.is_incumbent else status_text(option.status)
        rows.append([option.name, accuracy, share_text(option.selection_rate.value), ratio, status])
    page.table(rows, ["FAILED"])
    for option in alternatives[1:] if page.has_room(0) else []:
        page.gap()
        title = f"{quoted(option.name)} against {quoted(alternatives[0].name)}, paired"
        changes = sorted(option.ratio_changes, key=lambda change: change.factor.p_value or 0)
        estimates = {
            "Accuracy, difference": option.accuracy_change,
            "Selection rate, difference": option.selection_rate_change,
        }
        for change in page.first(changes, min(page.most(1, _MOST_GROUPS), _MOST_GROUPS)):
            estimates[f"Ratio of {change.attribute} {change.group}, factor"] = change.factor
        rows = [estimate_row(name, estimate) for name, estimate in estimates.items() if estimate]
        page.table([[title, "Change", "95% interval", "p"], *rows])
