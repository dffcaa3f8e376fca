"""An audit of a yes/no outcome: the verdict, the groups, and then the sections that it has."""

from fairaudit.report.adverse_impact import add_adverse_impact, add_shortfall
from fairaudit.report.closing import add_closing, add_opening, add_reasoning
from fairaudit.report.details import add_details
from fairaudit.report.estimated import add_estimates
from fairaudit.report.figures import (
    UNDEFINED,
    formatted,
    interval_text,
    ratio_text,
)
from fairaudit.report.fits import add_fits
from fairaudit.report.funnel import add_funnel
from fairaudit.report.groups import (
    NAME,
    PEOPLE,
    Column,
    add_group_table,
    add_unshown,
    facing,
    failing_first,
    interval_column,
    metric_column,
    most_groups,
    name_column,
    rate_column,
    shown_audits,
)
from fairaudit.report.layoff import add_layoff
from fairaudit.report.ll144 import add_local_law_144, shows_law
from fairaudit.report.odds_ratios import add_odds_ratios
from fairaudit.report.page import FULL_ROOM, Page
from fairaudit.report.series import add_series
from fairaudit.report.side_by_side import add_side_by_side
from fairaudit.report.slices import add_periods, add_strata
from fairaudit.report.verdict import FAILS
from fairaudit.results.audit import Audit, Decision, Gate, Group, Report
from fairaudit.wording import spoken, titled

# The rates that stand beside each group's accuracy. Sufficiency is about predictive values.
_ERROR_RATES = ("true_positive_rate", "false_positive_rate")
_PREDICTIVE_VALUES = ("positive_predictive_value", "false_omission_rate")


def write_audit(page: Page, report: Report) -> None:
    gate = report.gate
    add_opening(page, report)
    for note in filter(None, (pair.note for pair in report.stratified if pair.pooling)):
        page.paragraph(note, "  Strata  ")
    add_side_by_side(page, report.side_by_side)
    if report.layoff:
        add_layoff(page, report.layoff)
    audits = failing_first(report.gated_audits, gate)
    if report.funnel:
        add_funnel(page, report, report.funnel, audits)
    elif audits and audits[0].kind:  # Cuts, classes or top k, which share a table.
        add_series(page, audits, gate)
    elif not page.every and (
        page.room == FULL_ROOM or not (report.layoff or shows_law(page, report))
    ):
        for audit in shown_audits(page, audits):
            add_groups(page, audit, report)
    for audit in report.audits if page.every else []:
        if audit.kind != "exposure":
            add_groups(page, audit, report)
            add_details(page, audit)
    singles = [audit for audit in audits if len(audit.attributes) == 1]
    if page.roomy and not page.every:
        _add_intersections(page, audits[len(singles) :], gate)
    if page.every or not (report.funnel or audits[0].kind):
        for audit in singles if page.is_long else []:
            add_adverse_impact(page, audit, facing(audit, gate))
            _add_scores(page, audit)
    for audit in singles:
        _add_metrics(page, audit, report.shown_metrics)
    add_odds_ratios(page, report, singles)
    add_fits(page, singles)
    page.chart("cutoffs", report)
    add_strata(page, report)
    add_periods(page, report)
    if report.ll144:
        add_local_law_144(page, report, report.ll144)
    add_closing(page, report)


def write_advice(page: Page, decision: Decision) -> None:
    """The metric, why no other was chosen, and the mitigators that suit it."""
    add_reasoning(page, decision)
    column = max(len(mitigator.name) for mitigator in decision.mitigators)
    for eligible, title in ((True, "Eligible mitigators"), (False, "Excluded mitigators")):
        page.heading(title)
        listed = [mitigator for mitigator in decision.mitigators if mitigator.eligible == eligible]
        for mitigator in listed:
            page.paragraph(mitigator.reason, f"  {mitigator.name:{column}}  ")
        if not listed:
            page.paragraph("None.", "  ")


