"""The shortfalls and tests that hiring audits call for."""

from fairaudit.report.figures import UNDEFINED, formatted, p_number
from fairaudit.report.groups import Facing, most_groups
from fairaudit.report.page import Page
from fairaudit.results.audit import AdverseImpact, Audit
from fairaudit.wording import counted, quoted


def add_shortfall(page: Page, audit: Audit, side: Facing) -> None:
    """In a terminal: what the lowest group lacks to four-fifths, if anything."""
    for name, impact in _lowest_first(audit)[:1]:
        said = _doubts(name, impact)
        if more := impact.shortfall_to_four_fifths:
            said.insert(
                0, f"{quoted(name)} is {counted(more, 'favorable outcome')} short of four-fifths."
            )
        if said and not side.is_harm:
            page.paragraph(" ".join(said), "  ")


def add_adverse_impact(page: Page, audit: Audit, side: Facing) -> None:
    """Tables of shortfalls and tests."""
    if not (shown := page.first(_lowest_first(audit), most_groups(page, audit))):
        return
    change = "fewer" if side.is_harm else "more"
    page.heading(f"Adverse impact by {audit.attribute}, against {audit.gate_reference}")
    page.paragraph(f"How many {change} cases of {side.side} each group would need:", "  ")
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
        rows.append([name, formatted(impact.z, "z.2f"), *p_values])
    page.table(rows)
    page.paragraph(
        "A p-value is how often chance alone would give so wide a gap. Unlike the verdict's, these "
        "make no allowance for the number of groups compared.",
        "  ",
    )
    if said := [sentence for name, impact in shown for sentence in _doubts(name, impact)]:
        page.paragraph(" ".join(said), "  ")


def _lowest_first(audit: Audit) -> list[tuple[str, AdverseImpact]]:
    groups = sorted(audit.groups, key=lambda group: (group.small, group.rate or 0))
    return [(group.name, group.adverse_impact) for group in groups if group.adverse_impact]


def _doubts(name: str, impact: AdverseImpact) -> list[str]:
    moved = f"Moving a single favorable outcome to {quoted(name)} would put it ahead."
    return [moved] if impact.flip_one_reverses else []
