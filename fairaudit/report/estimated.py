"""The three estimates for groups that are known only as probabilities."""

from fairaudit.report.figures import share_text, value_text
from fairaudit.report.page import Page
from fairaudit.results.audit import Audit, Group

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
    if len(rows) > 1:
        page.gap()
        page.table(rows)
        page.paragraph(f"{audit.attribute} is estimated from probabilities. {LEANINGS}", "  ")


def _ratio(group: Group, name: str) -> str:
    is_compared = "weighted_impact_ratio" in group.metrics
    return value_text(group.metrics[name]) if is_compared else ""
