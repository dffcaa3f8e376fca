"""The HTML report's pictures. Shapes and dashes carry the meaning, so none depends on colour."""

import io
import warnings
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fairaudit.report.page import printable
from fairaudit.results.audit import Audit, Estimate, Gate, Report, Status, Trend
from fairaudit.results.explanation import Explanation
from fairaudit.results.funnel import Funnel, FunnelGroup
from fairaudit.results.mitigation import FrontierPoint, MitigationReport
from fairaudit.stats.catalog import FOUR_FIFTHS
from fairaudit.wording import spoken

Charts = Iterator[tuple[str, Figure]]

_INK, _ALARM, _GUIDE = "#1f3a5f", "#a3201d", "#777777"
_LINES = (
    ("o", "-", _INK),
    ("s", "--", _ALARM),
    ("^", "-.", "#1b6b3a"),
    ("D", ":", "#7a5b00"),
    ("v", "-", _GUIDE),
)
_MOST_ROWS, _LONGEST_NAME = 25, 34  # What fits half a printed page.
_MOST_PERIODS = 60  # Five years of months.
_STATUS_MARKS = {
    "passed": ("o", 5, _INK),
    "inconclusive": ("^", 7, "#7a5b00"),
    "failed": ("X", 9, _ALARM),
    "not_judged": ("s", 5, _GUIDE),
}
_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def draw_svgs(name: str, number: int, *data: Any) -> list[tuple[str, str]]:
    """Captions and SVG elements. `number` keeps their ids apart from earlier charts'."""
    pictures = []
    with mpl.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The browser's fonts draw the text.
        for place, (caption, figure) in enumerate(_CHARTS[name](*data), number):
            mpl.rcParams["svg.hashsalt"] = str(place)
            svg = io.StringIO()
            FigureCanvasSVG(figure).print_figure(
                svg, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
            )
            pictures.append((caption, "<svg role='img'" + svg.getvalue().partition("<svg")[2]))
    return pictures


def _ratios(audit: Audit, gate: Gate) -> Charts:
    groups = sorted(
        (g for g in audit.groups if g.impact_ratio is not None),
        key=lambda g: (g.small, g.rate or 0),
    )
    groups = sorted(groups[:_MOST_ROWS], key=lambda group: group.rate or 0)
    if len(groups) < 2:
        return
    failing = {f.group for f in gate.violations if audit.holds(f) and not f.within}
    bound = next((rule.bound for rule in gate.rules if rule.name == FOUR_FIFTHS), 0.8)
    estimates = [group.metrics["impact_ratio"] for group in groups]
    figure, axes = _intervals(
        [g.name for g in groups], estimates, [g.name in failing for g in groups]
    )
    axes.axvline(bound, color="black", linestyle="--", linewidth=1)
    axes.axvline(1, color=_GUIDE, linewidth=0.6)
    axes.set(
        xlim=(-0.02, min(max(1.1, *((e.high or 0) + 0.05 for e in estimates)), 2.5)),
        xlabel="Impact ratio",
    )
    crosses = " A cross fails the gate." if failing else ""
    yield (
        f"Each group's rate over that of {audit.gate_reference}, with its 95% interval. The dashed "
        f"line is the screen at {bound:g}.{crosses}",
        figure,
    )


def _funnel(funnel: Funnel, groups: list[FunnelGroup]) -> Charts:
    known = (group for group in groups if group.is_known)
    largest = sorted(known, key=lambda group: -group.applicants)[: len(_LINES)]
    if not largest:
        return
    figure = Figure((7.5, 3.6), layout="constrained")
    at_step, so_far = figure.subplots(1, 2, sharey=True)
    places, lines = range(len(funnel.steps)), []
    for group, (marker, dashes, color) in zip(largest, _LINES, strict=False):
        look = {"marker": marker, "linestyle": dashes, "color": color, "markersize": 4}
        lines += at_step.plot(places, [step.rate for step in group.steps], **look)
        so_far.plot(places, [step.cumulative_rate for step in group.steps], **look)
    for axes, title in ((at_step, "Pass rate at each step"), (so_far, "Cumulative rate")):
        axes.set_xticks(places, [_name(s.title) for s in funnel.steps], rotation=20, ha="right")
        axes.set(ylim=(0, 1.02), xlim=(-0.3, len(places) - 0.7), title=title)
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    names = [" " + _name(group.name) for group in largest]
    figure.legend(lines, names, loc="outside lower center", ncols=3)
    yield f"The funnel by {groups[0].attribute}, for the largest groups.", figure


