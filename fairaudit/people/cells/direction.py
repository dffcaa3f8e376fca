"""Which way a score points. A risk score read as a merit score would turn every ratio around."""

from math import sqrt

from fairaudit.errors import InputError
from fairaudit.people.scan import Scanned
from fairaudit.people.table import State
from fairaudit.spec.model import ScoreSpec
from fairaudit.values import name_words
from fairaudit.wording import quoted

# In standard errors of the correlation between score and outcome. Overruling a name takes what
# chance gives once in 30,000 audits. A score that predicts at all seldom lands 2 the wrong way.
_OVERRULES_NAME = 4.0
_SETTLES = 2.0

_MORE_IS_BETTER = frozenset(
    "accept acceptance admission admit approval approve approved aptitude assessment credit "
    "creditworthiness exam fair favorable favourable fico fit good gpa hire hired hiring interview "
    "match merit performance qualification qualified quality rating repaid repay repayment resume "
    "sat skill skills success suitability test vantage".split()
)
_MORE_IS_WORSE = frozenset(
    "apr bad churn cost debt default delinquency denial dti fee fraud interest loss ltv pd penalty "
    "premium price recid recidivism reject risk".split()
)
# Words beside which a name keeps its meaning. Any other ("not", "decile") might reverse it.
_NEUTRAL = frozenset(
    "a applicant b candidate challenger champion final model new of old overall p pred predicted "
    "prob proba probability raw score scores total".split()
)


def refuse_unclear_direction(spec: ScoreSpec, cells: list[tuple[State, Scanned]]) -> None:
    """Return only if `higher_is` is given, or the name or the outcomes show that more is better.

    `cells` pairs each scored cell with its outcome, which may be blank.
    """
    if spec.higher_is:
        return
    z, name = _agreement(cells), quoted(spec.column)
    named_bad = not _MORE_IS_WORSE.isdisjoint(name_words(spec.column))
    if z < -_OVERRULES_NAME:
        doubt = f"High values of {name} go with unfavorable outcomes."
    elif named_good(spec.column) or z > (_OVERRULES_NAME if named_bad else _SETTLES):
        return
    elif named_bad:
        doubt = f"By its name, a high {name} may be bad for the person."
    else:
        doubt = f"Nothing shows whether a high {name} is good for the person."
    raise InputError(
        f"{doubt} Say which way it points: `higher_is: unfavorable` or `favorable` under score, "
        "or --higher-is."
    )


def points_down(spec: ScoreSpec, cells: list[tuple[State, Scanned]]) -> bool:
    """Whether a high score is bad, by the outcomes or, where they do not show it, by its name.

    It serves a score that decides nothing, so that no verdict rests on the answer.
    """
    z = _agreement(cells)
    return z < 0 if abs(z) > _SETTLES else not _MORE_IS_WORSE.isdisjoint(name_words(spec.column))


def named_good(column: str) -> bool:
    """True for `score`, `credit_score` and `p_repay`; False for `pd` and `decile_score`."""
    words = {word.rstrip("0123456789") for word in name_words(column)} - {"", "v"}
    telling = words - _NEUTRAL
    if telling:
        return telling <= _MORE_IS_BETTER
    return not words.isdisjoint({"score", "scores"})


def _agreement(cells: list[tuple[State, Scanned]]) -> float:
    """The point-biserial correlation in standard errors, or 0 where there is none."""
    known = [cell for state, cell in cells if state >= 0]
    favorable = [cell for state, cell in cells if state is State.FAVORABLE]
    if len(favorable) in (0, len(known)):
        return 0.0
    weight = sum(cell.weight for cell in known)
    correlation = point_biserial(
        weight,
        sum(cell.weighted_score for cell in known),
        sum(cell.weighted_square for cell in known),
        sum(cell.weight for cell in favorable),
        sum(cell.weighted_score for cell in favorable),
    )
    return (correlation or 0.0) * weight / sqrt(sum(cell.weight_squared for cell in known))


def point_biserial(
    weight: float, total: float, squares: float, favorable: float, favorable_total: float
) -> float | None:
    """The correlation of a number with the favorable outcome, or None if either never varies.

    It takes everyone's weight, sum and sum of squares, and the first two of the favorable alone.
    """
    rate, mean = favorable / weight, total / weight
    spread = (squares / weight - mean * mean) * rate * (1 - rate)
    return (favorable_total / weight - rate * mean) / sqrt(spread) if spread > 0 else None
