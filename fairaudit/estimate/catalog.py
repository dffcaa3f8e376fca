"""Every metric by the one name it has in specs, reports and Python."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from fairaudit.estimate import gaps, information
from fairaudit.estimate.rates import RATES, Counts
from fairaudit.estimate.sums import UndefinedError
from fairaudit.results.audit import Estimate

FOUR_FIFTHS, ADVERSE_RATIO = "four_fifths", "adverse_ratio"
SCREENS = (FOUR_FIFTHS, ADVERSE_RATIO)  # They read one gap in selection rates from its two sides.
MATCHED_RULES = PARITY_DIFFERENCE, MEAN_DIFFERENCE = (
    "statistical_parity_difference",
    "mean_difference",
)
ADJUSTED_ODDS_RATIO = "adjusted_odds_ratio"  # Of the favorable outcome, at equal controls.
RANKING_RULES = EXPOSURE_RATIO, PERCENTILE_RATIO = "exposure_ratio", "percentile_ratio"
ADJUSTED_RATIO = "length_adjusted_ratio"  # Of a ranking whose groups are in unlike lists.
TOTAL_VARIATION = "total_variation_distance"  # Between two groups' grades or classes.
# Rules on measures that need the rows themselves, not only their counts.
INDIVIDUAL_RULES = ("consistency", "flip_rate", "treatment_effect", "causal_paths")
# An amount's rules. Each gap is a share of the reference's mean, positive where it harms.
ADVERSE_GAP, ERROR_GAP, CATEGORY_GAP = "adverse_gap", "adverse_error_gap", "category_gap"
ERROR_RATIO = "mean_absolute_error_ratio"
# The first two in standard deviations, for an amount with no natural zero.
STANDARDIZED = {
    ADVERSE_GAP: "adverse_standardized_difference",
    ERROR_GAP: "adverse_standardized_error_difference",
}
ADJUSTED_RULES = (ADVERSE_GAP, STANDARDIZED[ADVERSE_GAP], "adjusted_difference", "adjusted_ratio")
ERROR_METRICS = ("mean_error_difference", ERROR_RATIO, ERROR_GAP, STANDARDIZED[ERROR_GAP])
AMOUNT_METRICS = (
    MEAN_DIFFERENCE,
    "median_difference",
    "mean_ratio",
    "median_ratio",
    "standardized_mean_difference",
    "adjusted_difference",
    "adjusted_ratio",
    ADVERSE_GAP,
    STANDARDIZED[ADVERSE_GAP],
    *ERROR_METRICS,
)
# These divide by an amount, and so mean nothing unless it has a natural zero.
SHARE_METRICS = frozenset({"mean_ratio", "median_ratio", "adjusted_ratio", *STANDARDIZED})
_RATE_FORMS: tuple[Literal["difference", "ratio"], ...] = ("difference", "ratio")
SELECTION, ADVERSE = ("selection_rate",), ("adverse_rate",)
ODDS = ("true_positive_rate", "false_positive_rate")
# These have scikit-learn's sense, which can turn on the user's own labels.
ROC_AUC = "roc_auc"
SCORES = (ROC_AUC, "balanced_accuracy", "precision", "recall", "f1")
PREDICTIVE_VALUES = ("positive_predictive_value", "false_omission_rate")


class PairMetric(NamedTuple):
    """A metric of one group against a reference."""

    kind: gaps.Kind
    rates: tuple[str, ...]

    @property
    def needs_labels(self) -> bool:
        return self.rates not in (SELECTION, ADVERSE)

    @property
    def is_signed(self) -> bool:
        """Whether its value shows which of the two groups is ahead."""
        return self.kind in ("difference", "ratio")

    def for_class(self, positive_is_favorable: bool) -> "PairMetric":
        """Fairlearn's ratio is of the positive class's rates, whether or not that is good."""
        if self.kind != "lowest" or positive_is_favorable:
            return self
        return self._replace(rates=("true_negative_rate", "false_negative_rate"))

    @property
    def parts(self) -> list["PairMetric"]:
        """Metrics of one rate each that pass exactly when this does, or else itself."""
        kinds: dict[gaps.Kind, gaps.Kind] = {"widest": "difference", "lowest": "ratio"}
        if self.kind not in kinds:
            return [self]
        return [PairMetric(kinds[self.kind], (rate,)) for rate in self.rates]

    def value(self, group: gaps.HasRates, reference: gaps.HasRates) -> float:
        """Without its interval. Raises UndefinedError."""
        return gaps.value(self.kind, self.rates, group, reference)

    def estimate(self, group: gaps.HasRates, reference: gaps.HasRates) -> Estimate:
        return _or_undefined(gaps.estimate, self.kind, self.rates, group, reference)


class Index(NamedTuple):
    """A metric of several groups together."""

    compute: Callable[[Sequence[Counts]], Estimate]
    needs_labels: bool = True

    def estimate(self, groups: Sequence[Counts]) -> Estimate:
        if any(group.is_estimated for group in groups):
            return Estimate.undefined("it needs each person's group, and not its probability")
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


IMPACT_RATIO = PairMetric("ratio", SELECTION)
HARM_RATIO = PairMetric("ratio", ADVERSE)

METRICS: dict[str, PairMetric | Index] = {
    PARITY_DIFFERENCE: PairMetric("difference", SELECTION),
    "disparate_impact_ratio": IMPACT_RATIO,
    ADVERSE_RATIO: HARM_RATIO,
    "mutual_information": Index(information.mutual_information, needs_labels=False),
    "average_odds_difference": PairMetric("difference", ODDS),
    "average_absolute_odds_difference": PairMetric("absolute", ODDS),
    "equalized_odds_difference": PairMetric("widest", ODDS),
    "equalized_odds_ratio": PairMetric("lowest", ODDS),
    "average_predictive_value_difference": PairMetric("difference", PREDICTIVE_VALUES),
    "average_absolute_predictive_value_difference": PairMetric("absolute", PREDICTIVE_VALUES),
    **{
        f"{rate}_{form}": PairMetric(form, (rate,))
        for rate in RATES
        if (rate,) not in (SELECTION, ADVERSE)
        for form in _RATE_FORMS
    },
    **_theil("", information.SPEICHER_BENEFIT),
    **_theil("_wysiwyg", information.WYSIWYG_BENEFIT),
    **_theil("_wae", information.WAE_BENEFIT),
}


# Only those that a spec asks for are worked out.
SCORE_METRICS = {f"{n}_{form}": PairMetric(form, (n,)) for n in SCORES for form in _RATE_FORMS}
RATE_RULES = {FOUR_FIFTHS: IMPACT_RATIO, **METRICS, **SCORE_METRICS}


def metric_of(rule: str) -> PairMetric | Index:
    return RATE_RULES[rule]


def is_ratio(rule: str) -> bool:
    return rule == FOUR_FIFTHS or rule.endswith("_ratio")
