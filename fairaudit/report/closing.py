"""What stands around a report's tables: its checks, its metric and rows, and its appendix."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from math import inf
from typing import TYPE_CHECKING

from fairaudit.report.figures import rows_text
from fairaudit.report.page import Page, more_text
from fairaudit.report.verdict import add_verdict
from fairaudit.results.audit import Decision, Fingerprint, Report
from fairaudit.wording import CHECK, counted, spoken

if TYPE_CHECKING:
    from fairaudit.results.explanation import Explanation

# A lake can have thousands of files, and the JSON report names them all.
_FILES_ON_A_PAGE, _FILES_IN_BRIEF = 200, 12
_FOUR_FIFTHS = (
    "The four-fifths rule is a screen, not a legal finding: smaller gaps can matter, and larger "
    "ones can be justified."
)
_ANY_BOUND = "A bound on a gap is a screen, not a legal finding."
_CONTROLS = (
    "A control can itself be the result of bias, so read the raw gap beside the adjusted one."
)
_COMPARED = {
    "statistical_parity_difference": "selection rates",
    "average_odds_difference": "true and false positive rates",
    "average_predictive_value_difference": "predictive values",
    "mean_difference": "means",
    "adjusted_difference": "means at equal controls",
    "mean_error_difference": "errors",
}
_BECAUSE = {"WAE": "takes groups to merit the same", "WYSIWYG": "takes the labels as fair"}
_NOTES_IN_BRIEF = 150  # Characters: about two lines.
_ABOUT = {"organisation": "Organisation", "period": "Period", "prepared_by": "Prepared by"}
_METHOD = (
    "Each group is compared with a reference group, and each rule sets a bound on the gap between "
    "them. A gap fails if it is beyond its bound and beyond chance. The tests share one 5% chance "
    "of a false alarm among all the comparisons, while each 95% interval is for its own gap. Rates "
    "are tested by Fisher's exact test or a Z test, and amounts by a t test. A pass is weak unless "
    "the data rules out a gap twice as wide as the bound, for each group with 2% of the people."
)
OF_PAIRS = (
    "This shows whether one case is treated differently under other names, and not the impact on "
    "real applicants, whose cases differ in more than the name."
)
_METHOD_OF_PAIRS = (
    "Each gap is measured within pairs, which hold one case under several names. Its t test takes "
    "the cases and the names as two samples. Any gap beyond chance fails, in either direction, and "
    "the tests share one 5% chance of a false alarm. A pass is weak unless the data rules out a "
    "gap of 0.2 standard deviations. A name can also signal age, class or religion."
)
_LIMITS = (
    "People choose the worldview, and data cannot confirm it. Under the wrong one, an unfair "
    "system can pass.",
    "Intervals allow for sampling error only, and take people to be independent.",
    "Nothing here shows harm to groups that the data does not record, to people who never applied, "
    "or through stereotyping.",
)


def add_opening(page: Page, report: Report) -> None:
    """The verdict and its findings, and what the reader should check."""
    add_verdict(page, report.gate)
    add_checks(page, report.notes)
    page.chart("findings", report.gate)


def add_checks(page: Page, notes: list[str]) -> None:
    """The notes that ask the reader to check something, which stand beside the verdict."""
    for note in notes:
        if note.startswith(CHECK):
            page.paragraph(note.removeprefix(CHECK), "  Check  ")


def add_closing(page: Page, result: "Report | Explanation") -> None:
    """What was compared and on which rows, the next step and, where there is room, the appendix."""
    if page.roomy:
        page.paragraph(metric_text(result.decision))
    elif page.every:
        add_reasoning(page, result.decision)
    page.gap()
    if not page.roomy:
        if not page.every or result.decision.is_matched:
            page.paragraph(metric_text(result.decision))
        page.paragraph(_read_text(page, result))
    step = "" if result.gate is None else result.gate.next_step
    last = [f"Next: {step}."] if step else []
    if not page.roomy:
        last.append("A bound is a screen, not a legal finding.")
        last += [] if page.every else ["--all shows more."]
    if last:
        page.paragraph(" ".join(last))
    if page.roomy and not page.has_own_appendix:
        page.part("Appendix")
        add_method(page, [result])
        add_appendix(page, result)


def add_about(page: Page, about: Mapping[str, str]) -> None:
    """Whose report it is. A terminal, which nobody files, does without."""
    page.marking = str(about.get("marking", ""))
    facts = {title: str(about[key]) for key, title in _ABOUT.items() if key in about}
    if facts and (page.roomy or page.has_own_appendix):
        page.facts(facts)


def add_method(page: Page, results: "Sequence[Report | Explanation]") -> None:
    """How the figures were reached, and their limits."""
    specs = [result.provenance.spec for result in results if not result.decision.is_matched]
    methods, limits = [_METHOD_OF_PAIRS], [OF_PAIRS, _ANY_BOUND]
    if specs:
        screen = _ANY_BOUND if all("amount" in spec for spec in specs) else _FOUR_FIFTHS
        has_pairs, has_controls = len(specs) < len(results), any("controls" in s for s in specs)
        methods = [_METHOD, *methods * has_pairs]
        limits = [screen, *[_CONTROLS] * has_controls, *_LIMITS, *[OF_PAIRS] * has_pairs]
    page.heading("Method")
    for method in methods:
        page.paragraph(method)
    page.heading("Limits of this audit")
    for limit in limits:
        page.paragraph(limit, "- ")


def add_appendix(page: Page, result: "Report | Explanation") -> None:
    """The reasoning, and what the report was made from."""
    add_reasoning(page, result.decision)
    add_provenance(page, result)


def metric_text(decision: Decision) -> str:
    """The metric and the worldview's reason, in two lines."""
    if decision.is_matched:
        return OF_PAIRS
    assumed = " (assumed)" if decision.worldview_assumed else ""
    because = _BECAUSE.get(decision.worldview, "says so")
    return (
        f"Compared: {_COMPARED.get(decision.metric, 'groups')} ({spoken(decision.metric)}), since "
        f"the worldview {decision.worldview}{assumed} {because}."
    )


