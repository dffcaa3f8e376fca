"""The cuts, classes or top k of one outcome in one table, and a ranking's exposure."""

from collections.abc import Callable, Iterator
from functools import partial

from fairaudit.estimate.catalog import ADJUSTED_RATIO, EXPOSURE_RATIO, TOTAL_VARIATION
from fairaudit.report.figures import (
    interval_text,
    ratio_text,
    share_text,
    stated,
    value_text,
)
from fairaudit.report.groups import (
    ALARMS,
    FAILS,
    MOST_WITH_ROOM,
    NAME,
    RATE,
    Column,
    Marks,
    add_group_table,
    gate_marks,
    group_rows,
    metric_column,
    rate_column,
)
from fairaudit.report.page import Page
from fairaudit.results.audit import Audit, Estimate, Gate, Group
from fairaudit.wording import counted, quoted

_TITLES = {"cut": "Cut", "class": "Class", "top": "Places"}
_ERROR_RATES = {"true_positive_rate": "TPR", "false_positive_rate": "FPR"}
_MOST_GROUPS = 4  # To each cut, in a terminal.
_ROWS: Column = "People", lambda group: f"{group.n:,}"


def add_series(page: Page, audits: list[Audit], gate: Gate) -> None:
    """A table for each attribute. In a terminal, intersections show only what is marked."""
    series: dict[str, list[Audit]] = {}
    for audit in audits:
        series.setdefault(audit.attribute, []).append(audit)
    for attribute, members in series.items():
        is_brief = len(members[0].attributes) > 1 and not (page.roomy or page.every)
        shown = [
            audit for audit in members if not is_brief or FAILS in gate_marks(audit, gate).values()
        ]
        if with_rates := [audit for audit in shown if audit.kind != "exposure"]:
            _add_rates(page, with_rates, gate)
        for audit in shown:
            if audit.kind == "exposure":
                _add_exposure(page, audit, gate_marks(audit, gate))
        if not shown:
            page.gap()
            page.paragraph(f"No group of {attribute} fails. --all shows them.")


def _add_rates(page: Page, audits: list[Audit], gate: Gate) -> None:
    first = audits[0]
    title = _TITLES[first.kind or "cut"]
    page.heading(f"{title} by {first.attribute}")
    errors = [name for name in _ERROR_RATES if any(name in g.rates for g in first.groups)]
    columns = [NAME, _ROWS, RATE, *_ratio_columns(audits, "impact_ratio")]
    columns += [rate_column(_ERROR_RATES[name], name) for name in errors]
    rows, hidden = [], 0
    for audit in audits:
        marked = gate_marks(audit, gate)
        shown = _shown_groups(page, audit, marked, lambda group: group.rate or 0)
        hidden += len(audit.groups) - len(shown)
        titles, *figures = group_rows(shown, columns, marked)
        rows += [["" if index else audit.name, *row] for index, row in enumerate(figures)]
    page.table([[title, *titles], *rows], ALARMS)
    said = [f"{counted(hidden, 'more row')} with --all."] if hidden else []
    if errors:
        said.append("TPR and FPR are the true and false positive rates.")
    if said := [*_distances(first), *said]:
        page.paragraph(" ".join(said), "  ")


def _distances(audit: Audit) -> Iterator[str]:
    known = [group for group in audit.groups if group.role != "unknown"]
    apart = {g.name: gap for g in known if (gap := g.metrics.get(TOTAL_VARIATION)) and not g.small}
    if apart:
        reference = next(group.name for group in known if TOTAL_VARIATION not in group.metrics)
        widest = sorted(apart, key=lambda name: -(apart[name].value or 0))[:_MOST_GROUPS]
        figures = ", ".join(f"{quoted(name)} {value_text(apart[name])}" for name in widest)
        yield f"Total variation distance from {quoted(reference)}: {figures}."


def _add_exposure(page: Page, audit: Audit, marked: Marks) -> None:
    page.heading(f"Exposure by {audit.attribute}")
    shown = _shown_groups(page, audit, marked, lambda g: g.metrics["mean_exposure"].value or 0)
    mean = metric_column("Mean exposure", "mean_exposure")
    percentile = metric_column("Percentile", "mean_percentile", lambda e: share_text(e.value))
    ratios = _ratio_columns([audit], EXPOSURE_RATIO)
    add_group_table(page, shown, [NAME, _ROWS, mean, *ratios, percentile], marked)
    hidden = len(audit.groups) - len(shown)
    more = f" {counted(hidden, 'more group')} with --all." if hidden else ""
    page.paragraph(
        f"{stated('NDKL', audit.metrics['ndkl'])}. It is 0 if the top of every list always mirrors "
        f"the whole list, and is above 0 even for a random order.{more}",
        "  ",
    )


def _shown_groups(
    page: Page, audit: Audit, marked: Marks, level: Callable[[Group], float]
) -> list[Group]:
    """The reference, the marked groups and the lowest, as many as fit, with the highest first."""

    def sort_key(group: Group) -> tuple[bool, bool, bool, float]:
        leads = group.name == audit.gate_reference
        return not leads, group.name not in marked, group.small, level(group)

    most = MOST_WITH_ROOM if page.roomy else _MOST_GROUPS
    shown = page.first(sorted(audit.groups, key=sort_key), most)
    return sorted(shown, key=lambda group: (group.role == "unknown", -level(group)))


def _ratio_columns(audits: list[Audit], metric: str) -> list[Column]:
    """The ratio, the adjusted one if there is any, and the interval of the one that is gated."""

    def gated(group: Group, text: Callable[[Estimate], str]) -> str:
        plain = group.metrics.get(metric)
        return text(group.metrics.get(ADJUSTED_RATIO, plain)) if plain else ""

    columns = [metric_column("Ratio", metric, lambda ratio: ratio_text(ratio.value))]
    if any(ADJUSTED_RATIO in group.metrics for audit in audits for group in audit.groups):
        columns.append(("Adjusted", partial(gated, text=lambda ratio: ratio_text(ratio.value))))
    return [*columns, ("95% interval", partial(gated, text=partial(interval_text, decimals=2)))]
