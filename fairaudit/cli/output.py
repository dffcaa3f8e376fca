"""Reports go to standard output; progress, notes and errors to standard error."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fairaudit.errors import InputError
from fairaudit.files import refuse_overwriting, write_text
from fairaudit.report.page import printable
from fairaudit.result.audit import Gate, Saved

STANDARD_OUTPUT = "-"


def wants_color() -> bool:
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return sys.stdout.isatty() and not plain


def show(text: str) -> None:
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:
        pass  # `| head` has read enough; the exit code still gives the verdict.
    except OSError as error:
        raise InputError(f"Cannot write to standard output: {error.strerror}.") from error


def tell(message: str) -> None:
    with suppress(OSError):
        print(printable(message), file=sys.stderr)


def check_destination(destination: str | None, inputs: Iterable[Path]) -> None:
    if destination and destination != STANDARD_OUTPUT:
        refuse_overwriting(Path(destination), inputs)


def deliver(result: Saved, text: str, json_to: str | None) -> None:
    if json_to == STANDARD_OUTPUT:
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        show(result.to_json())
        return
    if json_to:
        write_text(Path(json_to), result.to_json())
    show(text)


def conclude(gate: Gate) -> int:
    if gate.status == "not_judged":
        tell(f"Error: {gate.verdict}")
    return gate.exit_code
