"""The shortfalls and tests that hiring audits call for."""

from fairaudit.report.figures import UNDEFINED, p_number
from fairaudit.report.groups import MOST_WITH_ROOM
from fairaudit.report.page import Page
from fairaudit.results.audit import AdverseImpact, Audit
from fairaudit.wording import quoted, roughly

_NEGATIONS = ("are not ", "do not ")


def add_adverse_impact(page: Page, audit: Audit) -> None:
    """Tables of shortfalls and tests or, in the terminal, the lowest group's in words."""
    groups = sorted(
        (g for g in audit.groups if g.adverse_impact), key=lambda g: (g.small, g.rate or 0)
    )
    figures = {group.name: group.adverse_impact for group in groups if group.adverse_impact}
    if not figures:
        return
    number, move = _change(audit)
    if not (page.roomy or page.every):
        name, impact = next(iter(figures.items()))
        said = _doubts(name, impact)
        if more := impact.shortfall_to_four_fifths:
            needed = f"For {quoted(name)} to reach four-fifths, {number} must {move} by {more:,}."
            said.insert(0, needed)
        if said:
            page.paragraph(" ".join(said), "  ")
        return
    shown = page.first(list(figures.items()), MOST_WITH_ROOM)
    page.heading(f"Adverse impact by {audit.attribute}, against {audit.gate_reference}")
    page.paragraph(f"By how much {number} would have to {move} in each group:", "  ")
    rows = [["Group", "To reach four-fifths", "For a fair share", "For an equal rate"]]
    for name, impact in shown:
        fair, equal = impact.shortfall_to_pooled_rate, impact.shortfall_to_parity
        rows.append([name, f"{impact.shortfall_to_four_fifths:,}", f"{fair:,.1f}", f"{equal:,.1f}"])
    page.table(rows)
    page.paragraph(
        f"A fair share is the rate of the group and {audit.gate_reference} taken together. An "
        f"equal rate is that of {audit.gate_reference}.",
        "  ",
    )
    rows = [["Group", "Gap in standard deviations", "p-value, Z test", "p-value, Fisher"]]
    for name, impact in shown:
        p_values = (p_number(p) or UNDEFINED for p in (impact.z_p_value, impact.fisher_p_value))
        rows.append([name, UNDEFINED if impact.z is None else f"{impact.z:z.2f}", *p_values])
    page.table(rows)
    page.paragraph(
        "A p-value is how often chance alone would give so wide a gap. Unlike the verdict's, these "
        "make no allowance for the number of groups compared.",
        "  ",
    )
    if said := [sentence for name, impact in shown for sentence in _doubts(name, impact)]:
        page.paragraph(" ".join(said), "  ")


def _change(audit: Audit) -> tuple[str, str]:
    """What must change and which way, such as ("the number who are laid off", "fall")."""
    favorable, unfavorable = audit.wording or ("get the favorable outcome", "")
    if favorable.startswith(_NEGATIONS) and not unfavorable.startswith(_NEGATIONS):
        return f"the number who {unfavorable}", "fall"
    return f"the number who {favorable}", "rise"


def _doubts(name: str, impact: AdverseImpact) -> list[str]:
    said = []
    if impact.flip_one_reverses:
        said.append(f"Moving a single favorable outcome to {quoted(name)} would put it ahead.")
    if impact.rows_to_settle:
        rows = roughly(impact.rows_to_settle)
        said.append(f"About {rows} rows would settle which side of 0.8 {quoted(name)} is on.")
    return said
