"""Any result in any format. A format's code is loaded only when it is asked for."""

from fairaudit.report.page import BRIEF, Page, View
from fairaudit.results.audit import Advice, Report, Saved


def rendered(result: Saved, kind: str, view: View = BRIEF) -> str:
    """`kind` is json, junit, html, notebook, markdown, text or color."""
    if kind == "json":
        return result.to_json()
    if kind == "junit":
        from fairaudit.report.junit import to_junit

        assert isinstance(result, Report)
        return to_junit(result)
    page: Page
    if kind in ("html", "notebook"):
        from fairaudit.report.html import HtmlPage

        page = HtmlPage(view, whole=kind == "html")
    elif kind == "markdown":
        from fairaudit.report.markdown import MarkdownPage

        page = MarkdownPage(view)
    else:
        from fairaudit.report.text import TextPage

        page = TextPage(view, color=kind == "color")
    _write(page, result)
    return str(page)


def _write(page: Page, result: Saved) -> None:
    from fairaudit.report.audit import write_audit

    if type(result) is Report:  # The commonest, which need not wait for the other imports.
        return write_audit(page, result)
    from fairaudit.report import advice, comparison, explanation, leaderboard
    from fairaudit.results.comparison import Comparison
    from fairaudit.results.explanation import Explanation
    from fairaudit.results.mitigation import MitigationReport

    match result:
        case MitigationReport():
            page.title = "Mitigation report"
            leaderboard.write_mitigation(page, result)
        case Report():
            write_audit(page, result)
        case Explanation():
            page.title = "Where the gap comes from"
            explanation.write_explanation(page, result)
        case Comparison():
            page.title = "Change in fairness"
            comparison.write_comparison(page, result)
        case Advice():
            advice.write_advice(page, result.decision)
    return None
