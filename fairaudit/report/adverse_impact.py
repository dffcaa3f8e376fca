"""The tables that hiring audits call for."""

from fairaudit.report.figures import UNDEFINED, p_number
from fairaudit.report.page import Page
from fairaudit.results.audit import Audit, LocalLaw144
from fairaudit.wording import counted, percent, quoted, roughly

_MOST_GROUPS = 40  # One printed page; --all shows the rest.
_LAW_144_TITLES = {
    "selection": ("Selected", "Selection rate"),
    "scoring": ("Above median", "Scoring rate"),
}


def add_adverse_impact(page: Page, audit: Audit) -> None:
    """A table of tests and shortfalls or, in the terminal, the lowest group's in words."""
    groups = sorted(
        (g for g in audit.groups if g.adverse_impact), key=lambda g: (g.small, g.rate or 0)
    )
    figures = [(group.name, group.adverse_impact) for group in groups if group.adverse_impact]
    if not figures:
        return
    if not (page.roomy or page.every):
        name, own = figures[0]
        said = []
        if own.shortfall_to_four_fifths:
            more = counted(own.shortfall_to_four_fifths, "more selection")
            said.append(f"{quoted(name)} would need {more} to reach four-fifths.")
        if own.flip_one_reverses:
            said.append("Changing one selection would put it ahead.")
        if own.rows_to_settle:
            said.append(
                f"About {roughly(own.rows_to_settle)} rows would settle which side of 0.8 it is on."
            )
        if said:
            page.paragraph(" ".join(said), "  ")
        return
    page.heading(f"Adverse impact by {audit.attribute}, against {audit.gate_reference}")
    rows = [["Group", "Z", "Z p", "Fisher p", "Shortfall", "To 4/5", "Flip-one", "Settled at"]]
    for name, own in figures[: None if page.every else _MOST_GROUPS]:
        rows.append(
            [
                name,
                UNDEFINED if own.z is None else f"{own.z:z.2f}",
                p_number(own.z_p_value) or UNDEFINED,
                p_number(own.fisher_p_value) or UNDEFINED,
                f"{own.shortfall_to_pooled_rate:,.1f}",
                f"{own.shortfall_to_four_fifths:,}",
                {True: "yes", False: "no", None: UNDEFINED}[own.flip_one_reverses],
                roughly(own.rows_to_settle) if own.rows_to_settle else "",
            ]
        )
    page.table(rows)
    page.paragraph(
        "These p-values are uncorrected. Shortfall: selections lacking at the two groups' pooled "
        "rate. To 4/5: more selections to reach four-fifths. Flip-one: whether changing one "
        "selection would put the group ahead. Settled at: rows for the interval to leave out 0.8.",
        "  ",
    )


def add_local_law_144(page: Page, law: LocalLaw144) -> None:
    chosen, rate = _LAW_144_TITLES[law.rate]
    for table in law.tables:
        page.heading(f"NYC Local Law 144: {table.title}")
        rows = [["Category", "People", chosen, rate, "Impact ratio"]]
        for own in table.categories:
            ratio = UNDEFINED if own.impact_ratio is None else f"{own.impact_ratio:.3f}"
            selected = f"{own.selected:,.{0 if isinstance(own.selected, int) else 1}f}"
            if own.excluded:
                ratio = "excluded"
            rows.append([own.name, f"{own.n:,}", selected, percent(own.rate), ratio])
        page.table(rows)
        page.paragraph(f"Left out as unknown: {counted(table.unknown, 'person', 'people')}.", "  ")
    if law.exclusion_reason:
        page.paragraph(
            f"Categories under 2% of all people, unknown ones included, are left out of the "
            f"ratios. Reason: {law.exclusion_reason}",
            "  ",
        )
    page.paragraph(
        "The rule asks for tables by sex, by race/ethnicity and by both, and sets no pass mark. "
        "These tables are not the independent audit that it requires.",
        "  ",
    )
