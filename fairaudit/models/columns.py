"""Feature columns as numbers or as categories."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from fairaudit.io.source import Column, Source
from fairaudit.models.arrays import Bools, Floats, Ints
from fairaudit.people.cells.numbers import NumberReader
from fairaudit.values import BLANK_MARKERS, outcome_key
from fairaudit.wording import number_text

# A text column is a number if this share of its cells are numbers. A single word, such as
# "Exempt", may be more common than that.
_NUMERIC_SHARE = 0.9
_NUMERIC_SHARE_BESIDE_ONE_WORD = 0.3
_MISSING = BLANK_MARKERS - {"none"}  # As a level, "none" says that there is none.


class Categories(NamedTuple):
    """`codes` index `levels`, which are sorted keys. The level "" is missing."""

    codes: Ints
    levels: list[str]
    spellings: Mapping[str, str] = {}  # Of the levels, as the file has them.

    def take(self, rows: Any) -> "Categories":
        return self._replace(codes=self.codes[rows])

    def hashed(self) -> "Categories":
        """Replace each level by its hash, so that a model can match it without storing it."""
        keys = {
            key: key and blake2b(key.encode(), digest_size=8).hexdigest() for key in self.levels
        }
        spellings = {keys[level]: cell for level, cell in self.spellings.items()}
        return Categories(self.codes, list(keys.values()), spellings)


Values = Floats | Categories


def take(values: Values, rows: Any) -> Values:
    return values.take(rows) if isinstance(values, Categories) else values[rows]


class Feature(Struct, frozen=True):
    """How a feature's cells are read. It is stored with the model."""

    name: str
    is_number: bool
    holds_words: bool = False  # A number with a few words ("Exempt"), which count as missing.
    unknown: list[str] = []  # Values that count as missing too.
    is_hashed: bool = False  # Its levels could be people's names.


def describe_features(
    source: Source,
    numbers: NumberReader,
    columns: list[Column],
    like: Mapping[str, Feature] | None = None,
) -> dict[Column, Feature]:
    """Decide which columns are numbers. With `like`, check them against those features."""
    expected = {source.column(name): feature for name, feature in (like or {}).items()}

    def described(column: Column, is_number: bool, holds_words: bool = False) -> Feature:
        unknowns = numbers.unknowns(column)
        unknown = sorted(unknowns.listed if is_number else unknowns.keys)
        return Feature(column.name, is_number, holds_words, unknown)

    features = {c: expected.get(c) or described(c, c.is_number) for c in columns}
    wanted = [c for c in columns if (features[c].is_number if like else c.type == "VARCHAR")]
    texts = [column for column in wanted if not column.is_number]
    for column, (parsed, words, first_word, last_word) in numbers.tally(texts).items():
        if like and words and (not features[column].holds_words or words > max(4 * parsed, 9)):
            raise numbers.refuse_text(column)
        least = _NUMERIC_SHARE if first_word != last_word else _NUMERIC_SHARE_BESIDE_ONE_WORD
        if not like and parsed and parsed >= least * (parsed + words):
            features[column] = described(column, True, words > 0)
    return features


def feature_sql(feature: Feature, column: Column, numbers: NumberReader) -> str:
    return numbers.sql(column) if feature.is_number else column.as_text()


def feature_values(feature: Feature, array: pa.ChunkedArray | pa.Array) -> Values:
    if feature.is_number:
        return as_numbers(array)
    values = as_categories(array, feature.unknown)
    return values.hashed() if feature.is_hashed else values


def as_numbers(array: pa.ChunkedArray | pa.Array) -> Floats:
    numbers = np.asarray(array.to_numpy(zero_copy_only=False), dtype=float)
    return np.where(np.isfinite(numbers), numbers, np.nan)


@lru_cache(maxsize=256)
def blank_keys(*unknown: str) -> frozenset[str]:
    """The keys of the text cells that count as missing, given a feature's `unknown`."""
    return _MISSING | set(map(outcome_key, unknown))


def as_categories(array: pa.ChunkedArray | pa.Array, unknown: Sequence[str] = ()) -> Categories:
    missing = blank_keys(*unknown)
    cells, inverse = _distinct_cells(array)
    keys = {cell: outcome_key(cell or "") for cell in cells}
    level_of = {cell: "" if key in missing else key for cell, key in keys.items()}
    levels = sorted(set(level_of.values()))
    code_of = {level: code for code, level in enumerate(levels)}
    spellings = {level: cell for cell, level in reversed(level_of.items()) if level}
    codes = np.array([code_of[level_of[cell]] for cell in cells], np.int32)
    return Categories(codes[inverse], levels, spellings)


def as_levels(values: Values) -> Categories:
    """Convert to categories, with a level for each distinct number."""
    if isinstance(values, Categories):
        return values
    numbers, codes = np.unique(values, return_inverse=True)
    return Categories(codes, ["" if np.isnan(n) else number_text(n) for n in numbers])


def is_missing(values: Values) -> Bools:
    if isinstance(values, Categories):
        return np.asarray(np.array([not level for level in values.levels])[values.codes])
    return np.asarray(np.isnan(values))


def looked_up(array: pa.ChunkedArray | pa.Array, meaning: Callable[[Any], int]) -> Ints:
    """Map each cell to a code, calling `meaning` once for each distinct cell."""
    cells, inverse = _distinct_cells(array)
    meanings: Ints = np.array([meaning(cell) for cell in cells], np.int32)[inverse]
    return meanings


def _distinct_cells(array: pa.ChunkedArray | pa.Array) -> tuple[list[Any], Ints]:
    """The distinct cells in order of appearance, and each row's index among them."""
    encoded = pc.dictionary_encode(array, null_encoding="encode")
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
