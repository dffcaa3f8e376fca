"""What every format offers to a report, which is written once for all of them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

from fairaudit.wording import counted

Style = Literal["bold", "good", "bad", "doubt"]
Item = TypeVar("Item")


class View(NamedTuple):
    every: bool = False  # Nothing is cut short.
    seconds: Mapping[str, float] | None = None  # Each candidate's time.
    published: bool = False  # The page that a law has users post, in place of the report.


BRIEF = View()
_MOST_ON_A_PAGE = 40
FULL_ROOM = 4  # A terminal report that is too long is written again with less, down to -1.


class Page(ABC):
    """A report being written. Each format escapes the user's text."""

    # Whether there is room for more than a screenful.
    roomy = False
    title = "Fairness audit"
    marking = ""  # Such as "Confidential", for the top of every printed page.
    is_crowded = False  # Whether its summary needs small type to fit one sheet.
    has_own_appendix = False  # Whether several reports share one, after them all.

    def __init__(self, view: View, room: int = FULL_ROOM) -> None:
        self.every, self.room = view.every, room
        self.seconds = view.seconds

    @property
    def is_long(self) -> bool:
        """Whether it may outgrow a screen, as a saved page or --all does."""
        return self.roomy or self.every

    @abstractmethod
    def heading(self, text: str) -> None: ...

    @abstractmethod
    def paragraph(self, text: str, lead: str = "", style: Style | None = None) -> None: ...

    @abstractmethod
    def table(self, rows: Sequence[Sequence[str]], alarms: Sequence[str] = ()) -> None:
        """Add a table whose first row holds the titles. Cells that equal an alarm stand out.

        A row of one cell is a heading for the rows below it.
        """

    def part(self, title: str) -> None:
        """Open a part, which has headings of its own and starts a printed page."""
        self.heading(title)

    def signature(self, blanks: Sequence[str]) -> None:
        """Lines to fill in by hand."""
        self.gap()
        self.facts(dict.fromkeys(blanks, "_" * 30))

    def facts(self, facts: Mapping[str, str]) -> None:
        """Short statements, each under its title."""
        for title, text in facts.items():
            self.paragraph(" ".join(text.split()), f"{title}: ")

    def code(self, text: str, language: str) -> None:
        """Lines that keep their indentation."""
        for line in text.splitlines():
            self.paragraph(line.lstrip(), " " * (2 + len(line) - len(line.lstrip())))

    def first(self, items: Sequence[Item], most: int) -> list[Item]:
        """The first `most` items, or all of them under --all."""
        return list(items if self.every else items[:most])

    def most(self, fewest: int, usual: int) -> int:
        """How many rows a table may have: in a terminal, `usual` unless the report is too long."""
        more = (usual - fewest) * max(self.room, 0) // FULL_ROOM
        return _MOST_ON_A_PAGE if self.roomy else fewest + more

    def has_room(self, needed: int) -> bool:
        """Whether a part is shown. The more room it needs, the sooner a terminal drops it."""
        return self.every or self.room >= needed

    def more(self, count: int, one: str, many: str = "") -> None:
        """Says how many items were cut, if any. `one` and `many` are such as "more group"."""
        for sentence in more_text(count, one, many):
            self.paragraph(sentence, "  ")

    def gap(self) -> None:  # noqa: B027
        """Add a blank line, in the formats that do not space their blocks themselves."""

    def chart(self, name: str, *data: Any) -> None:  # noqa: B027
        """Draws the function of that name in `charts`, where the format has pictures."""


def more_text(count: int, one: str, many: str = "") -> list[str]:
    """A sentence on how many items were cut, or none."""
    return [f"{counted(count, one, many)} with --all."] if count > 0 else []


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