def _scores(audit: Audit) -> Charts:
    groups = sorted((g for g in audit.groups if g.scores), key=lambda g: -g.n)[: len(_LINES)]
    if not groups:
        return
    calibrated = any(group.calibration for group in groups)
    figure = Figure((7.5, 3.2), layout="constrained")
    shares, *rates = figure.subplots(1, 1 + calibrated, squeeze=False)[0]
    places, lines = range(len(audit.score_bins)), []
    for group, (marker, dashes, color) in zip(groups, cycle(_LINES)):
        assert group.scores
        look = {"marker": marker, "linestyle": dashes, "color": color, "markersize": 4}
        lines += shares.plot(places, group.scores.shares, **look)
        if group.calibration:
            bins = group.calibration.bins
            rates[0].plot(
                [b.mean_score for b in bins], [b.favorable_rate.value for b in bins], **look
            )
    shares.set_xticks(
        places, [f"{low:.{2 if high <= 1 else 4}g}" for low, high in audit.score_bins], rotation=45
    )
    shares.set(
        xlabel="Score, from",
        ylabel="Share of the group",
        ylim=(0, None),
        title="Score distribution",
    )
    for axes in rates:
        axes.set(
            xlabel="Mean score", ylabel="Favorable labels", ylim=(0, 1.02), title="Calibration"
        )
    for axes in figure.axes:
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    names = [" " + _name(group.name) for group in groups]  # A leading _ would hide the entry.
    figure.legend(lines, names, loc="outside lower center", ncols=3)
    caption = f"Scores by {audit.attribute}, for the largest groups."
    if calibrated:
        caption += " Where the calibration curves agree, a score means the same in each group."
    yield caption, figure


def _cutoffs(report: Report) -> Charts:
    points = [point for point in report.cutoffs if point.impact_ratio is not None]
    if len(points) < 2:
        return
    figure = Figure((7.5, 3), layout="constrained")
    axes, thresholds = figure.subplots(), [point.threshold for point in points]
    curves: dict[str, Any] = {
        "Lowest impact ratio": [point.impact_ratio for point in points],
        "Accuracy": [point.accuracy for point in points],
        "Selection rate": [point.selection_rate for point in points],
    }
    for (label, values), (marker, dashes, color) in zip(curves.items(), _LINES, strict=False):
        if None not in values:
            look: dict[str, Any] = {"marker": marker, "linestyle": dashes, "color": color}
            axes.plot(thresholds, values, label=label, markersize=3, **look)
    axes.axhline(0.8, color="black", linestyle="--", linewidth=1)
    score = report.provenance.spec.get("score", {})
    for threshold in [score["threshold"], *score.get("beside", [])] if "threshold" in score else []:
        axes.axvline(threshold, color=_GUIDE, linewidth=1)
    axes.set(xlabel="Cutoff", ylim=(0, 1.05))
    figure.legend(loc="outside lower center", ncols=3)
    yield (
        "What each cutoff of the score would give. The dashed line is 0.8, and a grey line is a "
        "cutoff in use.",
        figure,
    )


