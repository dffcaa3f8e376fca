from pathlib import Path

import click

from fairaudit.cli import options, output
from fairaudit.spec.document import DEFAULT_NAME


@click.command()
@options.config
@options.formats("json")
def advise(config: str | None, to: output.Destinations) -> int:
    """Show the metric and mitigators that a spec calls for, and why."""
    from fairaudit import api

    spec = Path(config or DEFAULT_NAME)
    output.check_destinations(to, [spec])
    advice = api.advise(spec)
    output.deliver(advice, to)
    return 0
