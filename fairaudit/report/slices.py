"""Results within strata, and over periods."""

from collections.abc import Sequence
from itertools import groupby

from fairaudit.estimate.catalog import ADVERSE_RATIO, FOUR_FIFTHS
from fairaudit.report.figures import (
    UNDEFINED,
    interval_text,
    p_number,
    points_interval,
    points_text,
    stated,
    value_text,
)
from fairaudit.report.groups import Facing, facing
from fairaudit.report.page import Page
from fairaudit.results.audit import Report, Slice, Status, Stratified
from fairaudit.wording import counted, percent, spoken, versus

# What stays readable, such as two years of months; --all shows the rest.
_MOST_TRENDS = 6
_MOST_ROWS = 24
_MOST_STANDING_OUT = 10
_LONGEST_NAME = 24  # Of a group, for a period's row to fit a terminal.
_FAILED = "FAILED"


def add_strata(page: Page, report: Report) -> None:
    """A row for each group, then the strata that stand out. --all lists every stratum."""
    title = " & ".join(report.provenance.spec.get("strata", [])) or "stratum"
    by_audit = groupby(report.stratified, lambda pair: (pair.audit, pair.attribute, pair.reference))
    if report.stratified and not page.has_room(2):
        page.gap()
        page.paragraph(f"Each {title} was judged too. --all shows them.")
        return
    for (audit, attribute, reference), same in by_audit:
        comparisons = list(same)
        side = _side(report, attribute, audit, comparisons[0].strata)
        page.heading(
            f"Within each {title}: rate of {side.side}, by {attribute}, against {reference}"
        )
        _add_common_ratios(page, comparisons, side)
        if page.every or (page.roomy and _are_few_and_adjusted(comparisons)):
            for pair in comparisons:
                _add_every_stratum(page, pair, title, side)
        else:
            _add_standing_out(page, comparisons, title, side)


def _side(report: Report, attribute: str, name: str, slices: Sequence[Slice]) -> Facing:
    """That of the table of groups, if the slices have its figures."""
    audit = report.audit(attribute, name=name)
    side = facing(audit, report.gate)
    if side.is_harm and not any(part.adverse_ratio for part in slices):
        return Facing(FOUR_FIFTHS, 0.8, (audit.wording or ["the favorable outcome"])[0])
    return side


def _are_few_and_adjusted(comparisons: list[Stratified]) -> bool:
    strata = [stratum for pair in comparisons for stratum in pair.strata]
    return len(strata) <= 2 * _MOST_ROWS and any(s.adjusted_difference for s in strata)


def _add_common_ratios(page: Page, comparisons: list[Stratified], side: Facing) -> None:
    shown = sorted(comparisons, key=lambda pair: pair.common_ratio.p_value or 0)
    shown = comparisons if page.every or len(shown) <= _MOST_ROWS else shown[:_MOST_ROWS]
    rows = [["Group", "Over all rows", "Within strata", "95% interval", "p-value"]]
    for pair in shown:
        pooled = pair.pooled_adverse_ratio if side.is_harm else pair.pooled_ratio
        common = pair.common_adverse_ratio if side.is_harm else pair.common_ratio
        figures = side.text(pooled), side.text(common), interval_text(common, 2)
        rows.append([pair.group, *figures, p_number(pair.common_ratio.p_value)])
    page.table(rows)
    page.more(len(comparisons) - len(shown), "more group")


def _add_standing_out(page: Page, comparisons: list[Stratified], title: str, side: Facing) -> None:
    notable = [
        (pair, s) for pair in comparisons for s in pair.strata if s.name in pair.standing_out
    ]
    count = len({stratum.name for pair in comparisons for stratum in pair.strata})
    strata = counted(count, "stratum", "strata")
    if not notable:
        page.paragraph(f"Of {strata}, none stands out. --all lists them.", "  ")
        return
    notable.sort(key=lambda pair: pair[1].ratio.p_value or 0)
    shown = notable[: _MOST_ROWS if page.roomy else _MOST_STANDING_OUT]
    page.paragraph(f"Of {strata}, these stand out, with a wide gap that is beyond chance:", "  ")
    slices = [stratum for _, stratum in shown]
    rows = _rows(
        title, slices, side, {"p-value": [p_number(part.ratio.p_value) for part in slices]}
    )
    for row, (own, _) in zip(rows[1:], shown, strict=True):
        row[0] += f": {own.group}"
    page.table(rows)
    page.more(len(notable) - len(shown), "more", "more")


