"""Every metric by the one name it has in specs, reports and Python."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from fairaudit.results.audit import Estimate
from fairaudit.stats import information
from fairaudit.stats.counts import RATES, Counts, UndefinedError
from fairaudit.stats.gaps import absolute_difference, difference, ratio

FOUR_FIFTHS = "four_fifths"
# Rules on measures that need the rows themselves, not only their counts.
INDIVIDUAL_RULES = ("consistency", "flip_rate", "treatment_effect", "causal_paths")
_FORMS = {"difference": difference, "absolute": absolute_difference, "ratio": ratio}
_RATE_FORMS: tuple[Literal["difference", "ratio"], ...] = ("difference", "ratio")
SELECTION = ("selection_rate",)
ODDS = ("true_positive_rate", "false_positive_rate")
PREDICTIVE_VALUES = ("positive_predictive_value", "false_omission_rate")


class Comparison(NamedTuple):
    """A metric of one group against a reference."""

    kind: Literal["difference", "absolute", "ratio"]
    rates: tuple[str, ...]

    @property
    def needs_labels(self) -> bool:
        return self.rates != SELECTION

    def estimate(self, group: Counts, reference: Counts) -> Estimate:
        return _or_undefined(_FORMS[self.kind], self.rates, group, reference)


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


def _theil(suffix: str, benefit: information.Benefit) -> dict[str, Index]:
    needs_labels = benefit is not information.WAE_BENEFIT
    return {
        f"theil_index{suffix}": Index(partial(information.theil, benefit), needs_labels),
        f"between_group_theil_index{suffix}": Index(
            partial(information.between_group_theil, benefit), needs_labels
        ),
    }


IMPACT_RATIO = Comparison("ratio", SELECTION)

METRICS: dict[str, Comparison | Index] = {
    "statistical_parity_difference": Comparison("difference", SELECTION),
    "disparate_impact_ratio": IMPACT_RATIO,
    "mutual_information": Index(information.mutual_information, needs_labels=False),
    "average_odds_difference": Comparison("difference", ODDS),
    "average_absolute_odds_difference": Comparison("absolute", ODDS),
    "average_predictive_value_difference": Comparison("difference", PREDICTIVE_VALUES),
    "average_absolute_predictive_value_difference": Comparison("absolute", PREDICTIVE_VALUES),
    **{
        f"{rate}_{form}": Comparison(form, (rate,))
        for rate in RATES
        if rate != "selection_rate"
        for form in _RATE_FORMS
    },
    **_theil("", information.SPEICHER_BENEFIT),
    **_theil("_wysiwyg", information.WYSIWYG_BENEFIT),
    **_theil("_wae", information.WAE_BENEFIT),
}


def metric_of(rule: str) -> Comparison | Index:
    return IMPACT_RATIO if rule == FOUR_FIFTHS else METRICS[rule]


def is_ratio(rule: str) -> bool:
    return rule == FOUR_FIFTHS or rule.endswith("_ratio")
