"""What --all adds: every rate, metric and calibration bin of an audit."""

from collections.abc import Iterable

from fairaudit.report.figures import estimate_row, interval_text, value_text
from fairaudit.report.page import Page
from fairaudit.results.audit import Audit, Calibration, Estimate


def add_details(page: Page, audit: Audit) -> None:
    compared = [group for group in audit.groups if group.role == "compared"]
    who = compared[0].name if len(compared) == 1 else "All others, pooled,"
    _add_estimates(page, f"{who} against {audit.reference or 'the reference'}", audit.metrics)
    if len(compared) > 1 and audit.reference:
        for group in compared:
            _add_estimates(page, f"{group.name} against {audit.reference}", group.metrics)
    for group in audit.groups:
        if len(group.rates) > 1:
            _add_estimates(page, f"Rates of {group.name}", group.rates)
        if group.calibration:
            _add_calibration(page, group.name, group.calibration)


def _add_estimates(page: Page, title: str, estimates: dict[str, Estimate]) -> None:
    page.gap()
    tested = any(estimate.p_value is not None for estimate in estimates.values())
    rows = [[title, "Value", "95% interval", "p" if tested else ""]]
    page.table([*rows, *(estimate_row(name, e) for name, e in estimates.items())])
    add_reasons(page, estimates.values())


def add_reasons(page: Page, estimates: Iterable[Estimate]) -> None:
    """Why any of a table's estimates is undefined."""
    for reason in dict.fromkeys(e.reason for e in estimates if e.reason):
        page.paragraph(f"{reason}.", "  n/a: ")


def _add_calibration(page: Page, name: str, calibration: Calibration) -> None:
    page.gap()
    rows = [[f"Calibration of {name}", "Count", "Mean score", "Favorable", "95% interval"]]
    for part in calibration.bins:
        rate = part.favorable_rate
        scores = f"{part.lowest_score:.4g} to {part.highest_score:.4g}"
        rows.append(
            [scores, f"{part.n:,}", f"{part.mean_score:.4g}", value_text(rate), interval_text(rate)]
        )
    page.table(rows)
    error = calibration.expected_calibration_error
    why = f" ({error.reason})" if error.reason else ""
    page.paragraph(f"expected_calibration_error {value_text(error)}{why}", "  ")
