"""Runs the same counting queries on Spark, so that only counts reach the driver."""

import copy
import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from fairaudit.errors import InputError, missing_extra
from fairaudit.io.file_source import FileSource
from fairaudit.io.keeping import copied
from fairaudit.io.scratch import scratch_file, scratch_folder
from fairaudit.io.source import FILE_NUMBER, Column, Setting, Source
from fairaudit.io.sql import constant

try:
    import sqlglot
    from py4j.protocol import Py4JError
    from pyspark.errors import ParseException, PySparkException
    from pyspark.sql import SparkSession, functions
    from sqlglot import exp

    from fairaudit.io.spark_files import direct_frame, remote_frame, spark_type
except ImportError as error:
    raise missing_extra("spark", "Running on Spark") from error

_TYPES = {"string": "VARCHAR", "int": "INTEGER"}
_SETTINGS = {
    # With pruning, Spark does not notice a row that has too few cells.
    "spark.sql.csv.parser.columnPruning.enabled": "false",
    "spark.sql.caseSensitive": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",
}
# Spark would also take 30d, 1f and 0x1p3 for numbers, as Java does.
_NUMBER = r"(?i)^\s*[+-]?([0-9.]+(e[+-]?[0-9]+)?|inf|infinity|nan)\s*$"
# A float in DuckDB's spelling. Spark writes 12345678.0 as 1.2345678E7, and 1e-05 as 1.0E-5.
_FLOAT_TEXT = r"""
CASE WHEN instr(string(x), 'E') = 0 THEN replace(string(x), 'Infinity', 'inf')
WHEN abs(double(string(x))) >= 1e-4 AND abs(double(string(x))) < 1e16
THEN regexp_replace(string(CAST(string(x) AS DECIMAL(38, 21))), '(?<=[0-9])0+$', '')
ELSE regexp_replace(regexp_replace(regexp_replace(
    string(x), '([.]0)?E', 'e'), 'e(?=[0-9])', 'e+'), '(?<=e.)(?=[0-9]$)', '0') END
"""


