from pathlib import Path

import click

from fairaudit.cli import options, output
from fairaudit.cli.progress import progress
from fairaudit.report.page import View
from fairaudit.spec.flags import Flags


@click.command()
@options.optional_data
@options.config
@options.formats("json", "html", "markdown", "junit")
@click.option(
    "--out",
    type=click.Path(readable=False, path_type=Path),
    metavar="DIR",
    help="Save the model, report and data here.",
)
@options.spec_flags
def mitigate(
    data: str | None, config: str | None, to: output.Destinations, out: Path | None, flags: Flags
) -> int:
    """Try every eligible mitigator, and save the best that passes on unseen rows."""
    from fairaudit.job import open_job

    with progress("Reading the data") as step, open_job(data, config, flags) as job:
        output.check_destinations(to, job.inputs)
        outcome = job.mitigate(out, progress=step)
    report = outcome.report
    output.deliver(report, to, View(seconds=outcome.seconds))
    if outcome.model:
        saved = f"Saved. To use it: fairaudit apply {out} DATA --out FILE"
        output.tell(saved if out else "Nothing was saved. Add --out DIR to keep the model.")
        return output.conclude(report.gate)
    return 1  # No model was chosen.
