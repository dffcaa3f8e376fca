"""Matches the values that a spec lists to the cells that a column holds."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping

from fairaudit.errors import InputError
from fairaudit.io.source import Column, Source
from fairaudit.spec.conditions import as_condition
from fairaudit.values import keeping_labels, tidy, value_key
from fairaudit.wording import listing, quoted, suggestion

# What a spreadsheet shows for a broken formula. #N/A is not among them: it means missing.
_FORMULA_ERROR = re.compile(r"#[^\W\d_][\w/]+[!?]|Err:\d{3}")
_MISTAKEN_FOR_UTF8 = ("cp1252", "latin-1", "mac-roman")
_NO_LETTER = re.compile("[\x80-\x9f\ufffd]")
_MOST_COMPARED = 5000  # No audit has more groups or strata.


def cuts_of(*selections: list[str] | str | None, also: Iterable[float] = ()) -> list[float]:
    """The numbers that the selections' conditions compare with, in rising order."""
    conditions = filter(None, map(as_condition, selections))
    return sorted({*also, *(cut for condition in conditions for cut in condition.cuts)})


def distinct_texts(source: Source, column: Column, where: str = "true", most: int = 0) -> list[str]:
    """A column's filled cells, each once and sorted. With `most`, no more than so many."""
    query = f"SELECT DISTINCT {column.as_text()} FROM people WHERE {where}"
    rows = source.rows(f"{query} LIMIT {most}" if most else query)
    return sorted(text for (text,) in rows if text)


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
        self.garbled, key = _garbled(rows), keeping_labels(rows, key)
        mended = {key(cell or ""): key(original) for cell, original in self.garbled.items()}
        self.key = (lambda text: mended.get(key(text), key(text))) if mended else key
        self.key_of = {cell: self.key(cell or "") for cell in rows}
        by_spelling: Counter[tuple[str, str]] = Counter()
        for cell, count in rows.items():
            by_spelling[self.key_of[cell], tidy(self.garbled.get(cell) or cell or "")] += count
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
            if self.key(value) not in self.shown:
                hint = " A condition compares numbers only." if value.startswith(("<", ">")) else ""
                raise InputError(
                    f"The {side} value {quoted(value)} matches no cell of {quoted(self.column)}. "
                    f"Values present: {self.present()}.{hint}"
                )
        return list(dict.fromkeys(map(self.key, listed)))

    def refuse_near_misses(self, listed: Collection[str], also_known: Iterable[str] = ()) -> None:
        """For lists whose values a file may simply lack. One that is nearly there is a typo."""
        keys = set(map(self.key, [*listed, *also_known]))
        others = {key: text for key, text in self.shown.items() if key not in keys and len(key) > 3}
        for value in listed:
            key = self.key(value)
            if key not in self.shown and len(key) > 3 and not key.isdecimal():
                longer = [text for other, text in others.items() if other.startswith(key)]
                hint = suggestion(value, others.values(), 0.8) or suggestion(value, longer, 0)
                if hint:
                    raise InputError(
                        f"{quoted(value)} matches no cell of {quoted(self.column)}.{hint} If so, "
                        f"list that."
                    )


def _is_whole_float(text: str) -> bool:
    return text.endswith(".0") and text[:-2].lstrip("-").isdecimal()


def _garbled(cells: Iterable[str | None]) -> dict[str | None, str]:
    """The cells that are another cell in the wrong encoding, as when two exports are joined."""
    accented = [cell for cell in cells if cell and not cell.isascii()][:_MOST_COMPARED]
    originals = {
        _legible(cell.encode(errors="replace").decode(encoding, "ignore")): cell
        for cell in accented
        for encoding in _MISTAKEN_FOR_UTF8
    }
    for cell in accented:  # The other way round, each accented letter leaves only a mark.
        marked = cell.encode("cp1252", "replace").decode(errors="replace")
        if "\ufffd" in marked:
            originals[_legible(marked)] = cell
    repaired = ((cell, originals.get(_legible(cell), cell)) for cell in accented)
    return {cell: original for cell, original in repaired if _legible(original) != _legible(cell)}


def _legible(text: str) -> str:
    """Without the bytes that had no letter, which some programs keep, some mark and some drop."""
    return tidy(_NO_LETTER.sub("", text))
