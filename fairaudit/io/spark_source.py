"""Runs the same counting queries on Spark, so that only counts reach the driver."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from fairaudit.errors import InputError
from fairaudit.io.csv_source import CsvSource
from fairaudit.io.parquet_source import ParquetSource
from fairaudit.io.source import Column, Setting, Source, literal

try:
    import sqlglot
    from py4j.protocol import Py4JError
    from pyspark.errors import ParseException, PySparkException
    from pyspark.sql import SparkSession
    from sqlglot import exp
except ImportError as error:
    raise InputError(
        "Spark needs the spark extra. In fairaudit's checkout, run: pip install '.[spark]'"
    ) from error

_TYPES = {"string": "VARCHAR", "int": "INTEGER"}
_SETTINGS = {
    # With pruning, Spark does not notice a row that has too few cells.
    "spark.sql.csv.parser.columnPruning.enabled": "false",
    "spark.sql.caseSensitive": "true",
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",
}
_CSV = {
    "header": True,
    "multiLine": True,
    "escape": '"',
    "mode": "FAILFAST",
    "unescapedQuoteHandling": "RAISE_ERROR",
}


class SparkSource(Source):
    row_number = "NULL"  # Numbering rows would bring them all to one machine.

    def __init__(self, setting: Setting, data: Any, master: str | None) -> None:
        """`data` is a Spark DataFrame, a URL, or a local source that has found the columns."""
        super().__init__(setting)
        self._setting, self._view = setting, f"fairaudit_{uuid4().hex}"
        self._local = data if isinstance(data, Source) else None
        self._spark: Any = getattr(data, "sparkSession", None) or _session(master)
        self.cleanup.callback(self._spark.catalog.dropTempView, self._view)
        if self._local:
            for name in ("name", "files", "notes", "may_have_decimal_commas", "total_rows"):
                setattr(self, name, getattr(data, name))
        if not hasattr(data, "sparkSession"):
            for key, value in _SETTINGS.items():
                self.cleanup.callback(self._spark.conf.set, key, self._spark.conf.get(key))
                self._spark.conf.set(key, value)
        with self._reading():
            self._show(*self._frame(data))

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        tree = sqlglot.parse_one(sql, "duckdb").transform(self._for_spark)
        try:
            with self._reading():
                return [tuple(row) for row in self._spark.sql(tree.sql("spark")).collect()]
        except InputError:
            if not isinstance(self._local, CsvSource):
                raise
        # DuckDB reads what Spark will not, or names the faulty line.
        self._show(*self._converted(self._local))
        return self.rows(sql)

    def fetch(self, sql: str, take: Callable[[Any], Any]) -> Any:
        raise InputError(
            "Spark only counts, and this needs the rows themselves. Pass a file or a sample, "
            "such as frame.sample(0.01).toPandas()."
        )

    def _frame(self, data: Any) -> tuple[Any, list[str]]:
        read = self._spark.read
        if isinstance(data, Source):
            paths = [
                "".join(f"\\{c}" if c in "*?[]{}\\" else c for c in str(f.absolute()))
                for f in data.files
            ]
            if isinstance(data, CsvSource) and data.is_plain:
                schema = ", ".join(f"{column.sql} STRING" for column in data.columns)
                return read.schema(schema).options(sep=data.delimiter, **_CSV).csv(
                    paths
                ), data.names
            if not (isinstance(data, ParquetSource) and data.is_plain):
                return self._converted(data)
            data = read.option("mergeSchema", True).parquet(
                *([data.folder] if data.folder else paths)
            )
        elif isinstance(data, str):
            data = (
                read.options(**_CSV).csv(data)
                if ".csv" in data
                else read.option("mergeSchema", True).parquet(data)
            )
        return data, data.columns

    def _converted(self, local: Source) -> tuple[Any, list[str]]:
        """Workers must share this machine's temporary folder."""
        self._local, copy = None, self._setting.scratch_file(".parquet")
        local.expose_every_column()
        local.fetch(f"COPY people TO {literal(str(copy))} (FORMAT parquet)", id)
        return self._spark.read.parquet(str(copy)), local.names

    def _show(self, frame: Any, names: list[str]) -> None:
        self.columns = [
            Column(name, f"c{place}", _TYPES.get(kind, kind.upper()))
            for place, (name, (_, kind)) in enumerate(zip(names, frame.dtypes, strict=True))
        ]
        frame.toDF(*(column.sql for column in self.columns)).createOrReplaceTempView(self._view)

    def _for_spark(self, node: Any) -> Any:
        if isinstance(node, exp.Table) and node.name == "people":
            return exp.to_table(self._view)
        if isinstance(node, exp.Anonymous) and node.name.lower() in ("fsum", "isfinite"):
            [inner] = (own.transform(self._for_spark) for own in node.expressions)
            if node.name.lower() == "fsum":
                return exp.Sum(this=inner)
            # NaN is above infinity in Spark's order.
            return exp.paren(
                exp.Abs(this=inner) < exp.cast(exp.Literal.string("Infinity"), "double")
            )
        return node

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except ParseException:
            raise  # Our SQL is at fault, not the user's data.
        except (PySparkException, Py4JError) as error:
            raise self.unreadable(" ".join(str(error).splitlines()[:2])) from error


def _session(master: str | None) -> Any:
    if not master and (active := SparkSession.getActiveSession()):
        return active
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise InputError("Spark needs Java 17 or later. Install it, or set JAVA_HOME.")
    builder = SparkSession.Builder().appName("fairaudit").master(master or "local[*]")
    options = {"ui.enabled": "false", "ui.showConsoleProgress": "false", "log.level": "OFF"}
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
