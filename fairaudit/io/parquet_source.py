"""Parquet files, alone or as a partitioned folder."""

from collections.abc import Sequence
from pathlib import Path

from fairaudit.io.source import Setting, Source, file_literal


class ParquetSource(Source):
    def __init__(self, setting: Setting, paths: Sequence[Path], named: Path) -> None:
        super().__init__(setting)
        partitioned = len(paths) > 1 or named.is_dir()
        self.folder = str(named.absolute()) if named.is_dir() else None
        # Whether another engine can read the files as they stand.
        self.is_plain = list(paths) == self.files and bool(self.folder or not partitioned)
        # Left on for one file, a parent folder named like sex=F would replace a column.
        options = "union_by_name = true" if partitioned else "hive_partitioning = false"
        relation = f"read_parquet([{', '.join(map(file_literal, paths))}], {options})"
        self.columns = self.describe(relation)
        self.expose(relation, self.columns)
        # DuckDB renames `Sex` to `Sex_1` if it follows `sex`.
        stems = [column.name.rpartition("_")[0] for column in self.columns]
        if {stem.lower() for stem in stems} & {name.lower() for name in self.names}:
            stored = {
                row[0]
                for row in self.rows(f"SELECT name FROM parquet_schema({file_literal(paths[0])})")
            }
            self.columns = [
                column._replace(name=stem)
                if column.name not in stored and stem in stored
                else column
                for column, stem in zip(self.columns, stems, strict=True)
            ]
