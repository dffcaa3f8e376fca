from pathlib import Path

import click

from fairaudit.cli import options, output
from fairaudit.spec.document import DEFAULT_NAME, read_document


@click.command()
@options.config
@options.formats("json")
def advise(config: str | None, to: output.Destinations) -> int:
    """Show the metric and mitigators that a spec calls for, and why."""
    from fairaudit.decision.engine import advice_for
    from fairaudit.spec.build import build_spec

    spec = Path(config or DEFAULT_NAME)
    output.check_destinations(to, [spec])
    advice = advice_for(build_spec(read_document(spec)))
    output.deliver(advice, to)
    return 0
