"""Filters the chapter's tables by what the spec says."""

from fairaudit.decision.amounts import amount_rules, category_rules, metric_for_amount
from fairaudit.decision.matched import metric_for_pairs, pair_rule
from fairaudit.decision.tables import TABLE_10_1, TABLE_10_2, Choice, MetricRow, MitigatorRow
from fairaudit.errors import InputError
from fairaudit.estimate.catalog import (
    ADJUSTED_ODDS_RATIO,
    ADVERSE_RATIO,
    FOUR_FIFTHS,
    INDIVIDUAL_RULES,
    RANKING_RULES,
)
from fairaudit.results.audit import SCHEMA_VERSION, Advice, Decision, MitigatorChoice, Rule
from fairaudit.spec.model import Fairness, Spec
from fairaudit.wording import quoted, spoken, suggestion

# At 2, layoffs of 18.5% against 10% would pass.
ADVERSE_BOUND = 1.5
LAYOFF_BOUND = 1.25  # Four-fifths, facing the other way.
ERROR_BOUND = 0.1
_WORLDVIEWS = {
    "WAE": "WAE (we're all equal) takes the groups to merit the favorable outcome equally often. "
    "That is a working assumption, and no finding about the data.",
    "WYSIWYG": "WYSIWYG (what you see is what you get) takes the recorded outcomes to be a fair "
    "measure of merit. That is a working assumption, and no finding about the data.",
}
_SUITS = {
    "WAE": "WAE, which takes the groups to be alike in merit",
    "WYSIWYG": "WYSIWYG, which takes recorded outcomes at face value",
}
_STAGES = {"pre": "the training data", "in": "the learner", "post": "the model's output"}
_NOT_FOR_PAIRS = "It needs real people's rows, and these are test cases."
_NOT_FOR_AMOUNTS = "It serves yes/no outcomes, and this outcome is an amount."


def advice_for(spec: Spec) -> Advice:
    return Advice(SCHEMA_VERSION, decide(spec))


def decide(spec: Spec) -> Decision:
    metric, fairness, reasons = _metric(spec)
    return Decision(
        metric=metric,
        fairness=fairness,
        worldview=spec.worldview or "WAE",
        worldview_assumed=spec.worldview is None,
        rationale=spec.rationale,
        reasons=reasons,
        mitigators=_mitigators(spec),
    )


def _metric(spec: Spec) -> Choice:
    if spec.pair_column:
        return metric_for_pairs(spec)
    if spec.amount:
        return metric_for_amount(spec)
    row = metric_row(spec)
    reasons = [] if spec.worldview else ["No worldview was given, so WAE was assumed."]
    reasons += [_WORLDVIEWS[row.worldview], row.why]
    for other in TABLE_10_1:
        if other is not row:
            same_view = other.worldview == row.worldview
            suits = f"{other.label_types[0]} outcomes" if same_view else _SUITS[other.worldview]
            reasons.append(f"Not {spoken(other.metric)}: it suits {suits}.")
    return row.metric, row.fairness, reasons


def metric_row(spec: Spec) -> MetricRow:
    return next(
        row
        for row in TABLE_10_1
        if row.worldview == (spec.worldview or "WAE")
        and (spec.favorable_label_type or "assistive") in row.label_types
    )


def gate_rules(spec: Spec) -> list[Rule]:
    """Those that the count table can settle."""
    others = (*INDIVIDUAL_RULES, *RANKING_RULES, ADJUSTED_ODDS_RATIO)
    return [rule for rule in every_rule(spec) if rule.name not in others]


def individual_rules(spec: Spec) -> list[Rule]:
    return [rule for rule in every_rule(spec) if rule.name in INDIVIDUAL_RULES]


def every_rule(spec: Spec) -> list[Rule]:
    evidence = spec.gate.evidence
    if spec.pair_column:
        return [pair_rule(spec)]
    if spec.gate.rules:
        rules = spec.gate.rules.items()
        listed = [Rule(name, rule.bound, rule.evidence or evidence) for name, rule in rules]
        # A list may predate the preset, as one from `init` does. It cannot drop the law's trigger.
        return listed + [rule for rule in category_rules(spec) if rule.name not in spec.gate.rules]
    if spec.amount:
        return amount_rules(spec)
    # Four-fifths cannot see a rare harm: layoffs of 20% against 5% keep a ratio of 0.84. But a
    # rare outcome doubles by chance too often for this rule to be judged on its value alone.
    tested = "balanced" if evidence == "point" else evidence
    adverse = Rule(
        ADVERSE_RATIO, LAYOFF_BOUND if spec.preset == "layoff" else ADVERSE_BOUND, tested
    )
    defaults = [Rule(FOUR_FIFTHS, 0.8, evidence), adverse]
    if spec.levels and spec.levels.classes:
        defaults.remove(adverse)  # Being outside one class is no harm in itself.
    if spec.preset == "lending" and spec.controls and len(spec.estimated) < len(spec.protected):
        defaults.append(Rule(ADJUSTED_ODDS_RATIO, 0.8, tested))
    if spec.ranking:
        # The top k cannot see a group that is always last within it, or last outside it.
        defaults += [Rule(name, 0.8, evidence) for name in RANKING_RULES]
    if spec.worldview == "WYSIWYG":
        # An absolute gap is biased upward, so fair models would often fail on the point value.
        defaults.append(Rule(metric_row(spec).absolute_metric, ERROR_BOUND, "significant"))
    return defaults


