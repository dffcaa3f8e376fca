"""Decides rows on Spark's workers, with the code and the SQL that decide them on one machine."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from fairaudit.io.sql import aliased
from fairaudit.models.serving.applying import LABEL, Appender
from fairaudit.models.serving.checks import InputChecks
from fairaudit.models.serving.inputs import InputReader, read_people

if TYPE_CHECKING:
    from fairaudit.io.spark_source import SparkSource

_CHECKED_ROWS = 10_000  # A column in another unit or coding shows in far fewer.
_SPARK_TYPES = {"fair_decision": "TINYINT", "fair_score": "DOUBLE"}
_LABEL_TYPES: dict[type, str] = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", str: "STRING"}


def decided_frame(
    appender: Appender,
    source: "SparkSource",
    reader: InputReader,
    on_unfamiliar: Callable[[Counter[str]], None] = lambda _: None,
) -> Any:
    """A lazy Spark DataFrame of the source's columns, by their SQL names, and the added ones."""
    from pyspark.sql.types import StructType

    _check_columns(appender, source, reader)
    rows = source.frame(f"{', '.join(appender.own)}, {aliased(reader.selected)}")
    model = appender.model
    types = _SPARK_TYPES | ({LABEL: _LABEL_TYPES[type(model.labels[0])]} if model.labels else {})
    added = ", ".join(f"{name} {types.get(name, 'STRING')}" for name in appender.added)
    added_fields = rows.sparkSession.createDataFrame([], added).schema
    schema = StructType([*rows.select(appender.own).schema, *added_fields])

    def decide(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        checks = InputChecks(model.inputs, model.decider.layout.codings)
        for batch in batches:
            part = model.decide_batch(batch, checks)
            on_unfamiliar(appender.unfamiliar(part))
            yield appender.appended(part)

    return rows.mapInArrow(decide, schema)


def decided_batches(
    appender: Appender, source: "SparkSource", reader: InputReader, unfamiliar: Counter[str]
) -> Iterator[pa.RecordBatch]:
    """The decided rows on this machine, by way of a temporary folder that workers must share."""
    from pyspark.accumulators import AddingAccumulatorParam

    adding: Any = AddingAccumulatorParam(Counter())
    counted = source.spark.sparkContext.accumulator(Counter(), adding)
    folder: Path = source.written(decided_frame(appender, source, reader, counted.add))
    unfamiliar.update(counted.value)
    for path in sorted(folder.glob("part-*.parquet"), key=lambda own: int(own.name.split("-")[1])):
        with pq.ParquetFile(path) as file:
            yield from file.iter_batches()


def _check_columns(appender: Appender, source: "SparkSource", reader: InputReader) -> None:
    """The checks on whole columns, from the first rows and from rows that fill in their blanks."""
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
