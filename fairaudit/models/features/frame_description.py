"""Describes the user's own columns and labels, so that `frames` can rebuild them."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from fairaudit.io.source import Source
from fairaudit.models.columns import Categories, Values, as_levels, is_missing
from fairaudit.models.dataset import Dataset
from fairaudit.models.features.frames import FrameColumn, Scalar
from fairaudit.models.features.privacy import SHARED_ROWS, nameable_levels, stand_ins
from fairaudit.values import BLANK_MARKERS

RARE = "(rare)"
_FEW_NUMBERS = 20  # With no more distinct numbers, a column may hold codes, which have no mean.
_READ_AS_TEXT = ("?", "-", ".", "\\n")  # The markers of a blank that pandas.read_csv keeps.


def users_frame(source: Source, names: Sequence[str], people: Dataset) -> pd.DataFrame:
    """These people's cells as the user has them or, from a text file, as pandas would read them."""
    frame: pd.DataFrame = source.to_pandas([source.column(name) for name in names], people.row)
    frame = frame.reset_index(drop=True)
    if source.files and not source.is_parquet:
        for label, name in zip(list(frame), names, strict=True):
            frame[label] = _typed(frame[label], people.columns.get(name))
    return frame


def _typed(cells: pd.Series, read: Values | None) -> pd.Series:
    if isinstance(read, np.ndarray):
        numbers = pd.Series(read)
        return (
            numbers.astype("int64")
            if (read % 1 == 0).all() and (abs(read) < 2**53).all()
            else numbers
        )
    if not pd.api.types.is_string_dtype(cells.dropna()):
        return cells
    words = cells.str.strip().str.lower()
    if words.isin(["true", "false"]).all():
        return words == "true"
    cells = cells.mask(words.isin(BLANK_MARKERS - {*_READ_AS_TEXT, "none"}))
    numbers = pd.to_numeric(cells, errors="coerce")
    return numbers if read is None and numbers.count() == cells.count() else cells


def label_coding(cells: pd.Series, people: Dataset) -> tuple[Scalar, Scalar]:
    """The user's unfavorable and favorable label. Where either has several values, 0 and 1."""
    unfavorable, favorable = (cells[people.label == state].unique() for state in (0, 1))
    if len(unfavorable) == len(favorable) == 1 and not cells.isna().any():
        return plain_cell(unfavorable[0]), plain_cell(favorable[0])
    return 0, 1


def describe_column(cells: pd.Series, people: Dataset, aware: bool) -> FrameColumn:
    """Record a column's dtype and all its levels. `cells` has a row for each of `people`."""
    name, attributes = str(cells.name), [attribute.name for attribute in people.attributes]
    column = FrameColumn(
        name, str(cells.dtype), _typical(cells), has_number_as_name=isinstance(cells.name, int)
    )
    if cells.dtype == "category":
        categories = list(map(plain_cell, cells.cat.categories))
        column = structs.replace(column, categories=categories, ordered=bool(cells.cat.ordered))
    read = people.columns.get(name)
    if aware and name in attributes:
        index = attributes.index(name)
        groups = people.groups[:, index]
        by_group = {
            str(group): _typical(cells[groups == group]) for group in np.unique(groups[groups >= 0])
        }
        return structs.replace(column, attribute=index, cells=by_group)
    if read is None or not (isinstance(read, Categories) or isinstance(column.typical, str)):
        return column
    levels = as_levels(read)
    # A level takes its commonest spelling.
    pairs = pd.DataFrame({"level": levels.codes, "cell": cells.astype(object)})
    commonest = pairs.value_counts(dropna=False).reset_index().drop_duplicates("level")
    spelled = zip(commonest["level"], commonest["cell"], strict=True)
    return structs.replace(
        column, cells={levels.levels[n]: plain_cell(cell) for n, cell in spelled}
    )


def with_blanks_filled(column: FrameColumn, people: Dataset) -> FrameColumn:
    """Set the column to fill blanks with its typical cell, unless training had blanks there."""
    if column.attribute is not None:
        had_blanks = bool((people.groups[:, column.attribute] < 0).any())
    else:
        read = people.columns.get(column.name)
        had_blanks = (
            read is not None and bool(is_missing(read).any()) and column.cells.get("") is None
        )
    return structs.replace(column, fills_blanks=not had_blanks)


def without_rare_levels(
    column: FrameColumn, people: Dataset, features: Collection[str], stated: Collection[Any]
) -> FrameColumn:
    """Pool rare levels, since a saved estimator lists its levels and one could name a person.

    Those that its parameters have `stated` are the user's own words, and stay.
    """
    if column.attribute is not None or column.name not in features:
        shown = [column.typical, *(column.cells.values() if column.attribute is not None else [])]
        categories = [cell for cell in column.categories if cell in shown]
        cells = column.cells if column.attribute is not None else {}
        return structs.replace(column, cells=cells, categories=categories)
    if not column.cells:
        return column
    read = people.columns[column.name]
    levels = as_levels(read)
    is_kept = nameable_levels(levels) | [column.cells.get(key) in stated for key in levels.levels]
    kept = {level for level, keep in zip(levels.levels, is_kept, strict=True) if keep or not level}
    cells = {level: cell for level, cell in column.cells.items() if level in kept}
    rare_rows = np.count_nonzero(~is_kept[levels.codes] & ~is_missing(levels))
    other = None
    if rare_rows and isinstance(read, Categories):
        # A level of their own needs enough rows to turn up in every fold.
        is_level = rare_rows >= SHARED_ROWS and isinstance(column.typical, str)
        other = RARE if is_level and not column.ordered else column.typical
    categories = [cell for cell in column.categories if cell in stated or cell in cells.values()]
    if column.dtype == "category" and other is not None and other not in categories:
        categories.append(other)
    return structs.replace(column, cells=cells, other=other, categories=categories)


def without_names(column: FrameColumn, stated: Collection[Any]) -> FrameColumn:
    """Replace each text that could be a name by a stand-in, so that no saved model lists it."""
    cells = {column.typical, *(cell for level, cell in column.cells.items() if level)}
    texts = (cell for cell in cells - {RARE, *stated} if isinstance(cell, str))
    new: dict[Any, str] = stand_ins(texts)
    return structs.replace(
        column,
        typical=new.get(column.typical, column.typical),
        cells={level: new.get(cell, cell) for level, cell in column.cells.items()},
        other=new.get(column.other, column.other),
        categories=[new.get(cell, cell) for cell in column.categories],
    )


def _typical(cells: pd.Series) -> Scalar:
    """A typical cell that identifies nobody: the commonest one, or a rounded mean."""
    counts = cells.value_counts()
    is_shared = bool(len(counts) and counts.iloc[0] >= SHARED_ROWS)
    if cells.dtype.kind == "M":
        return "2000-01-01"
    if cells.dtype.kind in "iuf" and not (is_shared and len(counts) <= _FEW_NUMBERS):
        numbers = cells.to_numpy(float, na_value=np.nan)
        finite = numbers[np.isfinite(numbers)]
        mean = float(f"{finite.mean():.3g}") if len(finite) else 0.0
        return mean if cells.dtype.kind == "f" else round(mean)
    return plain_cell(counts.index[0]) if is_shared or cells.dtype.kind == "b" else RARE


def plain_cell(value: Any) -> Scalar:
    """The value as JSON can hold it."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, bool | int | float | str) else str(value)
