"""One self-contained page, with no script, that prints well and reads without colour."""

from collections.abc import Mapping, Sequence
from html import escape
from importlib import resources
from typing import Any

from fairaudit.report.page import Page, Style, View, printable

_MOST_CHARTS = 24  # More would bury the text. The tables hold every figure.
_MOST_IN_A_NOTEBOOK, _SCOPE = 3, "fairaudit-report"
_LONGEST_FIGURE = 24  # A longer cell holds words, which may wrap.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


class HtmlPage(Page):
    def __init__(self, view: View, whole: bool) -> None:
        """Start a whole document or, unless `whole`, a short fragment for a notebook."""
        super().__init__(view)
        self.roomy = whole
        self._blocks: list[str] = []
        self._charts = 0

    def __str__(self) -> str:
        body = "\n".join(self._blocks)
        style = resources.files("fairaudit.report").joinpath("style.css").read_text("utf-8")
        if not self.roomy:
            return f'<div class="{_SCOPE}"><style>\n{_scoped(style)}\n</style>\n{body}</div>'
        style += ":root { --summary: 7.6pt; }\n" if self.is_crowded else ""
        marking = self.marking and f'<p class="marking">{_escaped(self.marking)}</p>\n'
        if marking:  # With every character escaped, it can only be text.
            codes = "".join(f"\\{ord(character):06x}" for character in printable(self.marking))
            style += f'@page {{ @top-center {{ content: "{codes}"; font: 9pt sans-serif; }} }}\n'
        return (
            '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f'<link rel="icon" href="data:,">\n<title>{self.title}</title>\n'
            f"<style>\n{style}</style>\n</head>\n<body>\n{marking}<h1>{self.title}</h1>\n{body}\n"
            "</body>\n</html>\n"
        )

    def heading(self, text: str) -> None:
        level = 2 if self.roomy else 4
        self._blocks.append(f"<h{level}>{_escaped(text)}</h{level}>")

    def part(self, title: str) -> None:
        self._blocks.append(f'<h2 class="part">{_escaped(title)}</h2>')
        self._charts = 0

    def signature(self, blanks: Sequence[str]) -> None:
        lines = "".join(f"<span>{_escaped(blank)}</span>" for blank in blanks)
        self._blocks.append(f'<p class="signature">{lines}</p>')

    def paragraph(self, text: str, lead: str = "", style: Style | None = None) -> None:
        lead = lead.strip().replace("-", "\u2022")
        kind = "item" if lead else "text"
        if style:
            kind = f"verdict {style}"
        elif lead.isalpha():
            kind = f"item {lead.lower()}"
        label = f"<strong>{_escaped(lead)}</strong> " if lead else ""
        self._blocks.append(f'<p class="{kind}">{label}<span>{_escaped(text)}</span></p>')

    def table(self, rows: Sequence[Sequence[str]], alarms: Sequence[str] = ()) -> None:
        def cell(text: str) -> str:
            kind = ' class="words"' if len(text) > _LONGEST_FIGURE else ""
            if text in alarms:
                kind = ' class="alarm"'
            return f"<td{kind}>{_escaped(text)}</td>"

        head = "".join(f'<th scope="col">{_escaped(title)}</th>' for title in rows[0])
        body = "\n".join(
            f'<tr><th scope="row">{_escaped(name)}</th>{"".join(map(cell, figures))}</tr>'
            if figures
            else f'<tr><th class="span" colspan="{len(rows[0])}">{_escaped(name)}</th></tr>'
            for name, *figures in rows[1:]
        )
        self._blocks.append(
            f"<table>\n<thead><tr>{head}</tr></thead>\n<tbody>\n{body}\n</tbody>\n</table>"
        )

    def facts(self, facts: Mapping[str, str]) -> None:
        entries = (
            f"<dt>{_escaped(title)}</dt><dd>{_escaped(' '.join(text.split()))}</dd>"
            for title, text in facts.items()
        )
        self._blocks.append(f"<dl>{''.join(entries)}</dl>")

    def code(self, text: str, language: str) -> None:
        lines = "\n".join(map(_escaped, text.splitlines()))
        self._blocks.append(f"<pre>{lines}</pre>")

    def chart(self, name: str, *data: Any) -> None:
        if self._charts < (_MOST_CHARTS if self.roomy else _MOST_IN_A_NOTEBOOK):
            from fairaudit.report.charts import draw_svgs

            for caption, svg in draw_svgs(name, *data):
                self._charts += 1
                self._blocks.append(
                    f"<figure>{svg}<figcaption>{_escaped(caption)}</figcaption></figure>"
                )


def _scoped(style: str) -> str:
    """The screen's rules, for the fragment alone. The file has one rule on each line."""
    rules = (line.partition(" {") for line in style.splitlines() if not line.startswith("@"))
    return "\n".join(
        f".{_SCOPE} {{{rule} .{_SCOPE} {{ margin: 0; padding: 0.5rem 1rem; }}"
        if selector == "body"
        else f".{_SCOPE} :is({selector}) {{{rule}"
        for selector, _, rule in rules
    )


def _escaped(text: str) -> str:
    return escape(printable(text))
