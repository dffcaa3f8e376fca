from typing import Annotated

import typer

from fairaudit.cli import output
from fairaudit.cli.options import Config, DataArgument, Json, with_spec_flags
from fairaudit.cli.progress import progress
from fairaudit.report.terminal import render_report
from fairaudit.spec.flags import Flags


@with_spec_flags
def measure(
    flags: Flags,
    data: DataArgument = None,
    config: Config = None,
    json: Json = None,
    every: Annotated[bool, typer.Option("--all", help="Show every metric and group.")] = False,
) -> None:
    """Audit a file of decisions, and gate on the result."""
    from fairaudit.job import open_job
    from fairaudit.measurement import measure_source

    with progress("Reading the data"), open_job(data, config, flags) as job:
        output.check_destination(json, job.inputs)
        report = measure_source(job.source, job.spec, job.notes)
    if json == output.STANDARD_OUTPUT:
        for note in job.notes:
            output.tell(note)
    output.deliver(report, render_report(report, every, output.wants_color()), json)
    output.conclude(report.gate)
