"""A spinner for work that turns out to be long."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fairaudit.report.page import printable

_PATIENCE_SECONDS = 1.0


@contextmanager
def progress(task: str) -> Iterator[Callable[[str], None]]:
    """Show a spinner on a terminal after a second. Yields a function that renames the task."""
    done = threading.Event()
    current = [task]

    def spin() -> None:
        if done.wait(_PATIENCE_SECONDS):
            return
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = (
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            TimeElapsedColumn(),
        )
        with Progress(*columns, console=Console(stderr=True), transient=True) as display:
            line = display.add_task(printable(current[-1]), total=None)
            while not done.wait(0.1):
                display.update(line, description=printable(current[-1]))

    spinner = threading.Thread(target=spin, daemon=True)
    if sys.stderr.isatty():
        spinner.start()
    try:
        yield current.append
    finally:
        done.set()
        if spinner.is_alive():
            spinner.join()
