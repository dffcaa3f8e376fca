"""The cuts, classes or top k of one outcome in one table, and a ranking's exposure."""

from collections.abc import Callable, Iterator

from fairaudit.estimate.catalog import ADJUSTED_RATIO, EXPOSURE_RATIO, TOTAL_VARIATION
from fairaudit.report.figures import (
    interval_text,
    ratio_text,
    share_text,
    stated,
    value_text,
)
from fairaudit.report.groups import (
    NAME,
    Column,
    Marks,
    add_group_table,
    facing,
    gate_marks,
    group_name,
    group_rows,
    metric_column,
    rate_column,
)
from fairaudit.report.page import Page, more_text
from fairaudit.report.verdict import ALARMS
from fairaudit.results.audit import Audit, Estimate, Gate, Group
from fairaudit.wording import counted, quoted

_TITLES = {"cut": "Cut", "class": "Class", "top": "Places"}
_ERROR_RATES = {"true_positive_rate": "TPR", "false_positive_rate": "FPR"}
_MOST_GROUPS = 4  # To each cut, in a terminal.
_FEWEST_CUTS = 3
_ROWS: Column = "People", lambda group: f"{group.n:,}"


def add_series(page: Page, audits: list[Audit], gate: Gate) -> None:
    """A table for each attribute. A terminal leaves intersections to the findings."""
    series: dict[str, list[Audit]] = {}
    for audit in audits:
        if len(audit.attributes) == 1 or page.is_long:
            series.setdefault(audit.attribute, []).append(audit)
    for members in list(series.values())[: None if page.has_room(2) else 1]:
        if with_rates := [audit for audit in members if audit.kind != "exposure"]:
            _add_rates(page, with_rates, gate)
        for audit in (audit for audit in members if audit.kind == "exposure"):
            is_same = audit.reference == audit.gate_reference or _is_adjusted([audit])
            rules = [EXPOSURE_RATIO] if is_same else []
            _add_exposure(page, audit, gate_marks(audit, gate, rules, audit.gate_reference))


def _add_rates(page: Page, audits: list[Audit], gate: Gate) -> None:
    first = audits[0]
    title = _TITLES[first.kind or "cut"]
    page.heading(f"{title} by {first.attribute}")
    errors = [name for name in _ERROR_RATES if any(name in g.rates for g in first.groups)]
    by_findings = sorted(audits, key=lambda audit: -sum(map(audit.holds, gate.open_gaps)))
    kept = [audit for audit in audits if page.has_room(0) or audit in by_findings[:_FEWEST_CUTS]]
    rows, hidden = [], sum(len(audit.groups) for audit in audits if audit not in kept)
    for audit in kept:
        side = facing(audit, gate)
        marked = side.marks(audit, gate)
        shown = _shown_groups(page, audit, marked, lambda group: group.rate or 0)
        hidden += len(audit.groups) - len(shown)
        columns: list[Column] = [("Group", _indented), _ROWS, ("Rate", side.rate_text)]
        columns += [rate_column(_ERROR_RATES[name], name) for name in errors]
        columns += _ratio_columns(side.ratio, side.text, _is_adjusted(audits))
        titles, *figures = group_rows(shown, columns, marked)
        against = f", against {audit.gate_reference}" if audit.gate_reference else ""
        rows += [[f"Rate of {side.side}{against}"], *figures]
    page.table([titles, *rows], ALARMS)
    said = more_text(hidden, "more row")
    if errors:
        said.append("TPR and FPR are the true and false positive rates.")
    if said := [*(_distances(first) if page.has_room(2) else ()), *said]:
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
    mean = metric_column("Exposure", "mean_exposure")
    percentile = metric_column("Percentile", "mean_percentile", lambda e: share_text(e.value))
    ratios = _ratio_columns(
        lambda group: group.metrics.get(EXPOSURE_RATIO),
        lambda ratio: ratio_text(ratio.value) if ratio else "",
        _is_adjusted([audit]),
    )
    add_group_table(page, shown, [NAME, _ROWS, percentile, mean, *ratios], marked)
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

    shown = page.first(sorted(audit.groups, key=sort_key), page.most(2, _MOST_GROUPS))
    return sorted(shown, key=lambda group: (group.role == "unknown", -level(group)))


def _ratio_columns(
    ratio: Callable[[Group], Estimate | None],
    text: Callable[[Estimate | None], str],
    is_adjusted: bool,
) -> list[Column]:
    """The ratio, the adjusted one if there is any, and the interval of the one that is gated."""

    def gated(group: Group) -> Estimate | None:
        plain = ratio(group)
        return plain and group.metrics.get(ADJUSTED_RATIO, plain)

    columns: list[Column] = [("Ratio", lambda group: text(ratio(group)))]
    if is_adjusted:
        columns.append(("Adjusted", lambda group: text(gated(group))))
    return [*columns, ("95% interval", lambda group: interval_text(gated(group), 2))]


def _is_adjusted(audits: list[Audit]) -> bool:
    return any(ADJUSTED_RATIO in group.metrics for audit in audits for group in audit.groups)


def _indented(group: Group) -> str:
    return f"  {group_name(group)}"
