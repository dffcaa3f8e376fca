"""JSON Lines, or a JSON array of records. Every value is read as text, as in a CSV file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb

from fairaudit.errors import InputError
from fairaudit.io.csv_reader import MAX_LINE_BYTES
from fairaudit.io.source import NumberStyle, Source
from fairaudit.io.sql import file_list, literal
from fairaudit.values import name_key
from fairaudit.wording import quoted

# A key may first appear in the last record.
_EVERY_KEY = (
    "sample_size = -1, maximum_depth = 1, map_inference_threshold = -1, "
    "field_appearance_threshold = 0"
)


@dataclass(frozen=True)
class JsonReader:
    """How to read the UTF-8 files whose records have these keys."""

    keys: list[str]

    @property
    def columns(self) -> list[tuple[str, str]]:
        return [(key, "VARCHAR") for key in self.keys]

    def number_style(self, column_type: str) -> NumberStyle:
        return NumberStyle.COMMA_SEPARATED

    def relation(self, paths: Sequence[Path]) -> str:
        types = ", ".join(f"{literal(key)}: 'VARCHAR'" for key in self.keys)
        return _relation(paths, f"columns = {{{types}}}, format = 'auto'")


def json_reader(path: Path, shown: str, source: Source) -> JsonReader:
    """Finds the keys of every record."""
    try:
        keys = [column.name for column in source.describe(_relation([path], _EVERY_KEY))]
    except duckdb.BinderException as error:  # Here the file's keys are bound too.
        raise InputError(
            f"Cannot read {shown}: it must hold one flat object for each person."
        ) from error
    spellings: dict[str, str] = {}
    for key in keys:
        # Read as two columns, each would be blank for the records that use the other.
        if (first := spellings.setdefault(name_key(key), key)) != key:
            raise InputError(
                f"{shown} has the keys {quoted(first)} and {quoted(key)}. Spell them alike, or "
                "rename one."
            )
    return JsonReader(keys)


def _relation(paths: Sequence[Path], options: str) -> str:
    return (
        f"read_json({file_list(paths)}, records = true, compression = 'uncompressed', "
        f"hive_partitioning = false, maximum_object_size = {MAX_LINE_BYTES}, {options})"
    )
