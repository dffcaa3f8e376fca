"""The features that most lowered each refused person's score, for an adverse action notice.

A feature's contribution is its Shapley value: how far it moves the person's score from that of
the average person in the training data.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairaudit.errors import InputError
from fairaudit.models.arrays import Bools, Floats
from fairaudit.models.columns import Categories
from fairaudit.models.dataset import Dataset
from fairaudit.models.features.encoding import FeatureMatrix, NumberCoding
from fairaudit.models.features.frames import as_matrix, dense
from fairaudit.models.inputs import Inputs
from fairaudit.models.layout import EncodedData, Layout
from fairaudit.models.pipelines import MixesFeaturesError, source_columns
from fairaudit.models.policies import Decider, Plain
from fairaudit.models.scorers import Booster, Constant, FrameScorer, Linear
from fairaudit.models.shapley import tree_contributions
from fairaudit.models.trees import Trees

_DENSE_ROWS = 10_000  # Rows made dense at a time, which bounds memory.
MOST_REASONS = 100  # Far more than any notice lists. Each is a column of the output.
_BLANK = "missing"
_STEPS = (0.5, 1.5, 4)  # Standard deviations. Trees are flat in places, and may turn.


def reason_columns(count: int) -> list[str]:
    """The names of the columns that hold this many reasons."""
    if not (isinstance(count, int | np.integer) and 1 <= count <= MOST_REASONS):
        raise InputError(f"The number of reasons is from 1 to {MOST_REASONS}, not {count!r}.")
    return [f"fair_reason_{number}" for number in range(1, count + 1)]


class Reasons:
    """Explains one model's decisions. Raises InputError for a model that has no reasons."""

    def __init__(self, inputs: Inputs, decider: Decider) -> None:
        if cause := _why_none(decider):
            raise _no_reasons(cause)
        self._decider = decider
        self.names = [coding.column for coding in decider.layout.codings]
        self._attributes = inputs.attributes
        if decider.layout.aware:
            self.names += [attribute.column for attribute in inputs.attributes]
        if isinstance(decider.scorer, FrameScorer):
            self._sources = _trace_columns(decider.scorer, self.names, len(decider.layout.codings))

    def contributions(self, people: Dataset) -> Floats:
        """A column for each of `names`: in log odds, or for a forest in probability."""
        layout, scorer = self._decider.layout, self._decider.scorer
        X = EncodedData(people, layout).X
        if isinstance(scorer, FrameScorer):
            return self._frame_contributions(scorer, X)
        if isinstance(scorer, Linear):
            return _linear_contributions(scorer, X, layout)
        if isinstance(scorer, Trees):
            return tree_contributions(scorer, X.compact)
        assert isinstance(scorer, Booster)
        return scorer.native.contributions(X.compact)

    def of_refused(self, people: Dataset, refused: Bools, count: int) -> list[pa.Array]:
        """`count` columns, the most harmful feature first, and null for the others."""
        people, chosen = people.take(refused), np.full((refused.sum(), count), -1)
        if refused.any():
            contributions = self.contributions(people)
            # A feature that the model ignores is never a reason.
            contributions = np.where(contributions == 0, np.inf, contributions)
            order = np.argsort(contributions, axis=1, kind="stable")[:, :count]
            is_reason = np.take_along_axis(contributions, order, axis=1) < 0
            # Under a high cutoff nothing need be below average, yet a refusal needs a reason.
            is_reason[:, 0] = np.isfinite(contributions).any(axis=1)
            chosen[:, : order.shape[1]] = np.where(is_reason, order, -1)
        texts, places = [pa.nulls(1, pa.string())], np.zeros((len(refused), count), int)
        for index in np.unique(chosen[chosen >= 0]):
            rows, ranks = np.nonzero(chosen == index)
            places[np.flatnonzero(refused)[rows], ranks] = sum(map(len, texts)) + np.arange(
                len(rows)
            )
            facts = self._facts(people.take(rows), index)
            texts.append(pc.binary_join_element_wise(self.names[index], facts, ": "))
        every = pa.concat_arrays(texts)
        return [every.take(column) for column in places.T]

    def _facts(self, people: Dataset, index: int) -> pa.Array:
        """Each person's value of one feature and, for a number, whether it is too high or low."""
        codings = self._decider.layout.codings
        if index >= len(codings):
            codes = people.groups[:, index - len(codings)]
            groups = [*self._attributes[index - len(codings)].names, _BLANK]
            return pa.array(groups).take(np.where(codes < 0, len(groups) - 1, codes))
        coding, values = codings[index], people.columns[self.names[index]]
        if isinstance(values, Categories):
            levels = [values.spellings.get(key, key).strip() or _BLANK for key in values.levels]
            return pa.array(levels).take(values.codes)
        assert isinstance(coding, NumberCoding)
        sides = pa.array(["low", "high"]).take(self._is_too_high(people, coding) * 1)
        numbers = pa.array(values, from_pandas=True).cast(pa.string())
        return pc.binary_join_element_wise(sides, numbers, ", ").fill_null(_BLANK)

    def _is_too_high(self, people: Dataset, coding: NumberCoding) -> Bools:
        """Whether less would help more than more would. Failing that, if it is above average."""
        values, layout = np.asarray(people.columns[coding.column]), self._decider.layout

        def score(moved: Floats) -> Floats:
            changed = replace(people, columns=people.columns | {coding.column: moved})
            return self._decider.scorer.predict_proba(EncodedData(changed, layout).X)

        with_less, with_more = (
            np.max([score(values + way * step * abs(coding.scale)) for step in _STEPS], axis=0)
            for way in (-1, 1)
        )
        return np.where(with_less == with_more, values > coding.mean, with_less > with_more)

    def _frame_contributions(self, scorer: FrameScorer, X: FeatureMatrix) -> Floats:
        """Contributions for the user's DataFrame, summed over the columns made of each feature."""
        contributions = np.zeros((len(X), len(self.names) + 1))
        for start in range(0, len(X), _DENSE_ROWS):
            rows = np.arange(start, min(start + _DENSE_ROWS, len(X)))
            frame, model = scorer.frame(X.take(rows)), scorer.model
            matrix = as_matrix(scorer.steps.estimator.transform(frame) if scorer.steps else frame)
            if isinstance(model, Linear):
                by_column = (dense(matrix) - scorer.means) * model.slopes
            elif isinstance(model, Trees):
                by_column = tree_contributions(model, model.rounded(dense(matrix)))
            else:
                assert isinstance(model, Booster)
                by_column = model.native.contributions(matrix)
            for index, column in zip(self._sources, by_column.T, strict=True):
                contributions[rows, index] += column
        return contributions[:, :-1]