class SparkSource(Source):
    is_distributed = True
    row_number = "NULL"  # Numbering rows would bring them all to one machine.

    def __init__(self, setting: Setting, data: Any, master: str | None) -> None:
        """`data` is a Spark DataFrame, a URL, or a local source that has found the columns."""
        super().__init__(setting)
        self.view = f"fairaudit_{uuid4().hex}"
        self.spark: Any = getattr(data, "sparkSession", None) or _session(master)
        self.cleanup.callback(self.spark.catalog.dropTempView, self.view)
        # While Spark reads the user's own files: their source, and the columns that it cannot read.
        self._direct: FileSource | None = None
        self._unread: set[str] = set()
        self._local = data if isinstance(data, Source) else None
        if not hasattr(data, "sparkSession"):
            for key, value in _SETTINGS.items():
                self.cleanup.callback(self.spark.conf.set, key, self.spark.conf.get(key))
                self.spark.conf.set(key, value)
        with self._reading():
            if isinstance(data, Source):
                self._show_local(data)
            else:
                self._show(remote_frame(self.spark, data) if isinstance(data, str) else data)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        query = self._translated(sql)
        try:
            with self._reading():
                return [tuple(row) for row in self.spark.sql(query).collect()]
        except InputError:
            if not self._direct:
                raise
        # DuckDB reads what Spark will not, or names the faulty line.
        self._show_copy(self._direct)
        return self.rows(sql)

    def frame(self, selected: str, in_order: bool = True) -> Any:
        """A lazy DataFrame of these SQL columns for every row."""
        if self._direct:
            # If Spark cannot read the files, this query switches to a copy.
            self.rows("SELECT count(*) FROM people")
        if not (in_order and self._direct and len(self.files) > 1):
            return self.spark.sql(self._translated(f"SELECT {selected} FROM people"))
        # Spark takes the largest file first.
        rows = self.spark.sql(self._translated(f"SELECT {selected}, {FILE_NUMBER} FROM people"))
        numbered = rows.withColumn("row_id", functions.monotonically_increasing_id())
        return numbered.orderBy(FILE_NUMBER, "row_id").drop(FILE_NUMBER, "row_id")

    def written(self, frame: Any) -> Path:
        """A temporary folder of Parquet files that hold the frame."""
        folder = scratch_file(self.cleanup, ".parts")
        with self._reading():
            frame.write.mode("overwrite").parquet(folder.as_uri())
        return folder

    def fetch(self, sql: str, take: Callable[[Any], Any]) -> Any:
        raise InputError(
            "This needs the rows themselves, which stay on Spark. Pass a file or a sample, such as "
            "frame.sample(0.01).toPandas(). To decide rows on Spark, use fairaudit.apply."
        )

    def gathered(self, sql: str) -> Any:
        with self._reading():
            return self.spark.sql(self._translated(sql)).toArrow()

    def derived(self, query: str) -> Source:
        # If Spark cannot read the files, this shows it.
        self.rows(f"SELECT count(*) FROM ({query} LIMIT 1)")
        query = self._translated(query)
        result = copy.copy(self)
        result.view, result._direct = f"fairaudit_{uuid4().hex}", None
        result.margins, result.total_rows = {}, None
        with self._reading():
            frame = self.spark.sql(query).cache()
        frame.createOrReplaceTempView(result.view)
        self.cleanup.callback(self.spark.catalog.dropTempView, result.view)  # It frees the cache.
        return result

    def lookup(self, key: str, numbers: Mapping[str, int]) -> str:
        if not numbers:
            return "NULL::INT"
        view = f"fairaudit_{uuid4().hex}"
        pairs = json.dumps(dict(numbers))
        query = "SELECT explode(from_json(:pairs, 'map<string, int>')) AS (cell, number)"
        self.spark.sql(query, args={"pairs": pairs}).createOrReplaceTempView(view)
        self.cleanup.callback(self.spark.catalog.dropTempView, view)
        return f"(SELECT max(number) FROM {view} WHERE cell = {key})"

    def table_of(self, columns: Mapping[str, Sequence[Any]]) -> str:
        rows = (f"({', '.join(map(constant, row))})" for row in zip(*columns.values(), strict=True))
        return f"(SELECT * FROM (VALUES {', '.join(rows)}) AS listed({', '.join(columns)}))"

    def time_zone(self, column: Column) -> str | None:
        return self._local.time_zone(column) if self._local else None

    def _show(self, frame: Any) -> None:
        self.columns = [
            Column(name, f"c{index}", _TYPES.get(kind, kind.upper()))
            for index, (name, kind) in enumerate(frame.dtypes)
        ]
        frame.toDF(*(column.sql for column in self.columns)).createOrReplaceTempView(self.view)

    def _show_local(self, local: Source) -> None:
        """Make the view from the files and columns that DuckDB found, so both engines agree."""
        local.expose_every_column()
        for name in ("name", "files", "tables", "skipped_files", "columns", "notes", "total_rows"):
            setattr(self, name, getattr(local, name))
        self.margins, self.merged, self.delimiter = local.margins, local.merged, local.delimiter
        if isinstance(local, FileSource):
            # Spark refuses some paths and schemas outright, and then the copy serves.
            with suppress(PySparkException, Py4JError):
                if (frame := direct_frame(self.spark, local)) is not None:
                    frame.createOrReplaceTempView(self.view)
                    self._unread = {column.sql for column in self.columns} - set(frame.columns)
                    self._direct = local
        if not self._direct:
            self._show_copy(local)

    def _show_copy(self, local: Source) -> None:
        """Make the view from a Parquet copy. Workers must share this machine's TMPDIR."""
        self._direct = None
        cells = ", ".join(
            f"{column.sql if spark_type(column.type) else column.as_text()} AS {column.sql}"
            for column in local.columns
        )
        path = copied(local, f"SELECT * REPLACE ({cells}) FROM people")
        with self._reading():
            self.spark.read.parquet(str(path)).createOrReplaceTempView(self.view)

    def _translated(self, sql: str) -> str:
        tree = sqlglot.parse_one(sql, "duckdb")
        if self.added:
            widened: Any = sqlglot.parse_one(self.with_added_columns("people"), "duckdb")
            for table in [node for node in tree.find_all(exp.Table) if node.name == "people"]:
                table.replace(widened.subquery(copy=True))
        if self._direct and self._unread & {column.name for column in tree.find_all(exp.Column)}:
            self._show_copy(self._direct)
        return str(self._for_spark(tree).sql("spark"))

    def _for_spark(self, tree: Any) -> Any:
        """Rewrites what Spark lacks or does differently, from the innermost expression outwards."""
        for node in reversed(list(tree.walk())):
            if isinstance(node, exp.Table) and node.name == "people":
                node.replace(exp.to_table(self.view))
            elif (rewritten := _rewritten(node)) is not None:
                node.replace(rewritten)
        return tree

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except ParseException:
            raise  # Our SQL is at fault, not the user's data.
        except (PySparkException, Py4JError) as error:
            # A worker's exception reaches the driver only as the text of its traceback.
            if refusal := re.search(r"fairaudit\.errors\.\w+: (.*)", str(error)):
                raise InputError(refusal[1]) from error
            if "ModuleNotFoundError" in str(error):
                raise InputError(
                    "To decide rows, Spark's workers need fairaudit and the model's extras. "
                    "Install them there, or point PYSPARK_PYTHON at a Python that has them."
                ) from error
            raise self.unreadable(" ".join(str(error).splitlines()[:2])) from error


