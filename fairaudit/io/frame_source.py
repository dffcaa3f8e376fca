"""Frames in memory: pandas, and anything that speaks Arrow, such as Polars."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from fairaudit.io.source import Column, Fetched, Setting, Source

if TYPE_CHECKING:
    import pandas as pd

_ODD_FLOATS = ("float16", "float128", "halffloat[pyarrow]")  # DuckDB has no such types.
# DuckDB's type for each pandas dtype met so far. Asking it takes as long as a small scan.
_TYPES = {"category": "ENUM"}
# The types that have only one text, or only one double, whichever library casts them.
_INTEGERS = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")
_AS_TEXT = ("VARCHAR", "ENUM", "BOOLEAN", *_INTEGERS)
_AS_DOUBLE = ("DOUBLE", *_INTEGERS)


class _FrameSource(Source):
    """A frame in memory. `select` skips DuckDB for columns that need only a plain cast.

    Starting a query takes longer than deciding a thousand rows, and running it copies them all.
    """

    def select(self, selected: Mapping[str, str], rows: int) -> Iterator[Any]:
        import pyarrow as pa

        casts = {c.as_text(): (c, pa.large_string()) for c in self.columns if c.type in _AS_TEXT}
        casts |= {c.as_double(): (c, pa.float64()) for c in self.columns if c.type in _AS_DOUBLE}
        held, queried = {}, {}
        for name, sql in selected.items():
            column, kind = casts.get(sql, (None, None))
            if column and (array := self._array(column)) is not None:
                held[name] = array.cast(kind, safe=False)
            else:
                queried[name] = sql
        table = pa.table(held)
        if not queried:
            for start in range(0, len(table), rows):
                yield from table.slice(start, rows).combine_chunks().to_batches()
            return
        for batch in super().select(queried, rows):
            beside, table = table.slice(0, len(batch)), table.slice(len(batch))
            arrays = [*batch.columns, *(array.combine_chunks() for array in beside.columns)]
            yield pa.record_batch(arrays, [*queried, *held])

    def _array(self, column: Column) -> Any:
        """The column's cells in Arrow, or None if only DuckDB can unpack them."""
        raise NotImplementedError


class PandasSource(_FrameSource):
    """Hands DuckDB a column only once it is asked for, so that unused ones cost nothing."""

    def __init__(self, setting: Setting, frame: "pd.DataFrame") -> None:
        super().__init__(setting)
        levels = [name for name in frame.index.names if name is not None and name not in frame]
        self._frame = frame.reset_index(levels) if levels else frame
        self._shared: dict[str, pd.Series[Any]] = {}  # By their names in SQL.
        self._is_registered = False
        self.columns = [Column(str(name), f"c{i}", "") for i, name in enumerate(self._frame)]

    def expose_every_column(self) -> None:
        for column in list(self.columns):
            self._ready(column)
        self._register()

    def _run(self, query: Callable[[], Fetched]) -> Fetched:
        self._register()
        return super()._run(query)

    def to_pandas(self, columns: Sequence[Column], indices: Any) -> Any:
        return self._frame.iloc[indices, [self.columns.index(column) for column in columns]]

    def time_zone(self, column: Column) -> str | None:
        import pyarrow as pa

        # Arrow has one spelling for the zones of zoneinfo, pytz and dateutil.
        return str(pa.timestamp("s", tz=self._shared[column.sql].dt.tz).tz)

    def _ready(self, column: Column) -> Column:
        import pandas as pd

        if column.type:
            return column
        index = self.columns.index(column)
        values = self._frame.iloc[:, index]
        if isinstance(values.dtype, pd.SparseDtype):
            values = values.sparse.to_dense()  # type: ignore[attr-defined]
        # DuckDB types mixed objects from a sample, and cannot read intervals or periods.
        if values.dtype == "category":
            levels = values.cat.categories
            # Taken from the index, a float32 of 0.7 would be widened to 0.699999988.
            names = [str(name) for name in (levels.to_numpy() if levels.dtype == "f4" else levels)]
            distinct = len(set(names)) == len(names) > 0
            values = values.cat.rename_categories(names) if distinct else values.astype("string")
        elif values.dtype.kind not in "biufM" or str(values.dtype) in _ODD_FLOATS:
            if not isinstance(values.dtype, pd.StringDtype):
                values = values.astype("string")
        elif getattr(values.dtype, "byteorder", "=") == ">":
            values = values.astype(values.to_numpy().dtype.newbyteorder())
        self._shared[column.sql] = values
        self._is_registered = False
        self.columns[index] = column._replace(type=self._type(column, values))
        return self.columns[index]

    def _type(self, column: Column, values: "pd.Series[Any]") -> str:
        dtype = str(values.dtype)
        if dtype not in _TYPES:
            [_TYPES[dtype]] = [c.type for c in self.describe(self.view) if c.name == column.sql]
        return _TYPES[dtype]

    def _array(self, column: Column) -> Any:
        import pyarrow as pa

        return pa.array(self._shared[column.sql], from_pandas=True)

    def _register(self) -> None:
        import pandas as pd

        if self._shared and not self._is_registered:
            names = [column.sql for column in self.columns if column.sql in self._shared]
            shared = {name: self._shared[name].reset_index(drop=True) for name in names}
            self.connection.register(self.view, pd.DataFrame(shared, copy=False))
            self._is_registered = True


class ArrowSource(_FrameSource):
    def __init__(self, setting: Setting, frame: Any) -> None:
        import pyarrow as pa

        super().__init__(setting)
        table = pa.table(frame)
        arrays = [
            # DuckDB has no float16. pandas writes its shortest digits, so 0.7 stays 0.7.
            pa.array(array.to_pandas().astype("string")) if array.type == pa.float16() else array
            for array in table.columns
        ]
        self._table = pa.table(arrays, [f"c{index}" for index in range(len(arrays))])
        self.connection.register(self.view, self._table)
        described = zip(self.describe(self.view), table.column_names, strict=True)
        self.columns = [column._replace(name=name) for column, name in described]

    def time_zone(self, column: Column) -> str | None:
        return getattr(self._table[column.sql].type, "tz", None)

    def _array(self, column: Column) -> Any:
        import pyarrow as pa

        array = self._table[column.sql]
        is_text = array.type in (pa.string(), pa.large_string(), pa.string_view())
        return array if is_text or pa.types.is_primitive(array.type) else None


def as_frame(rows: list[Any]) -> Any:
    """From a dict for each row. A key that a row lacks is a blank."""
    import pandas as pd

    return pd.DataFrame(rows)
