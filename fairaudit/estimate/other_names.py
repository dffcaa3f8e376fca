"""What Fairlearn, AIF360 and scikit-learn call the metrics, and our name for just the same."""

from collections.abc import Iterable

from fairaudit.wording import quoted, suggestion

_SAME = {
    "demographic_parity": "statistical_parity",  # Its ratio is below.
    "demographic_parity_ratio": "disparate_impact_ratio",
    "disparate_impact": "disparate_impact_ratio",
    "selection_rate_difference": "statistical_parity_difference",
    "selection_rate_ratio": "disparate_impact_ratio",
    "mean_prediction": "selection_rate",
    "equal_opportunity": "true_positive_rate",
    "average_abs_odds_difference": "average_absolute_odds_difference",
    "average_odds_error": "average_absolute_odds_difference",
    "error_rate_difference": "accuracy_difference",
    "zero_one_loss_difference": "accuracy_difference",
    "sensitivity": "true_positive_rate",
    "sensitivity_score": "true_positive_rate",
    "specificity": "true_negative_rate",
    "specificity_score": "true_negative_rate",
    "between_all_groups_theil_index": "between_group_theil_index",
    "consistency_score": "consistency",
    "auc": "roc_auc",
    **{
        f"{name}_score": name
        for name in "accuracy balanced_accuracy f1 precision recall roc_auc".split()
    },
}
# A part of each name that nothing here equals. A near miss could pass what it would fail.
_NO_EQUAL = (
    "_group_m generalized_ coefficient_of_variation differential_fairness smoothed_e base_rate "
    "error_rate zero_one_loss log_loss rich_subgroup conditional_demographic mdss_ bias_amplif "
    "kl_divergence class_imbalance num_ r2_score mean_squared_error count"
).split()


def unknown_metric(name: str, kind: str, known: Iterable[str]) -> str:
    """Says that a name is no such `kind`, and which of those `known` is the same or like it."""
    opening, known, key = f"{quoted(name)} is not {kind}.", list(known), name.lower()
    stem, _, form = key.rpartition("_")
    same = _SAME.get(key) or (f"{_SAME[stem]}_{form}" if stem in _SAME else "")
    if same in known:
        return f"{opening} Here it is called {same}."
    if gaps := [one for one in known if one.rpartition("_")[0] == (same or key)]:
        return f"{opening} Name its gap between groups: {' or '.join(gaps)}."
    if any(part in key for part in _NO_EQUAL):
        return f"{opening} Nothing here is just the same. In Python, pass its function in metrics."
    return opening + suggestion(name, known, likeness=0)
