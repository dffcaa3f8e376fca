"""Writes the report, the model and the pre-processed data into a folder."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from hashlib import file_digest
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa

from fairaudit.decision.engine import advice_for
from fairaudit.io.outputs import Output, replacing, same_file
from fairaudit.io.source import Source
from fairaudit.io.writing import last_columns_are, write_batches
from fairaudit.mitigators.training import RepairedData, UnsuitedError
from fairaudit.models.arrays import Ints
from fairaudit.models.columns import Categories
from fairaudit.models.dataset import Dataset
from fairaudit.models.learners import hard_labels
from fairaudit.models.serving.saved import MODEL_FILE, model_output
from fairaudit.results.mitigation import MitigationReport
from fairaudit.search.planning import eligible_rows
from fairaudit.search.run import SearchResult
from fairaudit.search.tuner import Tuner
from fairaudit.spec.model import Spec
from fairaudit.values import name_key

REPORT_FILE = "report.json"
_ADDED = ("fair_label", "fair_weight")


def folder_outputs(folder: Path, source: Source, spec: Spec) -> list[Output]:
    """The model and every data file that a search may write, known before it starts."""
    earlier = _earlier_files(folder)
    rows = eligible_rows(advice_for(spec).decision, spec)
    paths = [_data_path(folder, row.name, source) for row in rows if row.stage == "pre"]
    kind = "as an earlier run of mitigate left it"
    return [model_output(folder), *(Output(path, kind, earlier.__contains__) for path in paths)]


def deliver(
    outcome: SearchResult, source: Source, folder: Path, inputs: Sequence[Path]
) -> MitigationReport:
    """Write the folder, and return the report with its list of files.

    No file takes its place until all are complete. An earlier run's other files are removed,
    unless they are `inputs`, since they would pass for this run's."""
    earlier, files = _earlier_files(folder), {}
    with ExitStack() as drafts:
        report_draft = drafts.enter_context(replacing(folder / REPORT_FILE))
        if outcome.model:
            draft = drafts.enter_context(replacing(folder / MODEL_FILE))
            trust = outcome.plan.data.spec.mitigate.trust
            draft.write_text(outcome.model.to_json(trust), encoding="utf-8")
            files[MODEL_FILE] = _checksum(draft)
        for method, table in _repaired_tables(outcome, source):
            path = _data_path(folder, method, source)
            draft = drafts.enter_context(replacing(path, private=True))
            write_batches(draft, path.suffix, table.to_reader())
            files[path.name] = _checksum(draft)
        report = msgspec.structs.replace(outcome.report, files=files)
        report_draft.write_text(report.to_json(), encoding="utf-8")
    for path in earlier:
        needed = path.name in files or any(same_file(path, given) for given in inputs)
        if not needed and not path.is_symlink():
            path.unlink(missing_ok=True)
    return report


def _data_path(folder: Path, method: str, source: Source) -> Path:
    return folder / (method + (".parquet" if source.is_parquet else ".csv"))


def _checksum(path: Path) -> str:
    if not path.is_file():
        return ""  # It is gone, or it is a device or a pipe, which cannot be read back.
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _earlier_files(folder: Path) -> set[Path]:
    """The files that an earlier run wrote, if their checksums still match its report."""
    try:
        if not (folder / REPORT_FILE).is_file():
            return set()
        report = msgspec.json.decode((folder / REPORT_FILE).read_bytes(), type=MitigationReport)
        if not report.files:
            return _unlisted_files(folder, report)
        present = [path for path in folder.iterdir() if report.files.get(path.name)]
        return {path for path in present if report.files[path.name] == _checksum(path)}
    except (OSError, msgspec.DecodeError):
        return set()


