"""What each cell of a column stands for: a group, or a favorable or unfavorable outcome.

Counts, training rows and a saved model all look cells up here, so they cannot disagree.
"""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from fairaudit.errors import InputError
from fairaudit.people.cells.numbers import BLANK
from fairaudit.people.table import UNKNOWN
from fairaudit.values import (
    MISSING_MARKERS,
    gives_no_answer,
    keeping_labels,
    label_key,
    outcome_key,
    value_key,
)
from fairaudit.wording import listing, quoted

# A cell as a query returns it: its text or, in a column with cuts, its region among them.
Cell = str | int | None


class Codebook(Struct, frozen=True):
    """Stored in saved models. A code is a place in `Attribute.groups`, or a `State`."""

    column: str
    cuts: list[float]
    codes: dict[str, int]  # By `key`.
    names: list[str]  # For messages.
    is_outcome: bool = False
    unknown: list[str] = []

    def key(self, cell: Cell) -> str:
        """Equal for cells that mean the same."""
        if self.cuts:
            return str(BLANK if cell is None else cell)
        text = str(cell or "")
        if label_key(text) in self.codes:  # The column held both 1.1 and 1.10.
            return label_key(text)
        return outcome_key(text) if self.is_outcome else value_key(text)

    def record(self, codes: Mapping[Any, int]) -> None:
        """Add the code of each of a column's cells."""
        key = self.key if self.cuts else keeping_labels(codes, self.key)
        self.codes.update({key(cell if self.cuts else cell or ""): codes[cell] for cell in codes})

    def code(self, cell: Cell) -> int:
        """Raises InputError for a value that the book was not made from."""
        key = self.key(cell)
        if key in self.codes:
            return self.codes[key]
        if self._is_missing(key):
            return UNKNOWN
        shown = "text, or a number in a range," if self.cuts else f"{quoted(cell)},"
        raise InputError(
            f"Column {quoted(self.column)} holds {shown} which the model was not trained on. It "
            f"knows {listing(self.names)}. Correct the value, or train on data that includes it."
        )

    def _is_missing(self, key: str) -> bool:
        if self.cuts:
            return key == str(BLANK)
        return key in MISSING_MARKERS if self.is_outcome else gives_no_answer(key)
