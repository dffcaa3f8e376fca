from pathlib import Path

from fairaudit.cli import output
from fairaudit.cli.options import Config, Json
from fairaudit.report.advice import render_advice
from fairaudit.spec.document import DEFAULT_NAME


def advise(config: Config = None, json: Json = None) -> None:
    """Show the metric and mitigators that a spec calls for, and why."""
    from fairaudit import api

    spec = Path(config or DEFAULT_NAME)
    output.check_destination(json, [spec])
    advice = api.advise(spec)
    output.deliver(advice, render_advice(advice.decision, output.wants_color()), json)
