"""JSON Lines, or a JSON array of records. Every value is read as text, as in a CSV file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fairaudit.errors import InputError
from fairaudit.io.csv_reader import MAX_LINE_BYTES
from fairaudit.io.source import Source
from fairaudit.io.sql import file_list, literal
from fairaudit.values import name_key
from fairaudit.wording import quoted


@dataclass(frozen=True)
class JsonReader:
    """How to read the UTF-8 files whose records have these keys."""

    keys: list[str]

    @property
    def columns(self) -> list[tuple[str, str]]:
        return [(key, "VARCHAR") for key in self.keys]

    def relation(self, paths: Sequence[Path]) -> str:
        types = ", ".join(f"{literal(key)}: 'VARCHAR'" for key in self.keys)
        return f"read_json({_arguments(paths)}, records = true, columns = {{{types}}})"


def json_reader(path: Path, shown: str, source: Source) -> JsonReader:
    """Finds the keys of every record, in the order in which they first appear."""
    # DuckDB's own detection would rename `G` to `G_1` if it follows `g`.
    every = f"SELECT unnest(json_keys(json)) AS key FROM read_json_objects({_arguments([path])})"
    numbered = f"SELECT key, row_number() OVER () AS ordinal FROM ({every}) WHERE key <> ''"
    rows = source.rows(f"SELECT key FROM ({numbered}) GROUP BY key ORDER BY min(ordinal)")
    keys = [key for (key,) in rows]
    if not keys:
        raise InputError(f"Cannot read {shown}: it must hold one flat object for each person.")
    spellings: dict[str, str] = {}
    for key in keys:
        # Read as two columns, each would be blank for the records that use the other.
        if (first := spellings.setdefault(name_key(key), key)) != key:
            raise InputError(
                f"{shown} has the keys {quoted(first)} and {quoted(key)}. Spell them alike, or "
                "rename one."
            )
    return JsonReader(keys)


def _arguments(paths: Sequence[Path]) -> str:
    return (
        f"{file_list(paths)}, format = 'auto', compression = 'uncompressed', "
        f"hive_partitioning = false, maximum_object_size = {MAX_LINE_BYTES}"
    )
