"""Keys of a spec that are each valid, but cannot stand together."""

from fairaudit.estimate.catalog import (
    ADJUSTED_ODDS_RATIO,
    CATEGORY_GAP,
    ERROR_METRICS,
    INDIVIDUAL_RULES,
    METRICS,
    RANKING_RULES,
    ROC_AUC,
)
from fairaudit.spec.conditions import as_literals
from fairaudit.spec.model import AMOUNT_RULES, MAX_CONTROLS, PAY_PRESETS, Spec
from fairaudit.values import name_key, outcome_key
from fairaudit.wording import quoted


def refuse_conflicts(spec: Spec) -> None:
    """Raises ValueError with the first conflict and its fix."""
    _check_pair(spec)
    _check_amount(spec)
    _check_hiring_keys(spec)
    _check_levels(spec)
    _check_ranking(spec)
    _check_estimated(spec)
    _check_metrics(spec)
    _check_incumbent(spec)
    _check_options(spec)
    _check_roles(spec)


def _check_pair(spec: Spec) -> None:
    if not spec.pair_column:
        return
    if spec.ranking or spec.stages or spec.is_summary or spec.count:
        raise ValueError(
            "pair needs a row for each case and name, with a decision or an amount. Give a place "
            "in a list as amount, and each step of a funnel as prediction"
        )
    unneeded = {key: getattr(spec, key) for key in ("controls", "preset", "metrics", "incumbent")}
    unneeded |= {
        "probabilities": spec.estimated,
        "cuts": any(stated.cuts for stated in spec.protected.values()),
        "actual": spec.amount and spec.amount.actual,
    }
    for key in filter(unneeded.get, unneeded):
        raise ValueError(f"pair compares one case under several names, and takes no {key}")
    rule = spec.pair_metric
    for name in (name for name in spec.gate.rules or {} if name != rule):
        raise ValueError(f"with pair, the one rule is {rule}. Remove {name}")


def _check_amount(spec: Spec) -> None:
    amount, rules = spec.amount, spec.gate.rules or {}
    for name in rules:
        if (name in AMOUNT_RULES) != bool(amount):
            kinds = ("yes/no outcomes", "an amount") if amount else ("amounts", "not one")
            raise ValueError(f"the rule {name} is for {kinds[0]}, and this outcome is {kinds[1]}")
    if not amount:
        if spec.preset in PAY_PRESETS:
            raise ValueError(f"{spec.preset} needs the column of pay: set amount, or --amount")
        if spec.controls and spec.is_summary:
            raise ValueError(
                "controls need a row for each person. In a summary table, name them as strata"
            )
        if ADJUSTED_ODDS_RATIO in rules and not spec.controls:
            raise ValueError(f"the rule {ADJUSTED_ODDS_RATIO} needs controls. Name them")
        _check_controls(spec)
        return
    if spec.label or spec.prediction or spec.score:
        raise ValueError(
            "an amount is audited alone, so remove label, prediction and score. A regression "
            "model's true values go under amount.actual, or --actual"
        )
    if spec.preset == "ll144":
        raise ValueError("ll144 is for decisions and scores. Name the column as a score")
    if amount.beside and spec.preset in PAY_PRESETS:
        raise ValueError(f"{spec.preset} reports on one column of pay. Bonuses go under variable")
    if amount.scale in ("logged", "standardized") and spec.preset in PAY_PRESETS:
        raise ValueError(f"{spec.preset} reports shares of pay itself. Remove scale")
    has_actuals = all(each.actual for each in amount.each)
    if not has_actuals and (needy := [n for n in rules if n in ERROR_METRICS]):
        raise ValueError(f"the rule {needy[0]} needs the true amounts: set amount.actual")
    if CATEGORY_GAP in rules and not (spec.preset == "eu-pay" and spec.strata):
        raise ValueError(f"the rule {CATEGORY_GAP} needs preset: eu-pay, with strata")
    _check_controls(spec)


