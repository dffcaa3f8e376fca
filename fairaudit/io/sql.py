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


def constant(value: str | float) -> str:
    """Text or a finite number as SQL. An exponent keeps a float from being read as a decimal."""
    if isinstance(value, str):
        return literal(value)
    return str(value) if isinstance(value, int) else f"{value:.17e}"


def product(*factors: str) -> str:
    """SQL for a product. With its factors in order and no 1s, equal products read alike."""
    return " * ".join(sorted(factor for factor in factors if factor != "1")) or "1"


def total(term: str) -> str:
    """SQL for a term's sum over rows."""
    return "count(*)" if term == "1" else f"sum({term})"


def union(relations: Sequence[str]) -> str:
    """A relation with the rows of all these."""
    return f"({' UNION ALL '.join(f'SELECT * FROM {relation}' for relation in relations)})"
