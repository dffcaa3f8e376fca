"""Ranks the candidates, by their tuning rows alone."""

from enum import IntEnum

from fairaudit.estimate.significance import ALPHA
from fairaudit.mitigators.training import allowed_devices
from fairaudit.results.mitigation import Margin
from fairaudit.search.evaluation import gap_of
from fairaudit.search.holdout import TestedCandidate
from fairaudit.search.tuner import SearchPlan, TunedCandidate
from fairaudit.spec.model import Device
from fairaudit.wording import spoken

USUAL_LOSS = 0.02  # Of AUC: the most that is given up for a model that still does not pass.
_ABOUT_AS_FAIR = 0.003  # Gaps this close differ by noise, so accuracy decides.
_PRICE_OF_RISK = 0.15  # The accuracy that it is worth to go from sure failure to a sure pass.
_LUCK = 0.002  # A lottery that leads in accuracy by less may only have drawn well.


class Tier(IntEnum):
    """How a candidate fared in tuning, best first."""

    WITH_MARGIN = 0
    PASSES = 1
    FAILS = 2
    USELESS = 3


def margin(tuned: TunedCandidate) -> Margin:
    """Whether it passes with the full margin, at parity where no margin fits, or with none."""
    violation = tuned.attempt.violation
    if not (violation.clears and tuned.tuning.passed):
        return "none"
    return "parity" if violation.rows_needed else "full"


def tier(tuned: TunedCandidate) -> Tier:
    if tuned.attempt.near_constant or not tuned.attempt.useful:
        return Tier.USELESS
    if not tuned.tuning.passed:
        return Tier.FAILS
    return Tier.PASSES if margin(tuned) == "none" else Tier.WITH_MARGIN


def devices(tested: TestedCandidate) -> list[Device]:
    """What the finished model uses when it decides, whatever its method is called."""
    decider = tested.decider
    used: dict[Device, bool] = {
        "inference": decider.estimates_groups,
        "lottery": decider.is_randomized,
    }
    return [device for device in used if used[device]]


def barred_by(tested: TestedCandidate) -> list[Device]:
    """The devices that it uses and the spec does not allow."""
    row, spec = tested.recipe.row, tested.recipe.plan.data.spec
    if not row:
        return []  # If the user's own model draws lots for ties, that is their choice.
    return [device for device in devices(tested) if device not in allowed_devices(spec, row)]


def replaces_learner(tested: TestedCandidate) -> bool:
    """Whether it would deliver a logistic model in place of the learner that the user fixed."""
    row, plan = tested.recipe.row, tested.recipe.plan
    options = plan.data.spec.mitigate
    is_fixed = plan.learner.is_users or options.model not in (None, "logistic")
    return bool(row and row.always_logistic and is_fixed and not options.methods)


def is_allowed(tested: TestedCandidate) -> bool:
    """Whether it could be delivered, if it were fair and accurate enough."""
    if replaces_learner(tested) or tested.reverses:
        return False
    return not (barred_by(tested) or tested.off_capacity or tier(tested.tuned) == Tier.USELESS)


def most_loss(plan: SearchPlan) -> float:
    stated = plan.data.spec.mitigate.max_loss
    return USUAL_LOSS if stated is None else stated


def loss(tuned: TunedCandidate, plan: SearchPlan) -> float:
    """Of AUC in tuning, against the baseline."""
    ours, theirs = tuned.tuning.auc, plan.baseline_auc
    return 0.0 if ours is None or theirs is None else theirs - ours


def is_affordable(tested: TestedCandidate) -> bool:
    return loss(tested.tuned, tested.recipe.plan) <= most_loss(tested.recipe.plan)


def can_win(tested: TestedCandidate) -> bool:
    is_capped = tested.recipe.plan.data.spec.mitigate.max_loss is not None
    return is_allowed(tested) and (is_affordable(tested) or not is_capped)


def passes(tested: TestedCandidate) -> bool:
    """In tuning."""
    return tier(tested.tuned) < Tier.FAILS


def ranked(candidates: list[TestedCandidate], baseline: TestedCandidate) -> list[TestedCandidate]:
    """Sort the winner first, and those that cannot win last. Ties go to the chapter's order."""
    plan, data = baseline.recipe.plan, baseline.recipe.plan.data
    if data.ungrouped is not None:
        return sorted(candidates, key=lambda one: (not can_win(one), one.tuned.attempt.shortfall))

    def rank(one: TestedCandidate) -> tuple[bool, ...]:
        return not can_win(one), not passes(one), not (passes(one) or is_affordable(one))

    def order(one: TestedCandidate) -> tuple[float, float]:
        if passes(one) and not data.spec.mitigate.seeks_fairest:
            # A baseline that passes with margin needs no mitigation, whatever noise says.
            if one is baseline and tier(one.tuned) == Tier.WITH_MARGIN:
                return -1, 0
            # Among a sweep's many strengths, one would win by cutting the margin.
            return one.recipe.strength is not None, -worth(one.tuned, plan)
        least = min(gap_of(c.tuned.tuning) for c in candidates if ranks[c] == ranks[one])
        slack = 0 if data.spec.mitigate.seeks_fairest else _ABOUT_AS_FAIR
        return max(gap_of(one.tuned.tuning), least + slack), -merit(one.tuned, plan)

    ranks = {one: rank(one) for one in candidates}
    return sorted(candidates, key=lambda one: (ranks[one], order(one)))


def closest(order: list[TestedCandidate], plan: SearchPlan) -> TestedCandidate | None:
    """The allowed model that passes the plan's rules or else comes closest, whatever it loses."""
    allowed = [one for one in order if is_allowed(one) and one.recipe.plan.rules == plan.rules]
    nearest = min(allowed, key=lambda one: one.tuned.attempt.shortfall, default=None)
    return next(filter(passes, allowed), nearest)


def worth(tuned: TunedCandidate, plan: SearchPlan) -> float:
    """Its merit, less a price for any risk beyond the 5% that a full margin leaves."""
    return merit(tuned, plan) - _PRICE_OF_RISK * max(tuned.attempt.violation.risk - ALPHA, 0)


def merit(tuned: TunedCandidate, plan: SearchPlan) -> float:
    """The objective in tuning. Accuracy is against the construct, the label or the baseline."""
    tuning, objective = tuned.tuning, plan.data.spec.mitigate.objective
    figures = [tuning.construct_accuracy, tuning.accuracy, tuning.agreement]
    if objective != "accuracy":
        figures.insert(0, tuning.balanced_accuracy if "balanced" in objective else tuning.auc)
    best = next(figure for figure in figures if figure is not None)
    return best - _LUCK if tuned.attempt.fitted.policy.is_randomized else best


def merit_name(plan: SearchPlan) -> str:
    objective = plan.data.spec.mitigate.objective
    return "AUC" if "auc" in objective else spoken(objective)
