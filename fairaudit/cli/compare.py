from pathlib import Path

import click

from fairaudit.cli import options, output
from fairaudit.report.page import View


@click.command()
@click.argument("old", type=options.PATH, metavar="OLD.json")
@click.argument("new", type=options.PATH, metavar="NEW.json")
@options.formats("json", "markdown")
@click.option("--all", "every", is_flag=True, help="Show every change.")
def compare(old: str, new: str, to: output.Destinations, every: bool) -> int:
    """Show what changed between two audits, and fail on a new or worse gap."""
    from fairaudit.gate.changes import compare_reports, read_report

    output.check_destinations(to, [Path(old), Path(new)])
    comparison = compare_reports(read_report(Path(old)), read_report(Path(new)))
    output.deliver(comparison, to, View(every))
    return int(not comparison.passed)
