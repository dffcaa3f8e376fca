"""Local Law 144: the page to publish, and its tables within an ordinary report."""

from itertools import groupby

from fairaudit.errors import InputError
from fairaudit.presets.ll144_keys import refuse_missing
from fairaudit.report.figures import UNDEFINED, formatted, rows_text, share_text
from fairaudit.report.page import FULL_ROOM, Page
from fairaudit.results.audit import Category, CategoryTable, LocalLaw144, Report
from fairaudit.wording import counted, quoted

_FACT_TITLES = {
    "employer": "Employer",
    "tool": "Tool",
    "distribution_date": "Distribution date",
    "audit_date": "Date of the most recent bias audit",
    "auditor": "Independent auditor",
}
_TABLE_TITLES = (
    "Sex categories",
    "Race/ethnicity categories",
    "Intersectional categories: sex and race/ethnicity",
)


def shows_law(page: Page, report: Report) -> bool:
    """Whether the law's tables have room. In a terminal, they outlast the tables of groups."""
    return bool(report.ll144) and page.has_room(FULL_ROOM if report.funnel else 1)


def add_local_law_144(page: Page, report: Report, law: LocalLaw144) -> None:
    """A table for each attribute and intersection, with the file's own names for the groups."""
    several = len({table.audit for table in law.tables}) > 1
    singles = {audit.attribute for audit in report.audits if len(audit.attributes) == 1}
    if not shows_law(page, report):
        page.gap()
        page.paragraph("NYC Local Law 144: --all shows its tables, and --publish PAGE writes them.")
        return
    shown = [table for table in law.tables if table.title in singles or page.has_room(3)]
    for table in shown:
        about = f"{table.audit}, by " if several else ""
        page.heading(f"NYC Local Law 144: {about}{table.title}")
        page.table(_rows(law, table))
        page.paragraph(f"Left out as unknown: {_applicants(law, table.unknown)}.", "  ")
    page.more(len(law.tables) - len(shown), "more table")
    _add_exclusion(page, law, law.tables, "  ")
    page.paragraph(
        "The rule sets no pass mark, and asks for an independent auditor. --publish PAGE writes "
        "the summary that it has employers post.",
        "  ",
    )


def write_published_summary(page: Page, report: Report) -> None:
    """Write the summary that 6 RCNY 5-303 asks for. It has no verdict, as the law has none."""
    law = _complete(report.ll144)
    page.title = "Summary of bias audit results"
    page.paragraph(
        "This summary concerns an automated employment decision tool, and is published under New "
        "York City's Local Law 144 of 2021 (6 RCNY 5-303)."
    )
    page.facts({title: law.facts[key] for key, title in _FACT_TITLES.items() if key in law.facts})
    page.heading("Source and explanation of the data")
    page.facts({"Source": law.facts["data_source"], "Explanation": law.facts["data_explanation"]})
    first = law.published[0]
    everyone = first.unknown + sum(category.n for category in first.categories)
    left_out = f" The data file: {rows_text(report.rows)}" if report.rows.left_out else ""
    page.paragraph(f"The audit covers {_applicants(law, everyone)}.{left_out}")
    if report.funnel and everyone < report.rows.used:
        page.paragraph(
            "The other rows that were used never reached this step, or left it with no decision."
        )
    if report.provenance.spec.get("stages", {}).get("history"):
        page.paragraph("An application that reached a later step counts as selected at this one.")
    page.heading("How to read the tables")
    _add_method(page, law, report)
    outcomes = [list(tables) for _, tables in groupby(law.published, lambda table: table.audit)]
    for tables in outcomes:
        name = tables[0].audit
        about = f"{name[:1].upper()}{name[1:]}: " if len(outcomes) > 1 else ""
        unknowns = tables[0].title, tables[1].title, f"{tables[0].title} or {tables[1].title}"
        for title, table, unknown in zip(_TABLE_TITLES, tables, unknowns, strict=True):
            page.heading(f"{about}{title}")
            if about and table is tables[0]:
                page.paragraph(f"{law.heading} here means {table.wording}.")
            page.table(_rows(law, table))
            page.paragraph(
                f"Assessed, but not in this table because their {unknown} is unknown: "
                f"{_applicants(law, table.unknown)}."
            )
    if any(category.excluded for table in law.published for category in table.categories):
        page.heading("Categories excluded from the impact ratios")
        _add_exclusion(page, law, law.published)


def _complete(law: LocalLaw144 | None) -> LocalLaw144:
    if not law:
        raise InputError("A page is for a law: set preset to ll144, eu-pay or uk-pay.")
    refuse_missing(law.missing)
    if not law.published:
        raise InputError(
            "The column of ethnicity does not say who is Hispanic or Latino. Give its values the "
            "names 'Hispanic or Latino' and 'Not Hispanic or Latino' with merge."
        )
    return law


def _add_method(page: Page, law: LocalLaw144, report: Report) -> None:
    first = law.published[0]
    if law.rate == "scoring":
        side = law.heading.split()[0].lower()
        better = "higher" if side == "above" else "lower"
        page.paragraph(
            f"The scoring rate is the share of a category whose score is {side} the median score "
            f"of everyone assessed. A {better} score is the better one."
        )
    elif all(table.audit == first.audit for table in law.published):
        meaning = f" In the data, that is {first.wording}." if first.wording else ""
        page.paragraph(f"The selection rate is the share of a category that was selected.{meaning}")
    else:
        page.paragraph(
            "The selection rate is the share of a category that was selected, among those whom "
            "that step assessed."
        )
    page.paragraph(
        f"The impact ratio is a category's {law.rate} rate divided by the highest {law.rate} rate "
        f"in its table. {quoted(UNDEFINED)} stands where there is nothing to divide by."
    )
    if law.counts_applications:
        page.paragraph("The tables count applications, and a person may have made several.")
    if weight := report.provenance.spec.get("weight"):
        page.paragraph(f"Rates are weighted by {quoted(weight)}, and the counts are not.")


def _add_exclusion(
    page: Page, law: LocalLaw144, tables: list[CategoryTable], lead: str = ""
) -> None:
    if any(category.excluded for table in tables for category in table.categories):
        page.paragraph(
            "A category marked as excluded is under 2% of those assessed, unknown ones included. "
            "It is left out of the impact ratios, and its number and rate are still given. "
            f"Reason: {law.exclusion_reason}",
            lead,
        )


def _rows(law: LocalLaw144, table: CategoryTable) -> list[list[str]]:
    def row(category: Category) -> list[str]:
        ratio = formatted(category.impact_ratio, ".3f")
        selected = format(category.selected, "," if isinstance(category.selected, int) else ",.1f")
        figures = f"{category.n:,}", selected, share_text(category.rate)
        return [category.name, *figures, "excluded" if category.excluded else ratio]

    everyone = "Applications" if law.counts_applications else "Applicants"
    titles = ["Category", everyone, law.heading, f"{law.rate.capitalize()} rate", "Impact ratio"]
    return [titles, *map(row, table.categories)]


def _applicants(law: LocalLaw144, number: int) -> str:
    return counted(number, "application" if law.counts_applications else "applicant")
