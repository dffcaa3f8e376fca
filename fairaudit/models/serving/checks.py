"""Signs that new data is not written as the training data was. Read on, it would decide wrongly.

Only what a row shows by itself is refused, so that a person fares the same alone as in any batch.
What takes many rows to see is a warning, since those rows may be a true selection of people.
"""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from fairaudit.errors import InputError
from fairaudit.infer.codes import looks_like_code
from fairaudit.models.arrays import Bools, Floats
from fairaudit.models.columns import Categories, is_missing
from fairaudit.models.dataset import Dataset
from fairaudit.models.features.encoding import CategoryCoding, Coding
from fairaudit.models.inputs import SCORE_FEATURE, Inputs
from fairaudit.wording import number_text, quoted

_FEWEST_ROWS = 10  # Fewer say nothing about a column as a whole.
_ANOTHER_SCALE = 10  # A slip of the decimal mark is at least this large.
_NARROW_RANGE = 256  # Numbers within this factor of each other have a floor, as ages have.
_RECODED_SHARE = 0.25  # So many unseen levels, among few known ones, are new spellings.
_FEW_LEVELS = 12
_MOST_BLANK_IDS = 0.05
_ALL_BLANK_BY_CHANCE = 1e-6


class UnlikeTrainingWarning(UserWarning):
    """A column as a whole is unlike the training data, though each row could be decided."""


class MiswrittenWarning(UnlikeTrainingWarning):
    """It is so unlike that the decisions are probably wrong."""


class InputChecks:
    """Compares each batch of new rows with the training data, and at the end all of them."""

    def __init__(self, inputs: Inputs, codings: list[Coding]) -> None:
        self._inputs, self._codings = inputs, codings
        self._rows = 0
        self._blanks: Counter[str] = Counter()
        self._doubts: list[str] = []

    def check(self, people: Dataset) -> Bools:
        """Refuse a row that cannot be read as in training. Returns the rows that hold nothing."""
        inputs = self._inputs
        blanks = {f.name: is_missing(people.columns[f.name]) for f in inputs.features}
        for attribute, groups in zip(inputs.attributes, people.groups.T, strict=True):
            blanks[attribute.column] = groups < 0
        empty = self._empty_rows(people, blanks)
        if empty.any():
            people = people.take(~empty)
        for name in inputs.spans:
            self._refuse_far_numbers(name, np.asarray(people.columns[name]))
        if self._rows < _FEWEST_ROWS <= len(people):
            self._doubts += [*self._other_scales(people), *self._recoded(people)]
        self._rows += len(people)
        self._blanks.update({name: int(mask[~empty].sum()) for name, mask in blanks.items()})
        return empty

    def finish(self) -> None:
        """Warn of each column that, as a whole, is unlike the training data."""
        for name, blanks in self._blanks.items():
            if name == self._inputs.identifier and blanks > _MOST_BLANK_IDS * self._rows:
                self._doubts.append(
                    f"{quoted(name)} is blank on many rows, which all get the same random "
                    "draw. Give each person their own."
                )
            chance = self._inputs.profile(name, self._codings).blank_share ** self._rows
            if blanks == self._rows >= _FEWEST_ROWS and chance < _ALL_BLANK_BY_CHANCE:
                text = (
                    f"{quoted(name)} is blank on all {self._rows:,} rows, as it seldom was in "
                    "training. The model decides by it, so check that it was not lost."
                )
                warnings.warn(text, UnlikeTrainingWarning, stacklevel=2)
        for doubt in self._doubts:
            warnings.warn(doubt, MiswrittenWarning, stacklevel=2)

    def _empty_rows(self, people: Dataset, blanks: dict[str, Bools]) -> Bools:
        if self._inputs.decides_empty_rows(self._codings):
            return np.zeros(len(people), bool)
        return np.asarray(np.all([*blanks.values(), np.isnan(people.score)], axis=0))

    def _refuse_far_numbers(self, name: str, numbers: Floats) -> None:
        low, high = self._inputs.profile(name, self._codings).bounds or (-np.inf, np.inf)
        outside = numbers[(numbers < min(2 * low, low / 2)) | (numbers > max(2 * high, high / 2))]
        has_floor = low >= 1 and high <= _NARROW_RANGE * low
        for number in np.unique(outside).tolist():
            too_large = abs(number) > _ANOTHER_SCALE * max(-low, high)
            too_small = has_floor and 0 < number < low / _ANOTHER_SCALE
            # A code of two digits that is just beyond the training data may well be real.
            is_code = looks_like_code(number) and (number < 0 <= low or abs(number) > 900)
            if too_large or too_small or is_code:
                raise InputError(
                    f"{self._shown(name)} holds {number_text(number)}, but stayed between "
                    f"{low + 0:.4g} and {high:.4g} in training. Check its unit and its decimal "
                    "mark. If it means not recorded, leave the cell empty."
                )

    def _other_scales(self, people: Dataset) -> Iterator[str]:
        for name, (least, greatest) in self._inputs.spans.items():
            sizes = np.abs(np.asarray(people.columns[name]))
            if len(sizes := sizes[sizes > 0]) < _FEWEST_ROWS:
                continue
            usual = np.median(sizes)
            if not least / _ANOTHER_SCALE <= usual <= greatest * _ANOTHER_SCALE:
                yield (
                    f"{self._shown(name)} is about {usual:.4g} here, but ran from {least:.4g} to "
                    f"{greatest:.4g} in training. Check its unit and its decimal mark."
                )

    def _recoded(self, people: Dataset) -> Iterator[str]:
        closed = [c for c in self._codings if isinstance(c, CategoryCoding) and not c.is_open]
        for name, count, known, present in unfamiliar_levels(people, closed):
            renamed = len(present) > 1 and not set(known) <= set(present)
            if renamed and len(known) <= _FEW_LEVELS and count > _RECODED_SHARE * len(people):
                yield (
                    f"{quoted(name)} holds a category that the model does not know on {count:,} "
                    f"of {len(people):,} rows. Code it as it was in training."
                )

    def _shown(self, name: str) -> str:
        return quoted(self._inputs.score if name == SCORE_FEATURE else name)


def unfamiliar_levels(
    people: Dataset, codings: Sequence[Coding]
) -> Iterator[tuple[str, int, list[str], list[str]]]:
    """Yield the name, row count, known and present levels of each column with new levels."""
    for coding in codings:
        values = people.columns.get(coding.column)
        if isinstance(coding, CategoryCoding) and isinstance(values, Categories):
            known, present = list(filter(None, coding.levels)), list(filter(None, values.levels))
            new = ~np.isin(values.levels, ["", *known])
            if known and (count := int(np.count_nonzero(new[values.codes]))):
                yield coding.column, count, known, present
