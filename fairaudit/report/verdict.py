"""What every report opens with: the verdict's one sentence, then its findings, worst first."""

from collections.abc import Iterable, Sequence

from fairaudit.estimate.catalog import FOUR_FIFTHS
from fairaudit.gate import units
from fairaudit.gate.rules import UNKNOWN_RULE
from fairaudit.gate.sentences import place, worst_first
from fairaudit.report.figures import p_number
from fairaudit.report.page import Page, Style, more_text
from fairaudit.results.audit import Finding, Gate, Status
from fairaudit.wording import status_text, titled

FAILS = "FAILS"
ONE_GAP_ALONE = "An interval is for its gap alone, while the test allows for every comparison."
ALARMS = (FAILS,)
STYLES: dict[Status, Style] = {
    "passed": "good",
    "weak_pass": "doubt",
    "failed": "bad",
    "inconclusive": "doubt",
    "not_judged": "doubt",
}
_MEANINGS = {
    "unsure": "beyond the bound, but could be chance",
    "known": "beyond the bound, but no worse than under the incumbent",
    "within": "beyond chance, but within the bound",
    "ungated": "beyond chance, but the worldview sets no rule on it",
    "chance?": "beyond the bound, among too few cases to judge",
    "weak": "within the bound or within chance, but a much wider gap is not ruled out",
}
_LONGEST_NAME = 30  # In a terminal's table.
Marked = tuple[Finding, str]


def add_verdict(page: Page, gate: Gate) -> None:
    page.paragraph(gate.verdict, f"{status_text(gate.status)}  ", STYLES[gate.status])
    listed = marked_findings(gate, page.every)
    if shown := page.first(listed, page.most(3, 8)):
        page.gap()
        _add_table(page, shown, len(listed) - len(shown))
    skipped = [check for check in gate.not_judged if check.reason not in gate.verdict]
    skipped.sort(key=lambda check: not check.weakens)
    for check in page.first(skipped, 1):
        more = "" if page.every or not skipped[1:] else f" (and {len(skipped) - 1:,} more)"
        if check.weakens or check.blocking or page.has_room(3):
            page.paragraph(f"{check.attribute}: {check.reason}{more}.", "  Not judged  ")


def marked_findings(gate: Gate, every: bool = False) -> list[Marked]:
    """Those that bear on the verdict, worst first. `every` adds the rest, even beside a failure."""
    marked = [(gap, FAILS) for gap in worst_first(gate.violations)]
    marked += [(gap, "unsure") for gap in worst_first(gate.open_gaps) if gap.inconclusive]
    marked += [(gap, "known") for gap in worst_first(gate.inherited)]
    if marked and not every:
        return marked
    too_few = [gap for gap in gate.within_chance if not gap.inconclusive]
    lists = gate.within_bound, gate.ungated, too_few, gate.not_ruled_out
    for gaps, mark in zip(lists, list(_MEANINGS)[2:], strict=True):
        said = {(gap.rule, gap.audit, gap.attribute, gap.group) for gap, _ in marked}
        rest = (g for g in worst_first(gaps) if (g.rule, g.audit, g.attribute, g.group) not in said)
        marked += [(gap, mark) for gap in rest]
    return marked


def rule_title(rule: str) -> str:
    return "Four-fifths ratio" if rule == FOUR_FIFTHS else titled(rule)


def finding_name(finding: Finding) -> str:
    """Its group, and where the gap is."""
    name = finding.group or finding.attribute
    return f"{name}, {where}" if (where := place(finding)) else name


def _add_table(page: Page, shown: Sequence[Marked], hidden: int) -> None:
    titles = ["Finding", "Level", "Against", "Figure", "95% interval", "Bound", "p", ""]
    alike: dict[str, list[list[str]]] = {}
    for finding, mark in shown:
        heading, name = _heading(finding), finding_name(finding)
        if place(finding) and len(name) > _LONGEST_NAME and not page.roomy:
            heading, name = f"{heading}, {place(finding)}", finding.group or finding.attribute
        alike.setdefault(heading, []).append([f"  {name}", *_figures(finding, mark, page.roomy)])
    rows = [row for heading, same in alike.items() for row in ([heading], *same)]
    full = [row for row in rows if row[1:]]
    titles = [title if any(row[n] for row in full) else "" for n, title in enumerate(titles)]
    page.table([titles, *rows], ALARMS)
    if key := [*_key(shown, page.roomy), *more_text(hidden, "more finding")]:
        page.paragraph(" ".join(key), "  ")


def _heading(finding: Finding) -> str:
    """What the rows below have in common: the rule, the outcome and the reference."""
    if finding.rule == UNKNOWN_RULE:
        return f"Share of people of unknown {finding.attribute}, who fare worse"
    detail, title = finding.detail, rule_title(finding.rule)
    about, _, kind = title.lower().rpartition(" ")
    title = kind.capitalize() if about and detail.measure.startswith(about) else title
    among = "" if finding.attributes[1:] else f", by {finding.attribute}"
    against = f", against {finding.reference}" if finding.reference else ""
    return f"{title}{detail.at_equal}: {detail.measure or finding.audit}{among}{against}"


def _figures(finding: Finding, mark: str, with_p: bool) -> list[str]:
    figure = f"{'>=' if finding.detail.rounded else ''}{units.figure_text(finding)}"
    p_value = "*" if units.p_disagrees(finding) else p_number(finding.p_value)
    return [
        *units.level_texts(finding),
        figure,
        units.interval_text(finding),
        "" if mark == "ungated" else units.bound_text(finding),
        p_value if with_p else "",
        mark,
    ]


def _key(shown: Sequence[Marked], roomy: bool) -> Iterable[str]:
    marks = {mark for _, mark in shown}
    yield from (
        f"{mark.capitalize()}: {text}." for mark, text in _MEANINGS.items() if mark in marks
    )
    if any(finding.detail.rounded for finding, _ in shown):
        yield "A figure with >= is rounded, so that nobody's own amount shows."
    if any(units.p_disagrees(finding) for finding, _ in shown):
        yield f"{'* ' if roomy else ''}{ONE_GAP_ALONE}"
