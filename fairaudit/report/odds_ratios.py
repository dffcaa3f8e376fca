"""Odds ratios beside the rates, and the table of a fair-lending review."""

from collections.abc import Mapping

from fairaudit.report.details import add_reasons
from fairaudit.report.figures import UNDEFINED, interval_text, p_number, value_text
from fairaudit.report.groups import group_name
from fairaudit.report.page import Page
from fairaudit.results.audit import Audit, Estimate, Group, Report
from fairaudit.wording import listing

_MOST_GROUPS = 24  # What stays readable; --all shows the rest.
_LENDING_COLUMNS = {
    "disparate_impact_ratio": "Approval ratio",
    "denial_ratio": "Denial ratio",
    "odds_ratio": "Odds ratio",
    "standardized_mean_difference": "Standardized gap",
}


def add_odds_ratios(page: Page, report: Report) -> None:
    """For each audit that has them."""
    spec = report.provenance.spec
    audits = [own for own in report.audits if any("odds_ratio" in g.metrics for g in own.groups)]
    several = len({audit.name for audit in audits}) > 1
    for audit in audits:
        groups = sorted((g for g in audit.groups if "odds_ratio" in g.metrics), key=lambda g: -g.n)
        shown = page.first(groups, _MOST_GROUPS)
        about = f"{audit.name}, by {audit.attribute}" if several else f"by {audit.attribute}"
        if spec.get("preset") == "lending":
            page.heading(f"Fair lending {about}, against the control group {audit.reference}")
            rows = [
                [
                    group_name(g),
                    *(_value(g.metrics, name) for name in _LENDING_COLUMNS),
                ]
                for g in shown
            ]
            page.table([["Group", *_LENDING_COLUMNS.values()], *rows])
        if spec.get("controls") and audit.estimated:
            page.heading(f"Gaps in percentage points {about}, against {audit.reference}")
            _add_adjusted_differences(page, shown, spec["controls"])
        elif spec.get("controls"):
            page.heading(f"Odds ratios {about}, against {audit.reference}")
            _add_adjusted(page, shown)
        page.more(len(groups) - len(shown), "more group")
    if audits:
        page.paragraph(" ".join(_meanings(audits, spec)), "  ")


def _add_adjusted(page: Page, groups: list[Group]) -> None:
    rows = [["Group", "Raw", "95% interval", "Adjusted", "95% interval", "p-value"]]
    for group in groups:
        raw, adjusted = group.metrics["odds_ratio"], group.metrics["adjusted_odds_ratio"]
        figures = [text for e in (raw, adjusted) for text in (value_text(e), interval_text(e, 2))]
        rows.append([group.name, *figures, p_number(adjusted.p_value)])
    page.table(rows)
    add_reasons(page, (group.metrics["adjusted_odds_ratio"] for group in groups))


def _add_adjusted_differences(page: Page, groups: list[Group], controls: list[str]) -> None:
    rows = [["Group", "Raw", "Adjusted", "95% interval", "p-value"]]
    for group in groups:
        raw, own = (
            group.metrics[name]
            for name in ("statistical_parity_difference", "adjusted_rate_difference")
        )
        values = [
            UNDEFINED if n is None else f"{100 * n:+z.1f}"
            for n in (raw.value, own.value, own.low, own.high)
        ]
        interval = "" if own.value is None else " to ".join(values[2:])
        rows.append([group.name, *values[:2], interval, p_number(own.p_value)])
    page.table(rows)
    add_reasons(page, (group.metrics["adjusted_rate_difference"] for group in groups))
    page.paragraph(
        f"The adjusted gap holds {listing(controls)} equal, by linear regression on the "
        "probabilities. It is not gated.",
        "  ",
    )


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
    said.append(f"An odds ratio under 1 means lower odds that people {favorable}.")
    if (controls := spec.get("controls")) and not all(own.estimated for own in audits):
        said.append(f"The adjusted one holds {listing(controls)} equal, by logistic regression.")
    return [*said, "Four-fifths does not apply to odds ratios."]


def _value(metrics: Mapping[str, Estimate], name: str) -> str:
    return value_text(metrics[name]) if name in metrics else UNDEFINED
