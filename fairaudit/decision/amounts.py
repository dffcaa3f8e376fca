"""Table 10.1, carried over from yes/no outcomes to amounts and regression models."""

from fairaudit.decision.tables import Choice
from fairaudit.estimate.catalog import (
    ADVERSE_GAP,
    CATEGORY_GAP,
    ERROR_GAP,
    ERROR_RATIO,
    STANDARDIZED,
)
from fairaudit.results.audit import Rule
from fairaudit.spec.model import Spec

# The size of gap at which Article 10 of Directive (EU) 2023/970 calls for a pay assessment.
GAP_BOUND = 0.05
STANDARDIZED_BOUND = 0.2  # The least difference that Cohen calls small.
ERROR_RATIO_BOUND = 1.25  # Four-fifths, turned around.


def amount_rules(spec: Spec) -> list[Rule]:
    """The rules that apply where the spec lists none."""
    evidence = spec.gate.evidence
    if _judges_errors(spec):
        return error_rules(spec)
    whole = _share_rule(ADVERSE_GAP, spec)
    if spec.preset == "lending":
        # Any gap counts, so it must be beyond chance: half of all fair lenders show some gap.
        return [Rule(whole.name, 0.0, "balanced" if evidence == "point" else evidence)]
    if by_category := category_rules(spec):
        return [*by_category, whole] if spec.controls else by_category
    return [whole]


def error_rules(spec: Spec) -> list[Rule]:
    """On the direction and the size of a regression model's errors."""
    return [_share_rule(ERROR_GAP, spec), Rule(ERROR_RATIO, ERROR_RATIO_BOUND, spec.gate.evidence)]


def _share_rule(name: str, spec: Spec) -> Rule:
    if spec.amount and spec.amount.scale == "standardized":
        return Rule(STANDARDIZED[name], STANDARDIZED_BOUND, spec.gate.evidence)
    return Rule(name, GAP_BOUND, spec.gate.evidence)


def category_rules(spec: Spec) -> list[Rule]:
    """The EU's trigger, where the spec asks for that law's report and names the categories."""
    if spec.preset == "eu-pay" and spec.strata:
        return [Rule(CATEGORY_GAP, GAP_BOUND, spec.gate.evidence)]
    return []


def metric_for_amount(spec: Spec) -> Choice:
    """Predictions are compared under WAE, and errors under WYSIWYG."""
    assert spec.amount
    metric, fairness = "mean_difference", "independence"
    reasons = ["Groups should get the same amount on average, so their means are compared."]
    if spec.controls:
        metric, fairness = "adjusted_difference", "conditional independence"
        reasons = [
            "People who are alike in the controls should get the same amount whatever their "
            "group, so the means are compared with the controls held equal."
        ]
    if _judges_errors(spec):
        metric, fairness = "mean_error_difference", "separation"
        reasons = [
            "WYSIWYG (what you see is what you get) takes the true amounts to be fair. Groups "
            "may then differ in their predictions, but the model should err alike for all, in "
            "direction and in size.",
            "Not the mean difference: it suits WAE.",
        ]
    elif spec.amount.actual:
        assumed = [] if spec.worldview else ["No worldview was given, so WAE was assumed."]
        why = (
            "WAE (we're all equal) takes the groups to merit the same amounts, as a working "
            "assumption. So the predictions are compared, and not their errors."
        )
        reasons = [*assumed, why, *reasons, "Not the mean error difference: it suits WYSIWYG."]
    return metric, fairness, reasons


def _judges_errors(spec: Spec) -> bool:
    return bool(spec.amount and spec.amount.actual and spec.worldview == "WYSIWYG")
