from pathlib import Path

import click

from fairaudit.cli import options, output
from fairaudit.cli.progress import progress
from fairaudit.files import write_text
from fairaudit.spec.flags import Flags


@click.command()
@options.optional_data
@options.config
@options.json
@click.option("--out", type=Path, metavar="DIR", help="Save the JSON report in this folder.")
@options.spec_flags
def mitigate(
    data: str | None, config: str | None, json: str | None, out: Path | None, flags: Flags
) -> int:
    """Train a baseline, reweigh it, and compare both on held-out rows."""
    from fairaudit.job import open_job
    from fairaudit.mitigation.run import mitigate_source
    from fairaudit.report.leaderboard import render_mitigation

    with progress("Training"), open_job(data, config, flags) as job:
        output.check_destination(json, job.inputs)
        output.check_destination(str(out / "report.json") if out else None, job.inputs)
        report = mitigate_source(job.source, job.spec, job.notes)
    if out:
        write_text(out / "report.json", report.to_json())
    output.deliver(report, render_mitigation(report, output.wants_color()), json)
    return output.conclude(report.gate)
