"""The fair score transformer as post-processing: decide on the transformed scores."""

from fairaudit.mitigators.score_transform import transformers
from fairaudit.mitigators.training import FitAtStrength, Fitted, Training
from fairaudit.spec.model import Fairness


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    transformer = transformers(training, fairness)
    return lambda strength: Fitted(policy=transformer(strength))
