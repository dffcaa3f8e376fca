"""Results within strata, and trends."""

from collections.abc import Sequence

from fairaudit.report.figures import UNDEFINED, interval_text, p_number, stated, value_text
from fairaudit.report.page import Page
from fairaudit.results.audit import Report, Slice, Stratified
from fairaudit.wording import counted, percent, quoted, spoken

# What stays readable, such as two years of months; --all shows the rest.
_MOST_COMPARISONS = 6
_MOST_SLICES = 24


def add_strata(page: Page, stratified: list[Stratified]) -> None:
    noted_first = sorted(stratified, key=lambda own: not own.note)
    for own in noted_first[: None if page.every else _MOST_COMPARISONS]:
        page.heading(
            f"Within strata: {own.attribute} {quoted(own.group)} against {quoted(own.reference)}"
        )
        shown = own.strata
        if not page.every and len(shown) > _MOST_SLICES:
            by_p = sorted(shown, key=lambda s: 1 if s.ratio.p_value is None else s.ratio.p_value)
            shown = by_p[:_MOST_SLICES]
        page.table(_rows("Stratum", shown, "p", [p_number(s.ratio.p_value) for s in shown]))
        _add_rest(page, len(own.strata) - len(shown), "less marked stratum", "less marked strata")
        tests = (("CMH", own.common_odds_ratio.p_value), ("Breslow-Day", own.breslow_day_p_value))
        page.paragraph(
            f"Mantel-Haenszel: {stated('ratio', own.common_ratio)}; "
            f"{stated('odds ratio', own.common_odds_ratio)}. "
            + "; ".join(f"{name} p {p_number(p) or UNDEFINED}" for name, p in tests)
            + f". {own.note or ''}",
            "  ",
        )
    if not page.every:
        _add_rest(page, len(stratified) - _MOST_COMPARISONS, "comparison", "comparisons")


def add_trends(page: Page, report: Report) -> None:
    for own in report.trends[: None if page.every else _MOST_COMPARISONS]:
        page.heading(
            f"By {own.by}: {own.attribute} {quoted(own.group)} against {quoted(own.reference)}"
        )
        page.chart("trend", own)
        shown = own.periods[0 if page.every else -_MOST_SLICES :]
        page.table(_rows(own.by, shown, "Metric", [value_text(period.metric) for period in shown]))
        _add_rest(page, len(own.periods) - len(shown), "earlier period", "earlier periods")
    if report.trends:
        page.paragraph(f"Metric: the {spoken(report.decision.metric)}.", "  ")
    _add_rest(page, 0 if page.every else len(report.trends) - _MOST_COMPARISONS, "trend", "trends")


def _rows(title: str, slices: Sequence[Slice], last_title: str, last: list[str]) -> list[list[str]]:
    def side(n: int, rate: float | None) -> str:
        return "nobody" if rate is None else f"{percent(rate)} of {n:,}"

    rows = [[title, "Group", "Reference", "Ratio", "95% interval", last_title]]
    for own, cell in zip(slices, last, strict=True):
        sides = side(own.n, own.rate), side(own.reference_n, own.reference_rate)
        rows.append([own.name, *sides, value_text(own.ratio), interval_text(own.ratio, 2), cell])
    return rows


def _add_rest(page: Page, count: int, one: str, many: str) -> None:
    if count > 0:
        page.paragraph(f"{counted(count, one, many)} more with --all.", "  ")
