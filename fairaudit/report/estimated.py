"""The three estimates for groups that are known only as probabilities."""

from functools import partial

from fairaudit.report.figures import UNDEFINED, ratio_text, share_text
from fairaudit.report.groups import (
    Column,
    add_group_table,
    metric_column,
    name_column,
)
from fairaudit.report.page import Page
from fairaudit.results.audit import Audit, Group
from fairaudit.wording import amount_text

_MEANS = {"Linear": "mean", "Weighted": "weighted_mean", "Threshold": "threshold_mean"}
_LEANINGS = (
    "The linear estimate is the one judged, and it overstates a gap where name or place matters "
    "apart from the group; the weighted one tends to understate a gap, and the threshold one, "
    "which counts only people above 0.8, tends to overstate it."
)


def add_estimates(page: Page, audit: Audit, groups: list[Group]) -> None:
    """Each group's rate and ratio by each estimator."""
    columns: list[Column] = [("Linear", lambda group: share_text(group.rate)), _ratio_column("")]
    for kind in ("weighted", "threshold"):
        rate = metric_column(kind.capitalize(), f"{kind}_rate", lambda e: share_text(e.value))
        columns += [rate, _ratio_column(f"{kind}_")]
    groups = [group for group in groups if "weighted_rate" in group.metrics]
    _add_table(page, audit, sorted(groups, key=lambda group: -(group.rate or 0)), columns)


def add_amount_estimates(page: Page, audit: Audit, groups: list[Group]) -> None:
    """Each group's mean and its gap by each estimator."""

    def text(metric: str, group: Group) -> str:
        assert group.amount
        mean = group.amount.mean
        estimate = {"mean": mean, **group.metrics}.get(metric)
        if not estimate or estimate.value is None:
            return UNDEFINED if estimate else ""
        return amount_text(estimate.value, (mean.high or 0) - (mean.low or 0))

    columns: list[Column] = []
    for title, mean in _MEANS.items():
        columns += [(title, partial(text, mean)), ("Gap", partial(text, f"{mean}_difference"))]
    groups = [group for group in groups if group.amount and "weighted_mean" in group.metrics]
    _add_table(page, audit, groups, columns)


def _add_table(page: Page, audit: Audit, groups: list[Group], columns: list[Column]) -> None:
    if groups:
        page.gap()
        add_group_table(page, groups, [name_column("Estimate"), *columns])
        page.paragraph(f"{audit.attribute} is estimated from probabilities. {_LEANINGS}", "  ")


def _ratio_column(prefix: str) -> Column:
    def text(group: Group) -> str:
        if "weighted_impact_ratio" not in group.metrics:  # It is the reference.
            return ""
        return ratio_text(group.metrics[f"{prefix}impact_ratio"].value)

    return "Ratio", text