def add_reasoning(page: Page, decision: Decision) -> None:
    """Why this metric, and why no other."""
    page.heading(f"Metric: {spoken(decision.metric)} ({decision.fairness})")
    page.paragraph(" ".join(decision.reasons), "  ")
    if decision.rationale:
        page.paragraph(" ".join(decision.rationale.split()), "  Rationale: ")


def _read_text(page: Page, result: "Report | Explanation") -> str:
    """The rows, and how they were read. A crowded terminal gets only the first notes."""
    notes = [note for note in result.notes if not note.startswith(CHECK)]
    if not page.has_room(2):
        ends = accumulate(map(len, notes))
        kept = [note for note, end in zip(notes, ends, strict=True) if end <= _NOTES_IN_BRIEF]
        notes = [*kept, *more_text(len(notes) - len(kept), "more note")]
    files = _files_text(result.provenance.data, page.roomy)
    return " ".join([rows_text(result.rows), *files, *notes])


def add_provenance(page: Page, result: "Report | Explanation") -> None:
    """The rows, how they were read, and what the report was made from."""
    page.heading("Data and provenance")
    page.paragraph(_read_text(page, result))
    provenance = result.provenance
    data, seed = provenance.data, provenance.seed
    facts = [f"fairaudit {provenance.version}", f"data {data.name}"]
    if data.sha256:
        hashed = "SHA-256 of sampled blocks" if data.sampled else "SHA-256"
        facts += [f"{data.bytes:,} bytes", f"{hashed} {data.sha256}"]
    facts.append(f"SHA-256 of the counts {data.counts_sha256}")
    if seed is not None:
        facts.append(f"seed {seed}")
    page.paragraph("; ".join(facts) + ".")
    import yaml  # A terminal report need not wait for it.

    page.paragraph("This spec repeats the audit:")
    spec = yaml.safe_dump(provenance.spec, sort_keys=False, allow_unicode=True, width=inf)
    page.code(spec, "yaml")


def _files_text(data: Fingerprint, roomy: bool) -> list[str]:
    """Sentences on which files were read, unless that is just the one that the user named."""
    sentences = []
    if data.files not in ([], [data.name]):
        most = _FILES_ON_A_PAGE if roomy else _FILES_IN_BRIEF
        names = ", ".join(data.files[:most])
        more = f" and {len(data.files) - most:,} more" if len(data.files) > most else ""
        sentences.append(f"Read from {counted(len(data.files), 'file')}: {names}{more}.")
    if data.files_skipped:
        sentences.append(f"Skipped {counted(data.files_skipped, 'file')} with no data.")
    return sentences