def _add_every_stratum(page: Page, pair: Stratified, title: str, side: Facing) -> None:
    page.heading(f"{versus(pair.attribute, pair.group, pair.reference)}, by {title}")
    p_values = [p_number(stratum.ratio.p_value) for stratum in pair.strata]
    page.table(_rows(title, pair.strata, side, {"p-value": p_values}))
    if adjusted := {s.name: s.adjusted_difference for s in pair.strata if s.adjusted_difference}:
        rows = [[name, points_text(gap), points_interval(gap)] for name, gap in adjusted.items()]
        page.gap()
        page.table([[title, "Points at equal controls", "95% interval"], *rows])
    tests = (("CMH", pair.common_odds_ratio.p_value), ("Breslow-Day", pair.breslow_day_p_value))
    page.paragraph(
        f"Mantel-Haenszel: {stated('ratio', pair.common_ratio)}; "
        f"{stated('odds ratio', pair.common_odds_ratio)}. "
        + "; ".join(f"{name} p {p_number(p) or UNDEFINED}" for name, p in tests)
        + f". {pair.note or ''}",
        "  ",
    )


def add_periods(page: Page, report: Report) -> None:
    """Each period's status and, where there is room, each group's trend."""
    by = report.provenance.spec.get("by", "period")
    add_statuses(page, report)
    marked_first = sorted(
        report.trends, key=lambda trend: all(period.status != "failed" for period in trend.periods)
    )
    shown = marked_first[: _MOST_TRENDS if page.roomy else 0]
    for trend in report.trends if page.every else shown:
        side = _side(report, trend.attribute, trend.audit, trend.periods)
        who = versus(trend.attribute, trend.group, trend.reference)
        page.heading(f"By {by}: rate of {side.side}, for {who}")
        page.chart("trend", trend, report)
        periods = trend.periods[0 if page.every else -_MOST_ROWS :]
        more = {"Status": [_mark(period.status) for period in periods]}
        if report.decision.fairness != "independence":  # Otherwise the rates show it.
            name = spoken(report.decision.metric).capitalize()
            more = {name: [value_text(period.metric) for period in periods], **more}
        page.table(_rows(by, periods, side, more), [_FAILED])
        page.more(len(trend.periods) - len(periods), "earlier period")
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
    most = min(page.most(4, _MOST_ROWS), _MOST_ROWS)
    kept = {period.name for period in periods[-most:]}
    kept |= set([period.name for period in periods if period.status == "failed"][-most:])
    shown = [period for period in periods if page.every or period.name in kept]
    rule, *others = {period.rule for period in periods if period.rule} or {FOUR_FIFTHS}
    figure = "Figure" if others else "Ratio" if rule == FOUR_FIFTHS else spoken(rule).capitalize()
    rows = [[by, "Leading gap", figure, "95% interval", "Status", ""]]
    for period in shown:
        gap = ["", "", ""]
        if period.estimate:
            who = f"{period.attribute} {period.group}"
            if not page.roomy and len(who) > _LONGEST_NAME:
                who = f"{who[: _LONGEST_NAME - 3]}..."
            times = "x" if period.rule == ADVERSE_RATIO and period.estimate.value else ""
            gap = [who, value_text(period.estimate) + times, interval_text(period.estimate, 2)]
        rows.append([period.name, *gap, _mark(period.status), "gated" if period.gated else ""])
    page.table(rows, [_FAILED])
    page.more(len(periods) - len(shown), "more period")
    said = "Each status is that of an audit of those rows alone."
    if any(period.gated for period in periods):
        said += (
            " A gated period also counts toward the verdict, unless its gap could well be chance."
        )
    if page.has_room(0):
        page.paragraph(said, "  ")


def _rows(
    title: str, slices: Sequence[Slice], side: Facing, more: dict[str, list[str]]
) -> list[list[str]]:
    """`more` holds further columns, by their titles."""

    def share(n: int, rate: float | None) -> str:
        return "nobody" if rate is None else f"{percent(abs(side.is_harm - rate))} of {n:,}"

    rows = [[title, "Group", "Reference", "Ratio", "95% interval", *more]]
    for part, *cells in zip(slices, *more.values(), strict=True):
        shares = share(part.n, part.rate), share(part.reference_n, part.reference_rate)
        ratio = part.adverse_ratio if side.is_harm else part.ratio
        rows.append([part.name, *shares, side.text(ratio), interval_text(ratio, 2), *cells])
    return rows


def _mark(status: Status | None) -> str:
    return _FAILED if status == "failed" else spoken(status or "")
