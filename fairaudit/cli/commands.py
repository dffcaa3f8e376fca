"""The commands. Each returns its exit code, and imports what it needs only when it runs."""

import os
import shlex
import warnings
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from fairaudit.cli import output
from fairaudit.cli.options import (
    Config,
    Force,
    Master,
    ModelFolder,
    OptionalData,
    RequiredData,
    TableOut,
    formats,
    spec_flags,
)
from fairaudit.cli.output import Destinations
from fairaudit.cli.probe import probe
from fairaudit.cli.progress import progress
from fairaudit.cli.proxy import proxy
from fairaudit.errors import InputError
from fairaudit.io.outputs import Output, check_outputs, write_text
from fairaudit.report.page import View
from fairaudit.spec.document import DEFAULT_NAME, Document, read_document
from fairaudit.spec.flags import Flags, RemedyFlags
from fairaudit.wording import counted, listing, quoted

_NOT_PASSED = "Warning: this model did not pass the gate in the search that made it."


@spec_flags()
@formats("json", "html", "markdown", "xlsx", "junit")
def measure(
    to: Destinations,
    flags: Flags,
    data: OptionalData = None,
    config: Config = None,
    force: Force = False,
    every: Annotated[bool, Option("--all", help="Show every metric and group.")] = False,
    publish: Annotated[
        list[str] | None,
        Option(
            metavar="PAGE", help="Write the page that the preset's law asks for, as .html or .md."
        ),
    ] = None,
    engine: Annotated[Literal["duckdb", "spark"], Option(help="What counts the rows.")] = "duckdb",
    master: Master = None,
) -> int:
    """Audit a file of decisions, and gate on the result.

    DATA is a CSV, Parquet, Excel or JSON Lines file, a folder, a glob, or - for standard input.
    It defaults to the spec's.
    """
    from fairaudit.io.database import open_ahead

    open_ahead()
    from fairaudit.io.opening import Engine
    from fairaudit.job import open_job

    opener = partial(open_job, data, config, engine=Engine(engine, master))
    outputs = [*output.reports(to), *output.pages(publish or [])]
    if publish:
        from fairaudit.cli.publishing import refuse_incomplete, with_answers

        flags = with_answers(flags, opener)
    with progress("Reading the data"), opener(flags) as job:
        check_outputs(outputs, job.inputs(), force)
        if publish:
            refuse_incomplete(job.spec)
        report = job.measure()
    if output.STANDARD_OUTPUT in to.values():
        for note in job.notes:
            output.tell(note)
    output.deliver(report, to, View(every), publish or [])
    for path in publish or []:
        output.tell(f"Wrote {path}, the page to publish.")
    return output.conclude(report.gate)


@formats("json")
def advise(to: Destinations, config: Config = None, force: Force = False) -> int:
    """Show the metric and mitigators that a spec calls for, and why."""
    from fairaudit.decision.engine import advice_for
    from fairaudit.spec.build import build_spec

    spec = Path(config or DEFAULT_NAME)
    check_outputs(output.reports(to), [spec], force)
    output.deliver(advice_for(build_spec(read_document(spec))), to)
    return 0


@spec_flags()
@formats("json", "html", "markdown", "xlsx")
def explain(
    to: Destinations,
    flags: Flags,
    data: OptionalData = None,
    config: Config = None,
    force: Force = False,
    model: Annotated[
        str | None, Option(metavar="DIR", help="A saved model, for the flip test.")
    ] = None,
    values: Annotated[
        bool, Option("--values", help="Show the personal values of alike pairs.")
    ] = False,
    every: Annotated[bool, Option("--all", help="Show every finding, proxy and path.")] = False,
) -> int:
    """Find where a gap comes from: proxies, subgroups, labels and causes."""
    from fairaudit.job import open_job

    with progress("Reading the data") as step, open_job(data, config, flags) as job:
        check_outputs(output.reports(to), job.inputs(model), force)
        explanation = job.explain(model, values, step)
    output.deliver(explanation, to, View(every))
    return 0 if explanation.gate is None else output.conclude(explanation.gate)


@spec_flags(kind=RemedyFlags)
@formats("json", "html", "markdown", "xlsx")
def remedy(
    to: Destinations,
    flags: Flags,
    out: TableOut,
    data: OptionalData = None,
    config: Config = None,
    force: Force = False,
    every: Annotated[bool, Option("--all", help="Show every gap, cost and stratum.")] = False,
) -> int:
    """List who gets what raise or refund, or which refusals to review.

    For an amount, writes every row of DATA plus fair_expected, fair_adjustment and fair_amount,
    and exits as an audit of the new amounts does. For decisions, writes the cases to review.
    """
    from fairaudit.job import open_job

    with progress("Reading the data"), open_job(data, config, flags) as job:
        report = job.remedy(Path(out), output.reports(to), force).report
    output.deliver(report, to, View(every))
    output.tell(f"Wrote {out}. It holds personal data, so only you can read it.")
    return output.conclude(report.gate)


