"""What a sheet's XML says and calamine does not: stale formulas, and an ODS's errors and merges."""

import re
from collections.abc import Iterator
from itertools import product
from posixpath import join, normpath
from typing import NamedTuple
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

# Row and column, from zero.
Position = tuple[int, int]

UNCALCULATED = "#UNCALCULATED!"

_FORMULA = re.compile(rb"f(?<=[<:]f)[ >]")  # A pattern that opens with a letter is found sooner.
_ODS_DETAIL = re.compile(rb':formula=|rows-spanned="(?!1")|value-type="error"')
_BLOCK_BYTES = 2**20


class Corrections(NamedTuple):
    cells: dict[Position, str]  # The text that stands in for what calamine read.
    merged: list[tuple[Position, Position]]  # The first and last cell of each range.


def xlsx_corrections(archive: ZipFile, sheet: str) -> Corrections:
    """Mark formulas never calculated: they hold no result, or 0 and a request to recalculate."""
    book = fromstring(archive.read("xl/workbook.xml"))
    settings = book.find("{*}calcPr")
    stale = settings is not None and settings.get("fullCalcOnLoad") in ("1", "true")
    part = _part_of(archive, book, sheet)
    if not _mentions(archive, part, _FORMULA):
        return Corrections({}, [])
    cells, zeros, calculated_columns = {}, [], set()
    for cell, result in _formula_results(archive, part):
        if result is None:
            cells[cell] = UNCALCULATED
        elif result != "0":
            calculated_columns.add(cell[1])
        elif stale:
            zeros.append(cell)
    cells |= {cell: UNCALCULATED for cell in zeros if cell[1] not in calculated_columns}
    return Corrections(cells, [])


def ods_corrections(archive: ZipFile, sheet: str) -> Corrections:
    corrections = Corrections({}, [])
    if not _mentions(archive, "content.xml", _ODS_DETAIL):
        return corrections
    for rows, columns, cell in _ods_cells(archive, sheet):
        attributes = _attributes(cell)
        if (height := int(attributes.get("number-rows-spanned", 1))) > 1:
            corrections.merged.extend(((rows[0], c), (rows[0] + height - 1, c)) for c in columns)
        shown = "".join("".join(line.itertext()) for line in cell.findall("{*}p"))
        kinds = [value for name, value in cell.items() if name.endswith("}value-type")]
        if "error" in kinds:
            corrections.cells.update(dict.fromkeys(product(rows, columns), shown or "#VALUE!"))
        elif "formula" in attributes and not kinds and cell.find("{*}p") is None:
            corrections.cells.update(dict.fromkeys(product(rows, columns), UNCALCULATED))
    return corrections


def _part_of(archive: ZipFile, book: Element, sheet: str) -> str:
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    ids = {tab.get("name"): _attributes(tab)["id"] for tab in book.iterfind("{*}sheets/{*}sheet")}
    return normpath(join("/xl", targets[ids[sheet]])).lstrip("/")


def _mentions(archive: ZipFile, part: str, pattern: re.Pattern[bytes]) -> bool:
    """Whether the pattern occurs in a part's XML. Searching is far quicker than parsing."""
    with archive.open(part) as xml:
        overlap = b""
        while block := xml.read(_BLOCK_BYTES):
            if pattern.search(overlap + block):
                return True
            overlap = block[-32:]
    return False


def _formula_results(archive: ZipFile, part: str) -> Iterator[tuple[Position, str | None]]:
    """The stored result of each formula, None where there is none."""
    row = 0
    with archive.open(part) as xml:
        for _, element in iterparse(xml):
            namespace, _, tag = element.tag.rpartition("}")
            if tag != "row":
                continue
            row, column = int(element.get("r", row + 1)), 0
            for cell in element:
                column = _column_number(cell.get("r", "")) or column + 1
                if cell.find(f"{namespace}}}f") is not None:
                    result = cell.findtext(f"{namespace}}}v")
                    may_be_empty = cell.get("t") == "str"
                    yield (row - 1, column - 1), result if result or may_be_empty else None
            element.clear()


def _column_number(reference: str) -> int:
    """'A7' is in column 1 and 'AB7' in column 28."""
    number = 0
    for letter in reference.rstrip("0123456789"):
        number = 26 * number + ord(letter) - ord("A") + 1
    return number


def _ods_cells(archive: ZipFile, sheet: str) -> Iterator[tuple[range, range, Element]]:
    """Each cell with the rows and columns that it fills: ODS writes a run of equal cells once."""
    table, top = None, 0
    with archive.open("content.xml") as xml:
        for event, element in iterparse(xml, ("start", "end")):
            if event == "start" and element.tag.endswith("}table"):
                table = _attributes(element).get("name")
            elif event == "end" and element.tag.endswith("}table-row"):
                if table == sheet:
                    rows = range(top, top + _repeats(element, "rows"))
                    top, left = rows.stop, 0
                    for cell in element:
                        columns = range(left, left + _repeats(cell, "columns"))
                        left = columns.stop
                        yield rows, columns, cell
                element.clear()


def _repeats(element: Element, axis: str) -> int:
    return int(_attributes(element).get(f"number-{axis}-repeated", 1))


def _attributes(element: Element) -> dict[str, str]:
    """The attributes without their namespaces, which differ between versions of a format."""
    return {name.rpartition("}")[2]: value for name, value in element.items()}
