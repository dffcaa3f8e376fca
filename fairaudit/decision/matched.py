"""The chapter's counterfactual test: one case, shown as different people."""

from fairaudit.decision.tables import Choice
from fairaudit.results.audit import Rule
from fairaudit.spec.model import RuleSpec, Spec

_REASON = (
    "The rows of a pair differ only in the group, so under either worldview they should fare "
    "alike. Any gap beyond chance is different treatment, whichever group it favors."
)


def pair_rule(spec: Spec) -> Rule:
    stated = (spec.gate.rules or {}).get(spec.pair_metric, RuleSpec(0.0))
    evidence = stated.evidence or spec.gate.evidence
    # Every sample shows some gap, so none is judged on its value alone.
    return Rule(spec.pair_metric, stated.bound, "balanced" if evidence == "point" else evidence)


def metric_for_pairs(spec: Spec) -> Choice:
    return spec.pair_metric, "counterfactual", [_REASON]
