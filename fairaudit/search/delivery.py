"""Writes the report, the model and the pre-processed data into a folder."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa

from fairaudit.decision.tables import TABLE_10_2
from fairaudit.errors import InputError
from fairaudit.io.outputs import refuse_overwriting, replacing
from fairaudit.io.source import Source
from fairaudit.io.writing import write_batches
from fairaudit.mitigators.training import RepairedData, UnsuitedError
from fairaudit.models.arrays import Ints
from fairaudit.models.columns import Categories
from fairaudit.models.dataset import Dataset
from fairaudit.models.learners import hard_labels
from fairaudit.models.serving.saved import MODEL_FILE
from fairaudit.results.mitigation import MitigationReport
from fairaudit.search.run import SearchResult
from fairaudit.search.tuner import Tuner
from fairaudit.spec.model import Spec
from fairaudit.values import name_key

REPORT_FILE = "report.json"
_ADDED = ("fair_label", "fair_weight")


def check_folder(folder: Path, inputs: Iterable[Path]) -> None:
    """Before any training, so that a bad path costs no time."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write into {folder}: {existing} is not a writable folder.")
    inputs = list(inputs)
    for path in _our_files(folder):
        refuse_overwriting(path, inputs)


def deliver(outcome: SearchResult, source: Source, folder: Path) -> None:
    """No file takes its place until all are complete."""
    texts = {folder / REPORT_FILE: outcome.report.to_json()}
    if outcome.model:
        texts[folder / MODEL_FILE] = outcome.model.to_json()
    written, earlier = set(texts), _earlier_files(folder)
    with ExitStack() as drafts:
        for path, text in texts.items():
            drafts.enter_context(replacing(path)).write_text(text, encoding="utf-8")
        data = outcome.plan.data
        if outcome.strengths:
            tuner = Tuner(outcome.plan, data.people, data.spec.mitigate.seed)
            source.expose_every_column()
            original = source.fetch("FROM people", lambda result: result.to_arrow_table())
        for row, strength in outcome.strengths.items():
            try:
                repaired = tuner.prepare(row, tuner.training)(strength).data
            except UnsuitedError:
                continue
            assert repaired
            table = _repaired_table(source, original, data.people, repaired, data.spec)
            suffix = ".parquet" if source.is_parquet else ".csv"
            path = folder / f"{row.name}{suffix}"
            write_batches(drafts.enter_context(replacing(path)), suffix, table.to_reader())
            written.add(path)
    for path in earlier - written:
        path.unlink(missing_ok=True)  # An earlier run's, which would pass for this one's.


def _our_files(folder: Path) -> list[Path]:
    methods = [row.name for row in TABLE_10_2 if row.stage == "pre"]
    data = [f"{name}{suffix}" for name in methods for suffix in (".csv", ".parquet")]
    return [folder / name for name in (REPORT_FILE, MODEL_FILE, *data)]


def _earlier_files(folder: Path) -> set[Path]:
    """Those that the folder's report accounts for. Any other may be the user's own."""
    try:
        report = msgspec.json.decode((folder / REPORT_FILE).read_bytes(), type=MitigationReport)
    except (OSError, msgspec.DecodeError):
        return set()
    names = {one.name for one in report.candidates if one.dataset}
    return {
        path
        for path in _our_files(folder)
        if path.stem in names or (path.name == MODEL_FILE and report.chosen)
    }


def _repaired_table(
    source: Source, original: pa.Table, before: Dataset, repaired: RepairedData, spec: Spec
) -> pa.Table:
    """The file's own rows, with the cells that were changed, a label and a weight."""
    rows, label, weight = hard_labels(repaired.target, repaired.people.weight)
    after = repaired.people.take(rows)
    old = before.take(np.searchsorted(before.row, after.row))

    def copied(place: int, known: Ints, was: Ints, now: Ints) -> pa.ChunkedArray:
        """A changed category is spelled as it is for the first person who has it."""
        codes, first = np.unique(known, return_index=True)
        donors = before.row[first[np.searchsorted(codes, now)]]
        return original.column(place).take(np.where(was == now, after.row, donors))

    columns = {place: column.take(after.row) for place, column in enumerate(original.columns)}
    for name, now in after.columns.items():
        place, was, known = (
            source.columns.index(source.column(name)),
            old.columns[name],
            before.columns[name],
        )
        if (
            isinstance(now, Categories)
            and isinstance(was, Categories)
            and isinstance(known, Categories)
        ):
            columns[place] = copied(place, known.codes, was.codes, now.codes)
        elif not np.array_equal(np.asarray(now), np.asarray(was), equal_nan=True):
            columns[place] = pa.array(now, from_pandas=True)
    for own, attribute in enumerate(before.attributes):
        place = source.columns.index(source.column(attribute.name))
        columns[place] = copied(place, *(people.groups[:, own] for people in (before, old, after)))
    dropped = {name_key(name) for name in (*_ADDED, spec.count or _ADDED[0])}
    kept = [place for place, name in enumerate(source.names) if name_key(name) not in dropped]
    return pa.table(
        [*(columns[place] for place in kept), label, weight],
        [*(source.names[place] for place in kept), *_ADDED],
    )
