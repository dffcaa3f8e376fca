"""Ranks the candidates, by their tuning rows alone."""

from fairaudit.results.mitigation import Margin
from fairaudit.search.mitigation_data import MitigationData
from fairaudit.search.tuner import TunedCandidate

_ABOUT_AS_CLOSE = 0.1  # In widths of a bound.
_LUCK = 0.002  # A lottery that leads by less may only have drawn well.


def margin(trial: TunedCandidate) -> Margin:
    violation = trial.attempt.violation
    if not (violation.clears and trial.tuning.passed):
        return "none"
    return "parity" if violation.rows_needed else "full"


def tier(trial: TunedCandidate) -> int:
    """0 passes with margin, 1 passes without, 2 fails, 3 is near-constant."""
    if trial.attempt.near_constant:
        return 3
    if not trial.tuning.passed:
        return 2
    return 1 if margin(trial) == "none" else 0


def ranked(trials: list[TunedCandidate], data: MitigationData) -> list[TunedCandidate]:
    """The winner first. Ties go to the earlier trial, which is the chapter's order."""
    if data.ungrouped is not None:
        return sorted(trials, key=lambda trial: trial.attempt.shortfall)
    if data.spec.mitigate.select == "fairest":
        return sorted(trials, key=lambda trial: (max(tier(trial), 1), _gap(trial)))

    def rank(trial: TunedCandidate) -> tuple[int, bool, float, float]:
        closest = min(other.attempt.shortfall for other in trials if tier(other) == tier(trial))
        behind = max(trial.attempt.shortfall - closest - _ABOUT_AS_CLOSE, 0) if tier(trial) else 0
        # A baseline that passes with margin needs no mitigation, whatever noise says.
        changes = bool(trial.row or tier(trial))
        return tier(trial), changes, behind, -_merit(trial)

    return sorted(trials, key=rank)


def _merit(trial: TunedCandidate) -> float:
    """Accuracy against the truest outcome at hand; lacking any, against the baseline."""
    own = trial.tuning
    merit = next(m for m in (own.construct_accuracy, own.accuracy, own.agreement) if m is not None)
    return merit - _LUCK * trial.attempt.fitted.policy.is_randomized


def _gap(trial: TunedCandidate) -> float:
    gap = trial.tuning.absolute_metric
    return float("inf") if gap is None else gap