def add_groups(page: Page, audit: Audit, report: Report) -> None:
    """The table of an audit's groups: their rates, and their ratios to the reference's."""
    side, gate = facing(audit, report.gate), report.gate
    against = f", against {audit.gate_reference}" if audit.gate_reference else ""
    labels = "" if audit.outcome == gate.outcome else " in the labels"
    page.heading(f"Rate of {side.side}{labels}, by {audit.attribute}{against}")
    marks = side.marks(audit, gate)

    def sort_key(group: Group) -> tuple[bool, bool, bool, bool, float]:
        leads, fails = group.name == audit.gate_reference, marks.get(group.name) == FAILS
        return not leads, not fails, group.role != "unknown", group.small, group.rate or 0

    def rate_interval(group: Group) -> str:
        rate = group.rates["selection_rate"]
        ends = (abs(side.is_harm - (end or 0)) for end in (rate.low, rate.high))
        return " to ".join(f"{end:.0%}" for end in sorted(ends))

    shown = page.first(sorted(audit.groups, key=sort_key), most_groups(page, audit))
    shown.sort(key=lambda group: (group.role == "unknown", -(group.rate or 0)))
    counts = [PEOPLE]
    if any(group.persons for group in audit.groups):
        counts = [("Rows", lambda group: f"{group.n:,}"), *(counts if page.roomy else [])]
    columns: list[Column] = [
        NAME,
        *counts,
        ("Rate", side.rate_text),
        *([("95% interval", rate_interval)] if page.is_long else []),
        ("Ratio", lambda group: side.text(side.ratio(group))),
        ("95% interval", lambda group: interval_text(side.ratio(group), 2)),
    ]
    if audit.outcome == gate.outcome:
        page.chart("ratios", audit, gate)
    add_group_table(page, shown, columns, marks)
    add_unshown(page, audit, len(shown))
    if len(audit.attributes) > 1:
        return
    if page.has_room(3):
        add_estimates(page, audit, shown)
    if page.has_room(4 if report.decision.fairness == "independence" else 2):
        _add_accuracy(page, shown, report.decision)
    if page.room == FULL_ROOM and not page.is_long and audit.outcome == gate.outcome:
        add_shortfall(page, audit, side)


def _add_accuracy(page: Page, groups: list[Group], decision: Decision) -> None:
    rates = _PREDICTIVE_VALUES if decision.fairness == "sufficiency" else _ERROR_RATES
    if groups := [group for group in groups if "accuracy" in group.rates]:
        columns = [rate_column(spoken(rate).capitalize(), rate) for rate in ("accuracy", *rates)]
        page.gap()
        add_group_table(page, groups, [name_column(), *columns])


def _add_metrics(page: Page, audit: Audit, names: list[str]) -> None:
    """Those that were asked for."""
    rows = [["", "Value", "95% interval"]]
    groups = page.first(audit.groups, max(most_groups(page, audit), 2))
    for name in names:
        figures = {group.name: (group.rates | group.metrics).get(name) for group in groups}
        figures["Everyone"] = audit.overall.get(name)
        title = titled(name) + ("" if name in groups[0].rates else f", against {audit.reference}")
        rows.append([name if name in audit.own_metrics else title])
        rows += (
            [f"  {group}", formatted(e.value, "z.3f"), interval_text(e, 3)]
            for group, e in figures.items()
            if e
        )
    if names:
        page.heading(f"Metrics of {audit.name}, by {audit.attribute}")
        page.table(rows)


def _add_scores(page: Page, audit: Audit) -> None:
    columns = [
        name_column(),
        ("Mean", lambda group: f"{group.scores.mean:.4g}"),
        ("Deviation", lambda group: f"{group.scores.deviation:.4g}"),
        metric_column("Standardized difference", "standardized_mean_difference"),
        interval_column("standardized_mean_difference", 3),
    ]
    if groups := [
        group for group in page.first(audit.groups, most_groups(page, audit)) if group.scores
    ]:
        page.heading(f"Scores by {audit.attribute}")
        page.chart("scores", audit)
        add_group_table(page, groups, columns)


def _add_intersections(page: Page, audits: list[Audit], gate: Gate) -> None:
    if len(audits) < 2:  # A lone one has its own table.
        return
    page.heading("Intersections")
    several = len({audit.name for audit in audits}) > 1
    rows = [["Attributes", "Groups", "Lowest four-fifths ratio, not small", "Groups that fail"]]
    for audit in audits:
        known = [group for group in audit.groups if group.role != "unknown"]
        ratios = [g.impact_ratio for g in known if g.impact_ratio is not None and not g.small]
        lowest = ratio_text(min(ratios)) if len(ratios) > 1 else UNDEFINED
        failing = len({finding.group for finding in gate.violations if audit.holds(finding)})
        title = f"{audit.name}: {audit.attribute}" if several else audit.attribute
        rows.append([title, f"{len(known):,}", lowest, f"{failing:,}"])
    page.table(rows)
