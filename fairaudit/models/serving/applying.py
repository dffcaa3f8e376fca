"""Streams a file through a model, adding its decision, score and reasons to each row.

Spark's workers decide with the same code and SQL as one machine does.
"""

from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairaudit.errors import InputError
from fairaudit.io.opening import Data, open_source
from fairaudit.io.outputs import Output, is_stream
from fairaudit.io.source import ReadOptions, Source
from fairaudit.io.sql import aliased
from fairaudit.io.writing import table_output, write_rows
from fairaudit.models.inputs import InputReader, read_people
from fairaudit.models.serving.checks import InputChecks, unfamiliar_levels
from fairaudit.models.serving.reasons import Reasons, reason_columns
from fairaudit.models.serving.saved import Decided, Model

if TYPE_CHECKING:
    from fairaudit.io.spark_source import SparkSource

ADDED = ("fair_decision", "fair_score")
LABEL = "fair_prediction"  # Follows them for a model that has labels.
_CHECKED_ROWS = 10_000  # A column in another unit or coding shows in far fewer.
_SPARK_TYPES = {"fair_decision": "TINYINT", "fair_score": "DOUBLE"}
_LABEL_TYPES: dict[type, str] = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", str: "STRING"}


@dataclass
class Applied:
    rows: int = 0
    favorable: int = 0
    undecided: int = 0
    unfamiliar: Counter[str] = field(default_factory=Counter)  # Rows, by column.


def decisions_output(out: Path) -> Output:
    """The file that `apply` writes, which may replace one that it wrote before."""
    return table_output(out, "an earlier output of apply", ADDED)


class Appender:
    """Puts a model's columns after a source's own. It holds no source, so Spark can ship it."""

    def __init__(self, model: Model, source: Source, reasons: int | None) -> None:
        """`reasons` is the number of reasons to give for each refusal."""
        self.model = model
        self._reason_columns = [] if reasons is None else reason_columns(reasons)
        self.added = [*ADDED, *([LABEL] if model.labels else []), *self._reason_columns]
        self._reasons = Reasons(model.inputs, model.decider) if reasons else None
        source.refuse_taken(self.added)
        self.sql_names = [column.sql for column in source.columns]
        self.names = [*source.names, *self.added]  # As the user sees them.

    def appended(self, part: Decided) -> pa.RecordBatch:
        """Add the model's columns. The source's keep their SQL names, since theirs may repeat."""
        kept = part.rows.select(self.sql_names).columns
        blank = part.undecided | _empty_rows(kept)
        added = [pa.array(a, mask=blank) for a in (part.favorable.astype(np.int8), part.score)]
        if self.model.labels:
            added.append(pa.array(self.model.labels).take(added[0]))
        if self._reasons:
            count = len(self._reason_columns)
            added += self._reasons.of_refused(part.people, ~part.favorable & ~blank, count)
        return pa.record_batch([*kept, *added], [*self.sql_names, *self.added])

    def unfamiliar(self, part: Decided) -> Counter[str]:
        """The rows with a rare or new category, by column."""
        columns = unfamiliar_levels(part.people, self.model.decider.layout.codings)
        return Counter({name: count for name, count, *_ in columns})


def apply_model(
    model: Model, source: Source, out: Path, decimal: str | None = None, reasons: int | None = None
) -> Applied:
    """Write the source's rows to `out` with the model's columns added."""
    appender = Appender(model, source, reasons)
    # Most files hold plain numbers, and need no pass to find their format. If this one proves not
    # to, the draft is dropped and the file is read with care, which a pipe could not take back.
    if not source.is_distributed and not is_stream(out):
        with suppress(InputError):
            reader = InputReader(model.inputs, source, decimal, assume_plain=True)
            return _write(appender, source, reader, out)
    return _write(appender, source, InputReader(model.inputs, source, decimal), out)


def _write(appender: Appender, source: Source, reader: InputReader, out: Path) -> Applied:
    tally = Applied()

    def counted(batch: pa.RecordBatch) -> pa.RecordBatch:
        tally.rows += len(batch)
        tally.favorable += pc.sum(batch[ADDED[0]], min_count=0).as_py()
        tally.undecided += batch[ADDED[0]].null_count
        return batch.rename_columns(appender.names)

    with closing(_batches(appender, source, reader, tally.unfamiliar)) as batches:
        write_rows(out, source, map(counted, batches))
    return tally


