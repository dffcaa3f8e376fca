"""A pandas DataFrame."""

from typing import TYPE_CHECKING

from fairaudit.data.source import Column, Source
from fairaudit.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


class FrameSource(Source):
    """Hands DuckDB a column only once it is asked for, so that unused ones cost nothing."""

    def __init__(self, frame: "pd.DataFrame") -> None:
        if not hasattr(frame, "iloc") or not hasattr(frame, "columns"):
            raise InputError(f"Data must be a path or a DataFrame, not a {type(frame).__name__}.")
        super().__init__("the DataFrame")
        self._frame = frame
        self._shared = frame.iloc[:, :0].reset_index(drop=True)
        self.columns = [Column(str(name), f"c{i}", "") for i, name in enumerate(frame.columns)]

    def column(self, name: str) -> Column:
        column = super().column(name)
        if column.type:
            return column
        place = self.columns.index(column)
        values = self._frame.iloc[:, place].reset_index(drop=True)
        # DuckDB types mixed objects from a sample, and cannot read intervals or periods.
        if values.dtype == "category":
            values = values.cat.rename_categories([str(c) for c in values.cat.categories])
        elif values.dtype.kind not in "biufM":
            values = values.astype("string")
        self._shared[column.sql] = values
        self.connection.register("people", self._shared)
        self.columns[place] = column._replace(type=self.describe("people")[-1].type)
        return self.columns[place]
