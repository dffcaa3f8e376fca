"""Odds ratios beside the rates, and the table of a fair-lending review."""

from collections.abc import Mapping

from fairaudit.report.details import add_reasons
from fairaudit.report.figures import UNDEFINED, p_number
from fairaudit.report.groups import (
    NAME,
    Column,
    add_group_table,
    interval_column,
    metric_column,
    name_column,
)
from fairaudit.report.page import Page
from fairaudit.results.audit import Audit, Estimate, Group, Report
from fairaudit.wording import listing, quoted

_MOST_GROUPS = 24  # What stays readable; --all shows the rest.
_LENDING_COLUMNS = {
    "disparate_impact_ratio": "Approval ratio",
    "denial_ratio": "Denial ratio",
    "odds_ratio": "Odds ratio",
    "standardized_mean_difference": "Standardized gap",
}


def add_odds_ratios(page: Page, report: Report) -> None:
    """Add a table for each audit that has odds ratios."""
    spec = report.provenance.spec
    audits = [a for a in report.audits if any("odds_ratio" in g.metrics for g in a.groups)]
    several = len({audit.name for audit in audits}) > 1
    for audit in audits:
        groups = sorted((g for g in audit.groups if "odds_ratio" in g.metrics), key=lambda g: -g.n)
        shown = page.first(groups, _MOST_GROUPS)
        about = (
            f"for {quoted(audit.name)}, by {audit.attribute}"
            if several
            else f"by {audit.attribute}"
        )
        if spec.get("preset") == "lending":
            page.heading(f"Fair lending {about}, against the control group {audit.reference}")
            columns = [metric_column(t, m, absent=UNDEFINED) for m, t in _LENDING_COLUMNS.items()]
            add_group_table(page, shown, [NAME, *columns])
        if spec.get("controls") and audit.estimated:
            page.heading(f"Gaps in percentage points {about}, against {audit.reference}")
            _add_adjusted_differences(page, shown, spec["controls"])
        elif spec.get("controls"):
            page.heading(f"Odds ratios {about}, against {audit.reference}")
            _add_adjusted_odds(page, shown)
        page.more(len(groups) - len(shown), "more group")
    if audits:
        page.paragraph(" ".join(_meanings(audits, spec)), "  ")


def _add_adjusted(page: Page, groups: list[Group], metric: str, columns: list[Column]) -> None:
    """A table that ends in the adjusted metric's p-value, and why any figure is undefined."""
    p_value = metric_column("p-value", metric, lambda estimate: p_number(estimate.p_value))
    add_group_table(page, groups, [name_column(), *columns, p_value])
    add_reasons(page, (group.metrics[metric] for group in groups))


def _add_adjusted_odds(page: Page, groups: list[Group]) -> None:
    metric = "adjusted_odds_ratio"
    raw = [metric_column("Raw", "odds_ratio"), interval_column("odds_ratio")]
    adjusted = [metric_column("Adjusted", metric), interval_column(metric)]
    _add_adjusted(page, groups, metric, [*raw, *adjusted])


def _add_adjusted_differences(page: Page, groups: list[Group], controls: list[str]) -> None:
    def interval(gap: Estimate) -> str:
        return "" if gap.value is None else f"{_points(gap.low)} to {_points(gap.high)}"

    metric = "adjusted_rate_difference"
    columns = [
        metric_column("Raw", "statistical_parity_difference", lambda gap: _points(gap.value)),
        metric_column("Adjusted", metric, lambda gap: _points(gap.value)),
        metric_column("95% interval", metric, interval),
    ]
    _add_adjusted(page, groups, metric, columns)


def _meanings(audits: list[Audit], spec: Mapping[str, list[str] | str]) -> list[str]:
    audit = audits[0]
    favorable, unfavorable = audit.wording or ("", "")
    said = []
    if spec.get("preset") == "lending":
        measured = "mean scores" if any(group.scores for group in audit.groups) else "rates"
        said.append(
            f"The approval ratio compares how often people {favorable}, and the denial ratio how "
            f"often they {unfavorable}. The standardized gap is the difference in {measured} over "
            "the pooled standard deviation, and below 0 is worse."
        )
    controls = listing(spec.get("controls", []))
    if spec.get("controls") and any(audit.estimated for audit in audits):
        said.append(
            f"The adjusted gap holds {controls} equal, by linear regression on the probabilities. "
            "It is not gated."
        )
    is_adjusted = spec.get("controls") and not all(audit.estimated for audit in audits)
    if not (is_adjusted or spec.get("preset") == "lending"):
        return said
    is_one = len({audit.name for audit in audits}) == 1
    outcome = f"that people {favorable}" if is_one else "of the outcome that each heading names"
    said.append(f"An odds ratio under 1 means lower odds {outcome}.")
    if is_adjusted:
        said.append(f"The adjusted one holds {controls} equal, by logistic regression.")
    return [*said, "Four-fifths does not apply to odds ratios."]


def _points(difference: float | None) -> str:
    return UNDEFINED if difference is None else f"{100 * difference:+z.1f}"