def wanted_fairness(spec: Spec) -> list[Fairness]:
    if spec.mitigate.fairness:
        return spec.mitigate.fairness
    row = metric_row(spec)
    return [row.fairness, "counterfactual"] if row.worldview == "WAE" else [row.fairness]


def served_fairness(row: MitigatorRow, spec: Spec) -> Fairness:
    """The type that a mitigator with several aims at."""
    wanted = [*wanted_fairness(spec), metric_row(spec).fairness, *row.fairness]
    usable = [kind for kind in wanted if kind in row.fairness and kind != "counterfactual"]
    return usable[0] if usable and spec.label else "independence"


def _mitigators(spec: Spec) -> list[MitigatorChoice]:
    names = [row.name for row in TABLE_10_2]
    if spec.pair_column or spec.amount:
        why = _NOT_FOR_PAIRS if spec.pair_column else _NOT_FOR_AMOUNTS
        return [MitigatorChoice(name, False, why) for name in names]
    for name in spec.mitigate.methods or []:
        if name not in names:
            hint = suggestion(name, names) or f" Those are {', '.join(names)}."
            raise InputError(f"mitigate.methods: {quoted(name)} is not a mitigator.{hint}")
    choices = []
    for row in TABLE_10_2:
        obstacle = _not_allowed(row, spec) or _lacks_data(row, spec) or _not_wanted(row, spec)
        choices.append(MitigatorChoice(row.name, not obstacle, obstacle or _fit(row, spec)))
    return choices


def _not_allowed(row: MitigatorRow, spec: Spec) -> str | None:
    if row.stage not in spec.mitigate.intervene:
        return f"It changes {_STAGES[row.stage]}, and mitigate.intervene leaves out {row.stage}."
    if row.aware and not spec.mitigate.protected_in_deployment:
        return "It needs the protected attribute in deployment; protected_in_deployment is false."
    return None


def _lacks_data(row: MitigatorRow, spec: Spec) -> str | None:
    if spec.mitigate.audit_data and not row.trains_without_attribute:
        return "It needs the protected attribute, which the training rows lack."
    if not spec.keeps_existing_model:
        return None
    if row.stage != "post" or row.needs_training:
        if spec.label:
            return "It must call the model itself, and only the model's output is at hand."
        return "It trains a model, and the spec names no label."
    if not spec.label and spec.worldview == "WYSIWYG":
        return "Post-processing under WYSIWYG needs labels, and the spec names none."
    if not spec.label and "independence" not in row.fairness:
        return "It equalises error rates, and the spec names no label."
    if row.needs_scores and not spec.score:
        return "It needs scores, and the spec has only yes/no decisions."
    return None


def _not_wanted(row: MitigatorRow, spec: Spec) -> str | None:
    if spec.mitigate.methods:
        return None if row.name in spec.mitigate.methods else "It is not in mitigate.methods."
    if row.trains_without_attribute:
        if spec.mitigate.audit_data:
            return None
        return "It is for training rows that lack the protected attribute, and these have it."
    wanted, serves = wanted_fairness(spec), _serves(row, spec)
    if not set(wanted) & set(serves):
        return f"It serves {' and '.join(serves)}, not {' or '.join(wanted)}."
    return None


def _serves(row: MitigatorRow, spec: Spec) -> tuple[Fairness, ...]:
    return (metric_row(spec).worldview == "WAE" and row.under_wae) or row.fairness


def _fit(row: MitigatorRow, spec: Spec) -> str:
    if spec.mitigate.methods:
        return "It is named in mitigate.methods."
    if row.trains_without_attribute:
        return "It lifts the worst-served group without seeing the protected attribute."
    served = " and ".join(kind for kind in wanted_fairness(spec) if kind in _serves(row, spec))
    using = ", using the attribute in deployment" if row.aware else ""
    return f"It serves {served} by changing {_STAGES[row.stage]}{using}."
