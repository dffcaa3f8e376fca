"""Writes batches of rows as CSV, in which text is never a formula.

Arrow's CSV writer quotes all text or none, and DuckDB's cannot append to an open file. So Arrow
writes the batches in which no cell needs quotes, and the others are quoted and joined here.
"""

from typing import BinaryIO

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import WriteOptions, write_csv

from fairaudit.io.source import interruptible
from fairaudit.values import FORMULA_START

# What starts like a formula but is none: a signed number as people write it, or a dash for none.
_HARMLESS = r"(?i)\s*([+-]? ?[$€£]?[.,]?\d[\d.,']*( \d{3}[\d.,]*)*(e[+-]?\d+)? ?[%$€£]?|-inf|-*)\s*"
_QUOTED = '"\n\r#'  # Beside the delimiter. Some readers take # for the start of a comment.
_ROWS_AT_ONCE = 100_000


class CsvWriter:
    """Quotes only the cells that need it. `connection` spells the values that are not text."""

    def __init__(
        self,
        file: BinaryIO,
        names: list[str],
        delimiter: str,
        connection: duckdb.DuckDBPyConnection,
    ) -> None:
        self._file, self._delimiter, self._connection = file, delimiter, connection
        self._options = WriteOptions(
            include_header=False, delimiter=delimiter, quoting_style="none"
        )
        self.write_batch(
            pa.record_batch([pa.array([name or None], pa.string()) for name in names], names)
        )

    def write_batch(self, batch: pa.RecordBatch) -> None:
        for start in range(0, len(batch), _ROWS_AT_ONCE):
            rows = batch.slice(start, _ROWS_AT_ONCE)
            columns, has_quotes = self._as_text(rows), False
            for index, field in enumerate(rows.schema):
                if not _is_number(field.type):
                    columns[index] = _guarded(columns[index])
                    if (quoted := self._quoted(columns[index])) is not None:
                        columns[index], has_quotes = quoted, True
            if has_quotes:
                lines = _joined(*columns, separator=self._delimiter)
                self._file.writelines([_concatenated(lines, "\n"), b"\n"])
            else:
                write_csv(pa.record_batch(columns, rows.schema.names), self._file, self._options)

    def _as_text(self, rows: pa.RecordBatch) -> list[pa.Array]:
        columns = {f"c{index}": column for index, column in enumerate(rows.columns)}
        typed = {name: column for name, column in columns.items() if not _arrow_spells(column.type)}
        if typed:
            texts = ", ".join(_text_sql(name, column.type) for name, column in typed.items())
            with interruptible():
                relation = self._connection.from_arrow(pa.table(typed))
                spelled = relation.project(texts).to_arrow_table()
            columns |= dict(zip(typed, (text.combine_chunks() for text in spelled), strict=True))
        return [column.cast(pa.large_string()) for column in columns.values()]

    def _quoted(self, text: pa.Array) -> pa.Array | None:
        """The column with quotes added, or None if it needs none. Empty text needs them."""
        whole = _concatenated(text.drop_null(), "")  # One search rules a mark out for all cells.
        needed = pc.equal(pc.binary_length(text), 0)
        for mark in (*_QUOTED, self._delimiter):
            if mark.encode() in whole:
                needed = pc.or_(needed, pc.match_substring(text, mark))
        if not pc.any(needed).as_py():
            return None
        return pc.if_else(needed, _joined('"', pc.replace_substring(text, '"', '""'), '"'), text)


def _text_sql(name: str, kind: pa.DataType) -> str:
    if kind != pa.float64():
        return f"{name}::VARCHAR"
    # JSON has the same digits in a third of the time, but writes an exponent at other sizes.
    return (
        f"CASE WHEN abs({name}) BETWEEN 1e-4 AND 1e15 THEN to_json({name})::VARCHAR "
        f"ELSE {name}::VARCHAR END"
    )


def _arrow_spells(kind: pa.DataType) -> bool:
    """Whether Arrow gives this type the same text as DuckDB."""
    return pa.types.is_integer(kind) or kind in (pa.string(), pa.large_string())


def _is_number(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def _guarded(text: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    # Most columns start every cell with a digit or a letter, which is quicker to see than a match.
    initials = _concatenated(pc.binary_slice(text.drop_null().cast("large_binary"), 0, 1), "")
    if initials.isalnum():
        return text
    is_formula = pc.and_not(
        pc.match_substring_regex(text, f"^({FORMULA_START})"),
        pc.match_substring_regex(text, f"^({_HARMLESS})$"),
    )
    return pc.if_else(is_formula, _joined("'", text), text)


def _joined(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    """Join columns and fixed texts row by row. A missing value counts as empty text."""
    texts = (
        pa.scalar(part, pa.large_string()) if isinstance(part, str) else part
        for part in (*parts, separator)
    )
    return pc.binary_join_element_wise(*texts, null_handling="replace")


def _concatenated(cells: pa.Array, separator: str) -> bytes:
    """As `separator.join(cells)`, for cells of which none is missing."""
    as_one_list = pa.LargeListArray.from_arrays([0, len(cells)], cells)
    return bytes(pc.binary_join(as_one_list, pa.scalar(separator, cells.type))[0].as_buffer())
