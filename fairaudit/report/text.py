"""Plain text within 80 columns. Users' text never reaches the terminal as a control code."""

import textwrap
import unicodedata
from collections.abc import Sequence

from fairaudit.report.page import Page, Style, View, printable

WIDTH = 80

_CODES: dict[Style, str] = {"bold": "1", "good": "1;32", "bad": "1;31", "doubt": "1;33"}


class TextPage(Page):
    def __init__(self, view: View, color: bool) -> None:
        super().__init__(view)
        self._color = color
        self._lines: list[str] = []

    def __str__(self) -> str:
        return "\n".join(self._lines).strip("\n") + "\n"

    def gap(self) -> None:
        self._lines.append("")

    def heading(self, text: str) -> None:
        self.gap()
        self._lines += [self._styled(line, "bold") for line in _wrap(text, WIDTH)]

    def paragraph(self, text: str, lead: str = "", style: Style | None = None) -> None:
        """`lead` stands before the first line, and the others are indented to match."""
        for place, line in enumerate(_wrap(text, WIDTH - len(lead))):
            self._lines.append((" " * len(lead) if place else self._styled(lead, style)) + line)

    def table(self, rows: Sequence[Sequence[str]], alarms: Sequence[str] = ()) -> None:
        """The first column, and one with no title, align left. A long first cell goes above."""
        cells = [[printable(cell) for cell in row] for row in rows]
        widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
        rest = sum(width + 2 for width in widths[1:] if width)
        space = min(widths[0], max(WIDTH - 2 - rest, 0))
        for name, *figures in cells:
            line = " " * space
            for cell, title, width in zip(figures, cells[0][1:], widths[1:], strict=True):
                if width:
                    padding = " " * (width - _width(cell))
                    shown = self._styled(cell, "bad" if cell in alarms else None)
                    line += "  " + (padding + shown if title else shown + padding)
            if _width(name) < len(line) - len(line.lstrip()):
                self._lines.append(f"  {name}{line[_width(name) :]}".rstrip())
            else:
                self._lines += [f"  {part}".rstrip() for part in (*_wrap(name, WIDTH - 2), line)]

    def _styled(self, text: str, style: Style | None) -> str:
        return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if style and self._color else text


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


def _wrap(text: str, width: int) -> list[str]:
    text = printable(text)
    for columns in range(width, 0, -1):  # Wide characters take two columns each.
        lines = textwrap.wrap(text, columns, break_on_hyphens=False)
        if all(_width(line) <= width for line in lines):
            break
    return lines
