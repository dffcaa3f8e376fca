"""An audit of an amount: the verdict, each group's figures and gaps, and what explains them."""

from collections.abc import Sequence

from fairaudit.estimate.catalog import ADVERSE_GAP, ERROR_RATIO
from fairaudit.report.audit import add_metric, add_verdict
from fairaudit.report.closing import add_checks, add_closing
from fairaudit.report.details import add_details
from fairaudit.report.estimated import add_amount_estimates
from fairaudit.report.figures import UNDEFINED
from fairaudit.report.groups import (
    FAILS,
    NAME,
    PEOPLE,
    Marks,
    add_group_table,
    add_unshown,
    gate_marks,
    metric_column,
    most_groups,
)
from fairaudit.report.page import Page
from fairaudit.report.pay import add_pay_report, write_filing
from fairaudit.report.slices import add_statuses
from fairaudit.results.audit import Audit, Estimate, Group, Report, Slice, Stratified, Trend
from fairaudit.values import name_key
from fairaudit.wording import amount_text, percent, quoted

# What stays readable; --all shows the rest.
_MOST_EXPLAINED, _MOST_SLICES = 4, 24
_NO_FIT = Estimate(None, None, None)
_WITHHELD = "withheld"
_LIMIT = (
    "A bound on a gap is a screen, not a legal finding. A control such as job level can itself be "
    "the result of bias, so read the raw gap beside any adjusted one."
)


def write_amounts(page: Page, report: Report) -> None:
    """Write an amount's audit. With a pay preset and no --all, a saved page is the filing."""
    if report.pay_report and page.roomy and not page.every:
        write_filing(page, report, report.pay_report)
        return
    add_verdict(page, report.gate, report.audits)
    add_checks(page, report.notes)
    add_metric(page, report.decision)
    crossed = [audit for audit in report.audits if len(audit.attributes) > 1]
    for audit in report.audits:
        marks = gate_marks(audit, report.gate)
        if page.every or len(audit.attributes) == 1 or len(crossed) == 1 or FAILS in marks.values():
            _add_audit(page, report, audit, marks)
            if page.every:
                add_details(page, audit)
    if len(crossed) > 1 and not page.every:
        page.paragraph("Intersections in which no group fails are shown with --all.", "  ")
    if report.pay_report:
        add_pay_report(page, report.pay_report)
    if page.every or not (report.pay_report and report.pay_report.categories):
        _add_slices(page, report)
    add_closing(page, report.rows, report.notes, report.provenance, _LIMIT)
    if not page.roomy:
        page.paragraph(_LIMIT + ("" if page.every else " --all shows every metric."))


def _add_audit(page: Page, report: Report, audit: Audit, marks: Marks) -> None:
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
    page.heading(f"{quoted(audit.name)} by {audit.attribute}{against}")
    page.chart("amounts", audit)
    columns = [
        NAME,
        PEOPLE,
        ("Mean", lambda group: _text(group.amount.mean.value if group.amount else None, spread)),
        ("Median", median),
        metric_column("Mean gap", "mean_ratio", _in_percent),
        metric_column("Median gap", "median_ratio", _in_percent),
    ]
    add_group_table(page, groups, columns, marks)
    add_unshown(page, audit, len(groups))
    first = report.provenance.spec["amount"]
    beside = {name_key(amount["column"]): amount for amount in first.get("beside", [])}
    in_logs = beside.get(name_key(audit.name), first).get("scale") == "log"
    _add_gaps(page, compared, in_logs)
    if len(audit.attributes) == 1:
        add_amount_estimates(page, audit, groups)
        _add_explained(page, page.first(compared, _MOST_EXPLAINED), in_logs)
        _add_costs(page, audit)
    _add_errors(page, groups)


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


def _add_costs(page: Page, audit: Audit) -> None:
    """Say what closing each gap would cost, for the gaps that are beyond chance."""
    costs = [
        f"{amount_text(group.amount.cost_to_close)} for {quoted(group.name)}"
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
    most = None if page.every else _MOST_EXPLAINED
    is_one = len({audit.name for audit in report.audits}) == 1

    def about(pair: Stratified | Trend) -> str:
        groups = f"{pair.attribute} {quoted(pair.group)} against {quoted(pair.reference)}"
        return groups if is_one else f"{quoted(pair.audit)}, {groups}"

    for pair in report.stratified[:most]:
        page.heading(f"Within strata: {about(pair)}")
        strata = pair.strata
        if not page.every and len(strata) > _MOST_SLICES:
            strata = sorted(strata, key=lambda s: 1 if s.ratio.p_value is None else s.ratio.p_value)
        _add_slice_table(page, "Stratum", page.first(strata, _MOST_SLICES), len(strata))
    add_statuses(page, report)
    for trend in report.trends[:most]:
        page.heading(f"By {trend.by}: {about(trend)}")
        page.chart("trend", trend, report)
        latest = trend.periods[0 if page.every else -_MOST_SLICES :]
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
    if ratio.low is None or ratio.high is None:
        return ""
    return f"{ratio.low - 1:+.1%} to {ratio.high - 1:+.1%}"


def _in_percent(ratio: Estimate) -> str:
    if ratio.value is None:
        return UNDEFINED
    return ("-" if ratio.value < 1 else "+") + percent(abs(ratio.value - 1), 2)
