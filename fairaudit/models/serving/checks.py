"""Signs that new data is not written as the training data was. Read on, it would decide wrongly."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairaudit.errors import InputError
from fairaudit.models.columns import Categories, is_missing
from fairaudit.models.dataset import Dataset
from fairaudit.models.encoding import CategoryCoding, Coding
from fairaudit.models.serving.inputs import SCORE_FEATURE, Inputs
from fairaudit.wording import listing, quoted

_FEWEST_ROWS = 10  # One odd person is no sign.
_ANOTHER_SCALE = 10
_RECODED_SHARE = 0.25
_FEW_LEVELS = 12
_MOST_BLANK_IDS = 0.05


def refuse_unlike_training(people: Dataset, inputs: Inputs, codings: list[Coding]) -> None:
    if len(people) < _FEWEST_ROWS:
        return
    for name, (least, greatest) in inputs.spans.items():
        sizes = np.abs(np.asarray(people.columns[name]))
        usual = (
            np.median(sizes[sizes > 0]) if np.count_nonzero(sizes > 0) >= _FEWEST_ROWS else least
        )
        if not least / _ANOTHER_SCALE <= usual <= greatest * _ANOTHER_SCALE:
            raise InputError(
                f"{quoted(inputs.score if name == SCORE_FEATURE else name)} is about {usual:.4g} "
                f"here, but ran from {least:.4g} to {greatest:.4g} in training. Check its unit "
                "and its decimal mark."
            )
    closed = [own for own in codings if isinstance(own, CategoryCoding) and not own.is_open]
    for name, count, known, found in unfamiliar_levels(people, closed):
        renamed = len(found) > 1 and not set(known) <= set(found)
        if renamed and len(known) <= _FEW_LEVELS and count > _RECODED_SHARE * len(people):
            raise InputError(
                f"Column {quoted(name)} holds {listing(found, 6)}, but the model was trained on "
                f"{listing(known, 6)}. Code it as it was in training."
            )
    if inputs.identifier and is_missing(people.columns[inputs.identifier]).mean() > _MOST_BLANK_IDS:
        raise InputError(
            f"{quoted(inputs.identifier)} is blank on many rows, which would all draw the same "
            "lot. Give each person their own."
        )


def unfamiliar_levels(
    people: Dataset, codings: Sequence[Coding]
) -> Iterator[tuple[str, int, list[str], list[str]]]:
    """For each column with levels that the model lacks: its name, their rows, and both lists."""
    for coding in codings:
        values = people.columns.get(coding.column)
        if isinstance(coding, CategoryCoding) and isinstance(values, Categories):
            known, found = ([level for level in own.levels if level] for own in (coding, values))
            new = ~np.isin(values.levels, ["", *known])
            if known and (count := int(np.count_nonzero(new[values.codes]))):
                yield coding.column, count, known, found