@spec_flags()
@formats("json", "html", "markdown", "xlsx", "junit")
def mitigate(
    to: Destinations,
    flags: Flags,
    data: OptionalData = None,
    config: Config = None,
    force: Force = False,
    out: Annotated[
        str | None, Option(metavar="DIR", help="Save the model, report and data here.")
    ] = None,
    every: Annotated[bool, Option("--all", help="Show every candidate.")] = False,
) -> int:
    """Try every eligible mitigator, and save the best that passes on unseen rows."""
    from fairaudit.job import open_job

    with progress("Reading the data") as step, open_job(data, config, flags) as job:
        folder = Path(out) if out else None
        outcome = job.mitigate(folder, progress=step, reports=output.reports(to), force=force)
    output.deliver(outcome.report, to, View(every, outcome.seconds))
    if not outcome.model:
        return 1
    if out:
        saved = "Saved." if outcome.report.gate.passed else "Saved, though it did not pass."
        output.tell(f"{saved} To use it: fairaudit apply {shlex.quote(out)} DATA --out FILE")
        if any(not name.endswith(".json") for name in outcome.report.files):
            output.tell(
                "Its tables hold personal data, so only you can read them. Ship model.json."
            )
    else:
        output.tell("Nothing was saved. Add --out DIR to keep the model.")
    return output.conclude(outcome.report.gate)


@spec_flags("columns", "sheet", "encoding", "decimal", "join", "join_sheet", "join_id")
def apply(
    flags: Flags,
    folder: ModelFolder,
    data: RequiredData,
    out: TableOut,
    force: Force = False,
    reasons: Annotated[
        int | None, Option(metavar="N", help="Name the N features that most lowered each refusal.")
    ] = None,
    trust: Annotated[
        list[str] | None, Option(metavar="NAME", help="Your own code that the model may import.")
    ] = None,
    engine: Annotated[Literal["duckdb", "spark"], Option(help="What reads the rows.")] = "duckdb",
    master: Master = None,
) -> int:
    """Decide new rows with a model that `mitigate --out DIR` saved.

    Writes every row and column of DATA, in order, plus fair_decision (1 is favorable) and
    fair_score. Exits 1 if a column seems to have another unit or coding than in training.
    """
    from fairaudit.io.opening import Engine, open_source
    from fairaudit.io.source import ReadOptions
    from fairaudit.job import join_without_spec
    from fairaudit.models.serving.applying import apply_model, decisions_output
    from fairaudit.models.serving.checks import MiswrittenWarning, UnlikeTrainingWarning
    from fairaudit.models.serving.saved import load_model, model_path

    if flags.decimal not in (None, ".", ","):
        raise InputError(f"--decimal is '.' or ',', not {quoted(flags.decimal)}.")
    with progress("Deciding"), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UnlikeTrainingWarning)
        model = load_model(folder, trust or ())
        options = ReadOptions(model.columns, flags.encoding, flags.column_names, flags.sheet)
        with open_source(data, options, join_without_spec(flags), Engine(engine, master)) as source:
            inputs = [Path(data), *source.files, model_path(folder)]
            check_outputs([decisions_output(Path(out))], inputs, force)
            applied = apply_model(model, source, Path(out), flags.decimal, reasons)
    summary = f"{counted(applied.rows, 'row')}, {applied.favorable:,} favorable"
    if applied.undecided:
        summary += f", {applied.undecided:,} empty or unscored and left blank"
    output.tell(f"Wrote {out}: {summary}.")
    output.tell(
        f"To audit it: fairaudit measure {shlex.quote(out)} --prediction fair_decision "
        "(with the spec that mitigate had, and --label '' if its outcomes are not known yet)"
    )
    for name, count in applied.unfamiliar.items():
        output.tell(
            f"Warning: {quoted(name)} holds a rare or new category on {counted(count, 'row')}."
        )
    for warning in caught:
        if isinstance(warning.message, UnlikeTrainingWarning):
            output.tell(f"Warning: {warning.message}")
    if not model.passed:
        output.tell(_NOT_PASSED)
    return int(any(warning.category is MiswrittenWarning for warning in caught))


