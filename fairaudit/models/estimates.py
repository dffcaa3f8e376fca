"""A model's probabilities of the label and of each cell, computed when first asked for."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, Protocol

import numpy as np

from fairaudit.models.arrays import Bools, Floats, divided
from fairaudit.models.features.encoding import FeatureMatrix
from fairaudit.models.layout import EncodedData
from fairaudit.models.scorers import Scorer
from fairaudit.models.threads import once

Basis = Literal["cell", "cell and label"]


class Predictors(Protocol):
    """Holds the fitted models that estimates come from: a `Training` or a `Decider`."""

    @property
    def scorer(self) -> Scorer: ...
    @property
    def cell_scorers(self) -> list[Scorer | None]: ...
    @property
    def cell_scorers_by_label(self) -> list[Scorer | None]: ...


# Fitted models, a mask of the rows that they were not fitted on, and those rows.
Fold = tuple[Predictors, Bools, EncodedData]


class Estimates:
    """Probabilities of the label and of each cell, for each row."""

    def __init__(self, encoded: EncodedData, models: Predictors | Sequence[Fold]) -> None:
        """With folds as `models`, each row's estimates come from models that never saw it."""
        self.encoded = encoded
        self._models = models

    @once
    def score(self) -> Floats:
        """P(favorable | x)."""
        return self._predict(lambda models, encoded: models.scorer.predict_proba(encoded.X))

    @once
    def membership(self) -> Floats:
        """P(cell | x), a column for each cell. Exact where the attribute may be used."""
        return self._cell_probabilities(None)

    @once
    def joint(self) -> Floats:
        """P(cell, label | x): every cell with the unfavorable label, then with the favorable."""
        score = self.score[:, None]
        return np.hstack(
            [(1 - score) * self._cell_probabilities(0), score * self._cell_probabilities(1)]
        )

    def basis(self, kind: Basis) -> Floats:
        """The columns whose weighted sum a policy adds to the score."""
        return self.membership if kind == "cell" else self.joint

    def score_in(self, cell: int) -> Floats:
        """The scores had everyone belonged to this cell."""

        def score(models: Predictors, encoded: EncodedData) -> Floats:
            people, layout = encoded.people, encoded.layout
            moved = replace(people, groups=layout.cells.groups(np.full(len(people), cell)))
            return models.scorer.predict_proba(EncodedData(moved, layout).X)

        return self._predict(score)

    def _cell_probabilities(self, label: int | None) -> Floats:
        def probabilities(models: Predictors, encoded: EncodedData) -> Floats:
            X = encoded.blind_X
            if label is None:
                return cell_probabilities(models.cell_scorers, X)
            return cell_probabilities(models.cell_scorers_by_label, X.with_category(label, 2))

        if self.encoded.layout.aware:
            return np.asarray(np.eye(self.encoded.layout.cells.size)[self.encoded.cell])
        return self._predict(probabilities)

    def _predict(self, predict: Callable[[Predictors, EncodedData], Floats]) -> Floats:
        if not isinstance(self._models, Sequence):
            return predict(self._models, self.encoded)
        return in_row_order([(rows, predict(fit, unseen)) for fit, rows, unseen in self._models])


def in_row_order(parts: list[tuple[Bools, Floats]]) -> Floats:
    """Join the folds' values, each given with the mask of its rows."""
    whole = np.empty((len(parts[0][0]), *parts[0][1].shape[1:]), parts[0][1].dtype)
    for rows, values in parts:
        whole[rows] = values
    return whole


def cell_probabilities(scorers: list[Scorer | None], X: FeatureMatrix) -> Floats:
    """One model a cell, scaled to sum to 1. A cell with no model takes what the others leave."""
    probabilities = np.column_stack(
        [s.predict_proba(X) if s else np.zeros(len(X)) for s in scorers]
    )
    if None in scorers:
        probabilities[:, scorers.index(None)] = np.maximum(1 - probabilities.sum(axis=1), 0)
    return divided(probabilities, probabilities.sum(axis=1, keepdims=True))
