"""A remedy: the gaps before and after and what the plan costs, or the shortfall in decisions."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from fairaudit.report.closing import add_checks, add_closing
from fairaudit.report.figures import ends_text, formatted
from fairaudit.report.page import Page
from fairaudit.report.verdict import STYLES, add_verdict, rule_title
from fairaudit.results.remedy import Cost, Plan, PlannedGap, RemedyReport, Review, Shortfall
from fairaudit.wording import counted, spoken, status_text, whom

_FORMS = {"share": "z.2%", "deviations": "z.3f", "basis_points": "z,.1f"}
_UNITS = {
    "share": "",
    "deviations": ", in standard deviations",
    "basis_points": ", in basis points",
}
_LIMITS = {
    "budget": "Budget: the money runs out first.",
    "max_raise": "Max raise: the cap holds too many people back.",
    "expected": "Expected: closing it would lift people past their expected amount.",
    "strata": "Strata: what is left lies between strata, and gaps are closed within each.",
}
_NO_CHANGE = (
    "Changing outcomes by group can itself be unlawful, so no decision is changed here. Read each "
    "case's file beside its comparator's, and ask what else explains the difference."
)


def write_remedy(page: Page, report: RemedyReport) -> None:
    page.title, plan = report.title, report.plan
    before = report.before if plan and plan.gaps else None
    if before is None:
        add_verdict(page, report.gate)
    else:
        for title, gate in (("Before", before.gate), ("After", report.gate)):
            page.paragraph(
                gate.verdict, f"{title}: {status_text(gate.status)}  ", STYLES[gate.status]
            )
    add_checks(page, report.notes)
    if plan:
        _add_plan(page, report.summary, plan)
    elif report.review:
        _add_review(page, report.summary, report.review)
    if before is not None and not report.gate.passed:
        page.heading("The audit of the new amounts")
        add_verdict(page, report.gate)
    add_closing(page, structs.replace(report, gate=structs.replace(report.gate, next_step="")))


def _add_plan(page: Page, summary: str, plan: Plan) -> None:
    page.heading("The plan")
    page.paragraph(" ".join([summary, *_limits(plan)]), "  ")
    if not plan.gaps:
        return
    page.heading(f"How much worse each group fares{_UNITS[plan.figure]}")
    gaps = sorted(
        plan.gaps, key=lambda gap: (bool(gap.within), " & " in gap.attribute, not gap.open_because)
    )
    shown = page.first(gaps, page.most(4, 14))
    rows = [["Group", "Before", "After", "95% interval", "Share", "Limit"]]
    form = _FORMS[plan.figure]
    headings: dict[str, list[list[str]]] = {}
    for gap in shown:
        share = "" if gap.share is None else f"{gap.share:.1%}"
        figures = formatted(gap.before.value, form), formatted(gap.after.value, form)
        interval = ends_text(gap.after, lambda end: format(end, form))
        row = [f"  {_name(gap)}", *figures, interval, share, spoken(gap.open_because or "")]
        headings.setdefault(f"By {gap.attribute}, against {gap.reference}", []).append(row)
    rows += (row for heading, same in headings.items() for row in ([heading], *same))
    page.table(rows if any(gap.open_because for gap in shown) else [row[:5] for row in rows])
    page.more(len(gaps) - len(shown), "more gap")
    key = (_LIMITS[limit] for limit in _LIMITS if limit in {gap.open_because for gap in shown})
    opening = "Those who are behind get that share of the way to their expected amount."
    page.paragraph(" ".join([opening, *key]), "  ")
    page.chart("budgets", plan)
    _add_costs(page, plan.costs, plan.basis)


def _limits(plan: Plan) -> Iterator[str]:
    """What the caps saved, and whom no plan reaches."""
    whole, free = plan.cost_without_budget, plan.cost_without_limits
    if whole and plan.cost is not None and whole > plan.cost:
        yield f"With no budget it would cost {whole:,.2f}."
    if plan.at_max_raise:
        yield f"max_raise holds back {counted(plan.at_max_raise, 'person', 'people')}."
    if free and free != whole:
        yield f"With no limit at all it would cost {free:,.2f}."
    if plan.unassessed:
        people = counted(plan.unassessed, "person", "people")
        yield f"For lack of a control, {people} in these groups could not be assessed."


def _name(gap: PlannedGap) -> str:
    if gap.scope == "strata":
        return f"{gap.group}, within strata"
    return f"{gap.group}, in {gap.within}" if gap.within else gap.group


def _add_costs(page: Page, costs: Sequence[Cost], basis: str) -> None:
    if not costs:
        return
    page.heading(f"Cost {basis}".strip())
    ranked = sorted(costs, key=lambda cost: (bool(cost.within), -cost.adjusted))
    shown = set(page.first(ranked, page.most(3, 12)))
    rows = [["Group", "People", "Adjusted", "Cost"]]
    for cost in sorted(filter(shown.__contains__, costs), key=lambda cost: bool(cost.within)):
        name = whom(cost.attribute, cost.group, str) + (cost.within and f", in {cost.within}")
        total = "withheld" if cost.cost is None else f"{cost.cost:,.2f}"
        rows.append([name, f"{cost.people:,}", f"{cost.adjusted:,}", total])
    page.table(rows)
    page.more(len(costs) - len(shown), "more row")


def _add_review(page: Page, summary: str, review: Review) -> None:
    page.heading("The review")
    said = [summary]
    if review.unmatched:
        said.append(f"The controls speak for {review.unmatched:,} more, who have no comparator.")
    if review.unassessed:
        refusals = counted(review.unassessed, "refusal")
        said.append(f"{refusals} could not be assessed, as a control is missing or decides alone.")
    if review.cases and review.better:
        ways = ", ".join(f"{way} {name}" for name, way in review.better.items())
        said.append(f"Better qualified means, by the fit: {ways}.")
    if sum(row.cases for row in review.shortfalls if not row.within) > review.cases:
        said.append("A person with several findings is listed once.")
    page.paragraph(" ".join(said), "  ")
    if not review.shortfalls:
        return
    page.heading("How many more favorable outcomes each group would need")
    ranked = sorted(review.shortfalls, key=lambda row: row.to_pass == 0)
    shown = set(page.first(ranked, page.most(4, 14)))
    headings: dict[str, list[list[str]]] = {}
    for row in filter(shown.__contains__, review.shortfalls):
        heading = (
            f"{rule_title(row.rule)}: {row.audit}, by {row.attribute}, against {row.reference}"
        )
        headings.setdefault(heading, []).append(_shortfall_cells(row))
    rows = (row for heading, same in headings.items() for row in ([heading], *same))
    page.table(
        [["Group", "People", "Favorable", "To pass", "To parity", "At controls", "Cases"], *rows]
    )
    page.more(len(ranked) - len(shown), "more row")
    page.gap()
    page.paragraph(_NO_CHANGE)


def _shortfall_cells(row: Shortfall) -> list[str]:
    return [
        f"  {row.group}, in {row.within}" if row.within else f"  {row.group}",
        f"{row.people:,}",
        f"{row.favorable:,.0f}",
        formatted(row.to_pass, ","),
        f"{row.to_parity:,.1f}",
        formatted(row.at_equal_controls, ",.1f"),
        f"{row.cases:,}",
    ]
