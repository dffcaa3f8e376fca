"""The HTML report's pictures. Shapes and dashes carry the meaning, so none depends on colour."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import cycle
from typing import Any, NamedTuple

from fairaudit.estimate.catalog import FOUR_FIFTHS, SCREENS
from fairaudit.gate.rules import UNKNOWN_RULE, limit_of
from fairaudit.gate.units import bound_text, in_amounts
from fairaudit.report.groups import facing
from fairaudit.report.page import printable
from fairaudit.report.plotting import Axis, Dashes, Look, Panel, draw
from fairaudit.report.verdict import FAILS, finding_name, marked_findings, rule_title
from fairaudit.results.audit import Audit, Estimate, Gate, Report, Status, Trend
from fairaudit.results.explanation import Explanation
from fairaudit.results.funnel import Funnel, FunnelGroup
from fairaudit.results.mitigation import FrontierPoint, MitigationReport
from fairaudit.results.remedy import Plan
from fairaudit.wording import spoken

_INK, _ALARM, _GOOD, _DOUBT, _GREY = "#1f3a5f", "#a3201d", "#1b6b3a", "#7a5b00", "#777777"
_LINES = (
    Look(_INK, "circle", "solid"),
    Look(_ALARM, "square", "dashed"),
    Look(_GOOD, "up", "dash-dot"),
    Look(_DOUBT, "diamond", "dotted"),
    Look(_GREY, "down", "solid"),
)
_BOUND = Look("black", dashes="dashed", thickness=1.2)
_GUIDE = Look(_GREY, dashes="solid", thickness=0.9)
_GATED = Look("#e4e4e4", "square", size=14)
_STATUS_MARKS = {
    "passed": Look(_INK, "circle", size=8),
    "weak_pass": Look(_DOUBT, "diamond", size=7),
    "inconclusive": Look(_DOUBT, "up", size=9),
    "failed": Look(_ALARM, "cross", size=12),
    "not_judged": Look(_GREY, "square", size=8),
}
_MOST_ROWS, _LONGEST_NAME = 25, 80  # What fits half a printed page, and two lines.
_MOST_PERIODS = 60  # Five years of months.
_HIGHEST_RATIO = 2.5  # One wide interval would squeeze every other against the axis.
_HEIGHT, _ROW_HEIGHT = 200, 28

_CURVES: tuple[Dashes, ...] = ("solid", "dotted")


class Chart(NamedTuple):
    caption: str
    panels: Sequence[Panel]
    legend: Sequence[tuple[str, Look]] = ()
    height: float = _HEIGHT


def draw_svgs(name: str, *data: Any) -> list[tuple[str, str]]:
    """Draw the named chart as captions and SVG elements, or none if the data is too little."""
    return [
        (chart.caption, draw(chart.panels, chart.height, chart.caption, chart.legend))
        for chart in _CHARTS[name](*data)
    ]


def _findings(gate: Gate) -> Iterator[Chart]:
    """For each rule, the findings that no chart of groups draws."""
    marked = [(gap, mark) for gap, mark in marked_findings(gate) if gap.value is not None]
    for rule in dict.fromkeys(gap.rule for gap, _ in marked if gap.rule != UNKNOWN_RULE):
        same = [(gap, mark) for gap, mark in marked if gap.rule == rule and mark != "ungated"]
        same = [(gap, mark) for gap, mark in same if rule not in SCREENS or gap.within]
        if not (same := same[: _MOST_ROWS // 2][::-1]):
            continue
        first, limit = same[-1][0], limit_of(rule)
        estimates = [in_amounts(g) or Estimate(g.value, g.low, g.high) for g, _ in same]
        title = rule_title(rule)
        if gap := in_amounts(first):
            title = "Basis points" if gap is first.detail.basis_points else "Difference"
        axis = Axis(title, percent=limit.is_share and not in_amounts(first))
        axis = _ratio_axis(title, estimates, first.bound) if limit.is_ratio else axis
        failing = {row for row, (_, mark) in enumerate(same) if mark == FAILS}
        panel = _intervals(axis, [finding_name(gap) for gap, _ in same], estimates, failing)
        other = 1 / first.bound if limit.is_ratio else -first.bound
        for bound in (first.bound, other) if limit.harm == "either" else (first.bound,):
            panel.vertical(bound, _BOUND)
        panel.vertical(limit.is_ratio, _GUIDE)
        yield Chart(
            f"{rule_title(rule)}, with 95% intervals. The dashed line is the bound, "
            f"{bound_text(first)}.{' A cross fails.' if failing else ''}",
            [panel],
            height=_ROW_HEIGHT * max(len(same), 2),
        )


def _ratios(audit: Audit, gate: Gate) -> Iterator[Chart]:
    side = facing(audit, gate)
    ratios = {g.name: r for g in audit.groups if (r := side.ratio(g)) and r.value is not None}
    ratios |= {audit.gate_reference: Estimate(1, None, None)} if audit.gate_reference else {}
    groups = sorted((g for g in audit.groups if g.name in ratios), key=lambda g: (g.small, g.rate))
    names = [group.name for group in sorted(groups[:_MOST_ROWS], key=lambda g: g.rate or 0)]
    if len(names) < 2:
        return
    marks, estimates = side.marks(audit, gate), [ratios[name] for name in names]
    failing = {row for row, name in enumerate(names) if marks.get(name) == FAILS}
    axis = _ratio_axis(rule_title(side.rule), estimates, side.bound)
    panel = _intervals(axis, names, estimates, failing)
    panel.vertical(side.bound, _BOUND)
    panel.vertical(1, _GUIDE)
    yield Chart(
        f"Each group's rate of {side.side} over that of {audit.gate_reference}, with its 95% "
        f"interval. The dashed line is the bound, {side.bound:g}."
        f"{' A cross fails.' if failing else ''}{_arrow_note(estimates, axis)}",
        [panel],
        height=_ROW_HEIGHT * len(names),
    )


def _funnel(funnel: Funnel, groups: list[FunnelGroup]) -> Iterator[Chart]:
    known = (group for group in groups if group.is_known)
    largest = sorted(known, key=lambda group: -group.applicants)[: len(_LINES)]
    if not largest:
        return
    positions = range(len(funnel.steps))
    steps = _named_axis("", [step.title for step in funnel.steps])
    at_step, so_far = (
        Panel(steps, Axis("", 0, 1.02, percent=True), title)
        for title in ("Pass rate at each step", "Cumulative rate")
    )
    for group, look in zip(largest, _LINES, strict=False):
        at_step.plot(positions, [step.rate for step in group.steps], look)
        so_far.plot(positions, [step.cumulative_rate for step in group.steps], look)
    yield Chart(
        f"The funnel by {groups[0].attribute}, for the largest groups.",
        [at_step, so_far],
        _legend([group.name for group in largest]),
    )


def _scores(audit: Audit) -> Iterator[Chart]:
    groups = sorted((g for g in audit.groups if g.scores), key=lambda g: -g.n)[: len(_LINES)]
    if not groups:
        return
    starts = [f"{low:.{2 if high <= 1 else 4}g}" for low, high in audit.score_bins]
    shares = Panel(
        _named_axis("Score, from", starts),
        Axis("Share of the group", low=0, percent=True),
        "Score distribution",
    )
    rates = Panel(
        Axis("Mean score"), Axis("Favorable labels", 0, 1.02, percent=True), "Calibration"
    )
    for group, look in zip(groups, _LINES, strict=False):
        assert group.scores
        shares.plot(range(len(starts)), group.scores.shares, look)
        if group.calibration:
            bins = group.calibration.bins
            rates.plot([b.mean_score for b in bins], [b.favorable_rate.value for b in bins], look)
    caption, panels = f"Scores by {audit.attribute}, for the largest groups.", [shares]
    if rates.marks:
        caption += " Where the calibration curves agree, a score means the same in each group."
        panels.append(rates)
    yield Chart(caption, panels, _legend([group.name for group in groups]))


def _cutoffs(report: Report) -> Iterator[Chart]:
    points = [point for point in report.cutoffs if point.impact_ratio is not None]
    if len(points) < 2:
        return
    curves: dict[str, Sequence[float | None]] = {
        "Lowest impact ratio": [point.impact_ratio for point in points],
        "Accuracy": [point.accuracy for point in points],
        "Selection rate": [point.selection_rate for point in points],
    }
    panel, legend = Panel(Axis("Cutoff"), Axis("", 0, 1.05)), []
    for (label, values), look in zip(curves.items(), _LINES, strict=False):
        if None not in values:
            panel.plot([point.threshold for point in points], values, look)
            legend.append((label, look))
    panel.horizontal(0.8, _BOUND)
    score = report.provenance.spec.get("score", {})
    for threshold in [score["threshold"], *score.get("beside", [])] if "threshold" in score else []:
        panel.vertical(threshold, _GUIDE)
    yield Chart(
        "What each cutoff of the score would give. The dashed line is 0.8, and a grey line is a "
        "cutoff in use.",
        [panel],
        legend,
    )


def _amounts(audit: Audit) -> Iterator[Chart]:
    shares = {g.name: g.amount.shares for g in sorted(audit.groups, key=lambda g: -g.n) if g.amount}
    names = [name for name, bins in shares.items() if bins][: len(_LINES)]
    if not names:
        return
    edges = {index + 0.5: f"{high:,.15g}" for index, (_, high) in enumerate(audit.score_bins[:-1])}
    panel = Panel(
        Axis(_name(audit.name), labels=edges), Axis("Share of the group", low=0, percent=True)
    )
    for name, look in zip(names, _LINES, strict=False):
        panel.plot(range(len(audit.score_bins)), shares[name], look)
    yield Chart(
        f"The distribution of {audit.name} by {audit.attribute}, for the largest groups. Each "
        "point is the share between two marks, and the outer points take everyone beyond them.",
        [panel],
        _legend(names),
    )


def _trend(trend: Trend, report: Report) -> Iterator[Chart]:
    points = [(period.name, period.ratio, period.status) for period in trend.periods]
    what, line, axis, arrows = "mean", 1.0, Axis("Ratio"), ""
    if report.gate.outcome != "amount":
        estimates = [period.ratio for period in trend.periods[-_MOST_PERIODS:]]
        bounds = {rule.name: rule.bound for rule in report.gate.rules}
        what, line = "rate", bounds.get(FOUR_FIFTHS, 0.8)
        side = facing(report.audit(trend.attribute, name=trend.audit), report.gate)
        if side.is_harm and all(period.adverse_ratio for period in trend.periods):
            points = [(p.name, p.adverse_ratio or p.ratio, p.status) for p in trend.periods]
            estimates = [ratio for _, ratio, _ in points[-_MOST_PERIODS:]]
            what, line = f"rate of {side.side}", side.bound
        axis = _ratio_axis("Ratio", estimates, line)
        arrows = _arrow_note(estimates, axis)
    caption = (
        f"The {what} for {trend.group} over that of {trend.reference}, with 95% intervals. The "
        f"dashed line is {line:g}.{arrows}"
    )
    for chart in _over_time(caption, points, report, axis):
        chart.panels[0].horizontal(line, _BOUND)
        yield chart


def _periods(report: Report) -> Iterator[Chart]:
    points = [(p.name, p.estimate, p.status) for p in report.periods if p.estimate]
    axis = Axis(spoken(report.gate.rules[0].name).capitalize())
    return _over_time("The widest gap in each period, with its 95% interval.", points, report, axis)


def _over_time(
    caption: str, points: Sequence[tuple[str, Estimate, Status | None]], report: Report, axis: Axis
) -> Iterator[Chart]:
    """Plot each period's estimate, marked by status. Only periods of time get a line."""
    points = [point for point in points if point[1].value is not None][-_MOST_PERIODS:]
    if len(points) < 2:
        return
    names = [_name(name)[:16] for name, *_ in points]
    panel, legend = Panel(_named_axis("", names, every=1 + len(points) // 20), axis), {}
    gated = [period.name for period in report.periods if period.gated]
    if gated:
        panel.plot(range(len(points)), [estimate.value for _, estimate, _ in points], _GUIDE)
    for index, (name, estimate, status) in enumerate(points):
        look = legend[spoken(status or "passed")] = _STATUS_MARKS[status or "passed"]
        panel.plot([index, index], [estimate.low, estimate.high], Look(look.color, dashes="solid"))
        panel.plot([index], [estimate.value], look)
        if name in gated:
            panel.shade(index - 0.4, index + 0.4, _GATED)
            legend["gated"] = _GATED
    yield Chart(caption, [panel], list(legend.items()))


def _frontier(report: MitigationReport) -> Iterator[Chart]:
    by_ratio, baseline = report.decision.fairness == "independence", report.candidates[0].name
    points = [
        (point, fairness, *_frontier_entry(point, baseline, report.chosen))
        for point in report.frontier
        if (fairness := point.impact_ratio if by_ratio else point.absolute_metric) is not None
        and (point.allowed or point.name == baseline or (point.auc or 1) > 0.5)  # It would flatten.
    ]
    if not points:
        return
    titles = {"auc": "AUC", "accuracy": "Accuracy", "bad_rate": "Bad rate among the selected"}
    if points[0][0].accuracy is None:
        titles = {"agreement": "Decisions unchanged"}
    panels, legend = [], {}
    for name, title in titles.items():
        panel = Panel(Axis("Impact ratio" if by_ratio else "Gap"), Axis(), title)
        curves: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
        markers = []
        for point, fairness, label, look in points:
            value = report.agreement_of(point) if name == "agreement" else getattr(point, name)
            if value is None:
                continue
            legend[label] = look
            markers.append((fairness, value, look))
            if point.name == baseline:
                panel.horizontal(value, _GUIDE)
            if change := point.changes.get(name):
                half_width = (change.high or 0) - (change.value or 0)
                bar = Look("#bbbbbb", dashes="solid")
                panel.plot([fairness, fairness], [value - half_width, value + half_width], bar)
            if point.curve:
                curves[point.curve].append((point.strength or 0, fairness, value))
        for (curve, steps), dashes in zip(curves.items(), cycle(_CURVES), strict=False):
            _, xs, ys = zip(*sorted(steps), strict=True)
            panel.plot(xs, ys, legend.setdefault(_name(curve), Look(_INK, dashes=dashes)))
        for rule in report.gate.rules:
            if (rule.name == FOUR_FIFTHS) if by_ratio else rule.name.endswith("_difference"):
                panel.vertical(rule.bound, _BOUND)
        for fairness, value, look in sorted(markers, key=lambda marker: marker[2].size):
            panel.plot([fairness], [value], look)
        panels += [panel] if markers else []
    if panels:
        yield Chart(
            "Each candidate's fairness and performance on held-out rows. The dashed line is the "
            "bound, and each other line joins the strengths of one method. A bar is "
            f"a paired 95% interval: where it reaches the {baseline}'s line, the difference could "
            "be chance.",
            panels,
            list(legend.items()),
        )


def _frontier_entry(point: FrontierPoint, baseline: str, chosen: str | None) -> tuple[str, Look]:
    if point.name == chosen:
        return f"Chosen: {_name(point.name)}", Look(_GOOD, "star", size=18)
    if point.name == baseline:
        return baseline.capitalize(), Look("black", "square", size=10)
    if not point.allowed:
        return "Ruled out", Look("#999999", "diamond", size=6)
    if point.passed:
        return "Passes", Look(_INK, "circle", size=7)
    return "Does not pass", Look(_ALARM, "cross", size=8)


def _budgets(plan: Plan) -> Iterator[Chart]:
    charted = (gap for gap in plan.gaps if gap.by_budget)
    gaps = sorted(charted, key=lambda gap: bool(gap.within))[: len(_LINES)]
    if not gaps:
        return
    title = "Gap" if plan.figure == "share" else f"Gap, in {spoken(plan.figure)}"
    panel = Panel(Axis(f"Budget {plan.basis}".strip()), Axis(title, percent=plan.figure == "share"))
    panel.horizontal(0, _GUIDE)
    panel.vertical(plan.cost or 0, _BOUND)
    for gap, look in zip(gaps, _LINES, strict=False):
        panel.plot(plan.budgets, gap.by_budget, look)
    yield Chart(
        "The gap that each budget would leave. The dashed line is this plan.",
        [panel],
        _legend([f"{gap.group}, in {gap.within}" if gap.within else gap.group for gap in gaps]),
    )


def _proxies(explanation: Explanation) -> Iterator[Chart]:
    proxies = explanation.proxies[:12][::-1]
    names = [f"{proxy.feature} ({proxy.attribute})" for proxy in proxies]
    axis = Axis("AUC of the feature alone", 0.45, 1.01)
    panel = _intervals(axis, names, [proxy.auc for proxy in proxies])
    panel.vertical(0.5, _BOUND)
    yield Chart(
        "How well each feature tells the attribute, with its 95% interval. 0.5 is chance.",
        [panel],
        height=_ROW_HEIGHT * len(proxies),
    )


def _intervals(
    axis: Axis,
    names: Sequence[str],
    estimates: Sequence[Estimate],
    failing: Container[int] = (),
) -> Panel:
    """Plot each estimate with its interval on a row, the first at the bottom."""
    panel = Panel(axis, _named_axis("", names))
    for row, estimate in enumerate(estimates):
        look = _STATUS_MARKS["failed" if row in failing else "passed"]
        panel.plot([estimate.low, estimate.high], [row, row], Look(look.color, dashes="solid"))
        panel.plot([estimate.value], [row], look)
    return panel


def _ratio_axis(title: str, estimates: Sequence[Estimate], bound: float) -> Axis:
    highest = max(bound, 1, *(ratio.high or ratio.value or 0 for ratio in estimates))
    return Axis(title, -0.03, min(1.05 * highest, _HIGHEST_RATIO * max(bound**2, 1)))


def _arrow_note(estimates: Sequence[Estimate], axis: Axis) -> str:
    is_beyond = any((ratio.value or 0) > (axis.high or 0) for ratio in estimates)
    return f" An arrow is a ratio over {axis.high:.3g}." if is_beyond else ""


def _named_axis(title: str, names: Sequence[str], every: int = 1) -> Axis:
    """An axis of categories, with the names at 0, 1, 2 and so on."""
    labels: dict[float, str] = {n: _name(names[n]) for n in range(0, len(names), every)}
    return Axis(title, -0.6, len(names) - 0.4, labels)


def _legend(names: Sequence[str]) -> list[tuple[str, Look]]:
    return list(zip(map(_name, names), _LINES, strict=False))


def _name(text: str) -> str:
    text = printable(text)
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "\u2026"


_CHARTS: dict[str, Callable[..., Iterator[Chart]]] = {
    "findings": _findings,
    "ratios": _ratios,
    "funnel": _funnel,
    "scores": _scores,
    "cutoffs": _cutoffs,
    "amounts": _amounts,
    "trend": _trend,
    "periods": _periods,
    "frontier": _frontier,
    "proxies": _proxies,
    "budgets": _budgets,
}
