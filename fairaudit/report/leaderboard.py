"""The comparison of mitigators."""

import re
from collections.abc import Callable
from functools import partial

from fairaudit.estimate.catalog import FOUR_FIFTHS
from fairaudit.report.closing import add_checks, add_closing
from fairaudit.report.figures import UNDEFINED, formatted, ratio_text, share_text
from fairaudit.report.page import Page
from fairaudit.report.verdict import add_verdict, rule_title
from fairaudit.results.audit import Estimate
from fairaudit.results.mitigation import Candidate, FrontierPoint, Mark, MitigationReport, Spread

MARKS: dict[Mark, str] = {
    "near_constant": "near-constant",
    "not_useful": "not useful",
    "off_capacity": "misses the selection rate",
    "worse": "widens the gap",
    "levels_down": "only lowers the group ahead",
    "infers_groups": "infers the group",
    "uses_attribute": "uses the attribute",
    "lots": "decides by lot",
    "reverses": "reverses a feature",
}
_FIGURES = {"auc": "AUC", "accuracy": "Accuracy", "bad_rate": "Bad rate"}
_RIVALS_IN_BRIEF, _FEATURES_IN_BRIEF, _FEATURES_WITH_ROOM = 3, 3, 8
_LEAST_SHIFT = 1.0  # In points. Splitting a smaller change among features shows only noise.


def write_mitigation(page: Page, report: MitigationReport) -> None:
    whole = page.is_long
    if report.chosen:
        add_verdict(page, report.gate)
    for sentence in report.summary:
        if not report.chosen or sentence != report.gate.verdict:
            page.paragraph(sentence, "  - ")
    add_checks(page, report.notes)
    shown = report.frontier if whole else _brief_frontier(report)
    _add_frontier(page, report, shown)
    page.chart("frontier", report)
    _add_reasons(page, report, shown if whole or not report.gate.passed else [])
    _add_by_rule(page, report)
    _add_labels(page, report)
    _add_effects(page, report, _FEATURES_WITH_ROOM if whole else _FEATURES_IN_BRIEF)
    if whole:
        _add_swaps(page, report)
    _add_feature_shifts(page, report, _FEATURES_WITH_ROOM if whole else _FEATURES_IN_BRIEF)
    if whole:
        for audit in report.audits if report.chosen else []:
            if audit.outcome == report.gate.outcome and len(audit.attributes) == 1:
                page.chart("ratios", audit, report.gate)
        _add_changes(page, report)
        _add_other_views(page, report)
        _add_repeats(page, report)
        _add_cautions(page, report)
    add_closing(page, report)


