import click

from fairaudit.cli import options, output
from fairaudit.cli.progress import progress
from fairaudit.report.page import View
from fairaudit.spec.flags import Flags


@click.command()
@options.optional_data
@options.config
@options.formats("json", "html", "markdown", "junit")
@click.option("--all", "every", is_flag=True, help="Show every metric and group.")
@options.spec_flags
def measure(
    data: str | None, config: str | None, to: output.Destinations, every: bool, flags: Flags
) -> int:
    """Audit a file of decisions, and gate on the result.

    DATA is a CSV or Parquet file, folder or glob. It defaults to the spec's.
    """
    from fairaudit.job import open_job

    with progress("Reading the data"), open_job(data, config, flags) as job:
        output.check_destinations(to, job.inputs)
        report = job.measure()
    if output.STANDARD_OUTPUT in to.values():
        for note in job.notes:
            output.tell(note)
    output.deliver(report, to, View(every))
    return output.conclude(report.gate)
