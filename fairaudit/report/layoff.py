"""A layoff's table: who was selected, against how many chance would select."""

from fairaudit.report.figures import formatted
from fairaudit.report.page import Page
from fairaudit.results.layoff import Layoff, Selections
from fairaudit.wording import whom

_NOTABLE = 2  # Standard deviations, as in Castaneda v. Partida and Hazelwood.
_TITLES = ["People", "Selected", "Expected", "Deviations"]
_MOST_ROWS = 10


def add_layoff(page: Page, layoff: Layoff) -> None:
    """A terminal gets the groups and units that lost most. A page gets every group."""
    if not layoff.overall:
        return
    page.heading("Selected for layoff, against what chance would select")
    across = {(row.attribute, row.group): row for row in layoff.across_units}
    rows = [["Group", *_TITLES, *(["Within units"] if across else [])]]
    overall = layoff.overall
    if not page.is_long:
        widest = sorted(overall, key=_lead)[: page.most(2, _MOST_ROWS)]
        overall = [row for row in overall if row in widest and row.selected > row.expected]
    for row in overall:
        within = [_deviations(across[row.attribute, row.group])] if across else []
        rows.append([_who(row), *_cells(row), *within])
    page.table(rows)
    units = layoff.by_unit
    if not page.every:
        notable = [row for row in units if (row.standard_deviations or 0) >= _NOTABLE]
        units = sorted(notable, key=_lead)[: page.most(1, _MOST_ROWS)]
    if units:
        page.gap()
        page.table(
            [["Unit and group", *_TITLES], *([f"{r.unit}: {_who(r)}", *_cells(r)] for r in units)]
        )
    hidden = len(layoff.overall) - len(overall) + len(layoff.by_unit) - len(units)
    page.more(hidden, "more row")
    if page.has_room(2):
        page.paragraph(
            "Two standard deviations or more is the usual flag for one comparison. The verdict "
            "also allows for how many were made.",
            "  ",
        )


def _lead(row: Selections) -> float:
    return -(row.standard_deviations or 0)


def _who(row: Selections) -> str:
    return whom(row.attribute, row.group, str)


def _cells(row: Selections) -> list[str]:
    return [f"{row.people:,}", f"{row.selected:,}", f"{row.expected:,.1f}", _deviations(row)]


def _deviations(row: Selections) -> str:
    return formatted(row.standard_deviations, "+z.2f")
