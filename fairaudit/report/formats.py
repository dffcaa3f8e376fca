"""Any result in any format. A format's code is loaded only when it is asked for."""

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from fairaudit.errors import InputError
from fairaudit.io.outputs import OUTPUT_STARTS, Output
from fairaudit.report.page import BRIEF, FULL_ROOM, Page, View
from fairaudit.results.audit import Advice, Report, Saved
from fairaudit.results.remedy import RemedyReport

if TYPE_CHECKING:
    from fairaudit.results.joined import Joined

_NAMES = {
    "json": "a JSON",
    "html": "an HTML",
    "markdown": "a Markdown",
    "junit": "a JUnit",
    "xlsx": "an Excel",
}
# Shown as nothing, since it defines a link that is never used.
_MARKDOWN_END = "\n[//]: # (Written by fairaudit)\n"
_PAGE_FORMATS = {".html": "html", ".htm": "html", ".md": "markdown", ".markdown": "markdown"}
_MOST_LINES = 45
_LARGEST_REPORT = 2**30  # Bytes. A larger file is data, and reading it whole would be slow.


def report_output(path: Path, kind: str) -> Output:
    """A report to be written, which may replace an earlier one of the same format."""
    return Output(path, f"{_NAMES[kind]} report of fairaudit's", partial(_is_report, kind))


def page_format(path: Path) -> str:
    """The format of a page to publish, which its name's ending gives."""
    if path.suffix.lower() not in _PAGE_FORMATS:
        raise InputError(f"{path} must end in .html or .md, which gives the page's format.")
    return _PAGE_FORMATS[path.suffix.lower()]


def _is_report(kind: str, path: Path) -> bool:
    if path.stat().st_size > _LARGEST_REPORT:
        return False
    if kind == "xlsx":
        from fairaudit.io.spreadsheet import is_our_workbook

        return is_our_workbook(path)
    content = path.read_bytes().replace(b"\r\n", b"\n")
    if kind == "markdown" and content.endswith(_MARKDOWN_END.encode()):
        return True
    if kind != "json":
        return bool(re.match(OUTPUT_STARTS[kind], content, re.DOTALL))
    try:
        keys = msgspec.json.decode(content, type=dict[str, msgspec.Raw]).keys()
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return False
    return "schema_version" in keys and bool(keys & {"decision", "new_violations"})


def rendered(result: Saved, kind: str, view: View = BRIEF) -> str:
    """The result as a string. `kind` is json, junit, html, notebook, markdown, text or color."""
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
        return _fitted(result, view, color=kind == "color")
    if view.published and isinstance(result, Report) and result.pay_report:
        from fairaudit.report.pay_page import write_published_page

        write_published_page(page, result, result.pay_report)
    elif view.published:
        from fairaudit.report.ll144 import write_published_summary

        assert isinstance(result, Report)
        write_published_summary(page, result)
    else:
        write_result(page, result)
    return str(page) + (_MARKDOWN_END if kind == "markdown" else "")


def _fitted(result: Saved, view: View, color: bool) -> str:
    """For a terminal: the fullest audit that fits a screen, or else the shortest."""
    from fairaudit.report.text import TextPage

    for room in range(FULL_ROOM, -2, -1):
        page = TextPage(view, color, room)
        write_result(page, result)
        if view.every or page.length <= _MOST_LINES or not isinstance(result, Report):
            break
    return str(page)


def write_result(page: Page, result: Saved) -> None:
    """Write a result of any kind."""
    from fairaudit.report.audit import write_advice, write_audit
    from fairaudit.report.closing import add_about

    if (origin := getattr(result, "provenance", None)) and not page.has_own_appendix:
        add_about(page, origin.spec.get("about", {}))
    if isinstance(result, RemedyReport):
        from fairaudit.report.remedy import write_remedy

        return write_remedy(page, result)
    if isinstance(result, Report) and result.decision.is_matched:
        from fairaudit.report.matched import write_matched

        return write_matched(page, result)
    if isinstance(result, Report) and result.gate.outcome == "amount":
        from fairaudit.report.amounts import write_amounts

        return write_amounts(page, result)
    if type(result) is Report:  # The commonest, which need not wait for the other imports.
        return write_audit(page, result)
    from fairaudit.report import comparison, explanation, leaderboard
    from fairaudit.results.comparison import ChangeReport
    from fairaudit.results.explanation import Explanation
    from fairaudit.results.joined import Joined
    from fairaudit.results.mitigation import MitigationReport

    match result:
        case MitigationReport():
            page.title = "Mitigation report"
            leaderboard.write_mitigation(page, result)
        case Report():  # The Python API's subclass.
            write_audit(page, result)
        case Explanation():
            page.title = "Where the gap comes from"
            explanation.write_explanation(page, result)
        case ChangeReport():
            page.title = "Change in fairness"
            comparison.write_comparison(page, result)
        case Advice():
            write_advice(page, result.decision)
        case Joined():
            _write_joined(page, result)
    return None


def _write_joined(page: Page, joined: "Joined") -> None:
    """The summary, each report, and one appendix. A terminal gets the summary alone."""
    from fairaudit.report.closing import add_about, add_appendix, add_method
    from fairaudit.report.summary import title_of, write_summary
    from fairaudit.results.comparison import ChangeReport

    page.has_own_appendix = True
    add_about(page, joined.about)
    write_summary(page, joined.parts)
    parts = {f"{n}. {title_of(part)}": part for n, part in enumerate(joined.parts, 1)}
    for title, part in parts.items() if page.is_long else ():
        page.part(title)
        write_result(page, part)
    audited = {title: part for title, part in parts.items() if not isinstance(part, ChangeReport)}
    if audited and page.roomy:
        page.part("Appendix")
        add_method(page, list(audited.values()))
        for title, part in audited.items():
            page.heading(f"Appendix to part {title}")
            add_appendix(page, part)
    page.title = "Fairness review"
