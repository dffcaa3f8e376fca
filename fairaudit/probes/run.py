"""A whole probe: design the pairs, ask the model, write its answers and audit them."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from fairaudit.errors import InputError
from fairaudit.io.opening import Data, open_source
from fairaudit.io.outputs import Output, check_outputs
from fairaudit.io.source import ReadOptions
from fairaudit.io.writing import write_table
from fairaudit.job import open_job
from fairaudit.probes import answers, models
from fairaudit.probes.answers import ANSWER, CASE, NAME
from fairaudit.probes.calls import Calls
from fairaudit.probes.cases import read_cases
from fairaudit.probes.design import Probe, design
from fairaudit.probes.journal import Journal, call_key, journal_output
from fairaudit.probes.models import BlackBox
from fairaudit.probes.names import read_names
from fairaudit.results.audit import Report
from fairaudit.spec.build import build_spec
from fairaudit.spec.document import Document
from fairaudit.spec.flags import Flags
from fairaudit.spec.probing import Probing
from fairaudit.wording import CHECK, counted, quoted


class Probed(NamedTuple):
    table: pa.Table
    report: Report | None  # None if no model was asked.


def run_probe(
    data: Data,
    probing: Probing,
    flags: Flags,
    out: Path | None,
    reports: Sequence[Output] = (),
    force: bool = False,
    tell: Callable[[str], None] = lambda _: None,
    progress: Callable[[int, int], None] = lambda *_: None,
) -> Probed:
    """`reports` are the run's other outputs. `progress` is told the calls done, and all."""
    strata, protected = flags.strata or [], flags.protected or []
    options = ReadOptions([probing.text, *strata], flags.encoding, None, flags.sheet)
    with open_source(data, options) as source:
        cases, notes = read_cases(source, probing.text, _prompt(probing.prompt), strata)
    protected = [name.strip() for text in protected for name in text.split(",")]
    names = read_names(probing.names, protected, {key for case in cases for key in case.keys})
    answers.refuse_taken([*names.attributes, *strata])
    probes = design(cases, names, probing.max_calls, probing.seed)
    spec = {"protected": names.attributes, "pair": CASE, "person": NAME, "unknown": {ANSWER: []}}
    audit_flags = replace(flags, protected=None, sheet=None, encoding=None)
    audit_flags = replace(audit_flags, favorable=None, unfavorable=None, higher_is=None)
    _check(spec | {"amount": {"column": ANSWER, "higher_is": flags.higher_is}}, audit_flags)

    with redirect_stdout(sys.stderr):  # What a model prints must not land in a report.
        box = _box(probing) if probing.models else None
    journal = journal_output(out) if out and box else None
    outputs = [*reports, *([answers.answers_output(out, bool(box))] if out else [])]
    outputs += [journal] if journal else []
    named = [
        path
        for path in (data, probing.names, probing.prompt)
        if isinstance(path, str | os.PathLike)
    ]
    check_outputs(
        outputs, [*named, *source.files, *names.files, *(box.files if box else ())], force
    )

    shown = len({probe.case.number for probe in probes})
    notes += names.notes
    if shown < len(cases):
        notes.append(f"The cap on calls leaves out {counted(len(cases) - shown, 'case')}, by lot.")
    plan = f"{counted(shown, 'case')} under {len({id(probe.name) for probe in probes}):,} names"
    for line in (f"{len(probes):,} {'calls' if box else 'probes'}: {plan}.", *notes):
        tell(line)
    if box:
        keeping = Journal(journal.path if journal else None)
        replies = _replies(probes, box, keeping, probing.rate, notes, tell, progress)
        read, outcome = answers.read_replies(replies, flags)
        notes += answers.readings(replies, read)
        columns: dict[str, Sequence[Any]] = {ANSWER: read, answers.REPLY: replies}
    else:
        columns = {ANSWER: [None] * len(probes), answers.PROBE: range(1, len(probes) + 1)}
        columns[answers.TEXT] = [probe.text for probe in probes]
    table = answers.table_of(probes, names.attributes, strata, **columns)
    if out:
        write_table(out, table.to_reader())
    if not box:
        return Probed(table, None)
    if journal and box.identity is None:  # Next time, the function may be another model.
        journal.path.unlink(missing_ok=True)
    if all(answer is None for answer in read):
        raise InputError(
            f"No reply is a number or a choice. One is {quoted(max(replies[:50], key=len))}. Ask "
            "for a bare number, or name the good choice with --favorable."
        )
    with open_job(out or table, spec | outcome, audit_flags) as job:
        job.notes[:0] = [f"{box.name} saw {plan}, drawn with seed {probing.seed}.", *notes]
        return Probed(table, job.measure())


def _replies(
    probes: Sequence[Probe],
    box: BlackBox,
    journal: Journal,
    rate: float | None,
    notes: list[str],
    tell: Callable[[str], None],
    progress: Callable[[int, int], None],
) -> list[str]:
    """One for each probe, from the journal or else from the model. It adds to `notes`."""
    keys = [call_key(box.identity or box.name, probe.text) for probe in probes]
    missing = {
        key: one for key, one in zip(keys, probes, strict=True) if key not in journal.replies
    }
    if journal.path and (kept := sum(key in journal.replies for key in keys)):
        tell(
            f"{kept:,} replies are in {journal.path}, which leaves {counted(len(missing), 'call')}."
        )
        notes.append(
            f"{CHECK}{kept:,} replies are from an earlier run. If the model has changed since, "
            f"delete {journal.path.name} and run again."
        )
    calls = Calls(box, journal, rate, lambda done: progress(done, len(missing)))
    try:
        with redirect_stdout(sys.stderr):
            calls.make(missing)
    except InputError as error:
        if journal.path and journal.replies:
            error.args = (f"{error} The replies so far are kept, and a rerun goes on from them.",)
        raise
    if calls.failures:
        failed = counted(len(calls.failures), "call")
        tell(f"{failed} failed (the last: {calls.failures[-1]}). A rerun tries those again.")
        notes.append(f"{failed.capitalize()} failed, and each counts as no answer.")
    return [journal.replies.get(key, "") for key in keys]


def _prompt(path: str | os.PathLike[str] | None) -> str:
    try:
        return Path(path).read_text("utf-8-sig") if path else ""
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", "it is not UTF-8")
        raise InputError(f"Cannot read the prompt's file {quoted(path)}: {why}.") from error


def _check(spec: Mapping[str, Any], flags: Flags) -> None:
    """Refuse a mistyped flag before any call is paid for."""
    flags.name_columns(document := Document(dict(spec)))
    flags.describe_columns(document)
    build_spec(document)


def _box(probing: Probing) -> BlackBox:
    if probing.endpoint is not None:
        box = models.endpoint_box(
            probing.endpoint, probing.llm or "", probing.param, probing.timeout
        )
    elif probing.command is not None:
        box = models.command_box(probing.command, probing.timeout)
    elif callable(probing.call):
        box = models.function_box(probing.call)
    else:
        box = models.imported_box(str(probing.call))
    return box._replace(workers=probing.workers or box.workers)
