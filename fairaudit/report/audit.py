"""An audit: the verdict, then the metric and why, then the groups."""

from collections.abc import Sequence

from fairaudit.estimate.catalog import ADVERSE_RATIO, FOUR_FIFTHS, SCREENS
from fairaudit.report.adverse_impact import add_adverse_impact
from fairaudit.report.closing import add_checks, add_closing
from fairaudit.report.details import add_details
from fairaudit.report.estimated import add_estimates
from fairaudit.report.figures import (
    UNDEFINED,
    ratio_text,
    stated,
)
from fairaudit.report.funnel import add_funnel
from fairaudit.report.groups import (
    ALARMS,
    MOST_WITH_ROOM,
    NAME,
    PEOPLE,
    RATE,
    add_group_table,
    add_unshown,
    gate_marks,
    interval_column,
    mark_meanings,
    metric_column,
    most_groups,
    name_column,
    rate_column,
    screen_bound,
)
from fairaudit.report.ll144 import add_local_law_144
from fairaudit.report.odds_ratios import add_odds_ratios
from fairaudit.report.page import Page, Style
from fairaudit.report.series import add_series
from fairaudit.report.side_by_side import add_side_by_side
from fairaudit.report.slices import add_periods, add_strata
from fairaudit.results.audit import Audit, Decision, Finding, Gate, Group, Report
from fairaudit.wording import counted, quoted, spoken

_STATUS: dict[str, tuple[str, Style]] = {
    "passed": ("PASSED  ", "good"),
    "failed": ("FAILED  ", "bad"),
    "inconclusive": ("INCONCLUSIVE  ", "doubt"),
    "not_judged": ("NOT JUDGED  ", "doubt"),
}
_MOST_FINDINGS = 3
# The rates that stand beside each group's accuracy. Sufficiency is about predictive values.
_ERROR_RATES = ("true_positive_rate", "false_positive_rate")
_PREDICTIVE_VALUES = ("positive_predictive_value", "false_omission_rate")


def write_audit(page: Page, report: Report) -> None:
    every = page.every
    add_verdict(page, report.gate, report.audits)
    add_checks(page, report.notes)
    for note in filter(None, (pair.note for pair in report.stratified if pair.pooling)):
        page.paragraph(note, "  Strata  ")
    add_metric(page, report.decision)
    add_side_by_side(page, report.side_by_side)
    gated = [audit for audit in report.audits if audit.outcome == report.gate.outcome]
    if report.funnel:
        add_funnel(page, report, report.funnel)
    is_series = bool(gated and gated[0].kind)  # Cuts, classes or top k, which share a table.
    if is_series:
        add_series(page, gated, report.gate)
    if every:
        gated = [audit for audit in gated if audit.kind != "exposure"]
        for audit in (audit for audit in report.audits if audit.kind != "exposure"):
            add_groups(page, audit, report)
            add_details(page, audit)
    elif is_series:
        gated = []
    elif report.funnel:
        _add_funnel_intersections(page, gated, report.gate)
        gated = []
    else:
        _add_in_brief(page, report, gated)
    for audit in gated if page.roomy or every else []:
        if len(audit.attributes) == 1:
            add_adverse_impact(page, audit)
            _add_scores(page, audit)
    add_odds_ratios(page, report)
    page.chart("cutoffs", report)
    add_strata(page, report)
    add_periods(page, report)
    if report.ll144:
        add_local_law_144(page, report.ll144)
    add_closing(page, report.rows, report.notes, report.provenance)
    if not page.roomy:
        more = "" if every else " --all shows every metric."
        page.paragraph(f"The four-fifths rule is a screen, not a legal finding.{more}")


def _add_in_brief(page: Page, report: Report, gated: list[Audit]) -> None:
    """A table for each attribute. Several intersections get a line each."""
    crossed = [audit for audit in gated if len(audit.attributes) > 1]
    for audit in report.audits:
        is_gated = audit.outcome == report.gate.outcome
        if is_gated and (len(audit.attributes) == 1 or len(crossed) == 1):
            add_groups(page, audit, report)
        if len(audit.attributes) == 1:
            _add_summary(page, audit, report, is_gated)
            if is_gated and not page.roomy:
                add_adverse_impact(page, audit)
    if len(crossed) > 1:
        _add_intersections(page, crossed, report.gate)