def _no_reasons(cause: str) -> InputError:
    return InputError(
        f"This model has no reasons to give: {cause}. Reasons need one logistic regression, "
        "forest or booster that decides by a cutoff on its own score."
    )


def _trace_columns(scorer: FrameScorer, names: list[str], features: int) -> list[int]:
    """For each column that the last step reads, the index of its feature in `names`.

    The attributes follow the `features`. A column that is the same for everyone goes past the end.
    """
    by_name = {name: index for index, name in enumerate(names[:features])}
    indices = [
        by_name.get(c.name, len(names)) if c.attribute is None else features + c.attribute
        for c in scorer.columns
    ]
    try:
        return source_columns(scorer.steps.estimator if scorer.steps else None, indices)
    except MixesFeaturesError as error:
        raise _no_reasons(str(error)) from error


def _why_none(decider: Decider) -> str | None:
    if decider.layout.reads_score:
        return "it adjusts another model's output, and cannot see what lies behind that"
    if decider.policy.is_randomized:
        return "it decides by a random draw"
    if decider.repair or not isinstance(decider.policy, Plain):
        return "it adjusts each person's score for their group, which no feature accounts for"
    if isinstance(decider.scorer, Constant):
        return "it gives everyone the same score"
    scorer = decider.scorer
    model = scorer.model if isinstance(scorer, FrameScorer) else scorer
    if not isinstance(model, Linear | Trees | Booster):
        return "its estimator does not divide its score among the features"
    return None


def _linear_contributions(linear: Linear, X: FeatureMatrix, layout: Layout) -> Floats:
    """Each term of the logit, less its mean in training."""
    contributions = np.empty(X.values.shape)
    slopes = np.split(np.array(linear.slopes), X.starts[1:])
    for index, slope in enumerate(slopes):
        coding = layout.codings[index] if index < len(layout.codings) else None
        if isinstance(coding, NumberCoding):
            mean = slope[-1] * coding.missing_share  # Standardised numbers have a mean of 0.
        else:
            # Groups, and the levels of a model saved before shares were stored, count alike.
            mean = np.average(slope, weights=coding.shares if coding and coding.shares else None)
        contributions[:, index] = slope[X.slots[:, index]] * X.values[:, index] - mean
    return contributions
