"""Ranks the candidates, by their tuning rows alone."""

from enum import IntEnum

from fairaudit.mitigators.training import allowed_devices
from fairaudit.results.mitigation import Margin
from fairaudit.search.holdout import TestedCandidate
from fairaudit.search.tuner import TunedCandidate
from fairaudit.spec.model import Device

_ABOUT_AS_CLOSE = 0.1  # Shortfalls within this share of a bound differ by noise: accuracy decides.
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
        "inference": bool(decider.cell_scorers or decider.cell_scorers_by_label),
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


def can_win(tested: TestedCandidate) -> bool:
    if replaces_learner(tested):
        return False
    return not (barred_by(tested) or tested.off_capacity or tier(tested.tuned) == Tier.USELESS)


def ranked(candidates: list[TestedCandidate], baseline: TestedCandidate) -> list[TestedCandidate]:
    """Sort the winner first, and those that cannot win last. Ties go to the chapter's order."""
    data = baseline.recipe.plan.data

    def sort_key(tested: TestedCandidate) -> tuple[float, ...]:
        tuned, level = tested.tuned, tier(tested.tuned)
        if data.ungrouped is not None:
            return (tuned.attempt.shortfall,)
        if data.spec.mitigate.select == "fairest":
            return max(level, Tier.PASSES), _gap(tuned)
        if level == Tier.WITH_MARGIN:
            # A baseline that passes with margin needs no mitigation, whatever noise says.
            return level, tested is not baseline, -merit(tuned)
        rivals = [c for c in candidates if tier(c.tuned) == level and can_win(c) == can_win(tested)]
        closest = min(rival.tuned.attempt.shortfall for rival in rivals)
        return level, max(tuned.attempt.shortfall - closest - _ABOUT_AS_CLOSE, 0), -merit(tuned)

    return sorted(candidates, key=lambda tested: (not can_win(tested), *sort_key(tested)))


def merit(tuned: TunedCandidate) -> float:
    """Tuning accuracy against the construct, else the label, else the baseline's decisions."""
    accuracies = tuned.tuning.construct_accuracy, tuned.tuning.accuracy, tuned.tuning.agreement
    best = next(accuracy for accuracy in accuracies if accuracy is not None)
    return best - _LUCK if tuned.attempt.fitted.policy.is_randomized else best


def _gap(tuned: TunedCandidate) -> float:
    gap = tuned.tuning.absolute_metric
    return float("inf") if gap is None else gap
