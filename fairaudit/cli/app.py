"""The `fairaudit` command."""

import io
import sys
from typing import Annotated

import typer

from fairaudit import __version__
from fairaudit.cli import output
from fairaudit.cli.advise import advise
from fairaudit.cli.init import init
from fairaudit.cli.measure import measure
from fairaudit.cli.mitigate import mitigate
from fairaudit.errors import InputError

BAD_INPUT = 2

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (measure, advise, mitigate, init):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        output.show(f"fairaudit {__version__}\n")
        raise typer.Exit


@app.callback()
def _fairaudit(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Audit decisions about people for fairness.

    Exit codes: 0 the gate passed, 1 it failed, 2 bad input or nothing could be judged,
    3 internal error.
    """


def run(arguments: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="fairaudit")
    except InputError as error:
        output.tell(f"Error: {error}")
        return BAD_INPUT
    except SystemExit as stop:
        # Typer exits 1 on an aborted prompt or a closed pipe, and 1 must mean a failed gate.
        if stop.code == 1:
            return BAD_INPUT
        return int(stop.code or 0)
    except output.Verdict as verdict:
        return verdict.exit_code
    return 0
