"""The fair score transformer as pre-processing: learn from the transformed scores."""

from fairaudit.mitigators.score_transform import transformers
from fairaudit.mitigators.training import FitAtStrength, Fitted, RepairedData, Training
from fairaudit.spec.model import Fairness


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    transformer = transformers(training, fairness)

    def at(strength: float) -> Fitted:
        target = transformer(strength).scores(training.estimates)
        return training.fit_repaired(RepairedData(training.people, target))

    return at
