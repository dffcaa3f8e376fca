"""The `fairaudit` command: parses its arguments, and turns every error into an exit code."""

import io
import os
import shlex
import sys
from typing import Annotated, Any

import typer

from fairaudit import __version__
from fairaudit.cli import output
from fairaudit.cli.commands import COMMANDS
from fairaudit.cli.options import MainGroup, NoRepeats
from fairaudit.errors import InputError, UnsettledError
from fairaudit.io.scratch import remove_abandoned_scratch

BAD_INPUT = 2
_ASKING = "measure", "explain", "remedy", "mitigate"


def _show_version(asked: bool) -> None:
    if asked:
        output.show(f"fairaudit {__version__}\n")
        raise typer.Exit


def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Audit decisions about people for fairness.

    Exit codes: 0 the gate passed, 1 it failed, 2 bad input or nothing could be judged,
    3 internal error.
    """


def build_app(only: str = "") -> typer.Typer:
    """Build the app with every command, or `only` one, since Typer is slow to add options."""
    app = typer.Typer(
        cls=MainGroup,
        callback=_main,
        no_args_is_help=True,
        rich_markup_mode=None,  # Help has brackets, as in [COLUMN=]VALUE.
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for command in [c for c in COMMANDS if c.__name__ == only] or COMMANDS:
        summary = (command.__doc__ or "").partition("\n")[0]  # Typer's own cuts it short.
        app.command(cls=NoRepeats, short_help=summary)(command)
    return app


def run(arguments: list[str]) -> int:
    """Run a command line, and return its exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Users' shell profiles ask for bash_source, which Typer spells source_bash.
    shell, _, request = os.environ.get("_FAIRAUDIT_COMPLETE", "").partition("_")
    if request == "source":
        os.environ["_FAIRAUDIT_COMPLETE"] = f"source_{shell}"
    remove_abandoned_scratch()
    command = typer.main.get_command(build_app(arguments[0] if arguments else ""))
    try:
        return _run_asking(command, arguments)
    except InputError as error:
        output.tell(f"Error: {error}")
    except typer.TyperException as error:
        error.show()  # type: ignore[attr-defined]
    except typer.Abort as error:
        raise KeyboardInterrupt from error
    except SystemExit as stop:
        return BAD_INPUT if stop.code else 0
    return BAD_INPUT


def _run_asking(group: Any, arguments: list[str]) -> int:
    """Run it again after each answer that a user at a terminal gives."""

    def parse(words: list[str]) -> dict[str, Any]:
        return dict(group.commands[words[0]].make_context(words[0], words[1:]).params)

    answered = arguments
    while True:
        try:
            # On its own, Typer exits 1 for faults of several kinds, and 1 must mean a failed gate.
            code = int(group.main(answered, prog_name="fairaudit", standalone_mode=False))
            break
        except UnsettledError as error:
            if not error.answers or arguments[0] not in _ASKING:
                raise
            from fairaudit.cli.asking import ask

            if not (answered := ask(error, answered, parse) or []):
                return BAD_INPUT
    if answered != arguments:
        output.tell(f"To repeat this run: {shlex.join(['fairaudit', *answered])}")
    return code
