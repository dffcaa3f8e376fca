"""Tables 10.1 and 10.2 of Varshney's Trustworthy Machine Learning, as data."""

from typing import NamedTuple

from fairaudit.spec.model import Fairness, LabelType, Stage, Worldview

Choice = tuple[str, str, list[str]]  # A metric, its type of fairness, and the reasons.


class MetricRow(NamedTuple):
    """A type of fairness, its metric, and the worldview and labels that call for it."""

    fairness: Fairness
    metric: str
    absolute_metric: str
    worldview: Worldview
    label_types: tuple[LabelType, ...]
    why: str


TABLE_10_1 = (
    MetricRow(
        "independence",
        "statistical_parity_difference",
        "statistical_parity_difference",
        "WAE",
        ("assistive", "non-punitive"),
        "So the audit compares how often each group gets that outcome.",
    ),
    MetricRow(
        "separation",
        "average_odds_difference",
        "average_absolute_odds_difference",
        "WYSIWYG",
        ("assistive",),
        "The favorable outcome is assistive: missing someone who merits it does the harm, so "
        "true and false positive rates are compared.",
    ),
    MetricRow(
        "sufficiency",
        "average_predictive_value_difference",
        "average_absolute_predictive_value_difference",
        "WYSIWYG",
        ("non-punitive",),
        "The favorable outcome is non-punitive: a decision must mean the same in every group, "
        "so predictive values are compared.",
    ),
)


class MitigatorRow(NamedTuple):
    """What a mitigator serves and needs. `mitigators/registry.py` names its code."""

    name: str
    stage: Stage
    fairness: tuple[Fairness, ...]
    aware: bool = False  # It needs the protected attribute when it decides.
    needs_scores: bool = False  # A vendor's yes/no decisions are not enough.
    needs_training: bool = False  # A post-processor that must call the model itself.
    trains_without_attribute: bool = False
    is_lottery: bool = False  # A retrainer that is known beforehand to decide at random.
    plug_in: bool = False  # An in-processor that starts from a rule over the baseline's estimates.
    always_logistic: bool = False  # It trains its own logistic model, whatever the learner is.
    strongest: float = 1.0  # The most strength that is searched.
    under_wae: tuple[Fairness, ...] | None = None  # What it serves there, if that differs.

    @property
    def retrains(self) -> bool:
        """Whether each strength trains a model, or only adjusts the baseline's scores."""
        return self.stage != "post" and not self.plug_in


_PARITY: tuple[Fairness, ...] = ("independence",)
_ODDS: tuple[Fairness, ...] = ("independence", "separation")
_GROUP: tuple[Fairness, ...] = ("independence", "separation", "sufficiency")
_CAUSAL: tuple[Fairness, ...] = ("counterfactual",)

# The chapter's first choices lead. Its "recent in-processing algorithms" and "group fairness
# post-processing" rows are split into their methods, each with the types that it can serve.
# The last three are not in the chapter.
TABLE_10_2 = (
    MitigatorRow("fair_score_transformer_pre", "pre", _ODDS),
    MitigatorRow("fair_score_transformer_post", "post", _ODDS, needs_scores=True),
    # Under WAE its copies' features move too, so a model learns to decide by group.
    MitigatorRow("data_augmentation", "pre", _CAUSAL, aware=True, under_wae=_PARITY),
    MitigatorRow("reweighing", "pre", _PARITY),
    MitigatorRow("massaging", "pre", _PARITY),
    MitigatorRow("disparate_impact_remover", "pre", _PARITY, aware=True),
    MitigatorRow("optimized_preprocessing", "pre", _PARITY, aware=True),
    MitigatorRow("prejudice_remover", "in", _PARITY, always_logistic=True),
    MitigatorRow("reductions", "in", _ODDS, is_lottery=True),
    MitigatorRow("meta_fair", "in", _GROUP, plug_in=True),
    MitigatorRow("fair_mixup", "in", _ODDS, always_logistic=True),
    MitigatorRow("causal_regularizer", "in", _CAUSAL, always_logistic=True),
    # With more strength, noisy labels drive every score to a half.
    MitigatorRow("dro", "in", (), trains_without_attribute=True, strongest=0.375),
    MitigatorRow("adversarial_reweighting", "in", (), trains_without_attribute=True),
    MitigatorRow("equalized_odds", "post", _ODDS, aware=True),
    MitigatorRow(
        "calibrated_equalized_odds", "post", ("separation",), aware=True, needs_scores=True
    ),
    MitigatorRow("reject_option", "post", _ODDS, aware=True, needs_scores=True),
    MitigatorRow("individual_group", "post", _CAUSAL + _ODDS, aware=True, needs_training=True),
    MitigatorRow("guarded_threshold", "post", _GROUP, needs_scores=True),
    MitigatorRow("drop_features", "in", _GROUP),
    MitigatorRow("guarded_fit", "in", _GROUP, plug_in=True),
)
