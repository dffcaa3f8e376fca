"""An audit of an amount: the verdict, each group's figures and gaps, and what explains them."""

from collections.abc import Sequence

from fairaudit.estimate.catalog import ADVERSE_GAP, ERROR_RATIO, STANDARDIZED
from fairaudit.report.closing import add_closing, add_opening
from fairaudit.report.details import add_details
from fairaudit.report.estimated import add_amount_estimates
from fairaudit.report.figures import UNDEFINED, ends_text, formatted
from fairaudit.report.fits import add_fits
from fairaudit.report.groups import (
    NAME,
    PEOPLE,
    Column,
    add_group_table,
    add_unshown,
    failing_first,
    gate_marks,
    interval_column,
    metric_column,
    most_groups,
    shown_audits,
)
from fairaudit.report.page import FULL_ROOM, Page
from fairaudit.report.pay import add_pay_report
from fairaudit.report.slices import add_statuses
from fairaudit.report.verdict import FAILS, ONE_GAP_ALONE
from fairaudit.results.audit import Audit, Estimate, Gate, Group, Report, Slice, Stratified, Trend
from fairaudit.values import name_key
from fairaudit.wording import amount_text, percent, quoted, versus

# What stays readable; --all shows the rest.
_MOST_EXPLAINED, _MOST_SLICES = 4, 24
_NO_FIT = Estimate(None, None, None)
_WITHHELD = "withheld"


def write_amounts(page: Page, report: Report) -> None:
    """Write an amount's audit. With a pay preset and no --all, a saved page is the law's."""
    if report.pay_report and page.roomy and not (page.every or page.has_own_appendix):
        from fairaudit.report.pay_page import write_draft_page

        write_draft_page(page, report, report.pay_report)
        return
    add_opening(page, report)
    audits = failing_first(report.audits, report.gate)
    for audit in shown_audits(page, audits):
        _add_audit(page, report, audit)
        if page.every:
            add_details(page, audit)
    add_fits(page, audits)
    if report.pay_report:
        add_pay_report(page, report.pay_report)
    if page.every or not (report.pay_report and report.pay_report.categories):
        _add_slices(page, report)
    add_closing(page, report)


def _add_audit(page: Page, report: Report, audit: Audit) -> None:
    """One table whose last figure is the judged gap, and more where there is room."""
    is_adjusted = any("adjusted_ratio" in group.metrics for group in audit.groups)
    gaps, rules = _gap_columns(audit, "adjusted" if is_adjusted else "mean", report.gate)
    marks = gate_marks(audit, report.gate, rules, audit.reference)

    def sort_key(group: Group) -> tuple[bool, bool, bool, int]:
        return group.role != "reference", marks.get(group.name) != FAILS, group.small, -group.n

    def median(group: Group) -> str:
        if audit.estimated and group.role != "unknown":
            return UNDEFINED
        return _text(group.amount.median if group.amount else None, spread)

    groups = page.first(sorted(audit.groups, key=sort_key), most_groups(page, audit))
    groups.sort(key=lambda group: (group.role == "unknown", group.role != "reference", -group.n))
    compared = [group for group in groups if group.role == "compared" and group.amount]
    spread = max((group.amount.deviation or 0 for group in groups if group.amount), default=0)

    against = f", gaps against {audit.reference}" if audit.reference else ""
    what = f"{quoted(audit.name)} {audit.basis}".strip()
    page.heading(f"{what} by {audit.attribute}{against}")
    page.chart("amounts", audit)
    columns = [
        NAME,
        PEOPLE,
        ("Mean", lambda group: _text(group.amount.mean.value if group.amount else None, spread)),
        *([("Median", median)] if page.roomy or not is_adjusted else []),
        *gaps,
    ]
    add_group_table(page, groups, columns, marks)
    add_unshown(page, audit, len(groups))
    first = report.provenance.spec["amount"]
    beside = {name_key(amount["column"]): amount for amount in first.get("beside", [])}
    keys = beside.get(name_key(audit.name), first)
    in_logs = keys.get("scale") == "log"
    is_single = len(audit.attributes) == 1
    doubted = (g for g in compared if g.name not in marks and ADVERSE_GAP in g.metrics)
    is_any_gap_judged = any(
        rule.name == ADVERSE_GAP and not rule.bound for rule in report.gate.rules
    )
    if is_any_gap_judged and any((g.metrics[ADVERSE_GAP].low or 0) > 0 for g in doubted):
        page.paragraph(ONE_GAP_ALONE, "  ")
    # A sum of interest rates is no cost.
    if is_single and page.has_room(2) and not any("basis_points" in g.metrics for g in compared):
        has_hours = {keys.get("hours"), keys.get("fte")} - {None, "none"}
        _add_costs(page, audit, "a year" if has_hours else audit.basis)
    if page.has_room(FULL_ROOM):
        _add_gaps(page, compared, in_logs)
    if is_single and page.has_room(3):
        add_amount_estimates(page, audit, groups)
        _add_explained(page, page.first(compared, _MOST_EXPLAINED), in_logs)
    if page.has_room(2):
        _add_errors(page, groups)


