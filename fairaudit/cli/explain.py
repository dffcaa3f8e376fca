import click

from fairaudit.cli import options, output
from fairaudit.cli.progress import progress
from fairaudit.report.page import View
from fairaudit.spec.flags import Flags


@click.command()
@options.optional_data
@options.config
@options.formats("json", "html", "markdown")
@click.option("--model", metavar="DIR", help="A saved model, for the flip test.")
@click.option("--values", is_flag=True, help="Show the personal values of alike pairs.")
@click.option("--all", "every", is_flag=True, help="Show every finding, proxy and path.")
@options.spec_flags
def explain(
    data: str | None,
    config: str | None,
    to: output.Destinations,
    model: str | None,
    values: bool,
    every: bool,
    flags: Flags,
) -> int:
    """Find where a gap comes from: proxies, subgroups, labels and causes."""
    from fairaudit.job import open_job

    with progress("Reading the data") as step, open_job(data, config, flags) as job:
        output.check_destinations(to, job.inputs)
        explanation = job.explain(model, values, step)
    output.deliver(explanation, to, View(every))
    return output.conclude(explanation.gate) if explanation.gate else 0
