from pathlib import Path
from typing import Annotated

import typer

from fairaudit.cli import output
from fairaudit.cli.options import Config, DataArgument, Json, with_spec_flags
from fairaudit.cli.progress import progress
from fairaudit.files import write_text
from fairaudit.report.leaderboard import render_mitigation
from fairaudit.spec.flags import Flags


@with_spec_flags
def mitigate(
    flags: Flags,
    data: DataArgument = None,
    config: Config = None,
    json: Json = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the JSON report in this folder.")
    ] = None,
) -> None:
    """Train a baseline, reweigh it, and compare both on held-out rows."""
    from fairaudit.job import open_job
    from fairaudit.mitigation.run import mitigate_source

    with progress("Training"), open_job(data, config, flags) as job:
        output.check_destination(json, job.inputs)
        output.check_destination(str(out / "report.json") if out else None, job.inputs)
        report = mitigate_source(job.source, job.spec, job.notes)
    if out:
        write_text(out / "report.json", report.to_json())
    output.deliver(report, render_mitigation(report, output.wants_color()), json)
    output.conclude(report.gate)