def _check_controls(spec: Spec) -> None:
    keys = list(map(name_key, spec.controls))
    if len(keys) > MAX_CONTROLS or len(set(keys)) < len(keys):
        raise ValueError(f"name up to {MAX_CONTROLS} controls, each once")
    for name in spec.categorical:
        if name_key(name) not in keys:
            raise ValueError(f"categorical names {quoted(name)}, which is not among controls")
    # Of several attributes, each may be held equal in the audits of the others.
    taken = [*spec.outcome_columns, *(spec.protected if len(spec.protected) == 1 else [])]
    for name in taken:
        if name_key(name) in keys:
            raise ValueError(f"as a control, {quoted(name)} would explain any gap away. Remove it")


def _check_levels(spec: Spec) -> None:
    label, prediction = spec.label, spec.prediction
    if spec.construct and spec.construct.has_levels:
        raise ValueError("construct is a yes or a no. Give it favorable")
    if spec.levels and spec.preset:
        raise ValueError(f"preset {spec.preset} has no tables for order or classes. Remove one")
    if label and label.has_levels and prediction and prediction.has_levels:
        orders = [list(map(outcome_key, outcome.order or [])) for outcome in (label, prediction)]
        if orders[0] != orders[1]:
            raise ValueError("label and prediction need the same order, or both classes: all")
    elif label and label.has_levels:
        is_yes_no = prediction and (prediction.favorable or prediction.unfavorable)
        if is_yes_no or spec.is_side_by_side or spec.ranking or (spec.score and not prediction):
            raise ValueError(
                "beside a yes/no decision, a score or a ranking, the label is a yes or a no. "
                "Give it favorable, and not order or classes"
            )
    elif label and prediction and prediction.classes and (label.favorable or label.unfavorable):
        raise ValueError("beside classes, the label holds the true class. Remove its favorable")


def _check_estimated(spec: Spec) -> None:
    is_filing = spec.preset in ("ll144", *PAY_PRESETS)
    uses = {"a summary table": spec.is_summary}
    uses |= {f"the rule {name}": True for name in spec.gate.rules or {} if name in INDIVIDUAL_RULES}
    for what, is_used in (*uses.items(), (f"preset {spec.preset}", is_filing)):
        if is_used and spec.estimated:
            raise ValueError(
                f"{what} needs each person's group, and {spec.estimated[0]} is known only as "
                "probabilities. Name a recorded attribute"
            )


def _check_ranking(spec: Spec) -> None:
    if not spec.ranking:
        for name in (name for name in spec.gate.rules or {} if name in RANKING_RULES):
            raise ValueError(f"{name} is a rule for rankings. Add one, or remove it")
        return
    for key in ("amount", "prediction", "score", "count", "preset"):
        if getattr(spec, key):
            raise ValueError(f"a ranking has a row for each place, and takes no {key}")
    for name in spec.ranking.within:
        if name_key(name) in map(name_key, [*spec.group_columns, *spec.outcome_columns]):
            raise ValueError(f"column {quoted(name)} has two roles. Give it one")


def _check_hiring_keys(spec: Spec) -> None:
    counts = list(filter(None, [spec.applicants, spec.selected, spec.rejected]))
    if spec.counted and spec.outcome_columns:
        raise ValueError("a group's counts are its outcome. Remove the other outcome")
    if spec.rejected and (spec.stages or len(counts) > 2):
        raise ValueError("rejected stands in place of applicants or of selected. Remove one")
    if len(counts) == 1 and not (spec.applicants and spec.stages):
        raise ValueError("a summary table needs two of applicants, selected and rejected")
    if spec.is_summary and (spec.weight or spec.count or spec.person_column):
        raise ValueError("a summary table's rows are counts, with no weight, count or person")
    if spec.applicants and spec.stages and (spec.selected or spec.stages.column):
        raise ValueError("in a summary table, stages lists columns of counts, in place of selected")
    columns = spec.hiring_columns
    if len(set(map(name_key, columns))) < len(columns):
        raise ValueError("two of the table's counts name the same column")
    if columns and len(spec.outcome_columns) > len(columns):
        raise ValueError("a funnel or a summary table is audited alone. Remove the other outcome")


