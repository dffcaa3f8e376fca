from pathlib import Path

import click

from fairaudit.cli import options, output
from fairaudit.cli.progress import progress
from fairaudit.spec.flags import Flags


@click.command()
@options.optional_data
@options.config
@options.json
@click.option("--out", type=Path, metavar="DIR", help="Save the model, report and data here.")
@options.spec_flags
def mitigate(
    data: str | None, config: str | None, json: str | None, out: Path | None, flags: Flags
) -> int:
    """Try every eligible mitigator, and save the best that passes on unseen rows."""
    from fairaudit.job import open_job
    from fairaudit.mitigation.delivery import check_folder, deliver
    from fairaudit.mitigation.run import mitigate_source
    from fairaudit.report.leaderboard import render_mitigation

    with progress("Reading the data") as step, open_job(data, config, flags) as job:
        output.check_destination(json, job.inputs)
        if out:
            check_folder(out, job.inputs)
        outcome = mitigate_source(job.source, job.spec, job.audit_data, None, job.notes, step)
        if out:
            step(f"Writing {out}")
            deliver(outcome, job.source, out)
    report = outcome.report
    output.deliver(report, render_mitigation(report, outcome.seconds, output.wants_color()), json)
    if outcome.model:
        saved = f"Saved. To use it: fairaudit apply {out} DATA --out FILE"
        output.tell(saved if out else "Nothing was saved. Add --out DIR to keep the model.")
        return output.conclude(report.gate)
    return report.exit_code
