"""An existing model's scores or decisions as the baseline."""

import numpy as np

from fairaudit.data.capacity import Cutoff
from fairaudit.models.dataset import Dataset
from fairaudit.models.encoding import NumberCoding, encode
from fairaudit.models.logistic import LogisticFitter
from fairaudit.models.policies import filling_cutoff
from fairaudit.models.scorers import ExistingScore
from fairaudit.models.serving.inputs import SCORE_FEATURE
from fairaudit.spec.model import Spec

_FLATTEST = 0.1  # Logits per standard deviation. A flat curve would lose the scores' order.


def as_baseline(people: Dataset, spec: Spec) -> tuple[ExistingScore, Cutoff]:
    """The existing model as a scorer and a cutoff.

    Scores from 0 to 1 stay as they are. Others go through a logistic curve, fitted to any labels,
    which keeps their order.
    """
    if not spec.score:
        return ExistingScore(1.0, 0.0, "identity"), Cutoff()
    scored = people.take(~np.isnan(people.score))
    sign = 1.0 if spec.score.higher_is_favorable else -1.0
    if 0 <= scored.score.min() <= scored.score.max() <= 1:
        given = ExistingScore(sign, (1 - sign) / 2, "identity")
    else:
        given = _logistic_curve(scored, sign)
    if spec.score.threshold is not None:
        threshold = float(given.rescaled(np.array([spec.score.threshold]))[0])
        return given, Cutoff(threshold, float(spec.score.higher_is_favorable))
    if spec.prediction:
        rate = np.average(people.prediction == 1, weights=people.weight)
        return given, filling_cutoff(float(rate), given.rescaled(people.score), people.weight)
    return given, Cutoff()


def _logistic_curve(people: Dataset, sign: float) -> ExistingScore:
    mean, scale = float(people.score.mean()), float(people.score.std()) or 1.0
    slope, intercept = sign, 0.0
    labelled = people.take(people.label >= 0)
    if len(np.unique(labelled.label)) == 2:
        X = encode([NumberCoding(SCORE_FEATURE, mean, scale, False)], labelled)
        fitted = LogisticFitter(X, labelled.label, labelled.weight).plain
        slope, intercept = sign * max(sign * fitted.slopes[0], _FLATTEST), fitted.intercept
    return ExistingScore(slope / scale, intercept - slope * mean / scale, "logistic")
