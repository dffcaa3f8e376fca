"""Our own mitigator: one ordinary model that is trained to decide as `guarded_threshold` does.

That method selects a person when c = s(x) + amounts . P(cell | x) - t is positive. Here the user's
own learner is fitted to the label c > 0 with weights |c|, the cost of deciding that row the other
way. Estimates of the group shape the training labels, and are no part of the finished model.

c is the conditional mean of y + amounts[cell] - t. Labels made from each row's own y and cell
would aim at the same rule, but with their noise the learner follows it less closely.
"""

from functools import partial

import numpy as np

from fairaudit.mitigators.post.guarded_threshold import HEAVIEST, ShiftSearch
from fairaudit.mitigators.training import FitAtStrength, Fitted, Training
from fairaudit.models.policies import Shifted
from fairaudit.spec.model import Fairness

# The amounts at full strength, over those that `guarded_threshold` needs. A learner cannot follow
# the rule exactly, so it may need more.
_LARGEST_SCALE = 2.0


def prepare(training: Training, fairness: Fairness) -> FitAtStrength:
    assert training.constraints
    rule = ShiftSearch(training, training.constraints).best(HEAVIEST)

    def at(strength: float) -> Fitted:
        amounts = [_LARGEST_SCALE * strength * amount for amount in rule.amounts]
        return Fitted(distil=partial(_fit_to_rule, Shifted(rule.basis, amounts)))

    return at


def _fit_to_rule(rule: Shifted, training: Training) -> Fitted:
    score = rule.scores(training.estimates)
    cost = score - training.settings.cutoff_for(score, training.weight).threshold
    weight = training.weight * np.abs(cost)
    return Fitted(training.fit((cost > 0) * 1.0, weight / (weight.mean() or 1.0)))