def applied_frame(model: Model, data: Data, reasons: int | None) -> Any:
    """The rows with the model's columns added: in Spark for its frames, and otherwise in pandas."""
    import pandas as pd

    with open_source(data, ReadOptions(model.columns)) as source:
        source.expose_every_column()
        appender, reader = Appender(model, source, reasons), InputReader(model.inputs, source)
        if source.is_distributed:
            frame = _spark_frame(appender, cast("SparkSource", source), reader)
            return frame.toDF(*appender.names)
        if not (batches := list(_batches(appender, source, reader, Counter()))):
            raise InputError(f"{source.name} has no rows.")
    table = pa.Table.from_batches(batches)
    if isinstance(data, pd.DataFrame):  # Its own columns keep their types and its index.
        added = table.select(appender.added).to_pandas().set_axis(data.index)
        return data.assign(**{name: added[name].array for name in appender.added})
    return table.to_pandas().set_axis(appender.names, axis=1)


def _batches(
    appender: Appender, source: Source, reader: InputReader, unfamiliar: Counter[str]
) -> Generator[pa.RecordBatch, None, None]:
    if source.is_distributed:
        yield from _spark_batches(appender, cast("SparkSource", source), reader, unfamiliar)
        return
    for part in appender.model.decided(source, reader, appender.sql_names):
        if not reader.reads_every_number(part.rows):
            raise InputError(f"{source.name} has numbers that are not written plainly.")
        unfamiliar.update(appender.unfamiliar(part))
        yield appender.appended(part)


def _empty_rows(columns: list[pa.Array]) -> np.ndarray:
    if not all(column.null_count for column in columns):
        return np.zeros(len(columns[0]), bool)
    return np.asarray(np.all([c.is_null().to_numpy(zero_copy_only=False) for c in columns], axis=0))


def _spark_frame(
    appender: Appender,
    source: "SparkSource",
    reader: InputReader,
    on_unfamiliar: Callable[[Counter[str]], None] = lambda _: None,
) -> Any:
    """A lazy Spark DataFrame of the source's columns, by their SQL names, and the added ones."""
    from pyspark.sql.types import StructType

    _check_spark_columns(appender, source, reader)
    rows = source.frame(f"{', '.join(appender.sql_names)}, {aliased(reader.selected)}")
    model = appender.model
    types = _SPARK_TYPES | ({LABEL: _LABEL_TYPES[type(model.labels[0])]} if model.labels else {})
    added = ", ".join(f"{name} {types.get(name, 'STRING')}" for name in appender.added)
    added_fields = rows.sparkSession.createDataFrame([], added).schema
    schema = StructType([*rows.select(appender.sql_names).schema, *added_fields])

    def decide(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        checks = InputChecks(model.inputs, model.decider.layout.codings)
        for batch in batches:
            part = model.decide_batch(batch, checks)
            on_unfamiliar(appender.unfamiliar(part))
            yield appender.appended(part)

    return rows.mapInArrow(decide, schema)


def _spark_batches(
    appender: Appender, source: "SparkSource", reader: InputReader, unfamiliar: Counter[str]
) -> Iterator[pa.RecordBatch]:
    """Decide on Spark and read the rows back, through a temporary folder that workers share."""
    import pyarrow.parquet as pq
    from pyspark.accumulators import AddingAccumulatorParam

    adding: Any = AddingAccumulatorParam(Counter())
    counted = source.spark.sparkContext.accumulator(Counter(), adding)
    folder: Path = source.written(_spark_frame(appender, source, reader, counted.add))
    unfamiliar.update(counted.value)
    for path in sorted(folder.glob("part-*.parquet"), key=lambda p: int(p.name.split("-")[1])):
        with pq.ParquetFile(path) as file:
            yield from file.iter_batches()


def _check_spark_columns(appender: Appender, source: "SparkSource", reader: InputReader) -> None:
    """Run the whole-column checks on the first rows, and on others where those are all blank."""
    inputs = appender.model.inputs
    checks = InputChecks(inputs, appender.model.decider.layout.codings)
    rows = source.frame(aliased(reader.selected), in_order=False)
    first = rows.limit(_CHECKED_ROWS).toArrow()
    checks.check(read_people(inputs, first))
    for name in first.column_names:
        if first[name].null_count == len(first) == _CHECKED_ROWS:
            filled = rows.where(rows[name].isNotNull()).limit(_CHECKED_ROWS).toArrow()
            checks.check(read_people(inputs, filled))
    checks.finish()
