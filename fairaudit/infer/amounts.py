"""What a column's name says about an amount. Pay and APR point opposite ways."""

from collections.abc import Iterable
from typing import Literal

from msgspec import structs

from fairaudit.errors import InputError, UnsettledError, either
from fairaudit.infer.direction import directions
from fairaudit.infer.words import word_list
from fairaudit.people.scan import Scan
from fairaudit.spec.document import Document
from fairaudit.spec.model import PAY_PRESETS, AmountsSpec, Spec
from fairaudit.values import name_words, unnumbered_words
from fairaudit.wording import quoted

Direction = Literal["favorable", "unfavorable"]

BASIC_PAY = word_list("amounts.basic_pay")
VARIABLE_PAY = word_list("amounts.variable_pay")
_RECEIVED = BASIC_PAY | {"bonus", "bonuses", "income", "pincp", "raise"}
_CHARGED = word_list("amounts.charged")
_LOAN_COSTS = word_list("amounts.loan_costs")
_CHARGED_PHRASES = ("interest rate", "rate spread", "note rate", "int rate")
_LOGARITHMS = word_list("amounts.logarithms")
_NEUTRAL = _LOGARITHMS | word_list("amounts.neutral")
_HIGHEST_FRACTION = 0.4  # Few loans cost over 40% a year.
_SCALES = {"logged": "It holds logarithms", "linear": "It holds the amounts themselves"}
_LARGEST_LOGARITHM = 25  # Of about 70 billion.


def each_amount(amounts: AmountsSpec) -> list[AmountsSpec]:
    """Each by itself. It asks where one direction, given for all, goes against a name."""
    if amounts.beside and len({amount.higher_is for amount in amounts.each} - {None}) == 1:
        for amount in amounts.each:
            named = direction_by_name(amount.column)
            if named and amount.higher_is not in (None, named):
                raise InputError(
                    f"By its name, a high {quoted(amount.column)} is {named}. Give each amount its "
                    "own higher_is in the spec, or audit this one by itself."
                )
    return amounts.each


def with_amount_direction(spec: Spec) -> Spec:
    """The spec, with the way that its amount points. It asks unless a name or a preset shows it."""
    if not (amount := spec.amount) or amount.higher_is:
        return spec
    direction = direction_by_name(amount.column) or direction_by_name(amount.actual or "")
    telling = _name_words(amount.column) - _NEUTRAL
    if spec.preset == "lending" and telling and telling <= _CHARGED | _LOAN_COSTS:
        direction = "unfavorable"
    # Within pairs, a gap fails whichever way it points.
    if not (direction or spec.preset in PAY_PRESETS or spec.pair_column):
        raise UnsettledError(
            f"Nothing shows whether a high {quoted(amount.column)} is good for the person, as pay "
            "is, or bad, as an interest rate is. Say which way it points: `higher_is: favorable` "
            "or `unfavorable` under amount, or --higher-is.",
            *directions(amount.column),
        )
    return structs.replace(spec, amount=structs.replace(amount, higher_is=direction or "favorable"))


def refuse_maybe_logarithms(scan: Scan, spec: Spec) -> None:
    """A gap in logarithms, as a share of their mean, would look ten times smaller than it is."""
    if not spec.amount or spec.amount.scale or spec.preset in PAY_PRESETS:
        return
    for field in scan.fields.amounts.values():
        is_small = max(map(abs, scan.number_range(field))) < _LARGEST_LOGARITHM
        if is_small and _is_named_like_logarithm(field.column.name):
            raise UnsettledError(
                f"By its name and its values, {quoted(field.column.name)} could hold natural "
                "logarithms. If it does, pass --scale logged, and if not, --scale linear. The "
                "spec's key is amount.scale.",
                *either(
                    "--scale", _SCALES, "logged" if direction_by_name(field.column.name) else None
                ),
            )


def with_unit(scan: Scan, spec: Spec) -> Spec:
    """The spec, with the unit of an interest rate, where its name and its size show it."""
    if not (amount := spec.amount) or amount.unit or "apr" not in _name_words(amount.column):
        return spec
    low, high = scan.number_range(scan.fields.amounts["column"])
    if 1 < high <= 100:
        return structs.replace(spec, amount=structs.replace(amount, unit="percent"))
    # A spread of 0.3 is more often percent than a fraction.
    is_fraction = 0 < low <= high < _HIGHEST_FRACTION and "spread" not in name_words(amount.column)
    return structs.replace(
        spec, amount=structs.replace(amount, unit="fraction" if is_fraction else None)
    )


def refuse_amount_as_score(document: Document, spec: Spec) -> None:
    """A score with no cutoff is split at its median, which would hide a gap in pay."""
    is_split = spec.score and spec.score.above_median and not spec.preset
    is_implied = is_split and not document.section("score").get("above_median")
    if spec.score and is_implied and _is_named_like_amount(spec.score.column):
        raise document.error(
            (),
            f"{quoted(spec.score.column)} is named like an amount, and splitting it at the "
            "median would hide gaps. Audit it with --amount (the key is amount), or give "
            "the score its higher_is and one of threshold, top and above_median",
        )


def direction_by_name(column: str) -> Direction | None:
    """Favorable for `base_salary`, unfavorable for `apr`, and None for `price` or `pay_cut`."""
    telling = _name_words(column) - _NEUTRAL
    if telling and telling <= _RECEIVED:
        return "favorable"
    return "unfavorable" if telling and telling <= _CHARGED else None


def _name_words(column: str) -> set[str]:
    """With `apr` for any name of an interest rate."""
    text = " ".join(unnumbered_words(column))
    for phrase in _CHARGED_PHRASES:
        text = text.replace(phrase, "apr")
    return set(text.replace("discount points", "points").split())


def _is_named_like_amount(column: str) -> bool:
    """Whether the name is that of pay or income, and not of a score."""
    words = set(unnumbered_words(column))
    if words & {"p", "prob", "proba", "probability", "rank", "risk", "score"}:
        return False
    return bool(words & _RECEIVED)


def _is_named_like_logarithm(column: str) -> bool:
    """True for `ln_wage`, `log_salary` and the textbooks' `lwage`."""
    joined = {start + word for start in ("l", *_LOGARITHMS) for word in _RECEIVED | _CHARGED}
    return not (_LOGARITHMS | joined).isdisjoint(name_words(column))


def named_amounts(columns: Iterable[str]) -> list[str]:
    """Those that are plainly pay or a price. A bonus counts only where there is nothing else."""
    # An income is mostly a feature.
    names = [n for n in columns if direction_by_name(n) and "income" not in name_words(n)]
    return [name for name in names if VARIABLE_PAY.isdisjoint(name_words(name))] or names
