from pathlib import Path

import click

from fairaudit.cli import options, output
from fairaudit.spec.document import DEFAULT_NAME


@click.command()
@options.config
@options.json
def advise(config: str | None, json: str | None) -> int:
    """Show the metric and mitigators that a spec calls for, and why."""
    from fairaudit import api
    from fairaudit.report.advice import render_advice

    spec = Path(config or DEFAULT_NAME)
    output.check_destination(json, [spec])
    advice = api.advise(spec)
    output.deliver(advice, render_advice(advice.decision, output.wants_color()), json)
    return 0
