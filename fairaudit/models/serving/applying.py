"""Streams a file through a model, adding its decision, score and reasons to each row."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from fairaudit.errors import InputError
from fairaudit.io.outputs import Output
from fairaudit.io.source import Source
from fairaudit.io.writing import table_output, write_rows
from fairaudit.models.serving.checks import unfamiliar_levels
from fairaudit.models.serving.inputs import InputReader
from fairaudit.models.serving.reasons import Reasons, reason_columns
from fairaudit.models.serving.saved import Model
from fairaudit.wording import quoted

ADDED = ("fair_decision", "fair_score")


@dataclass
class Applied:
    rows: int = 0
    favorable: int = 0
    undecided: int = 0
    unfamiliar: Counter[str] = field(default_factory=Counter)  # Rows, by column.


def decisions_output(out: Path) -> Output:
    """The file that `apply` writes, which may replace one that it wrote before."""
    return table_output(out, "an earlier output of apply", ADDED)


def apply_model(
    model: Model, source: Source, out: Path, decimal: str | None = None, reasons: int | None = None
) -> Applied:
    """`reasons` is the number of reasons to give for each refusal."""
    added_names = [*ADDED, *([] if reasons is None else reason_columns(reasons))]
    explainer = Reasons(model.inputs, model.decider) if reasons else None
    for name in filter(source.has_column, added_names):
        raise InputError(f"{source.name} already has a column {quoted(name)}. Rename it first.")
    reader = InputReader(model.inputs, source, decimal)
    own = [column.sql for column in source.columns]
    tally = Applied()

    def batches() -> Iterator[pa.RecordBatch]:
        for part in model.decided(source, reader, "".join(f"{name}, " for name in own)):
            kept = part.rows.select(own).columns
            blank = part.undecided | _empty_rows(kept)
            tally.rows += len(blank)
            tally.favorable += int(np.count_nonzero(part.favorable & ~blank))
            tally.undecided += int(np.count_nonzero(blank))
            for name, count, *_ in unfamiliar_levels(part.people, model.decider.layout.codings):
                tally.unfamiliar[name] += count
            added = [pa.array(v, mask=blank) for v in (part.favorable.astype(np.int8), part.score)]
            if explainer and reasons:
                added += explainer.of_refused(part.people, ~part.favorable & ~blank, reasons)
            yield pa.record_batch([*kept, *added], [*source.names, *added_names])

    write_rows(out, source, batches())
    return tally


def _empty_rows(columns: list[pa.Array]) -> np.ndarray:
    if not all(column.null_count for column in columns):
        return np.zeros(len(columns[0]), bool)
    return np.asarray(np.all([c.is_null().to_numpy(zero_copy_only=False) for c in columns], axis=0))