def _amounts(audit: Audit) -> Charts:
    shares = {g.name: g.amount.shares for g in sorted(audit.groups, key=lambda g: -g.n) if g.amount}
    names = [name for name, own in shares.items() if own][: len(_LINES)]
    if not names:
        return
    figure, places = Figure((7.5, 3.2), layout="constrained"), range(len(audit.score_bins))
    axes, lines = figure.subplots(), []
    for name, (marker, dashes, color) in zip(names, _LINES, strict=False):
        lines += axes.plot(places, shares[name], marker=marker, ls=dashes, color=color, ms=4)
    edges = [f"{high:,.15g}" for _, high in audit.score_bins[:-1]]
    axes.set_xticks([place + 0.5 for place in places[:-1]], edges, rotation=45, ha="right")
    axes.set(xlabel=_name(audit.name), ylabel="Share of the group", ylim=(0, None))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(lines, [" " + _name(name) for name in names], loc="outside lower center", ncols=3)
    yield (
        f"The distribution of {audit.name} by {audit.attribute}, for the largest groups. Each "
        "point is the share between two marks, and the outer points take everyone beyond them.",
        figure,
    )


def _trend(trend: Trend, report: Report) -> Charts:
    bound = next((rule.bound for rule in report.gate.rules if rule.name == FOUR_FIFTHS), 0.8)
    points = [(own.name, own.ratio, own.status) for own in trend.periods]
    what, line = ("mean", 1) if report.gate.outcome == "amount" else ("rate", bound)
    for figure in _over_time(points, report, "Ratio", [line]):
        if what == "rate":
            axes = figure.axes[0]
            axes.set_ylim(-0.03, min(max(1.1, axes.get_ylim()[1]), 2.5))
        yield (
            f"The {what} of {trend.group} over that of {trend.reference}, with 95% intervals. The "
            f"dashed line is {line:g}.",
            figure,
        )


def _periods(report: Report) -> Charts:
    rule = report.gate.rules[0]
    points = [(own.name, own.estimate, own.status) for own in report.periods if own.estimate]
    for figure in _over_time(points, report, spoken(rule.name).capitalize(), []):
        yield "The widest gap in each period, with its 95% interval.", figure


def _over_time(
    points: Sequence[tuple[str, Estimate, Status | None]],
    report: Report,
    label: str,
    bounds: list[float],
) -> Iterator[Figure]:
    """A mark for each period's status. Only periods of time are joined by a line."""
    points = [point for point in points if point[1].value is not None][-_MOST_PERIODS:]
    if len(points) < 2:
        return
    figure = Figure((7.5, 2.9), layout="constrained")
    axes = figure.subplots()
    gated = [own.name for own in report.periods if own.gated]
    if gated:
        axes.plot([own.value or 0 for _, own, _ in points], color=_GUIDE, linewidth=1)
    entries: dict[str, Any] = {}
    for place, (name, own, status) in enumerate(points):
        marker, size, color = _STATUS_MARKS[status or "passed"]
        if own.low is not None and own.high is not None:
            axes.vlines(place, own.low, own.high, color=color, linewidth=1)
        [entries[spoken(status or "passed")]] = axes.plot(
            place, own.value or 0, marker=marker, markersize=size, color=color, linestyle=""
        )
        if name in gated:
            entries["gated"] = axes.axvspan(place - 0.4, place + 0.4, color="#ececec", zorder=0)
    for bound in bounds:
        axes.axhline(bound, color="black", linestyle="--", linewidth=1)
    step = 1 + len(points) // 20
    names = [_name(name)[:16] for name, *_ in points[::step]]
    axes.set_xticks(range(0, len(points), step), names, rotation=45, ha="right")
    axes.set_ylabel(label)
    figure.legend(list(entries.values()), list(entries), loc="outside upper center", ncols=5)
    yield figure