def _unlisted_files(folder: Path, report: MitigationReport) -> set[Path]:
    """Find an earlier run's files by name and columns, since a report of 0.1.0 lists none."""
    model, earlier = model_output(folder), set()
    if report.chosen and model.path.is_file() and model.is_earlier(model.path):
        earlier.add(model.path)
    for name in {one.name for one in report.candidates if one.dataset}:
        names = (f"{name}.csv", f"{name}.parquet")
        paths = [path for path in folder.iterdir() if path.name in names]
        # A run wrote one of the two, so with both there, either could be the user's copy.
        if len(paths) == 1 and last_columns_are(paths[0], _ADDED):
            earlier.add(paths[0])
    return earlier


def _repaired_tables(outcome: SearchResult, source: Source) -> Iterator[tuple[str, pa.Table]]:
    """Each pre-processor's name, and the rows that were searched, as it leaves them."""
    if not outcome.strengths:
        return
    data = outcome.plan.data
    tuner = Tuner.of(outcome.plan, data.people, data.spec.mitigate.seed)
    source.expose_every_column()
    file_rows = np.unique(data.people.row)
    original = source.take(source.columns, file_rows)

    def renumbered(people: Dataset) -> Dataset:
        return replace(people, row=np.searchsorted(file_rows, people.row))

    for row, strength in outcome.strengths.items():
        try:
            repaired = tuner.prepare(row, tuner.training)(strength).data
        except UnsuitedError:
            continue
        assert repaired
        repaired = repaired._replace(people=renumbered(repaired.people))
        table = _repaired_table(source, original, renumbered(data.people), repaired, data.spec)
        yield row.name, table


def _stored_columns(source: Source, attribute: str, spec: Spec) -> list[str]:
    """The file's columns that hold an attribute. An age may rest on two columns of dates."""
    protected = spec.protected.get(attribute)
    if protected and protected.born:
        return [name for name in (protected.born, protected.at or "") if source.has_column(name)]
    return [attribute]


def _repaired_table(
    source: Source, original: pa.Table, before: Dataset, repaired: RepairedData, spec: Spec
) -> pa.Table:
    """The file's own rows, with the cells that were changed, a label and a weight."""
    rows, label, weight = hard_labels(repaired.target, repaired.people.weight)
    after = repaired.people.take(rows)
    old = before.take(np.searchsorted(before.row, after.row))

    def copied(index: int, known: Ints, was: Ints, now: Ints) -> pa.ChunkedArray:
        """Copy a column, spelling each changed category as the first person who has it does."""
        codes, first = np.unique(known, return_index=True)
        donors = before.row[first[np.searchsorted(codes, now)]]
        return original.column(index).take(np.where(was == now, after.row, donors))

    columns = {index: column.take(after.row) for index, column in enumerate(original.columns)}
    for name, now in after.columns.items():
        index = source.columns.index(source.column(name))
        was, known = old.columns[name], before.columns[name]
        if (
            isinstance(now, Categories)
            and isinstance(was, Categories)
            and isinstance(known, Categories)
        ):
            columns[index] = copied(index, known.codes, was.codes, now.codes)
        elif not np.array_equal(np.asarray(now), np.asarray(was), equal_nan=True):
            columns[index] = pa.array(now, from_pandas=True)
    recorded = {
        name: position
        for position, attribute in enumerate(before.attributes)
        if position not in before.probabilities
        for name in _stored_columns(source, attribute.name, spec)
    }
    for name, position in recorded.items():
        index = source.columns.index(source.column(name))
        groups = (people.groups[:, position] for people in (before, old, after))
        columns[index] = copied(index, *groups)
    for name in (*after.columns, *recorded):
        # A column that the file repeats must not keep its unrepaired values beside the new ones.
        first, *repeats = map(source.columns.index, source.columns_named(name))
        columns |= dict.fromkeys(repeats, columns[first])
    dropped = {name_key(name) for name in (*_ADDED, spec.count or _ADDED[0])}
    kept = [index for index, name in enumerate(source.names) if name_key(name) not in dropped]
    return pa.table(
        [*(columns[index] for index in kept), label, weight],
        [*(source.names[index] for index in kept), *_ADDED],
    )
