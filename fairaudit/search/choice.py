"""Ranks the candidates, by their tuning rows alone."""

from enum import IntEnum

from fairaudit.results.mitigation import Margin
from fairaudit.search.mitigation_data import MitigationData
from fairaudit.search.tuner import TunedCandidate

_ABOUT_AS_CLOSE = 0.1  # Shortfalls within this share of a bound differ by noise: accuracy decides.
_LUCK = 0.002  # A lottery that leads in accuracy by less may only have drawn well.


class Tier(IntEnum):
    """How a candidate fared in tuning, best first."""

    WITH_MARGIN = 0
    PASSES = 1
    FAILS = 2
    NEAR_CONSTANT = 3


def margin(tuned: TunedCandidate) -> Margin:
    """Whether it passes with the full margin, at parity where no margin fits, or with none."""
    violation = tuned.attempt.violation
    if not (violation.clears and tuned.tuning.passed):
        return "none"
    return "parity" if violation.rows_needed else "full"


def tier(tuned: TunedCandidate) -> Tier:
    if tuned.attempt.near_constant:
        return Tier.NEAR_CONSTANT
    if not tuned.tuning.passed:
        return Tier.FAILS
    return Tier.PASSES if margin(tuned) == "none" else Tier.WITH_MARGIN


def ranked(candidates: list[TunedCandidate], data: MitigationData) -> list[TunedCandidate]:
    """The winner first. Ties go to the earlier candidate, which is the chapter's order."""
    if data.ungrouped is not None:
        return sorted(candidates, key=lambda tuned: tuned.attempt.shortfall)
    if data.spec.mitigate.select == "fairest":
        return sorted(candidates, key=lambda tuned: (max(tier(tuned), Tier.PASSES), _gap(tuned)))

    def rank(tuned: TunedCandidate) -> tuple[Tier, float, float]:
        own = tier(tuned)
        if own == Tier.WITH_MARGIN:
            # A baseline that passes with margin needs no mitigation, whatever noise says.
            return own, tuned.row is not None, -_accuracy(tuned)
        closest = min(other.attempt.shortfall for other in candidates if tier(other) == own)
        return own, max(tuned.attempt.shortfall - closest - _ABOUT_AS_CLOSE, 0), -_accuracy(tuned)

    return sorted(candidates, key=rank)


def _accuracy(tuned: TunedCandidate) -> float:
    """Against the truest outcome at hand; lacking any, against the baseline."""
    own = tuned.tuning
    best = next(a for a in (own.construct_accuracy, own.accuracy, own.agreement) if a is not None)
    return best - _LUCK if tuned.attempt.fitted.policy.is_randomized else best


def _gap(tuned: TunedCandidate) -> float:
    gap = tuned.tuning.absolute_metric
    return float("inf") if gap is None else gap