def _frontier(report: MitigationReport) -> Charts:
    by_ratio, baseline = report.decision.fairness == "independence", report.candidates[0].name
    points = [
        (point, fairness)
        for point in report.frontier
        if (fairness := point.impact_ratio if by_ratio else point.absolute_metric) is not None
    ]
    if not points:
        return
    titles = {"auc": "AUC", "accuracy": "Accuracy", "bad_rate": "Bad rate"}
    if points[0][0].accuracy is None:
        titles = {"agreement": "Decisions unchanged"}
    figure = Figure((7.5, 3.6), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(titles), squeeze=False)[0], titles, strict=True):
        edge = []
        for point, fairness in points:
            figures = report.candidate(point.name).held_out if name == "agreement" else point
            if (value := getattr(figures, name)) is None:
                continue
            look = _frontier_look(point, baseline, report.chosen)
            axes.plot(fairness, value, linestyle="none", **look)
            if point.name == baseline:
                axes.axhline(value, color=_GUIDE, linewidth=0.6)
            if change := point.changes.get(name):
                reach = (change.high or 0) - (change.value or 0)
                axes.vlines(fairness, value - reach, value + reach, color="#bbbbbb", zorder=0)
            edge += [(fairness, value)] if point.efficient else []
        if name in ("accuracy", "agreement"):
            axes.plot(*zip(*edge, strict=True), color=_INK, linewidth=0.8, linestyle=":")
        for rule in report.gate.rules:
            if (rule.name == FOUR_FIFTHS) if by_ratio else rule.name.endswith("_difference"):
                axes.axvline(rule.bound, color="black", linestyle="--", linewidth=1)
        axes.set(title=titles[name], xlabel="Impact ratio" if by_ratio else "Gap")
    legend: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
    figure.legend(legend.values(), list(legend), loc="outside lower center", ncols=4)
    yield (
        "Each candidate's fairness and performance on held-out rows. The dashed line is the bound, "
        "and the dotted one joins the candidates that no other beats on both. A bar is a paired "
        f"95% interval: where it reaches the {baseline}'s line, the difference could be chance.",
        figure,
    )


def _frontier_look(point: FrontierPoint, baseline: str, chosen: str | None) -> dict[str, Any]:
    if point.name == chosen:
        marker, size, color, label = "*", 14, "#1b6b3a", f"Chosen: {_name(point.name)}"
    elif point.name == baseline:
        marker, size, color, label = "s", 7, "black", baseline.capitalize()
    elif point.passed:
        marker, size, color, label = "o", 5, _INK, "Passes"
    else:
        marker, size, color, label = "X", 6, _ALARM, "Does not pass"
    return {"marker": marker, "markersize": size, "color": color, "label": label, "zorder": size}


def _proxies(explanation: Explanation) -> Charts:
    proxies = explanation.proxies[:12][::-1]
    names = [f"{own.feature} ({own.attribute})" for own in proxies]
    figure, axes = _intervals(names, [own.auc for own in proxies], [False] * len(proxies))
    axes.axvline(0.5, color="black", linestyle="--", linewidth=1)
    axes.set(xlim=(0.45, 1.01), xlabel="AUC of the feature alone")
    yield "How well each feature tells the attribute, with its 95% interval. 0.5 is chance.", figure


def _intervals(
    names: Sequence[str], estimates: Sequence[Estimate], alarms: Sequence[bool]
) -> tuple[Figure, Axes]:
    figure = Figure((7.5, 0.75 + 0.27 * len(names)), layout="constrained")
    axes = figure.subplots()
    for place, (own, alarm) in enumerate(zip(estimates, alarms, strict=True)):
        marker, size, color = ("X", 8, _ALARM) if alarm else ("o", 6, _INK)
        if own.low is not None and own.high is not None:
            axes.hlines(place, own.low, own.high, color=color)
        axes.plot(own.value or 0, place, marker=marker, markersize=size, color=color)
    axes.set_yticks(range(len(names)), map(_name, names))
    axes.set_ylim(-0.6, len(names) - 0.4)
    return figure, axes


def _name(text: str) -> str:
    text = printable(text)
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "\u2026"


_CHARTS: dict[str, Any] = {
    "ratios": _ratios,
    "funnel": _funnel,
    "scores": _scores,
    "cutoffs": _cutoffs,
    "amounts": _amounts,
    "trend": _trend,
    "periods": _periods,
    "frontier": _frontier,
    "proxies": _proxies,
}
