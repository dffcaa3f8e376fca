"""The comparison of mitigators."""

from collections.abc import Callable

from fairaudit.report.audit import add_metric, add_verdict
from fairaudit.report.closing import add_checks, add_closing
from fairaudit.report.figures import UNDEFINED
from fairaudit.report.page import Page
from fairaudit.results.mitigation import Candidate, Mark, MitigationReport, Spread
from fairaudit.wording import beside_bound, percent

MARKS: dict[Mark, tuple[str, str]] = {
    "near_constant": ("c", "near-constant"),
    "worse": ("w", "worse than the baseline"),
    "levels_down": ("d", "only lowers the group that was ahead"),
    "infers_groups": ("i", "infers the group from the features"),
    "uses_attribute": ("u", "uses the attribute"),
    "lots": ("r", "decides some people by lot"),
}


def write_mitigation(page: Page, report: MitigationReport) -> None:
    if report.chosen:
        add_verdict(page, report.gate)
    for sentence in report.summary:
        page.paragraph(sentence, "  - ")
    add_checks(page, report.notes)
    add_metric(page, report.decision)
    _add_board(page, report)
    page.chart("trade_off", report, shown_metric(report))
    _add_rates(page, report)
    for audit in report.audits if report.chosen else []:
        if audit.outcome == report.gate.outcome and len(audit.attributes) == 1:
            page.chart("ratios", audit, report.gate)
    _add_other_views(page, report)
    _add_repeats(page, report)
    add_closing(page, report.rows, report.notes, report.provenance)


def shown_metric(report: MitigationReport) -> str:
    """Signed averages can cancel, so they are shown by their absolute forms."""
    return "metric" if report.decision.fairness == "independence" else "absolute_metric"


def _add_board(page: Page, report: MitigationReport) -> None:
    ran = [(one, one.held_out) for one in report.candidates if one.held_out]
    labelled, metric = ran[0][1].accuracy is not None, shown_metric(report)
    page.heading(f"Candidates on {report.held_out_rows:,} held-out rows")
    # Saved reports leave time out, so that their bytes depend on the seed alone.
    seconds = {} if page.roomy else page.seconds or {}
    timed = bool(seconds)
    merits = ["Acc.", "Bal."] if labelled else ["Same"]
    if page.roomy and labelled:
        merits = ["Accuracy", "Balanced"]
    selected, time = "Selected" if page.roomy else "Sel.", ["Time"] if timed else []
    rows = [["", "Gap", "Ratio", *merits, selected, *time, "Gate", ""]]
    for one, own in ran:
        shares = [own.accuracy, own.balanced_accuracy] if labelled else [own.agreement]
        rows.append(
            [
                f"{one.name}*" if one.name == report.chosen else one.name,
                _short(getattr(own, metric)),
                UNDEFINED if own.impact_ratio is None else _short_ratio(own.impact_ratio),
                *map(_short, [*shares, own.selection_rate]),
                *([f"{seconds[one.name]:.{int(seconds[one.name] < 99)}f}"] if timed else []),
                "pass" if own.passed else "FAIL",
                "".join(MARKS[mark][0] for mark in one.marks),
            ]
        )
    page.table(rows, ["FAIL"])
    used = [" ".join(MARKS[m]) for m in MARKS if any(m in one.marks for one, _ in ran)]
    merit = "Acc. accuracy; Bal. balanced" if labelled else "Same: decisions unchanged"
    key = ["the metric" if metric == "metric" else "the absolute form of the metric"]
    if not (page.roomy and labelled):
        key += [merit, "Sel. share selected"]
    if timed:
        key.append("Time in seconds")
    marks = f"{'; '.join(used)}." if used else ""
    page.paragraph(f"* chosen, on other rows. Gap: {'; '.join(key)}. {marks}", "  ")
    for one in report.candidates:
        if one.reason:
            page.paragraph(f"{one.name}: {one.reason}.", "  Not run  ")


def _add_rates(page: Page, report: MitigationReport) -> None:
    before = report.candidates[0].held_out
    after = report.candidate(report.chosen).held_out if report.chosen else None
    if before and after and after is not before:
        page.heading("Selection rates")
        rows = [["Group", "Before", "After", ""]]
        for attribute, rates in before.rates.items():
            for group, rate in rates.items():
                new = after.rates[attribute][group]
                change = "up" if new > rate else "down"
                if new == rate:
                    change = ""
                rows.append([f"{attribute} {group}", percent(rate), percent(new), change])
        page.table(rows)


def _add_other_views(page: Page, report: MitigationReport) -> None:
    ran = [one for one in report.candidates if one.held_out]
    blind_training = any(one.name in ("dro", "adversarial_reweighting") for one in ran)

    def held_out(name: str) -> Callable[[Candidate], str]:
        return lambda one: "" if (v := getattr(one.held_out, name)) is None else _short(v)

    def labels(one: Candidate) -> str:
        change = one.dataset
        return f"{_short(change.ratio_before)} to {_short(change.ratio_after)}" if change else ""

    columns = {"Construct accuracy": held_out("construct_accuracy"), "Labels' ratio": labels}
    if blind_training:
        columns["Worst loss"] = held_out("worst_group_loss")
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
    gap = "impact_ratio" if shown_metric(report) == "metric" else "absolute_metric"
    names = [gap, "accuracy" if "accuracy" in known else "agreement"]
    page.heading(f"Over {splits} splits: mean/median/standard deviation")
    rows = [["", "Ratio" if gap == "impact_ratio" else "Gap", names[1].capitalize(), "Passed"]]
    for name, own in repeated:
        spreads = [_spread(own.figures.get(figure)) for figure in names]
        rows.append([name, *spreads, f"{own.passed} of {own.splits}"])
    page.table(rows)


def _spread(spread: Spread | None) -> str:
    if not spread:
        return UNDEFINED
    return "/".join(map(_short, (spread.mean, spread.median, spread.deviation)))


def _short(number: float | None) -> str:
    return UNDEFINED if number is None else f"{number:z.3f}".replace("0.", ".", 1)


def _short_ratio(ratio: float) -> str:
    return beside_bound(ratio, 0.8).removeprefix("0")
