"""Turns batches of rows into CSV, in which text is never a formula.

Arrow's writer is the quickest, but quotes all text or none. So cells are quoted here, and Arrow is
told to quote none. It then refuses a quote, a line break or the delimiter in a cell, so other bytes
stand in for those until the lines are made.
"""

from typing import Any, BinaryIO, NamedTuple

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import WriteOptions, write_csv

from fairaudit.io.source import interruptible
from fairaudit.values import FORMULA_START

# What starts like a formula but is none: a signed number as people write it, or a dash for none.
_HARMLESS = r"(?i)\s*([+-]? ?[$€£]?[.,]?\d[\d.,']*( \d{3}[\d.,]*)*(e[+-]?\d+)? ?[%$€£]?|-inf|-*)\s*"
_QUOTED = '"\n\r#'  # Beside the delimiter. Some readers take # for the start of a comment.
_STAND_INS = b"\xf8\xf9\xfa\xfb"  # UTF-8 never uses these.
_ROWS_AT_ONCE = 100_000
_LINES_AT_ONCE = 8192  # They stay in the processor's cache.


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
            include_header=False,
            batch_size=_LINES_AT_ONCE,
            delimiter=delimiter,
            quoting_style="none",
        )
        marks = f'"\n\r{delimiter}'.encode()
        self._hiding = bytes.maketrans(marks, _STAND_INS)
        self._showing = bytes.maketrans(_STAND_INS, marks)
        self.write_batch(
            pa.record_batch([pa.array([name or None], pa.string()) for name in names], names)
        )

    def write_batch(self, batch: pa.RecordBatch) -> None:
        for start in range(0, len(batch), _ROWS_AT_ONCE):
            rows = batch.slice(start, _ROWS_AT_ONCE)
            cells, has_stand_ins = self._as_text(rows), False
            for place, field in enumerate(rows.schema):
                if not _is_plain(field.type):
                    cells[place] = _guarded(cells[place])
                    if (quoted := self._quoted(cells[place])) is not None:
                        cells[place], has_stand_ins = _translated(quoted, self._hiding), True
            sink = _Restoring(self._file, self._showing) if has_stand_ins else self._file
            write_csv(pa.record_batch(cells, rows.schema.names), sink, self._options)

    def _as_text(self, rows: pa.RecordBatch) -> list[pa.Array]:
        columns = {f"c{place}": own for place, own in enumerate(rows.columns)}
        typed = {
            name: own
            for name, own in columns.items()
            if not (pa.types.is_integer(own.type) or own.type in (pa.string(), pa.large_string()))
        }
        if typed:
            texts = ", ".join(_text_sql(name, own.type) for name, own in typed.items())
            with interruptible():
                relation = self._connection.from_arrow(pa.table(typed))
                spelled = relation.project(texts).to_arrow_table()
            columns |= dict(zip(typed, (own.combine_chunks() for own in spelled), strict=True))
        return [own.cast(pa.large_string()) for own in columns.values()]

    def _quoted(self, text: pa.Array) -> pa.Array | None:
        """None if no cell needs quotes. Empty text gets them, to tell it from a missing value."""
        whole = _bytes_of(text).tobytes()
        needed = pc.equal(pc.binary_length(text), 0)
        for mark in (*_QUOTED, self._delimiter):
            if mark.encode() in whole:
                needed = pc.or_(needed, pc.match_substring(text, mark))
        if not pc.any(needed).as_py():
            return None
        return pc.if_else(needed, _joined('"', pc.replace_substring(text, '"', '""'), '"'), text)


class _Restoring(NamedTuple):
    """A file for Arrow to write to, which puts back what the stand-ins stand for."""

    file: BinaryIO
    table: bytes
    closed: bool = False

    def write(self, lines: Any) -> None:
        self.file.write(bytes(lines).translate(self.table))


def _text_sql(name: str, kind: pa.DataType) -> str:
    if kind != pa.float64():
        return f"{name}::VARCHAR"
    # JSON has the same digits in a third of the time, but writes an exponent at other sizes.
    return (
        f"CASE WHEN abs({name}) BETWEEN 1e-4 AND 1e15 THEN to_json({name})::VARCHAR "
        f"ELSE {name}::VARCHAR END"
    )


def _is_plain(kind: pa.DataType) -> bool:
    """Whether its values can hold no formula and no delimiter."""
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def _guarded(text: pa.Array) -> pa.Array:
    """With an apostrophe before text that a spreadsheet would run as a formula."""
    # Most cells start with a digit or a letter, which is quicker to see than by a pattern.
    offsets = _offsets(text)
    first = _bytes_of(text)[(offsets[:-1] - offsets[0])[offsets[:-1] < offsets[1:]]]
    if ((first >= ord("A")) | ((first >= ord("0")) & (first <= ord("9")))).all():
        return text
    is_formula = pc.and_not(
        pc.match_substring_regex(text, f"^({FORMULA_START})"),
        pc.match_substring_regex(text, f"^({_HARMLESS})$"),
    )
    return pc.if_else(is_formula, _joined("'", text), text)


def _joined(*parts: Any) -> pa.Array:
    """Each part is a column or one text for all rows."""
    texts = (
        pa.scalar(own, pa.large_string()) if isinstance(own, str) else own for own in (*parts, "")
    )
    return pc.binary_join_element_wise(*texts)


def _translated(text: pa.Array, table: bytes) -> pa.Array:
    """As `bytes.translate`, for every cell."""
    validity, offsets, cells = text.buffers()
    buffers = [validity, offsets, pa.py_buffer(cells.to_pybytes().translate(table))]
    return pa.Array.from_buffers(text.type, len(text), buffers, offset=text.offset)


def _offsets(text: pa.Array) -> np.ndarray:
    """Where each cell starts in the array's buffer, and where the last one ends."""
    return np.frombuffer(text.buffers()[1], np.int64)[text.offset : text.offset + len(text) + 1]


def _bytes_of(text: pa.Array) -> Any:
    """All the cells, end to end."""
    offsets = _offsets(text)
    return np.frombuffer(text.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
