"""Matches the values that a spec lists to the cells that a column holds."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping

from fairaudit.errors import InputError
from fairaudit.spec.conditions import as_condition
from fairaudit.values import tidy, value_key
from fairaudit.wording import listing, quoted, suggestion

# What a spreadsheet shows for a broken formula. #N/A is not among them: it means missing.
_FORMULA_ERROR = re.compile(r"#[^\W\d_][\w/]+[!?]|Err:\d{3}")


def cuts_of(*selections: list[str] | str | None, also: Iterable[float] = ()) -> list[float]:
    """The numbers that the selections' conditions compare with, in rising order."""
    conditions = filter(None, map(as_condition, selections))
    return sorted({*also, *(cut for condition in conditions for cut in condition.cuts)})


class Spellings:
    """A column's distinct values, each shown in its commonest spelling."""

    def __init__(
        self, column: str, rows: Mapping[str | None, int], key: Callable[[str], str]
    ) -> None:
        for text in filter(None, rows):
            if _FORMULA_ERROR.fullmatch(text.strip()):
                raise InputError(
                    f"{quoted(column)} holds {quoted(text)}, which a formula leaves when it is "
                    "broken or was never calculated. Mend it in the spreadsheet, or empty the cell."
                )
        self.column = column
        self._key = key
        self.key_of = {cell: key(cell or "") for cell in rows}
        by_spelling: Counter[tuple[str, str]] = Counter()
        for cell, count in rows.items():
            by_spelling[self.key_of[cell], tidy(cell or "")] += count
        self.shown: dict[str, str] = {}
        for its_key, text in sorted(by_spelling, key=lambda pair: (-by_spelling[pair], pair)):
            # A frame turns the code 1 into 1.0 as soon as its column has a gap.
            self.shown.setdefault(its_key, value_key(text) if _is_whole_float(text) else text)

    def sorted_keys(self) -> list[str]:
        """Whole numbers by size, then text."""
        return sorted(self.shown, key=lambda k: (0, len(k), k) if k.isdecimal() else (1, 0, k))

    def present(self) -> str:
        return listing(self.shown[key] for key in self.sorted_keys() if key)

    def matching(self, side: str, listed: Iterable[str]) -> list[str]:
        """The keys of the listed values, each of which the column must hold."""
        for value in listed:
            if self._key(value) not in self.shown:
                hint = " A condition compares numbers only." if value.startswith(("<", ">")) else ""
                raise InputError(
                    f"The {side} value {quoted(value)} matches no cell of {quoted(self.column)}. "
                    f"Values present: {self.present()}.{hint}"
                )
        return list(dict.fromkeys(map(self._key, listed)))

    def refuse_near_misses(self, listed: Collection[str], also_known: Iterable[str] = ()) -> None:
        """For lists whose values a file may simply lack. One that is nearly there is a typo."""
        keys = set(map(self._key, [*listed, *also_known]))
        others = {key: text for key, text in self.shown.items() if key not in keys and len(key) > 3}
        for value in listed:
            key = self._key(value)
            if key not in self.shown and len(key) > 3 and not key.isdecimal():
                longer = [text for own, text in others.items() if own.startswith(key)]
                hint = suggestion(value, others.values(), 0.8) or suggestion(value, longer, 0)
                if hint:
                    raise InputError(
                        f"{quoted(value)} matches no cell of {quoted(self.column)}.{hint} If so, "
                        f"list that."
                    )


def _is_whole_float(text: str) -> bool:
    return text.endswith(".0") and text[:-2].lstrip("-").isdecimal()