def add_verdict(page: Page, gate: Gate, audits: Sequence[Audit] = ()) -> None:
    every = page.every
    page.paragraph(gate.verdict, *_STATUS[gate.status])
    open_gaps = [*gate.violations, *(gap for gap in gate.within_chance if gap.inconclusive)]
    further = (open_gaps if every else _without_repeats(open_gaps))[1:]
    most = MOST_WITH_ROOM if page.roomy else _MOST_FINDINGS
    # A gap by sex shows again in each intersection with sex, and those would fill the first page.
    intersections = {audit.attribute for audit in audits if len(audit.attributes) > 1}
    crossed = [gap for gap in further if gap.attribute in intersections]
    unsaid = set(map(id, crossed[_MOST_FINDINGS:]))
    shown = further if every else [gap for gap in further if id(gap) not in unsaid][:most]
    for finding in shown:
        page.paragraph(finding.message, "  Also  ")
    if more_gaps := len(further) - len(shown):
        page.paragraph(f"{counted(more_gaps, 'more gap')} with --all.", "  Also  ")
    skipped = [check for check in gate.not_judged if check.reason not in gate.verdict]
    if every:
        for finding in gate.within_chance:
            if not finding.inconclusive:
                page.paragraph(finding.message, "  Not failed  ")
        for check in skipped:
            page.paragraph(f"{check.attribute}: {check.reason}.", "  Not judged  ")
    elif skipped:
        more = f" (and {len(skipped) - 1:,} more)" if len(skipped) > 1 else ""
        page.paragraph(f"{skipped[0].attribute}: {skipped[0].reason}{more}.", "  Not judged  ")


def _without_repeats(findings: list[Finding]) -> list[Finding]:
    """Keep one finding for a gap in selection rates that fails both screens."""
    first: dict[tuple[str | None, ...], Finding] = {}
    for gap in findings:
        rule = FOUR_FIFTHS if gap.rule in SCREENS else gap.rule
        first.setdefault((rule, gap.audit, gap.attribute, gap.group, gap.within), gap)
    return list(first.values())


def add_metric(page: Page, decision: Decision) -> None:
    page.heading(f"Metric: {spoken(decision.metric)} ({decision.fairness})")
    chosen = [reason for reason in decision.reasons if page.roomy or not reason.startswith("Not ")]
    page.paragraph(" ".join(chosen), "  ")
    if decision.rationale:
        page.paragraph(" ".join(decision.rationale.split()), "  Rationale: ")


def write_advice(page: Page, decision: Decision) -> None:
    """The metric, why no other was chosen, and the mitigators that suit it."""
    add_metric(page, decision)
    for reason in decision.reasons:
        if reason.startswith("Not "):
            page.paragraph(reason, "  ")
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
    gate = report.gate
    what = "Decisions" if audit.outcome == "prediction" else "Labels"
    if len({other.name for other in report.audits if other.outcome == audit.outcome}) > 1:
        what = quoted(audit.name)
    against = f", ratios against {audit.gate_reference}" if audit.gate_reference else ""
    page.heading(f"{what} by {audit.attribute}{against}")
    marks = {}
    if audit.outcome == gate.outcome:
        marks = gate_marks(audit, gate)

    def sort_key(group: Group) -> tuple[bool, bool, bool, bool, float]:
        leads = group.name == audit.gate_reference
        passes = marks.get(group.name) not in ALARMS
        return not leads, group.role != "unknown", passes, group.small, group.rate or 0

    shown = audit.groups
    if not page.every:
        shown = sorted(shown, key=sort_key)[: most_groups(page, audit)]
    shown = sorted(shown, key=lambda group: (group.role == "unknown", -(group.rate or 0)))
    counts = [PEOPLE]
    if any(group.persons for group in audit.groups):
        counts = [("Rows", lambda group: f"{group.n:,}"), *(counts if page.roomy else [])]
    columns = [
        NAME,
        *counts,
        RATE,
        ("95% interval", _rate_interval),
        metric_column("Ratio", "impact_ratio", lambda r: ratio_text(r.value, screen_bound(gate))),
        interval_column("impact_ratio"),
    ]
    if audit.outcome == gate.outcome:
        page.chart("ratios", audit, gate)
    add_group_table(page, shown, columns, marks)
    _add_key(page, audit, {marks.get(group.name, "") for group in shown})
    if len(audit.attributes) == 1:
        add_estimates(page, audit, shown)
        _add_accuracy(page, shown, report.decision)
    add_unshown(page, audit, len(shown))


