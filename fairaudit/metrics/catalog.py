"""Every metric by the one name it has in specs, reports and Python."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from fairaudit.metrics import information
from fairaudit.metrics.comparisons import absolute_difference, difference, ratio
from fairaudit.metrics.counts import RATES, Counts, UndefinedError
from fairaudit.result import Estimate

FOUR_FIFTHS = "four_fifths"
ODDS = ("true_positive_rate", "false_positive_rate")
PREDICTIVE_VALUES = ("positive_predictive_value", "false_omission_rate")


class Comparison(NamedTuple):
    """A metric of one group against a reference."""

    kind: Literal["difference", "ratio"]
    compute: Callable[[Counts, Counts], Estimate]
    needs_labels: bool = True

    def estimate(self, group: Counts, reference: Counts) -> Estimate:
        return _or_undefined(self.compute, group, reference)


class Index(NamedTuple):
    """A metric of several groups together."""

    compute: Callable[[Sequence[Counts]], Estimate]
    needs_labels: bool = True

    def estimate(self, groups: Sequence[Counts]) -> Estimate:
        return _or_undefined(self.compute, groups)


def _or_undefined(compute: Callable[..., Estimate], *arguments: object) -> Estimate:
    try:
        return compute(*arguments)
    except UndefinedError as error:
        return Estimate.undefined(str(error))


def _difference(*rates: str, needs_labels: bool = True) -> Comparison:
    return Comparison("difference", partial(difference, rates), needs_labels)


def _absolute(*rates: str) -> Comparison:
    return Comparison("difference", partial(absolute_difference, rates))


def _ratio(rate: str, needs_labels: bool = True) -> Comparison:
    return Comparison("ratio", partial(ratio, rate), needs_labels)


def _theil(suffix: str, benefit: information.Benefit) -> dict[str, Index]:
    needs_labels = benefit is not information.WAE_BENEFIT
    return {
        f"theil_index{suffix}": Index(partial(information.theil, benefit), needs_labels),
        f"between_group_theil_index{suffix}": Index(
            partial(information.between_group_theil, benefit), needs_labels
        ),
    }


IMPACT_RATIO = _ratio("selection_rate", needs_labels=False)

METRICS: dict[str, Comparison | Index] = {
    "statistical_parity_difference": _difference("selection_rate", needs_labels=False),
    "disparate_impact_ratio": IMPACT_RATIO,
    "mutual_information": Index(information.mutual_information, needs_labels=False),
    "average_odds_difference": _difference(*ODDS),
    "average_absolute_odds_difference": _absolute(*ODDS),
    "average_predictive_value_difference": _difference(*PREDICTIVE_VALUES),
    "average_absolute_predictive_value_difference": _absolute(*PREDICTIVE_VALUES),
    **{
        f"{rate}_{form}": comparison(rate)
        for rate in RATES
        if rate != "selection_rate"
        for form, comparison in (("difference", _difference), ("ratio", _ratio))
    },
    **_theil("", information.SPEICHER_BENEFIT),
    **_theil("_wysiwyg", information.WYSIWYG_BENEFIT),
    **_theil("_wae", information.WAE_BENEFIT),
}


def is_ratio(rule: str) -> bool:
    return rule == FOUR_FIFTHS or rule.endswith("_ratio")