def _gap_columns(audit: Audit, kind: str, gate: Gate) -> tuple[list[Column], list[str]]:
    """The raw gap and any adjusted one, with an interval, and the rules that judge the last."""
    rules = {rule.name: rule.bound for rule in gate.rules}
    title, raw = "Adjusted" if kind == "adjusted" else "Gap", kind == "mean"
    if (name := STANDARDIZED[ADVERSE_GAP]) in rules:
        return [metric_column("Deviations worse", name), interval_column(name)], [name]
    columns = [] if raw else [metric_column("Raw gap", "mean_ratio", _in_percent)]
    points = [
        metric_column(f"{title}, bp", "basis_points", _basis_points),
        metric_column("95% interval", "basis_points", _basis_points_interval),
    ]
    shares = [
        metric_column(title, f"{kind}_ratio", _in_percent),
        metric_column("95% interval", f"{kind}_ratio", _percent_interval),
    ]
    if not any("basis_points" in group.metrics for group in audit.groups):
        if not any(group.metrics.get(f"{kind}_ratio", _NO_FIT).value for group in audit.groups):
            name = f"{kind}_difference"  # A share of a mean that is not above 0 says nothing.
            return [metric_column(title, name), interval_column(name, 3)], [ADVERSE_GAP]
        return [*columns, *shares], [ADVERSE_GAP]
    if rules.get(ADVERSE_GAP):  # Its bound is a share, and the mark stands beside that.
        return [points[0], *shares], [ADVERSE_GAP]
    columns = [] if raw else [metric_column("Raw, bp", "raw_basis_points", _basis_points)]
    return [*columns, *points], [ADVERSE_GAP]


def _add_gaps(page: Page, groups: list[Group], in_logs: bool) -> None:
    rows = [["Gap in means", "Amount", "95% interval", "Percent", "95% interval"]]
    for group in groups:
        for title, kind in (("raw", "mean"), ("adjusted", "adjusted")):
            if gap := group.metrics.get(f"{kind}_difference"):
                title = "in logs" if in_logs and kind == "adjusted" else title
                ratio = group.metrics[f"{kind}_ratio"]
                shares = _in_percent(ratio), _percent_interval(ratio)
                rows.append([f"{group.name}, {title}", *_with_interval(gap), *shares])
    if len(rows) > 1:
        page.gap()
        page.table(rows)


def _add_explained(page: Page, groups: list[Group], in_logs: bool) -> None:
    columns = {
        group.name: {**group.amount.explained, "Not explained": gap}
        for group in groups
        if group.amount and group.amount.explained
        if (gap := group.metrics["adjusted_difference"].value) is not None
    }
    if not columns:
        return
    rows = [["Part of the gap in logs" if in_logs else "Part of the raw gap", *columns]]
    largest = max(abs(part) for parts in columns.values() for part in parts.values())
    for name in next(iter(columns.values())):
        rows.append([name, *(amount_text(parts[name], largest) for parts in columns.values())])
    page.gap()
    page.table(rows)


def _add_costs(page: Page, audit: Audit, period: str) -> None:
    """Say what closing each gap would cost, for the gaps that are beyond chance."""
    costs = [
        f"{amount_text(group.amount.cost_to_close)} {period}".strip() + f" for {quoted(group.name)}"
        for group in sorted(audit.groups, key=lambda group: -group.n)
        if group.amount and group.amount.cost_to_close
        if (group.metrics[ADVERSE_GAP].low or 0) > 0
    ]
    if costs:
        kind = "adjusted" if any("adjusted_ratio" in g.metrics for g in audit.groups) else "raw"
        listed = ", ".join(page.first(costs, _MOST_EXPLAINED))
        page.paragraph(f"Closing the {kind} gap takes a total of {listed}.", "  ")


