"""Text for a terminal, within 80 columns. Users' text is never read as markup or a control code."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fairaudit.report.page import Page, Style, View, printable

WIDTH = 80

_STYLES = {
    None: "",
    "bold": "bold",
    "good": "bold green",
    "bad": "bold red",
    "doubt": "bold yellow",
}
_GUTTER = 2  # Spaces before each column of a table.


class TextPage(Page):
    def __init__(self, view: View, color: bool) -> None:
        super().__init__(view)
        # So wide that rich never cuts or wraps a figure to make a table fit.
        self._console = Console(
            width=1_000_000,
            color_system="standard" if color else None,
            force_jupyter=False,
            legacy_windows=False,
        )
        self._lines: list[Text] = []

    def __str__(self) -> str:
        for line in self._lines:
            line.rstrip()
        with self._console.capture() as captured:
            self._console.print(*self._lines, sep="\n", soft_wrap=True)
        return captured.get().strip("\n") + "\n"

    def gap(self) -> None:
        self._lines.append(Text())

    def heading(self, text: str) -> None:
        self.gap()
        self._lines += _text(text, "bold").wrap(self._console, WIDTH)

    def paragraph(self, text: str, lead: str = "", style: Style | None = None) -> None:
        """Add wrapped text. `lead` opens the first line, and the others are indented to match."""
        margin = _text(lead, style)
        for line in _text(text).wrap(self._console, WIDTH - len(lead)) if text else []:
            self._lines.append(Text.assemble(margin, line))
            margin = Text(" " * len(lead))

    def table(self, rows: Sequence[Sequence[str]], alarms: Sequence[str] = ()) -> None:
        """Add a table. A first cell that is too long gets a line of its own, above its row."""
        names, *columns = zip(*([printable(cell) for cell in row] for row in rows), strict=True)
        columns = [column for column in columns if any(column)]
        room = WIDTH - _GUTTER - sum(_GUTTER + max(map(cell_len, column)) for column in columns)
        table = Table.grid("", padding=(0, 0, 0, _GUTTER), collapse_padding=False, pad_edge=True)
        for title, *_ in columns:
            table.add_column(justify="right" if title else "left")
        for name, *figures in zip(names, *columns, strict=True):
            cells = (_text(cell, "bad" if cell in alarms else None) for cell in figures)
            table.add_row(_text(name if cell_len(name) <= room else ""), *cells)
        for name, line in zip(names, self._console.render_lines(table, pad=False), strict=True):
            if cell_len(name) > room:
                self.paragraph(name, " " * _GUTTER)
                if not any(part.text.strip() for part in line):
                    continue
            self._lines.append(Text.assemble(*((part.text, part.style or "") for part in line)))


def _text(text: str, style: Style | None = None) -> Text:
    return Text(printable(text), _STYLES[style])
