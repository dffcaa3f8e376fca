"""Text, names and paths as SQL that means just them."""

import glob
from collections.abc import Mapping, Sequence
from pathlib import Path


def literal(text: str) -> str:
    """Text as an SQL string. Bound parameters would make DuckDB import pandas."""
    return "'" + text.replace("'", "''") + "'"


def aliased(selected: Mapping[str, str]) -> str:
    """What follows SELECT, from the SQL for each name."""
    return ", ".join(f"{sql} AS {name}" for name, sql in selected.items())


def file_list(paths: Sequence[Path]) -> str:
    """Local files as an SQL list: absolute, so never URLs, and with glob characters disarmed."""
    return f"[{', '.join(literal(glob.escape(str(path.absolute()))) for path in paths)}]"