def _rate_interval(group: Group) -> str:
    rate = group.rates["selection_rate"]
    return f"{rate.low:.0%} to {rate.high:.0%}"


def _add_key(page: Page, audit: Audit, marks: set[str]) -> None:
    """What the table's marks mean and, where there is room, its columns."""
    said = []
    if page.roomy and audit.wording:
        said.append(f"The rate is the share who {audit.wording[0]}.")
    if page.roomy and audit.gate_reference:
        said.append(f"The ratio is that rate over the rate of {audit.gate_reference}.")
    if said := [*said, *mark_meanings(marks)]:
        page.paragraph(" ".join(said), "  ")


def _add_accuracy(page: Page, groups: list[Group], decision: Decision) -> None:
    rates = _PREDICTIVE_VALUES if decision.fairness == "sufficiency" else _ERROR_RATES
    if groups := [group for group in groups if "accuracy" in group.rates]:
        columns = [rate_column(spoken(rate).capitalize(), rate) for rate in ("accuracy", *rates)]
        page.gap()
        add_group_table(page, groups, [name_column(), *columns])


def _add_scores(page: Page, audit: Audit) -> None:
    columns = [
        name_column(),
        ("Mean", lambda group: f"{group.scores.mean:.4g}"),
        ("Deviation", lambda group: f"{group.scores.deviation:.4g}"),
        metric_column("Standardized difference", "standardized_mean_difference"),
        interval_column("standardized_mean_difference", 3),
    ]
    if groups := [group for group in page.first(audit.groups, MOST_WITH_ROOM) if group.scores]:
        page.heading(f"Scores by {audit.attribute}")
        page.chart("scores", audit)
        add_group_table(page, groups, columns)


def _add_funnel_intersections(page: Page, audits: list[Audit], gate: Gate) -> None:
    """List each step's intersections, or in a terminal only those that fail."""
    crossed = [audit for audit in audits if len(audit.attributes) > 1]
    shown = [audit for audit in crossed if page.roomy or any(map(audit.holds, gate.violations))]
    if shown:
        _add_intersections(page, shown, gate, named=True)
    if rest := len(crossed) - len(shown):
        page.paragraph(f"No group fails in {counted(rest, 'more audit')} of intersections.", "  ")


def _add_intersections(page: Page, audits: list[Audit], gate: Gate, named: bool = False) -> None:
    page.heading("Intersections")
    several = named or len({audit.name for audit in audits}) > 1
    rows = [["Attributes", "Groups", "Lowest ratio, not small", "Groups that fail"]]
    for audit in audits:
        known = [group for group in audit.groups if group.role != "unknown"]
        ratios = [g.impact_ratio for g in known if g.impact_ratio is not None and not g.small]
        lowest = ratio_text(min(ratios)) if len(ratios) > 1 else UNDEFINED
        failing = len({finding.group for finding in gate.violations if audit.holds(finding)})
        title = f"{audit.name}: {audit.attribute}" if several else audit.attribute
        rows.append([title, f"{len(known):,}", lowest, f"{failing:,}"])
    page.table(rows)


def _add_summary(page: Page, audit: Audit, report: Report, gated: bool) -> None:
    if not audit.reference:
        return
    names = [
        report.decision.metric,
        *(rule.name for rule in report.gate.rules if rule.name != ADVERSE_RATIO),
        "standardized_mean_difference",
    ]
    others = [group.name for group in audit.groups if group.role == "compared"]
    who = f"{quoted(others[0]) if len(others) == 1 else 'all others'} against "
    who += quoted(audit.reference)
    if gated:
        shown = [name for name in dict.fromkeys(names) if name in audit.metrics]
        figures = "; ".join(stated(name, audit.metrics[name]) for name in shown)
        if figures:
            page.paragraph(f"For {who}: {figures}.", "  ")
    else:
        ratio = stated("disparate_impact_ratio", audit.metrics["disparate_impact_ratio"])
        page.paragraph(f"In the labels, for {who}: {ratio}.", "  ")
