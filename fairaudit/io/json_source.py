"""JSON Lines, or a JSON array of records. Every value is read as text, as in a CSV file."""

from collections.abc import Callable, Sequence
from pathlib import Path

import duckdb

from fairaudit.io import text
from fairaudit.io.csv_source import MAX_LINE_BYTES
from fairaudit.io.source import Column, Fetched, ReadOptions, Setting, Source, file_literal, literal


class JsonSource(Source):
    def __init__(self, setting: Setting, paths: Sequence[Path], options: ReadOptions) -> None:
        super().__init__(setting)
        readable = []
        for file, path in zip(self.files, paths, strict=True):
            if text.head(path)[:1] not in b"[{" or not text.starts_as_utf8(path, options.encoding):
                text.copy_plainly(path, copy := setting.scratch_file(), options.encoding, file)
                path = copy
            readable.append(file_literal(path))
        arguments = (
            f"[{', '.join(readable)}], records = true, compression = 'uncompressed', "
            f"hive_partitioning = false, maximum_object_size = {MAX_LINE_BYTES}"
        )
        # A key may first appear in the last record.
        every_key = (
            "sample_size = -1, maximum_depth = 1, map_inference_threshold = -1, "
            "field_appearance_threshold = 0, union_by_name = true"
        )
        found = self.describe(f"read_json({arguments}, {every_key})")
        self.columns = [Column(column.name, column.sql, "VARCHAR") for column in found]
        types = ", ".join(f"{literal(name)}: 'VARCHAR'" for name in self.names)
        self.expose(f"read_json({arguments}, columns = {{{types}}}, format = 'auto')", self.columns)

    def fetch(self, sql: str, take: Callable[[duckdb.DuckDBPyRelation], Fetched]) -> Fetched:
        try:
            return super().fetch(sql, take)
        except duckdb.BinderException as error:  # Here the file's keys are bound too.
            raise self.unreadable("it must hold one flat object for each person") from error
