"""The regression behind an audit's adjusted figures, for a reader who wants to check it."""

from collections.abc import Sequence

from fairaudit.report.figures import formatted
from fairaudit.report.page import Page
from fairaudit.results.audit import Audit, FitSummary
from fairaudit.wording import amount_text, counted, quoted


def add_fits(page: Page, audits: Sequence[Audit]) -> None:
    """Each fit's coefficients, where there is room for them."""
    for audit in audits if page.is_long else []:
        if not (fit := audit.fit):
            continue
        page.heading(f"The {fit.kind} fit of {quoted(audit.name)}, with {audit.attribute}")
        rows = [["Term", "Log odds" if fit.kind == "logistic" else "Coefficient", "Standard error"]]
        for term in fit.coefficients:
            error = term.standard_error or 0
            rows.append([term.term, amount_text(term.value, error), amount_text(error)])
        page.table(rows)
        unlisted = (f"{counted(n, 'level')} of {quoted(name)}" for name, n in fit.unlisted.items())
        more = f" Also in the fit: {', '.join(unlisted)}." if fit.unlisted else ""
        page.paragraph(
            f"{fit_text(fit)} Groups stand against {audit.reference}. These errors are the "
            f"classical ones, which take rows to be independent and equally noisy.{more}",
            "  ",
        )


def fit_text(fit: FitSummary) -> str:
    """How many rows the fit used, and how much it explains."""
    name = "McFadden's R2" if fit.kind == "logistic" else "R2"
    r_squared = formatted(fit.r_squared, "z.3f")
    return f"The fit used {counted(fit.rows, 'row')}, and its {name} is {r_squared}."
