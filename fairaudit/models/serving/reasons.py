"""The features that most lowered each refused person's score, for an adverse action notice.

A feature's contribution is its Shapley value: how far it moves the person's score from that of
the average person in the training data.
"""

import numpy as np
import pyarrow as pa

from fairaudit.errors import InputError
from fairaudit.models.arrays import Bools, Floats
from fairaudit.models.dataset import Dataset
from fairaudit.models.encoding import FeatureMatrix, NumberCoding
from fairaudit.models.frames import as_matrix
from fairaudit.models.layout import EncodedData, Layout
from fairaudit.models.policies import Decider, Plain
from fairaudit.models.scorers import Booster, Constant, FrameScorer, Linear
from fairaudit.models.serving.inputs import Inputs
from fairaudit.models.shapley import tree_contributions
from fairaudit.models.trees import Trees

MOST_REASONS = 100  # Far more than any notice lists. Each is a column of the output.


def reason_columns(count: int) -> list[str]:
    """The names of the columns that hold this many reasons."""
    if not (isinstance(count, int | np.integer) and 1 <= count <= MOST_REASONS):
        raise InputError(f"The number of reasons is from 1 to {MOST_REASONS}, not {count!r}.")
    return [f"fair_reason_{number}" for number in range(1, count + 1)]


class Reasons:
    """Explains one model's decisions. Raises InputError for a model that has no reasons."""

    def __init__(self, inputs: Inputs, decider: Decider) -> None:
        if cause := _why_none(decider):
            raise InputError(
                f"This model has no reasons to give: {cause}. Reasons need one logistic "
                "regression, forest or booster that decides by a cutoff on its own score."
            )
        self._decider = decider
        self.names = [coding.column for coding in decider.layout.codings]
        if decider.layout.aware:
            self.names += [attribute.column for attribute in inputs.attributes]

    def contributions(self, people: Dataset) -> Floats:
        """A column for each of `names`: in log odds, or for a forest in probability."""
        layout, scorer = self._decider.layout, self._decider.scorer
        X = EncodedData(people, layout).X
        if isinstance(scorer, FrameScorer):
            return self._of_own_columns(scorer, X)
        if isinstance(scorer, Linear):
            return _linear_contributions(scorer, X, layout)
        if isinstance(scorer, Trees):
            return tree_contributions(scorer, X.compact)
        assert isinstance(scorer, Booster)
        return scorer.native.contributions(X.compact)

    def _of_own_columns(self, scorer: FrameScorer, X: FeatureMatrix) -> Floats:
        model, matrix = scorer.model, as_matrix(scorer.frame(X))
        names = [column.name for column in scorer.columns]
        if isinstance(model, Linear):
            codings = self._decider.layout.codings
            means = {own.column: own.mean for own in codings if isinstance(own, NumberCoding)}
            usual = [means.get(column.name, column.typical) for column in scorer.columns]
            each = (matrix - np.array(usual, float)) * model.slopes
        elif isinstance(model, Trees):
            each = tree_contributions(model, model.rounded(matrix))
        else:
            assert isinstance(model, Booster)
            each = model.native.contributions(matrix)
        return np.asarray(each[:, [names.index(name) for name in self.names]])

    def of_refused(self, people: Dataset, refused: Bools, count: int) -> list[pa.Array]:
        """`count` columns of feature names, the most harmful first, and null for the others."""
        chosen = np.full((len(people), count), -1)
        if refused.any():
            contributions = self.contributions(people.take(refused))
            # A feature that the model ignores is never a reason.
            contributions = np.where(contributions == 0, np.inf, contributions)
            order = np.argsort(contributions, axis=1, kind="stable")[:, :count]
            is_reason = np.take_along_axis(contributions, order, axis=1) < 0
            # Under a high cutoff nothing need be below average, yet a refusal needs a reason.
            is_reason[:, 0] = np.isfinite(contributions).any(axis=1)
            chosen[refused, : order.shape[1]] = np.where(is_reason, order, -1)
        names = pa.array(self.names, pa.string())
        return [names.take(pa.array(places, mask=places < 0)) for places in chosen.T]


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
    model = scorer.model if isinstance(scorer, FrameScorer) and not scorer.steps else scorer
    if not isinstance(model, Linear | Trees | Booster):
        return "its estimator does not divide its score among the features"
    return None


def _linear_contributions(linear: Linear, X: FeatureMatrix, layout: Layout) -> Floats:
    """Each term of the logit, less its mean in training."""
    contributions = np.empty(X.values.shape)
    slopes = np.split(np.array(linear.slopes), np.cumsum(X.widths)[:-1])
    for place, own in enumerate(slopes):
        coding = layout.codings[place] if place < len(layout.codings) else None
        if isinstance(coding, NumberCoding):
            mean = own[-1] * coding.missing_share  # Standardised numbers have a mean of 0.
        else:
            # Groups, and the levels of a model saved before shares were stored, count alike.
            mean = np.average(own, weights=coding.shares if coding and coding.shares else None)
        contributions[:, place] = own[X.slots[:, place]] * X.values[:, place] - mean
    return contributions