def _rewritten(node: Any) -> Any | None:
    if isinstance(node, exp.Anonymous) and node.name.lower() == "fsum":
        return exp.Sum(this=node.expressions[0])
    if isinstance(node, exp.Anonymous) and node.name.lower() == "isfinite":
        # NaN is above infinity in Spark's order.
        return _filled("(abs(x) < double('Infinity'))", node.expressions[0])
    if isinstance(node, exp.Anonymous) and node.name.lower() == "hash":
        return exp.Anonymous(this="xxhash64", expressions=node.expressions)  # Its own has 32 bits.
    if isinstance(node, exp.TryCast) and node.to.is_type("double"):
        return _filled(f"try_cast(if(x RLIKE r'{_NUMBER}', x, NULL) AS DOUBLE)", node.this)
    if isinstance(node, exp.Cast) and node.to.is_type("text", "varchar") and _is_float(node.this):
        return _filled(_FLOAT_TEXT, node.this)
    return None


def _is_float(node: Any) -> bool:
    """Whether a node is a float column, known by the nullif that `Column.as_text` adds."""
    return isinstance(node, exp.Nullif) and node.expression.is_type("float", "double")


def _filled(template: str, value: Any) -> Any:
    """Spark SQL, with the value in place of each x."""
    tree = sqlglot.parse_one(template, "spark")
    for column in list(tree.find_all(exp.Column)):
        column.replace(value.copy())
    return tree


def _session(master: str | None) -> Any:
    if not master and (active := SparkSession.getActiveSession()):
        return active
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise InputError("Spark needs Java 17 or later. Install it, or set JAVA_HOME.")
    builder = SparkSession.Builder().appName("fairaudit").master(master or "local[*]")
    options = {"ui.enabled": "false", "ui.showConsoleProgress": "false", "log.level": "OFF"}
    if not master or master.startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)  # Workers must import fairaudit.
        with scratch_folder() as usable:  # Java ignores TMPDIR, and Spark spills rows to disk.
            options["local.dir"] = str(usable.parent)
    if not master:
        options |= {"driver.host": "127.0.0.1", "driver.bindAddress": "127.0.0.1"}
    try:
        return builder.config(
            map={f"spark.{key}": value for key, value in options.items()}
        ).getOrCreate()
    except (PySparkException, Py4JError) as error:
        raise InputError(
            f"Cannot start Spark on {master or 'this machine'}. Check the URL, and that Java is 17 "
            f"or later."
        ) from error
