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
@click.option(
    "--engine",
    type=click.Choice(["duckdb", "spark"]),
    default="duckdb",
    help="What counts the rows.",
)
@click.option("--master", metavar="URL", help="A Spark cluster. Default: this machine.")
@options.spec_flags
def measure(
    data: str | None,
    config: str | None,
    to: output.Destinations,
    every: bool,
    engine: str,
    master: str | None,
    flags: Flags,
) -> int:
    """Audit a file of decisions, and gate on the result.

    DATA is a CSV, Parquet, Excel or JSON Lines file, a folder, a glob, or - for standard input.
    It defaults to the spec's.
    """
    from fairaudit.io.opening import Engine
    from fairaudit.job import open_job

    with progress("Reading the data"), open_job(data, config, flags, Engine(engine, master)) as job:
        output.check_destinations(to, job.inputs)
        report = job.measure()
    if output.STANDARD_OUTPUT in to.values():
        for note in job.notes:
            output.tell(note)
    output.deliver(report, to, View(every))
    return output.conclude(report.gate)
