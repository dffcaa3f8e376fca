"""Turns batches of rows into CSV, in which text is never a formula.

Arrow's own writer quotes all text or none, and DuckDB's takes twice as long as this.
"""

from typing import Any, BinaryIO

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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
        self.write_batch(
            pa.record_batch([pa.array([name or None], pa.string()) for name in names], names)
        )

    def write_batch(self, batch: pa.RecordBatch) -> None:
        for start in range(0, len(batch), _ROWS_AT_ONCE):
            rows = batch.slice(start, _ROWS_AT_ONCE)
            *cells, last = (
                text if _is_plain(field.type) else self._quoted(_guarded(text))
                for field, text in zip(rows.schema, self._as_text(rows), strict=True)
            )
            lines = _joined([*cells, _joined([last, ""], "\n")], self._delimiter)
            self._file.write(_bytes_of(lines))

    def _as_text(self, rows: pa.RecordBatch) -> list[pa.Array]:
        columns = {f"c{place}": own for place, own in enumerate(rows.columns)}
        typed = {
            name: own
            for name, own in columns.items()
            if not (pa.types.is_integer(own.type) or own.type in (pa.string(), pa.large_string()))
        }
        if typed:
            with interruptible():
                relation = self._connection.from_arrow(pa.table(typed))
                spelled = relation.project("COLUMNS(*)::VARCHAR").to_arrow_table()
            columns |= dict(zip(typed, (own.combine_chunks() for own in spelled), strict=True))
        return [own.cast(pa.large_string()) for own in columns.values()]

    def _quoted(self, text: pa.Array) -> pa.Array:
        """Empty text is quoted too, which tells it from a missing value."""
        whole = _bytes_of(text).tobytes()
        needed = pc.equal(pc.binary_length(text), 0)
        for mark in (*_QUOTED, self._delimiter):
            if mark.encode() in whole:
                needed = pc.or_(needed, pc.match_substring(text, mark))
        if not pc.any(needed).as_py():
            return text
        return pc.if_else(
            needed, _joined(['"', pc.replace_substring(text, '"', '""'), '"'], ""), text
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
    return pc.if_else(is_formula, _joined(["'", text], ""), text)


def _joined(parts: list[Any], between: str) -> pa.Array:
    """Each part is a column or one text for all rows. A missing value counts as empty."""
    texts = (
        pa.scalar(own, pa.large_string()) if isinstance(own, str) else own
        for own in (*parts, between)
    )
    return pc.binary_join_element_wise(*texts, null_handling="replace")


def _offsets(text: pa.Array) -> np.ndarray:
    """Where each cell starts in the array's buffer, and where the last one ends."""
    return np.frombuffer(text.buffers()[1], np.int64)[text.offset : text.offset + len(text) + 1]


def _bytes_of(text: pa.Array) -> Any:
    """All the cells, end to end."""
    offsets = _offsets(text)
    return np.frombuffer(text.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