def _check_metrics(spec: Spec) -> None:
    names = [*spec.metrics, *spec.scores]
    if names and (
        spec.amount or spec.ranking or spec.levels or spec.hiring_columns or spec.counted
    ):
        raise ValueError(f"{names[0]} is for a yes/no decision about each person. Remove it")
    decides = spec.prediction or (spec.has_decision and spec.score and not spec.score.above_median)
    for name in names:
        if ROC_AUC in name and not (spec.score and spec.label):
            raise ValueError(f"{name} needs a score and true outcomes. Name a score and a label")
        if ROC_AUC in name and (spec.estimated or (spec.prediction and spec.prediction.beside)):
            raise ValueError(f"{name} needs one model's score, and each person's recorded group")
        is_plain = name == "selection_rate" or (name in METRICS and not METRICS[name].needs_labels)
        if not (is_plain or ROC_AUC in name or (spec.label and decides)):
            raise ValueError(
                f"{name} needs decisions and true outcomes. Name a label, and a prediction or a "
                "score with its threshold"
            )


def _check_incumbent(spec: Spec) -> None:
    names = [each.column for each in spec.prediction.each] if spec.prediction else []
    if spec.incumbent and (len(names) < 2 or name_key(spec.incumbent) not in map(name_key, names)):
        raise ValueError(
            f"incumbent names one of two or more predictions. List {quoted(spec.incumbent)} under "
            "prediction, beside the new one"
        )
    if spec.incumbent and spec.preset == "ll144":
        raise ValueError("ll144 reports on each decision as it stands. Remove incumbent")


def _check_options(spec: Spec) -> None:
    is_one_decision = not (spec.amount or spec.stages or spec.ranking or spec.levels)
    has_cuts = any(stated.cuts for stated in spec.protected.values())
    if (spec.preset == "layoff" or has_cuts) and (spec.is_side_by_side or not is_one_decision):
        raise ValueError(
            "cuts and preset layoff are for one yes/no decision. Name it as prediction"
        )
    if spec.prediction and spec.score and spec.score.beside:
        raise ValueError("beside a prediction, a score's thresholds decide nothing. Remove one")
    if spec.exclude_small and spec.preset != "ll144":
        raise ValueError("exclude_small belongs to preset: ll144. Add that, or remove it")
    for attribute in spec.protected.values() if spec.preset == "ll144" else []:
        if attribute.unprivileged or len(as_literals(attribute.privileged)) > 1:
            raise ValueError(
                "ll144 lists every category. Remove unprivileged, and name at most one "
                "privileged value"
            )
    if spec.worldview == "WYSIWYG" and not (spec.favorable_label_type or spec.amount):
        raise ValueError(
            "WYSIWYG needs favorable_label_type: assistive (a loan, care) or "
            "non-punitive (no arrest)"
        )
    if spec.gate.reference == "privileged" and not any(
        attribute.privileged for attribute in spec.protected.values()
    ):
        raise ValueError("gate.reference is privileged, but no privileged group is named")


def _check_roles(spec: Spec) -> None:
    outcomes = set(map(name_key, spec.outcome_columns))
    seen = set(outcomes)
    for name in filter(None, [*spec.strata, spec.by]):
        if name_key(name) in outcomes | set(map(name_key, spec.protected)):
            raise ValueError(f"column {quoted(name)} has two roles. Give it one")
    units = spec.person_column, spec.pair_column
    for name in filter(None, [*spec.group_columns, spec.weight, spec.count, *units]):
        if name_key(name) in seen:
            raise ValueError(f"column {quoted(name)} has two roles. Give it one")
        seen.add(name_key(name))
