"""Streams rows to an xlsx workbook, in which text is never a formula or a link."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile, ZipFile

import xlsxwriter

from fairaudit.errors import InputError
from fairaudit.io.scratch import scratch_folder

if TYPE_CHECKING:
    import pyarrow as pa

_SIGNATURE = "A report of fairaudit's"
NUMBER_FORMAT = b"number_format"
_NARROWEST, _FILTER_BUTTON = 12, 4  # In letters.
_WIDEST, _LONGEST_TITLE = 500, 31  # In pixels, and in letters.
# Excel's own limits.
_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT, _DIGITS = 1_048_576, 16_384, 32_767, 15
_FIRST_DAY = "1900-03-01"  # Excel counts earlier days wrongly, or not at all.

# With a leading zero or a plus sign, it is a code such as a ZIP code or a phone number.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_PLAIN_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_THOUSANDS_OR_DECIMALS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")


def write_workbook(path: Path, batches: "pa.RecordBatchReader", decimal_commas: bool) -> None:
    """Write one sheet. With `decimal_commas`, text such as 1.234 is ambiguous and stays text.

    A field's metadata may give its number format, under NUMBER_FORMAT.
    """
    with scratch_folder() as scratch, path.open("wb") as file:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        book = xlsxwriter.Workbook(file, options)
        sheet = _Sheet(book, decimal_commas)
        for column, field in enumerate(batches.schema):
            style = (field.metadata or {}).get(NUMBER_FORMAT, b"General").decode()
            sheet.lay_out_column(column, field.name, book.add_format({"num_format": style}))
            sheet.write_text(0, column, field.name)
        row = 0
        rows = (
            row for batch in batches for row in zip(*(c.to_pylist() for c in batch), strict=True)
        )
        for row, cells in enumerate(rows, 1):
            if row >= _MOST_ROWS or len(cells) > _MOST_COLUMNS:
                raise _too_large(f"{_MOST_ROWS - 1:,} rows and {_MOST_COLUMNS:,} columns")
            for column, cell in enumerate(cells):
                sheet.write(row, column, cell)
        sheet.add_filters(row, len(batches.schema) - 1)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # The OSError that it wraps.


def workbook_bytes(tables: Mapping[str, Sequence[Sequence[Any]]]) -> bytes:
    """A sheet for each table, whose first row holds the titles. Text stays text."""
    book = xlsxwriter.Workbook(file := BytesIO(), {"in_memory": True})
    book.set_properties({"comments": _SIGNATURE})
    for name, rows in tables.items():
        if len(rows) > _MOST_ROWS or len(rows[0]) > _MOST_COLUMNS:
            raise InputError("This report's tables are too large for a workbook. Use --json.")
        sheet = _Sheet(book, decimal_commas=False, name=name[:_LONGEST_TITLE])
        for row, cells in enumerate(rows):
            for column, cell in enumerate(cells):
                if isinstance(cell, str):
                    sheet.write_text(row, column, cell[:_LONGEST_TEXT])
                else:
                    sheet.write(row, column, cell)
        sheet.fit_columns()
    book.close()
    return file.getvalue()


def is_our_workbook(path: Path) -> bool:
    try:
        with ZipFile(path) as archive, archive.open("docProps/core.xml") as properties:
            return _SIGNATURE.encode() in properties.read(2**16)
    except (BadZipFile, KeyError):
        return False


class _Sheet:
    """Chooses each cell's type. A value that Excel would round or misread is written as text."""

    def __init__(self, book: Any, decimal_commas: bool, name: str | None = None) -> None:
        self._sheet, self._decimal_commas = book.add_worksheet(name), decimal_commas
        self._day = book.add_format({"num_format": "yyyy-mm-dd"})
        self._moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self._sheet.set_row(0, None, book.add_format({"bold": True}))
        self._sheet.freeze_panes(1, 0)

    def write(self, row: int, column: int, cell: Any) -> None:
        if cell is None or (isinstance(cell, float) and math.isnan(cell)):
            return
        if isinstance(cell, str) and _PLAIN_DATE.fullmatch(cell) and cell >= _FIRST_DAY:
            with suppress(ValueError):
                cell = date.fromisoformat(cell)
        if isinstance(cell, bool):
            self._sheet.write_boolean(row, column, cell)
        elif self._is_number(cell):
            self._sheet.write_number(row, column, float(cell))
        elif _is_excel_date(cell):
            style = self._moment if isinstance(cell, datetime) else self._day
            self._sheet.write_datetime(row, column, cell, style)
        else:
            self.write_text(row, column, str(cell))

    def write_text(self, row: int, column: int, text: str) -> None:
        if len(text) > _LONGEST_TEXT:
            raise _too_large(f"{_LONGEST_TEXT:,} characters in a cell")
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for XML of its own. In pieces, it is escaped.
            self._sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(row, column, text)

    def fit_columns(self) -> None:
        self._sheet.autofit(_WIDEST)

    def lay_out_column(self, column: int, title: str, style: Any) -> None:
        """By its title, since a streamed sheet's cells are gone before they could be measured."""
        width = max(min(len(title), 2 * _LONGEST_TITLE) + _FILTER_BUTTON, _NARROWEST)
        self._sheet.set_column(column, column, width, style)

    def add_filters(self, last_row: int, last_column: int) -> None:
        self._sheet.autofilter(0, 0, last_row, last_column)

    def _is_number(self, cell: Any) -> bool:
        if isinstance(cell, float):
            return math.isfinite(cell)
        if not isinstance(cell, str | int | Decimal) or not _PLAIN_NUMBER.fullmatch(str(cell)):
            return False
        if isinstance(cell, str) and self._decimal_commas:
            return len(cell) <= _DIGITS and not _THOUSANDS_OR_DECIMALS.fullmatch(cell)
        return Decimal(f"{float(cell):.{_DIGITS}g}") == Decimal(cell) and abs(float(cell)) < 1e15


def _is_excel_date(cell: Any) -> bool:
    return isinstance(cell, date) and str(cell) >= _FIRST_DAY and not getattr(cell, "tzinfo", None)


def _too_large(limit: str) -> InputError:
    return InputError(f"A workbook holds at most {limit}. Write a .csv or .parquet file instead.")
