"""A sheet of a workbook, written out as CSV so that it is read like any other table."""

import csv
import zipfile
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from fairaudit.errors import InputError
from fairaudit.io.header import MAX_ROWS_ABOVE
from fairaudit.io.source import ReadOptions
from fairaudit.values import name_key
from fairaudit.wording import listing, quoted

MAX_UNPACKED_BYTES = 2 * 2**30


def copy_sheet(path: Path, copy: Path, options: ReadOptions, shown: Path) -> str:
    """Returns a note of which sheet it was, if there are several."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise InputError(f"{shown} unpacks to over 2 GB, the limit. Save it as CSV.")
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        name, sheet = _chosen(book, options, shown)
        with copy.open("w", encoding="utf-8", newline="") as plain:
            writer = csv.writer(plain, lineterminator="\n")
            # A workbook stores the id 7 as 7.0.
            writer.writerows(
                [int(v) if type(v) is float and v.is_integer() else v for v in row]
                for row in _rows(sheet)
            )
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"Cannot read {shown} as a workbook ({error}). If it is an archive, unpack it; if it "
            "is damaged or has a password, save it again."
        ) from error
    return f"Sheet {quoted(name)} was read." * (len(book.sheet_names) > 1)


def _chosen(book: CalamineWorkbook, options: ReadOptions, shown: Path) -> tuple[str, Any]:
    names = [
        n for n in book.sheet_names if not options.sheet or name_key(n) == name_key(options.sheet)
    ]
    if not names:
        raise InputError(
            f"{shown} has no sheet {quoted(options.sheet)}. Sheets: {listing(book.sheet_names)}."
        )
    sheets, wanted = (
        {name: book.get_sheet_by_name(name, load_merged_cells=True) for name in names},
        set(map(name_key, options.expected)),
    )

    def fit(sheet: Any) -> int:
        rows = _rows(sheet, MAX_ROWS_ABOVE + 1)
        return max(
            (
                len(wanted & {name_key(str(cell).removesuffix(".0")) for cell in row})
                for row in rows
            ),
            default=-1,
        )

    fits = {name: fit(sheet) for name, sheet in sheets.items()}
    best = [name for name in names if fits[name] == max(fits.values())]
    if len(best) > 1:
        raise InputError(
            f"The sheets {listing(best)} of {shown} fit equally. Name one with --sheet."
        )
    return best[0], sheets[best[0]]


def _rows(sheet: Any, count: int | None = None) -> list[list[Any]]:
    """A cell that is merged down a column holds for each of its rows."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, nrows=count)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows
