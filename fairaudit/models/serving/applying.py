"""Streams a file through a model, adding its decision, score and reasons to each row."""

from collections import Counter
from collections.abc import Generator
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
from fairaudit.io.writing import table_output, write_rows
from fairaudit.models.serving.checks import unfamiliar_levels
from fairaudit.models.serving.inputs import InputReader
from fairaudit.models.serving.reasons import Reasons, reason_columns
from fairaudit.models.serving.saved import Decided, Model

if TYPE_CHECKING:
    from fairaudit.io.spark_source import SparkSource

ADDED = ("fair_decision", "fair_score")
LABEL = "fair_prediction"  # Follows them for a model that has labels.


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
        self.own = [column.sql for column in source.columns]
        self.names = [*source.names, *self.added]  # As the user sees them.

    def appended(self, part: Decided) -> pa.RecordBatch:
        """The source's columns keep their SQL names, since their own may be repeated."""
        kept = part.rows.select(self.own).columns
        blank = part.undecided | _empty_rows(kept)
        added = [pa.array(own, mask=blank) for own in (part.favorable.astype(np.int8), part.score)]
        if self.model.labels:
            added.append(pa.array(self.model.labels).take(added[0]))
        if self._reasons:
            count = len(self._reason_columns)
            added += self._reasons.of_refused(part.people, ~part.favorable & ~blank, count)
        return pa.record_batch([*kept, *added], [*self.own, *self.added])

    def unfamiliar(self, part: Decided) -> Counter[str]:
        """The rows with a rare or new category, by column."""
        found = unfamiliar_levels(part.people, self.model.decider.layout.codings)
        return Counter({name: count for name, count, *_ in found})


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
            from fairaudit.models.serving.spark import decided_frame

            return decided_frame(appender, cast("SparkSource", source), reader).toDF(
                *appender.names
            )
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
        from fairaudit.models.serving.spark import decided_batches

        yield from decided_batches(appender, cast("SparkSource", source), reader, unfamiliar)
        return
    for part in appender.model.decided(source, reader, appender.own):
        if not reader.reads_every_number(part.rows):
            raise InputError(f"{source.name} has numbers that are not written plainly.")
        unfamiliar.update(appender.unfamiliar(part))
        yield appender.appended(part)


def _empty_rows(columns: list[pa.Array]) -> np.ndarray:
    if not all(column.null_count for column in columns):
        return np.zeros(len(columns[0]), bool)
    return np.asarray(np.all([c.is_null().to_numpy(zero_copy_only=False) for c in columns], axis=0))
