"""The three estimates for groups that are known only as probabilities."""

from fairaudit.report.figures import UNDEFINED, ratio_text, share_text
from fairaudit.report.page import Page
from fairaudit.results.audit import Audit, Group
from fairaudit.wording import amount_text

LEANINGS = (
    "The linear estimate is the one judged, and it overstates a gap where name or place matters "
    "apart from the group; the weighted one tends to understate a gap, and the threshold one, "
    "which counts only people above 0.8, tends to overstate it."
)


def add_estimates(page: Page, audit: Audit, groups: list[Group]) -> None:
    """Each group's rate and ratio by each estimator."""
    rows = [["Estimate", "Linear", "Ratio", "Weighted", "Ratio", "Threshold", "Ratio"]]
    for group in sorted(groups, key=lambda group: -(group.rate or 0)):
        if "weighted_rate" in group.metrics:
            row = [group.name, share_text(group.rate), _ratio(group, "impact_ratio")]
            for kind in ("weighted", "threshold"):
                rate = group.metrics[f"{kind}_rate"]
                row += [share_text(rate.value), _ratio(group, f"{kind}_impact_ratio")]
            rows.append(row)
    _add_table(page, audit, rows)


def add_amount_estimates(page: Page, audit: Audit, groups: list[Group]) -> None:
    """Each group's mean and its gap by each estimator."""
    rows = [["Estimate", "Linear", "Gap", "Weighted", "Gap", "Threshold", "Gap"]]
    for group in groups:
        if group.amount and "weighted_mean" in group.metrics:
            estimates = {"mean": group.amount.mean, **group.metrics}
            precision = (group.amount.mean.high or 0) - (group.amount.mean.low or 0)
            row = [group.name]
            for kind in ("", "weighted_", "threshold_"):
                for own in map(estimates.get, (f"{kind}mean", f"{kind}mean_difference")):
                    if own and own.value is not None:
                        row.append(amount_text(own.value, precision))
                    else:
                        row.append(UNDEFINED if own else "")
            rows.append(row)
    _add_table(page, audit, rows)


def _add_table(page: Page, audit: Audit, rows: list[list[str]]) -> None:
    if len(rows) > 1:
        page.gap()
        page.table(rows)
        page.paragraph(f"{audit.attribute} is estimated from probabilities. {LEANINGS}", "  ")


def _ratio(group: Group, name: str) -> str:
    if "weighted_impact_ratio" not in group.metrics:  # It is the reference.
        return ""
    return ratio_text(group.metrics[name].value)
