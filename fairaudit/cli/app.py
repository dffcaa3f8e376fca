"""The `fairaudit` command."""

import io
import sys

import click

from fairaudit import __version__
from fairaudit.cli import output
from fairaudit.cli.advise import advise
from fairaudit.cli.apply import apply
from fairaudit.cli.compare import compare
from fairaudit.cli.explain import explain
from fairaudit.cli.init import init
from fairaudit.cli.measure import measure
from fairaudit.cli.mitigate import mitigate
from fairaudit.cli.schema import schema
from fairaudit.errors import InputError

BAD_INPUT = 2


@click.group(
    commands=[measure, advise, explain, mitigate, apply, compare, init, schema],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="fairaudit %(version)s")
def app() -> None:
    """Audit decisions about people for fairness.

    Exit codes: 0 the gate passed, 1 it failed, 2 bad input or nothing could be judged,
    3 internal error.
    """


def run(arguments: list[str]) -> int:
    """Each command returns its exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        # On its own, click exits 1 for faults of several kinds, and 1 must mean a failed gate.
        return int(app.main(arguments, prog_name="fairaudit", standalone_mode=False))
    except InputError as error:
        output.tell(f"Error: {error}")
    except click.ClickException as error:
        error.show()
    except click.Abort as error:
        raise KeyboardInterrupt from error
    except SystemExit as stop:
        return BAD_INPUT if stop.code else 0
    return BAD_INPUT
