"""Logistic regression with a fairness penalty, whose weight the strength sets."""

from fairaudit.mitigators.training import FitAtStrength, Fitted, Training
from fairaudit.models.arrays import Floats
from fairaudit.models.logistic import Loss, cross_entropy


def penalised(training: Training, penalty: Loss, lightest: float, heaviest: float) -> FitAtStrength:
    """The weight is 0 at strength 0, and grows geometrically from about `lightest`."""
    error = cross_entropy(training.label, training.weight)

    def at(strength: float) -> Fitted:
        weight = lightest * ((heaviest / lightest) ** strength - 1)

        def loss(logits: Floats, probabilities: Floats) -> tuple[float, Floats]:
            (value, slope), (extra, pull) = (
                error(logits, probabilities),
                penalty(logits, probabilities),
            )
            return value + weight * extra, slope + weight * pull

        return Fitted(training.logistic.minimise(loss, steps=60))

    return at
