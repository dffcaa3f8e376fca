"""What a column's name says about an amount. Pay and APR point opposite ways."""

from typing import Literal

from fairaudit.values import name_words

Direction = Literal["favorable", "unfavorable"]

BASIC_PAY = frozenset(
    "basepay comp compensation earnings pay remuneration salary salaries wage wages".split()
)
VARIABLE_PAY = frozenset({"bonus", "bonuses", "commission", "variable"})
_RECEIVED = BASIC_PAY | {"bonus", "bonuses", "income", "raise"}
# Not "price", which a buyer pays and a seller gets.
_CHARGED = frozenset({"apr", "bail", "fee", "fees", "markup"})
_CHARGED_PHRASES = ("interest rate", "rate spread", "note rate")
_LOGARITHMS = frozenset({"ln", "log"})
# Words beside which a name keeps its meaning. Any other ("cut", "gap") might reverse it.
_NEUTRAL = _LOGARITHMS | frozenset(
    "actual amount annual annualised annualized base basic borrower cash contract contractual "
    "current customer daily dealer employee estimated eur ordinary origination "
    "final fte fy gbp gross hour hourly in k loan model month monthly net new offer offered old "
    "pct per percent pred predicted rate real recommended starting total usd variable week weekly "
    "year yearly".split()
)


def direction_by_name(column: str) -> Direction | None:
    """Favorable for `base_salary`, unfavorable for `apr`, and None for `price` or `pay_cut`."""
    text = " ".join(_words(column))
    for phrase in _CHARGED_PHRASES:
        text = text.replace(phrase, "apr")
    telling = set(text.split()) - _NEUTRAL
    if telling and telling <= _RECEIVED:
        return "favorable"
    return "unfavorable" if telling and telling <= _CHARGED else None


def is_named_like_amount(column: str) -> bool:
    """Whether the name is that of pay or income, and not of a score."""
    words = set(_words(column))
    if words & {"p", "prob", "proba", "probability", "rank", "risk", "score"}:
        return False
    return bool(words & _RECEIVED)


def is_named_like_logarithm(column: str) -> bool:
    """True for `ln_wage`, `log_salary` and the textbooks' `lwage`."""
    joined = {start + word for start in ("l", *_LOGARITHMS) for word in _RECEIVED | _CHARGED}
    return not (_LOGARITHMS | joined).isdisjoint(name_words(column))


def _words(column: str) -> list[str]:
    return [word for own in name_words(column) if (word := own.rstrip("0123456789"))]