def _brief_frontier(report: MitigationReport) -> list[FrontierPoint]:
    """The baseline and the winner and, if the gate fails, other choices from end to end."""
    names = {report.candidates[0].name, report.chosen}
    rivals = [point for point in report.frontier if point.efficient and point.name not in names]
    rivals = rivals[:: -max(len(rivals) // (_RIVALS_IN_BRIEF - 1), 1)][: _RIVALS_IN_BRIEF - 1]
    # Why the fairest of all was not chosen is the first thing that a reader asks.
    rivals += [point for point in report.frontier[-1:] if point.fairer]
    if not report.gate.passed:
        names.update(point.name for point in rivals)
    return [point for point in report.frontier if point.name in names]


def _add_frontier(page: Page, report: MitigationReport, shown: list[FrontierPoint]) -> None:
    baseline, by_ratio = report.candidates[0].name, report.decision.fairness == "independence"
    page.heading(f"The frontier, on {report.held_out_rows:,} held-out rows")
    columns: dict[str, Callable[[FrontierPoint], str]] = {
        "Ratio": lambda p: ratio_text(p.impact_ratio).removeprefix("0"),
        "Gap": lambda p: _short(p.absolute_metric),
        "AUC": lambda p: _short(p.auc),
        "Accuracy": lambda p: _short(p.accuracy),
        "Bad rate": lambda p: _short(p.bad_rate),
        "Unchanged": lambda p: _short(report.agreement_of(p)),
        "Selected": lambda p: _short(p.selection_rate),
        "Gate": lambda p: "pass" if p.passed else "FAIL",
        "Loss": lambda p: {True: "chance", False: "real", None: ""}[p.loss_within_chance],
    }
    labelled = shown[0].accuracy is not None
    unwanted = ["Unchanged"] if labelled else [*_FIGURES.values(), "Loss"]
    if not page.roomy:
        unwanted.append("Gap" if by_ratio else "Ratio")
    columns = {title: cell for title, cell in columns.items() if title not in unwanted}
    rows = [
        [f"{p.name}*" if p.name == report.chosen else p.name, *(c(p) for c in columns.values())]
        for p in shown
    ]
    page.table([["", *columns], *rows], ["FAIL"])
    key = ["* chosen, on other rows."] if report.chosen else []
    bound = next((rule.bound for rule in report.gate.rules if rule.name == FOUR_FIFTHS), 1.0)
    if "Ratio" in columns and any(not p.passed and (p.impact_ratio or 0) > bound for p in shown):
        key.append("A good ratio can still fail another rule, or for a combination of groups.")
    if "Gap" in columns:
        key.append("Gap: the absolute form of the metric.")
    if labelled:
        key.append("Bad rate: unfavorable labels among the selected.")
    if labelled and page.is_long:
        key.append(f"Loss: whether any loss against the {baseline} is real or could be chance.")
    if not page.is_long:
        hidden = len(report.frontier) - len(shown)
        key.append(f"--all shows {f'{hidden} more, and ' if hidden else ''}who swaps.")
    page.paragraph(" ".join(key), "  ")


def _add_reasons(page: Page, report: MitigationReport, shown: list[FrontierPoint]) -> None:
    for point in shown:
        if point.why_not and (point.fairer or point.passed):
            lead = "Fairer" if point.fairer else "Passes"
            page.paragraph(f"{point.name}: {point.why_not}", f"  {lead}, not chosen  ")
    for one in report.candidates:
        if one.reason:
            page.paragraph(f"{one.name}: {one.reason}.", "  Not run  ")


def _add_by_rule(page: Page, report: MitigationReport) -> None:
    if not report.by_rule:
        return
    page.heading("The best model under each rule, where rules can conflict")
    rows = [["", "Ratio", "Gap", "AUC", "Accuracy", "Gate"]]
    for one in report.by_rule:
        figures = one.held_out.absolute_metric, one.held_out.auc, one.held_out.accuracy
        ratio = ratio_text(one.held_out.impact_ratio).removeprefix("0")
        rules = "All rules" if one is report.by_rule[-1] else ", ".join(map(rule_title, one.rules))
        cells = [f"  {one.name}", ratio, *map(_short, figures), "pass" if one.passed else "FAIL"]
        rows += [[rules], cells]
    page.table(rows, ["FAIL"])


def _add_labels(page: Page, report: MitigationReport) -> None:
    """What a pre-processor does to the labels, if it won or was asked for."""
    named = report.provenance.spec.get("mitigate", {}).get("methods") or []
    for one in report.candidates:
        if (change := one.dataset) and (one.name == report.chosen or one.name in named):
            page.paragraph(
                f"In the {report.training_rows:,} training rows, {one.name} moves the widest gap "
                f"in the labels from {_number(change.difference_before)} to "
                f"{_number(change.difference_after)}. That is not the gap in decisions.",
                "  ",
            )


def _add_effects(page: Page, report: MitigationReport, most: int) -> None:
    if not (report.feature_effects and report.swaps):
        return
    page.heading("Selection rates at each end of a feature")
    rows = [["", "Kept", "Before", "After"]]
    for one in report.feature_effects[:most]:
        rates = (" to ".join(f"{rate:.0%}" for rate in side) for side in (one.before, one.after))
        rows.append([f"{one.feature}: {' to '.join(one.ends)}", one.direction or "", *rates])
    page.table(rows)


def _add_swaps(page: Page, report: MitigationReport) -> None:
    before = report.candidates[0].held_out
    after = report.candidate(report.chosen).held_out if report.chosen else None
    if not (before and after and report.swaps):
        return
    page.heading("Who is selected, and who swaps")
    with_labels = page.roomy and after.accuracy is not None
    rows = [["Group", "Before", "After", "Swap in", "Swap out"]]
    rows[0] += ["Bad rate in", "Bad rate out"] if with_labels else []
    for swap in report.swaps:
        rates = [side.rates.get(swap.attribute, {}).get(swap.group) for side in (before, after)]
        rows.append(
            [
                f"{swap.attribute} {swap.group}",
                *map(share_text, rates),
                f"{swap.swapped_in:,}",
                f"{swap.swapped_out:,}",
                *map(_short, [swap.bad_rate_in, swap.bad_rate_out] if with_labels else []),
            ]
        )
    page.table(rows)


def _add_feature_shifts(page: Page, report: MitigationReport, most: int) -> None:
    for attribute in dict.fromkeys(shift.attribute for shift in report.feature_shifts):
        shifts = [shift for shift in report.feature_shifts if shift.attribute == attribute]
        total = 100 * sum(shift.gain for shift in shifts)
        if abs(total) < _LEAST_SHIFT:
            continue
        named = [f"{s.feature} ({100 * s.gain:+z.1f})" for s in shifts if s.feature][:most]
        page.paragraph(
            f"{attribute} {shifts[0].group} {'gains' if total >= 0 else 'loses'} {abs(total):.1f} "
            f"points on {shifts[0].reference}. The features that carry most of that: "
            f"{', '.join(named)}.",
            "  ",
        )


def _add_changes(page: Page, report: MitigationReport) -> None:
    def cell(change: Estimate | None) -> str:
        if not change:
            return ""
        return f"{_short(change.value)} ({_short(change.low)}, {_short(change.high)})"

    if compared := [point for point in report.frontier if point.changes]:
        page.heading(f"Changes from the {report.candidates[0].name}, with paired 95% intervals")
        rows = [[p.name, *(cell(p.changes.get(name)) for name in _FIGURES)] for p in compared]
        page.table([["", *_FIGURES.values()], *rows])


def _add_cautions(page: Page, report: MitigationReport) -> None:
    """List each candidate's marks. Saved reports omit its time, to stay reproducible."""
    seconds = {} if page.roomy else page.seconds or {}
    page.heading("About each candidate")
    for one in report.candidates:
        facts = [MARKS[mark] for mark in one.marks]
        facts += [f"learner {one.variant}"] if one.variant else []
        facts += [f"drops {', '.join(one.dropped)}"] if one.dropped else []
        facts += [f"took {seconds[one.name]:.1f} s"] if one.name in seconds else []
        if facts:
            page.paragraph(f"{one.name}: {'; '.join(facts)}.", "  - ")


def _held_out(one: Candidate, figure: str) -> str:
    value = getattr(one.held_out, figure)
    return "" if value is None else _short(value)


def _add_other_views(page: Page, report: MitigationReport) -> None:
    ran = [one for one in report.candidates if one.held_out]
    blind_training = any(one.name in ("dro", "adversarial_reweighting") for one in ran)

    def labels(one: Candidate) -> str:
        change = one.dataset
        return f"{_short(change.ratio_before)} to {_short(change.ratio_after)}" if change else ""

    columns: dict[str, Callable[[Candidate], str]] = {
        "Balanced accuracy": partial(_held_out, figure="balanced_accuracy"),
        "Construct accuracy": partial(_held_out, figure="construct_accuracy"),
        "Labels' ratio": labels,
    }
    if blind_training:
        columns["Worst loss"] = partial(_held_out, figure="worst_group_loss")
    columns = {title: cell for title, cell in columns.items() if any(map(cell, ran))}
    if columns:
        page.heading("Other views")
        rows = [[one.name, *(cell(one) for cell in columns.values())] for one in ran]
        page.table([["", *columns], *(row for row in rows if any(row[1:]))])


def _add_repeats(page: Page, report: MitigationReport) -> None:
    repeated = [(one.name, one.repeats) for one in report.candidates if one.repeats]
    if not repeated:
        return
    splits, known = repeated[0][1].splits, repeated[0][1].figures
    gap = "impact_ratio" if report.decision.fairness == "independence" else "absolute_metric"
    names = [gap, "accuracy" if "accuracy" in known else "agreement"]
    page.heading(f"Over {splits} splits: mean/median/standard deviation")
    rows = [["", "Ratio" if gap == "impact_ratio" else "Gap", names[1].capitalize(), "Passed"]]
    for name, repeats in repeated:
        spreads = [_spread(repeats.figures.get(figure)) for figure in names]
        rows.append([name, *spreads, f"{repeats.passed} of {repeats.splits}"])
    page.table(rows)


def _spread(spread: Spread | None) -> str:
    if not spread:
        return UNDEFINED
    return "/".join(map(_short, (spread.mean, spread.median, spread.deviation)))


def _short(number: float | None) -> str:
    return re.sub(r"^(-?)0\.", r"\1.", _number(number))


def _number(number: float | None) -> str:
    return formatted(number, "z.3f")
