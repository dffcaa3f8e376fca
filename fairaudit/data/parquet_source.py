"""Parquet files, alone or as a partitioned folder."""

from collections.abc import Sequence
from pathlib import Path

from fairaudit.data.source import Source, file_literal


class ParquetSource(Source):
    def __init__(self, name: str, files: Sequence[Path], partitioned: bool) -> None:
        super().__init__(name, files)
        # Left on for one file, a parent folder named like sex=F would replace a column.
        options = "union_by_name = true" if partitioned else "hive_partitioning = false"
        relation = f"read_parquet([{', '.join(map(file_literal, files))}], {options})"
        self.columns = self.describe(relation)
        self.expose(relation, self.columns)
