import click

from fairaudit.cli import options, output
from fairaudit.cli.progress import progress
from fairaudit.spec.flags import Flags


@click.command()
@options.optional_data
@options.config
@options.json
@click.option("--model", metavar="DIR", help="A saved model, for the flip test.")
@click.option("--values", is_flag=True, help="Show the personal values of alike pairs.")
@click.option("--all", "every", is_flag=True, help="Show every finding, proxy and path.")
@options.spec_flags
def explain(
    data: str | None,
    config: str | None,
    json: str | None,
    model: str | None,
    values: bool,
    every: bool,
    flags: Flags,
) -> int:
    """Find where a gap comes from: proxies, subgroups, labels and causes."""
    from fairaudit.job import open_job
    from fairaudit.report.explanation import render_explanation

    with progress("Reading the data") as step, open_job(data, config, flags) as job:
        output.check_destination(json, job.inputs)
        explanation = job.explain(model, values, step)
    output.deliver(explanation, render_explanation(explanation, every, output.wants_color()), json)
    return output.conclude(explanation.gate) if explanation.gate else 0
