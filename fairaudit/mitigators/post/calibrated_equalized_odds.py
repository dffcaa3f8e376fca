"""Calibrated equalised odds (Pleiss and others 2017): equal costs, by withholding some scores."""

from fairaudit.mitigators.training import FitAtStrength, Fitted, Training, UnsuitedError
from fairaudit.models.arrays import divided
from fairaudit.models.policies import Withheld
from fairaudit.spec.model import Fairness


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    """Equalise the groups' generalised false negative rates by withholding some scores."""
    compared = training.compared
    base_rates = training.cell_means(training.label, training.has_label)
    if not base_rates[compared].all():
        raise UnsuitedError("a group has no favorable label, so its cost is undefined")
    costs = training.cell_means(1 - training.estimates.score, among=training.label)
    shares = divided(costs[compared].max() - costs, 1 - base_rates - costs) * compared
    if shares.min() < 0 or shares.max() > 1:
        raise UnsuitedError("no withholding of scores can make the groups' costs equal")
    return lambda strength: Fitted(
        policy=Withheld((strength * shares).tolist(), base_rates.tolist())
    )
