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
from fairaudit.report.groups import ALARMS, FAILS, MOST_WITH_ROOM, Marks, gate_marks, group_name
from fairaudit.report.page import Page
from fairaudit.results.audit import Audit, Gate, Group
from fairaudit.wording import counted, quoted

_TITLES = {"cut": "Cut", "class": "Class", "top": "Places"}
_ERROR_RATES = {"true_positive_rate": "TPR", "false_positive_rate": "FPR"}
_MOST_GROUPS = 4  # To each cut, in a terminal.


def add_series(page: Page, audits: list[Audit], gate: Gate) -> None:
    """A table for each attribute. In a terminal, intersections show only what is marked."""
    series: dict[str, list[Audit]] = {}
    for audit in audits:
        series.setdefault(audit.attribute, []).append(audit)
    for attribute, own in series.items():
        is_brief = len(own[0].attributes) > 1 and not (page.roomy or page.every)
        shown = [
            audit for audit in own if not is_brief or FAILS in gate_marks(audit, gate).values()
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
    errors = [name for name in _ERROR_RATES if any(name in own.rates for own in first.groups)]
    adjusted = _are_adjusted(audits)
    titles = [title, "Group", "People", "Rate", *_ratio_titles(adjusted)]
    rows, hidden = [[*titles, *(_ERROR_RATES[name] for name in errors), ""]], 0
    for audit in audits:
        marked = gate_marks(audit, gate)
        shown = _telling(page, audit, marked, lambda group: group.rate or 0)
        hidden += len(audit.groups) - len(shown)
        for place, group in enumerate(shown):
            rows.append(
                [
                    "" if place else audit.name,
                    *_who(group),
                    share_text(group.rate),
                    *_ratios(group, "impact_ratio", adjusted),
                    *(share_text(group.rates[name].value) for name in errors),
                    marked.get(group.name, ""),
                ]
            )
    page.table(rows, ALARMS)
    said = [f"{counted(hidden, 'more row')} with --all."] if hidden else []
    if errors:
        said.append("TPR and FPR are the true and false positive rates.")
    if said := [*_distances(first), *said]:
        page.paragraph(" ".join(said), "  ")


def _distances(audit: Audit) -> Iterator[str]:
    known = [group for group in audit.groups if group.role != "unknown"]
    apart = {g.name: own for g in known if (own := g.metrics.get(TOTAL_VARIATION)) and not g.small}
    if apart:
        reference = next(group.name for group in known if TOTAL_VARIATION not in group.metrics)
        widest = sorted(apart, key=lambda name: -(apart[name].value or 0))[:_MOST_GROUPS]
        figures = ", ".join(f"{quoted(name)} {value_text(apart[name])}" for name in widest)
        yield f"Total variation distance from {quoted(reference)}: {figures}."


def _add_exposure(page: Page, audit: Audit, marked: Marks) -> None:
    page.heading(f"Exposure by {audit.attribute}")
    adjusted = _are_adjusted([audit])
    rows = [["Group", "People", "Mean exposure", *_ratio_titles(adjusted), "Percentile", ""]]
    shown = _telling(page, audit, marked, lambda group: group.metrics["mean_exposure"].value or 0)
    for group in shown:
        mean, ratios = group.metrics["mean_exposure"], _ratios(group, EXPOSURE_RATIO, adjusted)
        percentile = group.metrics.get("mean_percentile")  # Reports of 0.2.0 have none.
        ratios.append(share_text(percentile.value) if percentile else "")
        rows.append([*_who(group), value_text(mean), *ratios, marked.get(group.name, "")])
    page.table(rows, ALARMS)
    hidden = len(audit.groups) - len(shown)
    more = f" {counted(hidden, 'more group')} with --all." if hidden else ""
    page.paragraph(
        f"{stated('NDKL', audit.metrics['ndkl'])}. It is 0 if the top of every list always mirrors "
        f"the whole list, and is above 0 even for a random order.{more}",
        "  ",
    )


def _telling(
    page: Page, audit: Audit, marked: Marks, level: Callable[[Group], float]
) -> list[Group]:
    """The reference, the marked groups and the lowest, as many as fit, with the highest first."""

    def importance(group: Group) -> tuple[bool, bool, bool, float]:
        leads = group.name == audit.gate_reference
        return not leads, group.name not in marked, group.small, level(group)

    most = MOST_WITH_ROOM if page.roomy else _MOST_GROUPS
    shown = page.first(sorted(audit.groups, key=importance), most)
    return sorted(shown, key=lambda group: (group.role == "unknown", -level(group)))


def _who(group: Group) -> list[str]:
    return [group_name(group), f"{group.n:,}"]


def _are_adjusted(audits: list[Audit]) -> bool:
    return any(ADJUSTED_RATIO in group.metrics for audit in audits for group in audit.groups)


def _ratio_titles(adjusted: bool) -> list[str]:
    return ["Ratio", "Adjusted", "95% interval"] if adjusted else ["Ratio", "95% interval"]


def _ratios(group: Group, name: str, adjusted: bool) -> list[str]:
    """The cells under `_ratio_titles`. The interval is that of the ratio which is gated."""
    plain = group.metrics.get(name)
    gated = group.metrics.get(ADJUSTED_RATIO, plain)
    if not plain or not gated:
        return [""] * len(_ratio_titles(adjusted))
    values = [plain.value, gated.value] if adjusted else [plain.value]
    return [*map(ratio_text, values), interval_text(gated, 2)]
