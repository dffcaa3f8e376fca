"""Rebuilds the user's own DataFrame for their estimator: its names, dtypes and spellings.

Training and `apply` both build it from interpreted rows, so a file that spells a value in another
letter case still gets the same decision.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from fairaudit.models.arrays import Floats
from fairaudit.models.columns import Categories, as_levels
from fairaudit.models.dataset import Dataset

Scalar = bool | int | float | str | None
Labels = tuple[Scalar, Scalar] | None  # A FairClassifier's unfavorable and favorable class.


class FrameColumn(Struct, frozen=True, omit_defaults=True):
    """How one column looked in the user's data. It is stored with the model."""

    name: str
    dtype: str  # As pandas names it.
    typical: Scalar  # Every row holds this where the model must do without the column.
    # The user's cell for each level, or for each number that they hold as text. "" is missing.
    cells: dict[str, Scalar] = {}
    other: Scalar = None  # Stands for any other level. With None, a level keeps its spelling.
    categories: list[Scalar] = []  # Of the dtype "category".
    ordered: bool = False
    fills_blanks: bool = False  # With `typical`, for an estimator that has never met one.
    attribute: int | None = None  # The index of a protected attribute; `cells` is then by group.
    has_number_as_name: bool = False

    @property
    def is_number(self) -> bool:
        return self.dtype.lower().startswith(("int", "uint", "float", "bool"))

    def values(self, people: Dataset, features: Collection[str]) -> Any:
        """The column for these people, as an array of its dtype."""
        if self.attribute is not None:
            groups, inverse = np.unique(people.groups[:, self.attribute], return_inverse=True)
            return self.as_array([self.cells.get(str(group)) for group in groups]).take(inverse)
        if self.name not in features:
            return self.as_array([self.typical]).take(np.zeros(len(people), int))
        column = people.columns[self.name]
        if isinstance(column, Categories):
            cells = [self.cell_of(level, column) for level in column.levels]
            return self.as_array(cells).take(column.codes)
        if self.fills_blanks and not isinstance(self.typical, str):
            column = np.where(np.isnan(column), np.array(self.typical, float), column)
        if not isinstance(self.typical, str):
            return _numbers(column, self.dtype)
        codes, keys, _ = as_levels(column)
        return self.as_array([self.cells.get(key, key or None) for key in keys]).take(codes)

    def cell_of(self, level: str, values: Categories) -> Scalar:
        """The cell that the estimator gets for one of the levels of `values`."""
        if level in self.cells or not level:
            return self.cells.get(level)
        if self.other is not None or self.dtype in ("bool", "boolean"):
            return self.other
        return values.spellings.get(level, level)

    def as_array(self, cells: list[Scalar]) -> Any:
        """These cells in the column's dtype."""
        import pandas as pd

        if self.dtype == "category":
            cells = [cell if cell in self.categories else None for cell in cells]
        if self.fills_blanks:
            cells = [self.typical if cell is None else cell for cell in cells]
        if self.dtype == "category":
            return pd.Categorical(np.array(cells, object), self.categories, self.ordered)
        if self.dtype.lower().startswith(("int", "uint", "float")):
            return _numbers(np.array(cells, float), self.dtype)
        # numpy's booleans have no blank, and before pandas 3 neither had "str".
        lacks_blank = self.dtype == "bool" and None in cells
        objects = pd.Series([np.nan if cell is None else cell for cell in cells], dtype=object)
        if lacks_blank or self.dtype == "object":
            return objects.to_numpy()
        return objects.astype(pd.api.types.pandas_dtype(self.dtype)).where(objects.notna()).array


def _numbers(numbers: Floats, dtype: str) -> Any:
    """Cast to the dtype, or keep floats if it cannot hold them, as with blanks among integers."""
    import pandas as pd

    try:
        with np.errstate(invalid="ignore"):
            typed = pd.Series(numbers).astype(pd.api.types.pandas_dtype(dtype))
    except (ValueError, TypeError):
        return numbers
    same = np.array_equal(typed.to_numpy(float, na_value=np.nan), numbers, equal_nan=True)
    return typed.array if same or typed.dtype.kind == "f" else numbers


def build_frame(columns: Sequence[FrameColumn], people: Dataset, features: Collection[str]) -> Any:
    """Build the estimator's DataFrame. Columns that are not among `features` are constant."""
    return frame_of(columns, [column.values(people, features) for column in columns])


def frame_of(columns: Sequence[FrameColumn], arrays: Sequence[Any]) -> Any:
    """A DataFrame with an array for each column, under the user's own names."""
    import pandas as pd

    series = {}
    for column, values in zip(columns, arrays, strict=True):
        name = int(column.name) if column.has_number_as_name else column.name
        series[name] = pd.Series(values, dtype=values.dtype, copy=False)  # Objects stay objects.
    return pd.DataFrame(series)


def has_categories(table: Any) -> bool:
    """Whether it is a DataFrame with a column of the dtype "category"."""
    return any(str(dtype) == "category" for dtype in getattr(table, "dtypes", []))


def as_matrix(table: Any) -> Any:
    """A frame or a transformer's output as floats, with each category as its code.

    A sparse matrix stays sparse, since XGBoost reads its absent cells as missing.
    """
    import pandas as pd
    from scipy.sparse import csr_matrix, issparse

    if issparse(table):
        return csr_matrix(table, dtype=float)
    if not isinstance(table, pd.DataFrame):
        return np.asarray(table, float)
    matrix = np.empty(table.shape)
    for index, (_, column) in enumerate(table.items()):
        if column.dtype == "category":
            column = column.cat.codes.where(column.notna())
        matrix[:, index] = column.to_numpy(float, na_value=np.nan)
    return matrix


def dense(matrix: Any) -> Floats:
    return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
