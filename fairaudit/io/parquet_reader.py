"""Parquet files, whose columns keep their types."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fairaudit.io.source import Source
from fairaudit.io.sql import file_list


@dataclass(frozen=True)
class ParquetReader:
    """How to read the files that have these columns, each a name and a type."""

    columns: list[tuple[str, str]]

    def relation(self, paths: Sequence[Path]) -> str:
        return parquet_relation(paths)


def parquet_readers(paths: Sequence[Path], source: Source) -> dict[Path, ParquetReader]:
    """A reader for each file. A lake has many files but few schemas, each described once."""
    schemas = {}
    if len(paths) > 1:
        parts = (
            "column_id, name, type, converted_type, logical_type, scale, precision, num_children"
        )
        schemas = dict(
            source.rows(
                f"SELECT file_name, sum(hash({parts})) FROM parquet_schema({file_list(paths)}) "
                "GROUP BY file_name"
            )
        )
    schema_of = {path: schemas.get(str(path.absolute()), path) for path in paths}
    examples = {schema: path for path, schema in schema_of.items()}
    readers = {schema: _reader(path, source) for schema, path in examples.items()}
    return {path: readers[schema] for path, schema in schema_of.items()}


def _reader(path: Path, source: Source) -> ParquetReader:
    columns = source.describe(parquet_relation([path]))
    names = [column.name for column in columns]
    # DuckDB renames `Sex` to `Sex_1` if it follows `sex`.
    stems = [name.rpartition("_")[0] for name in names]
    if {stem.lower() for stem in stems} & {name.lower() for name in names}:
        query = f"SELECT name FROM parquet_schema({file_list([path])})"
        stored = {name for (name,) in source.rows(query)}
        names = [
            stem if name not in stored and stem in stored else name
            for name, stem in zip(names, stems, strict=True)
        ]
    return ParquetReader([(name, column.type) for name, column in zip(names, columns, strict=True)])


def parquet_relation(paths: Sequence[Path]) -> str:
    """The table function that reads the files, with only the columns that they store."""
    # DuckDB's own partitioning would let any parent folder named like sex=F replace a column.
    return f"read_parquet({file_list(paths)}, hive_partitioning = false)"