def export(
    folder: ModelFolder,
    out: Annotated[str, Option(metavar="FILE", help="The .onnx file to write.")],
    force: Force = False,
) -> int:
    """Write a model that `mitigate --out DIR` saved as ONNX, to run without fairaudit.

    It has one input for each raw column, and the outputs fair_decision and fair_score.
    """
    from fairaudit.models.export.writing import onnx_output
    from fairaudit.models.serving.saved import load_model, model_path

    model = load_model(folder)
    check_outputs([onnx_output(Path(out))], [model_path(folder)], force)
    model.export(out, force=force)
    output.tell(f"Wrote {out}. Its inputs are {listing(model.columns, 40)}.")
    if not model.passed:
        output.tell(_NOT_PASSED)
    return 0


@formats("json", "markdown", "xlsx")
def compare(
    to: Destinations,
    old: Annotated[str, Argument(metavar="OLD.json")],
    new: Annotated[str, Argument(metavar="NEW.json")],
    tolerance: Annotated[
        float | None,
        Option(
            metavar="NUMBER", help="How far the four-fifths ratio may fall on a fixed test set."
        ),
    ] = None,
    every: Annotated[bool, Option("--all", help="Show every change.")] = False,
    force: Force = False,
) -> int:
    """Show what changed between two audits, and fail on a gap that has really worsened."""
    from fairaudit.gate.changes import compare_reports
    from fairaudit.gate.reading import read_report

    check_outputs(output.reports(to), [old, new], force)
    comparison = compare_reports(read_report(Path(old)), read_report(Path(new)), tolerance)
    output.deliver(comparison, to, View(every))
    return int(not comparison.passed)


@spec_flags("about")
@formats("html", "markdown", "xlsx")
def report(
    to: Destinations,
    flags: Flags,
    paths: Annotated[list[str], Argument(metavar="REPORT.json...")],
    every: Annotated[bool, Option("--all", help="Show every metric and group.")] = False,
    force: Force = False,
) -> int:
    """Join JSON reports into one document, whose first page stands alone.

    It takes reports from measure, explain, remedy, mitigate and compare, and always exits 0.
    """
    from fairaudit.gate.reading import read_result
    from fairaudit.results.audit import SCHEMA_VERSION
    from fairaudit.results.joined import KINDS, Joined
    from fairaudit.spec.build import build_about

    flags.name_columns(document := Document())
    check_outputs(output.reports(to), paths, force)
    parts = [read_result(Path(path), KINDS) for path in paths]
    output.deliver(Joined(SCHEMA_VERSION, parts, build_about(document)), to, View(every))
    return 0


@spec_flags()
def init(
    flags: Flags,
    data: RequiredData,
    out: Annotated[
        str, Option(metavar="PATH", help="Where to write the spec; - is standard output.")
    ] = DEFAULT_NAME,
    force: Force = False,
) -> int:
    """Write a commented spec for a file. On a terminal, ask about the worldview."""
    from fairaudit.cli.drafting import Interview, draft_spec
    from fairaudit.io.opening import open_source
    from fairaudit.job import join_without_spec, options_without_spec

    target = Path(out)
    document = Document()
    flags.name_columns(document)
    with open_source(data, options_without_spec(flags), join_without_spec(flags)) as source:
        if out != output.STANDARD_OUTPUT:
            # Users edit their specs, so none counts as an earlier output.
            check_outputs([Output(target, "empty", lambda _: False)], [data, *source.files], force)
        document.values["data"] = Path(os.path.relpath(data, target.parent)).as_posix()
        if flags.join:
            joined = os.path.relpath(flags.join, target.parent)
            document.section("join")["data"] = Path(joined).as_posix()
        draft = draft_spec(source, document, flags, Interview.on_terminal())
    if out == output.STANDARD_OUTPUT:
        output.show(draft.text)
        return 0
    write_text(target, draft.text)
    command = "fairaudit measure" + ("" if out == DEFAULT_NAME else f" --config {shlex.quote(out)}")
    todo = f"Fill in {', '.join(draft.gaps)}" if draft.gaps else "Check it"
    output.tell(f"Wrote {target}. {todo}, then run: {command}")
    return 0


def schema(kind: Literal["spec", "report"]) -> int:
    """Print the JSON Schema of the spec or of the reports."""
    import json

    from fairaudit.results.schema import report_schema
    from fairaudit.spec.schema import spec_schema

    body = spec_schema() if kind == "spec" else report_schema()
    dialect = "https://json-schema.org/draft/2020-12/schema"
    whole = {"$schema": dialect, "title": f"fairaudit {kind}", **body}
    output.show(json.dumps(whole, indent=2) + "\n")
    return 0


COMMANDS = (
    measure,
    advise,
    explain,
    remedy,
    mitigate,
    apply,
    export,
    compare,
    report,
    probe,
    proxy,
    init,
    schema,
)
