"""Results within strata, and over periods."""

from collections.abc import Sequence
from itertools import groupby

from fairaudit.estimate.catalog import FOUR_FIFTHS
from fairaudit.report.figures import UNDEFINED, interval_text, p_number, stated, value_text
from fairaudit.report.page import Page
from fairaudit.results.audit import Report, Slice, Status, Stratified
from fairaudit.wording import counted, percent, quoted, spoken

# What stays readable, such as two years of months; --all shows the rest.
_MOST_TRENDS = 6
_MOST_ROWS = 24
_MOST_STANDING_OUT = 10
_LONGEST_NAME = 24  # Of a group, for a period's row to fit a terminal.
_FAILED = "FAILED"
_MARKS: dict[Status | None, str] = {
    "passed": "passed",
    "inconclusive": "inconclusive",
    "failed": _FAILED,
    "not_judged": "not judged",
    None: "",
}


def add_strata(page: Page, report: Report) -> None:
    """A row for each group, then the strata that stand out. --all lists every stratum."""
    title = " & ".join(report.provenance.spec.get("strata", [])) or "stratum"
    several = len({own.audit for own in report.stratified}) > 1
    by_audit = groupby(report.stratified, lambda own: (own.audit, own.attribute, own.reference))
    for (audit, attribute, reference), same in by_audit:
        comparisons = list(same)
        about = f"{audit}, " if several else ""
        page.heading(f"Within each {title}: {about}{attribute}, ratios against {reference}")
        _add_common_ratios(page, comparisons)
        if page.every:
            for own in comparisons:
                _add_every_stratum(page, own, title)
        else:
            _add_standing_out(page, comparisons, title)


def _add_common_ratios(page: Page, comparisons: list[Stratified]) -> None:
    shown = sorted(comparisons, key=lambda own: own.common_ratio.p_value or 0)
    shown = comparisons if page.every or len(shown) <= _MOST_ROWS else shown[:_MOST_ROWS]
    rows = [["Group", "Over all rows", "Within strata", "95% interval", "p-value"]]
    for own in shown:
        common = own.common_ratio
        figures = value_text(own.pooled_ratio), value_text(common), interval_text(common, 2)
        rows.append([own.group, *figures, p_number(common.p_value)])
    page.table(rows)
    page.more(len(comparisons) - len(shown), "more group")


def _add_standing_out(page: Page, comparisons: list[Stratified], title: str) -> None:
    found = [(own, s) for own in comparisons for s in own.strata if s.name in own.standing_out]
    count = len({stratum.name for own in comparisons for stratum in own.strata})
    strata = counted(count, "stratum", "strata")
    if not found:
        page.paragraph(f"Of {strata}, none stands out. --all lists them.", "  ")
        return
    found.sort(key=lambda pair: pair[1].ratio.p_value or 0)
    shown = found[: _MOST_ROWS if page.roomy else _MOST_STANDING_OUT]
    page.paragraph(f"Of {strata}, these stand out, with a wide gap that is beyond chance:", "  ")
    slices = [stratum for _, stratum in shown]
    rows = _rows(title, slices, {"p-value": [p_number(own.ratio.p_value) for own in slices]})
    for row, (own, _) in zip(rows[1:], shown, strict=True):
        row[0] += f": {own.group}"
    page.table(rows)
    page.more(len(found) - len(shown), "more", "more")


def _add_every_stratum(page: Page, own: Stratified, title: str) -> None:
    page.heading(f"{own.attribute} {quoted(own.group)} against {quoted(own.reference)}, by {title}")
    p_values = [p_number(stratum.ratio.p_value) for stratum in own.strata]
    page.table(_rows(title, own.strata, {"p-value": p_values}))
    tests = (("CMH", own.common_odds_ratio.p_value), ("Breslow-Day", own.breslow_day_p_value))
    page.paragraph(
        f"Mantel-Haenszel: {stated('ratio', own.common_ratio)}; "
        f"{stated('odds ratio', own.common_odds_ratio)}. "
        + "; ".join(f"{name} p {p_number(p) or UNDEFINED}" for name, p in tests)
        + f". {own.note or ''}",
        "  ",
    )


def add_periods(page: Page, report: Report) -> None:
    """Each period's status and, where there is room, each group's trend."""
    by = report.provenance.spec.get("by", "period")
    add_statuses(page, report)
    several = len({own.audit for own in report.trends}) > 1
    marked_first = sorted(
        report.trends, key=lambda own: all(period.status != "failed" for period in own.periods)
    )
    shown = marked_first[: _MOST_TRENDS if page.roomy else 0]
    for own in report.trends if page.every else shown:
        about = f"{own.audit}, {own.attribute}" if several else own.attribute
        page.heading(f"By {by}: {about} {quoted(own.group)} against {quoted(own.reference)}")
        page.chart("trend", own, report)
        periods = own.periods[0 if page.every else -_MOST_ROWS :]
        more = {"Status": [_MARKS[period.status] for period in periods]}
        if report.decision.fairness != "independence":  # Otherwise the rates show it.
            name = spoken(report.decision.metric).capitalize()
            more = {name: [value_text(period.metric) for period in periods], **more}
        page.table(_rows(by, periods, more), [_FAILED])
        page.more(len(own.periods) - len(periods), "earlier period")
    if page.roomy and not page.every:
        page.more(len(report.trends) - len(shown), "more trend")


def add_statuses(page: Page, report: Report) -> None:
    """A row for each period, for any kind of outcome."""
    periods, by = report.periods, report.provenance.spec.get("by", "period")
    if not periods:
        return
    page.heading(f"By {by}")
    if not report.trends:
        page.chart("periods", report)
    kept = {own.name for own in periods[-_MOST_ROWS:]}
    kept |= set([own.name for own in periods if own.status == "failed"][-_MOST_ROWS:])
    shown = [own for own in periods if page.every or own.name in kept]
    rule = next((own.rule for own in periods if own.rule), FOUR_FIFTHS)
    figure = "Ratio" if rule == FOUR_FIFTHS else spoken(rule).capitalize()
    rows = [[by, "Leading gap", figure, "95% interval", "Status", ""]]
    for own in shown:
        gap = ["", "", ""]
        if own.estimate:
            who = f"{own.attribute} {own.group}"
            if not page.roomy and len(who) > _LONGEST_NAME:
                who = f"{who[: _LONGEST_NAME - 3]}..."
            gap = [who, value_text(own.estimate), interval_text(own.estimate, 2)]
        rows.append([own.name, *gap, _MARKS[own.status], "gated" if own.gated else ""])
    page.table(rows, [_FAILED])
    page.more(len(periods) - len(shown), "more period")
    said = "Each status is that of an audit of those rows alone."
    if any(own.gated for own in periods):
        said += (
            " A gated period also counts toward the verdict, unless its gap could well be chance."
        )
    page.paragraph(said, "  ")


def _rows(title: str, slices: Sequence[Slice], more: dict[str, list[str]]) -> list[list[str]]:
    """`more` holds further columns, by their titles."""

    def side(n: int, rate: float | None) -> str:
        return "nobody" if rate is None else f"{percent(rate)} of {n:,}"

    rows = [[title, "Group", "Reference", "Ratio", "95% interval", *more]]
    for own, *cells in zip(slices, *more.values(), strict=True):
        sides = side(own.n, own.rate), side(own.reference_n, own.reference_rate)
        rows.append([own.name, *sides, value_text(own.ratio), interval_text(own.ratio, 2), *cells])
    return rows
