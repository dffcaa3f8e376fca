"""The group's effect on the outcome among people with equal features, by cross-fitted AIPW."""

from dataclasses import replace
from functools import partial

import numpy as np

from fairaudit.estimate.influence import mean
from fairaudit.explanation.context import CannotRunError, ExplainContext, Pair
from fairaudit.models.arrays import Floats, Ints, clipped, log_loss
from fairaudit.models.features.encoding import FeatureMatrix
from fairaudit.models.learners import Learner
from fairaudit.models.scorers import Scorer
from fairaudit.models.threads import in_parallel
from fairaudit.results.audit import Estimate
from fairaudit.results.explanation import Effect
from fairaudit.wording import percent

_ROWS = 10_000  # Of each group: enough for an interval of about one point either way.
_FOLDS = 5  # As Chernozhukov and others (2018) advise.
_FEWEST = 20  # In each group, so that every fold trains on both.
_OVERLAP = 0.05  # Propensities nearer to 0 or 1 would give one row a weight above 20.
_MOST_TRIMMED = 0.5  # Beyond this, the effect would describe a minority of the people.
_ROWS_FOR_BOOSTING = 500  # On fewer rows, trees overfit.
_ASSUMPTIONS = (
    "No unrecorded factor may affect both. Where the group shapes the features, this is only the "
    "direct effect, and it holds only for people with counterparts in the other group."
)


def treatment_effects(context: ExplainContext) -> list[Effect]:
    """For each pair of groups, the gap that is left at equal features."""
    context.need_features()
    pairs = [pair for pair in context.pairs if min(c.people for c in pair.counts) >= _FEWEST]
    if not pairs:
        raise CannotRunError(f"it needs two groups of at least {_FEWEST} people")
    return [_effect(context, pair) for pair in pairs]


def _effect(context: ExplainContext, pair: Pair) -> Effect:
    members = [context.members(pair.column, group) for group in (pair.reference, pair.group)]
    sides = [context.sample("treatment effect", _ROWS, mask) for mask in members]
    rows, treated = np.concatenate(sides), np.repeat([0, 1], [len(side) for side in sides])
    people, outcome = context.people.take(rows), context.favorable[rows] * 1.0
    # Sampling each group apart keeps a small one whole; the weights restore their shares.
    scale = np.array([mask.sum() / len(side) for mask, side in zip(members, sides, strict=True)])
    weight = people.weight * scale[treated]
    design = context.feature_matrix(replace(people, label=np.zeros(len(rows), int)))
    fold = context.folds(rows, _FOLDS)
    fit = partial(_cross_fitted, fold=fold, weight=weight, seed=context.seed)
    [propensity] = fit(design, treated * 1.0, [design])
    as_either = [design.with_category(side, 2) for side in (0, 1)]
    if_untreated, if_treated = fit(design.with_category(treated, 2), outcome, as_either)
    propensity, share = clipped(propensity), np.average(treated, weights=weight)
    # Overlap is judged as if the groups were equally large, or a minority would never have any.
    odds = propensity / (1 - propensity) * (1 - share) / share
    overlaps = np.abs(odds / (1 + odds) - 0.5) <= 0.5 - _OVERLAP
    trimmed = float(np.average(~overlaps, weights=weight))
    if trimmed > _MOST_TRIMMED:
        reason = f"{percent(trimmed, 0)} of people have no counterpart in the other group"
        return Effect(*pair.names, Estimate.undefined(reason), trimmed, _ASSUMPTIONS)
    corrections = np.where(
        treated, (outcome - if_treated) / propensity, (if_untreated - outcome) / (1 - propensity)
    )
    effect = mean(if_treated - if_untreated + corrections, weight * overlaps).estimate(
        people.person
    )
    return Effect(*pair.names, effect, trimmed, _ASSUMPTIONS)


def _cross_fitted(
    design: FeatureMatrix,
    target: Floats,
    asked: list[FeatureMatrix],
    fold: Ints,
    weight: Floats,
    seed: int,
) -> list[Floats]:
    """Out-of-fold predictions, by whichever learner predicts the first fold better."""

    def fit(learner: Learner, held: int) -> Scorer:
        rows = fold != held
        return learner.fit(design.take(rows), target[rows], weight[rows])

    def first_loss(scorer: Scorer) -> float:
        rows = fold == 0
        return float(weight[rows] @ log_loss(target[rows], scorer.predict_proba(design.take(rows))))

    names = ["logistic", "boosting"] if len(design) >= _ROWS_FOR_BOOSTING else ["logistic"]
    learners = [Learner.named(name, seed) for name in names]
    firsts = in_parallel(partial(fit, learner, 0) for learner in learners)
    best = int(np.argmin([first_loss(scorer) for scorer in firsts]))
    others = in_parallel(partial(fit, learners[best], held) for held in range(1, _FOLDS))
    answers = np.empty((len(asked), len(design)))
    for held, scorer in enumerate([firsts[best], *others]):
        answers[:, fold == held] = [scorer.predict_proba(x.take(fold == held)) for x in asked]
    return list(answers)