def _add_errors(page: Page, groups: list[Group]) -> None:
    rows = [["Predicted less actual", "Mean", "95% interval", "Mean size", "Ratio of sizes"]]
    for group in groups:
        amount = group.amount
        if amount and amount.mean_error and amount.mean_absolute_error:
            ratio = group.metrics.get(ERROR_RATIO)
            ratio_text = "" if not ratio else UNDEFINED
            if ratio and ratio.value is not None:
                ratio_text = f"{ratio.value:.2f} ({ratio.low:.2f} to {ratio.high:.2f})"
            size = _text(amount.mean_absolute_error.value)
            rows.append([group.name, *_with_interval(amount.mean_error), size, ratio_text])
    if len(rows) > 1:
        page.gap()
        page.table(rows)


def _add_slices(page: Page, report: Report) -> None:
    most = None if page.every else min(page.most(0, _MOST_EXPLAINED), _MOST_EXPLAINED)
    rows = min(page.most(0, _MOST_SLICES), _MOST_SLICES)
    is_one = len({audit.name for audit in report.audits}) == 1

    def about(pair: Stratified | Trend) -> str:
        groups = versus(pair.attribute, pair.group, pair.reference)
        return groups if is_one else f"{quoted(pair.audit)}, {groups}"

    for pair in report.stratified[:most]:
        page.heading(f"Within strata: {about(pair)}")
        strata = pair.strata
        if not page.every and len(strata) > rows:
            strata = sorted(strata, key=lambda s: 1 if s.ratio.p_value is None else s.ratio.p_value)
        _add_slice_table(page, "Stratum", page.first(strata, rows), len(strata))
    add_statuses(page, report)
    for trend in report.trends[:most]:
        page.heading(f"By {trend.by}: {about(trend)}")
        page.chart("trend", trend, report)
        latest = trend.periods[0 if page.every else -rows :]
        _add_slice_table(page, trend.by, latest, len(trend.periods))
    hidden = sum(len(pairs) - len(pairs[:most]) for pairs in (report.stratified, report.trends))
    page.more(hidden, "more comparison")


def _add_slice_table(page: Page, title: str, slices: Sequence[Slice], count: int) -> None:
    rows = [[title, "People", "Mean", "Reference", "Its mean", "Raw gap", "95% interval"]]
    if is_adjusted := any(scope.adjusted_ratio for scope in slices):
        rows[0].insert(-1, "Adjusted")
    for scope in slices:
        gaps = [scope.ratio, scope.adjusted_ratio or _NO_FIT] if is_adjusted else [scope.ratio]
        apart = (scope.mean or 0) - (scope.reference_mean or 0)
        rows.append(
            [
                scope.name,
                f"{scope.n:,}",
                _text(scope.mean, apart) if scope.n else "",
                f"{scope.reference_n:,}",
                _text(scope.reference_mean, apart) if scope.reference_n else "",
                *map(_in_percent, gaps),
                _percent_interval(gaps[-1]),
            ]
        )
    page.table(rows)
    page.more(count - len(slices), "more", "more")


def _text(value: float | None, detail: float = 0) -> str:
    return _WITHHELD if value is None else amount_text(value, detail)


def _with_interval(gap: Estimate) -> tuple[str, str]:
    if gap.value is None or gap.low is None or gap.high is None:
        return UNDEFINED, ""
    value, low, high = (amount_text(n, gap.high - gap.low) for n in (gap.value, gap.low, gap.high))
    return value, f"{low} to {high}"


def _percent_interval(ratio: Estimate) -> str:
    return ends_text(ratio, lambda end: f"{end - 1:+.1%}")


def _in_percent(ratio: Estimate) -> str:
    if ratio.value is None:
        return UNDEFINED
    return ("-" if ratio.value < 1 else "+") + percent(abs(ratio.value - 1), 2)


def _basis_points(gap: Estimate) -> str:
    return formatted(gap.value, "+z,.1f")


def _basis_points_interval(gap: Estimate) -> str:
    return ends_text(gap, "{:+z,.1f}".format)
