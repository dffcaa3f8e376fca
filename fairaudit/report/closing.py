"""Every report's notes and rows and, where there is room, its limits and provenance."""

from math import inf

from fairaudit.report.figures import rows_text
from fairaudit.report.page import Page
from fairaudit.results.audit import Fingerprint, Provenance, Rows
from fairaudit.wording import CHECK, counted

# A lake can have thousands of files, and the JSON report names them all.
_FILES_ON_A_PAGE, _FILES_IN_BRIEF = 200, 12
_FOUR_FIFTHS = (
    "The four-fifths rule is a screen, not a legal finding: smaller gaps can matter, and larger "
    "ones can be justified."
)
_LIMITS = (
    "People choose the worldview, and data cannot confirm it. Under the wrong one, an unfair "
    "system can pass.",
    "Intervals allow for sampling error only, and take people to be independent.",
    "Nothing here shows harm to groups that the data does not record, to people who never applied, "
    "or through stereotyping.",
)


def add_checks(page: Page, notes: list[str]) -> None:
    """The notes that ask the reader to check something, which stand beside the verdict."""
    for note in notes:
        if note.startswith(CHECK):
            page.paragraph(note.removeprefix(CHECK), "  Check  ")


def add_closing(
    page: Page, rows: Rows, notes: list[str], provenance: Provenance, screen: str = _FOUR_FIFTHS
) -> None:
    """Add the limits and the provenance. `screen` says what the gate's rule cannot show."""
    if page.roomy:
        page.heading("Limits of this audit")
        for limit in (screen, *_LIMITS):
            page.paragraph(limit, "- ")
    add_provenance(page, rows, notes, provenance)


def add_provenance(page: Page, rows: Rows, notes: list[str], provenance: Provenance) -> None:
    """The rows, how they were read and, where there is room, what the report was made from."""
    plain_notes = [note for note in notes if not note.startswith(CHECK)]
    read = " ".join([rows_text(rows), *_files_text(provenance.data, page.roomy), *plain_notes])
    if not page.roomy:
        page.gap()
        page.paragraph(read)
        return
    page.heading("Data and provenance")
    page.paragraph(read)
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
