"""The report's account of the search: each candidate's row, the choice, and limits that applied."""

from collections.abc import Iterator

import numpy as np

from fairaudit.decision.engine import gate_rules, metric_row
from fairaudit.mitigators.training import Training
from fairaudit.models.columns import Categories
from fairaudit.models.dataset import MAX_CELLS, cell_keys
from fairaudit.models.features.encoding import CategoryCoding
from fairaudit.results.audit import Finding, Rule
from fairaudit.results.mitigation import (
    Candidate,
    Evaluation,
    FrontierPoint,
    Mark,
    WholeFileFigures,
)
from fairaudit.search import choice
from fairaudit.search.choice import Tier, barred_by, devices, margin, tier
from fairaudit.search.directions import shown_name
from fairaudit.search.evaluation import repeats
from fairaudit.search.final import FinalModel
from fairaudit.search.frontier import losses
from fairaudit.search.holdout import SkippedCandidate, TestedCandidate
from fairaudit.search.tuner import SearchPlan
from fairaudit.wording import beside_bound, listing, percent, quoted, roughly, spoken, whom

_LARGE_CHANGE = 0.25  # Of the rarer decision's share: a change in volume that a user would notice.
FAILS_ON_WHOLE_FILE = (
    "The winner passed on the held-out rows, but not on the whole file. The verdict above is the "
    "whole file's, which `measure` would give too."
)
POOLED = (
    "The held-out rows have too few people of a minor group to settle its gap. The verdict above "
    "is on all rows, each decided by a model that was not trained on it."
)
_USES_ATTRIBUTE = (
    "Caution: this model uses the protected attribute when it decides. In the US that can be "
    "unlawful in employment tests (42 U.S.C. 2000e-2(l)) and in credit (12 CFR 1002.6(b)(1)). "
    "Take legal advice before deploying it."
)
_INFERS_GROUPS = (
    "It never reads the protected attribute, but estimates it from the features to offset the "
    "gap. That can matter legally."
)


def leaderboard(
    results: list[TestedCandidate | SkippedCandidate],
    other_splits: list[dict[str, Evaluation]],
) -> list[Candidate]:
    """A row for each candidate, tested or skipped. The baseline comes first."""
    baseline = results[0]
    assert isinstance(baseline, TestedCandidate)

    def row(tested: TestedCandidate) -> Candidate:
        tuned = tested.tuned
        others = [split[tested.name] for split in other_splits if tested.name in split]
        return Candidate(
            name=tested.name,
            strength=tuned.attempt.strength,
            margin=margin(tuned),
            marks=list(_marks(tested, baseline.held_out)),
            tuning=tuned.tuning,
            held_out=tested.held_out,
            dataset=tested.dataset,
            repeats=repeats([tested.held_out, *others]) if others else None,
            method=tuned.row.name if tuned.row else None,
            variant=tested.recipe.plan.variant or None,
            dropped=list(tested.dropped),
            reverses=tested.reverses,
        )

    return [
        row(e) if isinstance(e, TestedCandidate) else Candidate(e.name, e.reason) for e in results
    ]


def _marks(tested: TestedCandidate, before: Evaluation) -> Iterator[Mark]:
    """The cautions beside a candidate. `before` is the baseline on the same rows."""
    after, row, data = tested.held_out, tested.tuned.row, tested.recipe.plan.data
    if tested.tuned.attempt.near_constant:
        yield "near_constant"
    elif not tested.tuned.attempt.useful:
        yield "not_useful"
    if tested.off_capacity:
        yield "off_capacity"
    if tested.reverses:
        yield "reverses"
    if (after.absolute_metric or 0) > (before.absolute_metric or 0) + 1e-12:
        yield "worse"
    elif _levels_down(before, after):
        yield "levels_down"
    if data.aware and (row or not data.spec.keeps_existing_model):
        yield "uses_attribute"
    elif "inference" in devices(tested):
        yield "infers_groups"
    if tested.decider.is_randomized:
        yield "lots"  # The stored name for a model that decides by lottery.


def _levels_down(baseline: Evaluation, candidate: Evaluation) -> bool:
    """Whether the widest gap narrowed while the group that was worst off gained nothing."""
    gaps = {n: max(r.values()) - min(r.values()) for n, r in baseline.rates.items() if len(r) > 1}
    if not gaps:
        return False
    widest = max(gaps, key=gaps.__getitem__)
    before, after = baseline.rates[widest], candidate.rates[widest]
    lowest, highest = min(before, key=before.__getitem__), max(before, key=before.__getitem__)
    narrowed = after[highest] - after[lowest] < before[highest] - before[lowest]
    return narrowed and after[lowest] <= before[lowest]


def summary(
    order: list[TestedCandidate],
    baseline: TestedCandidate,
    plan: SearchPlan,
    passed: bool,
) -> Iterator[str]:
    """What was chosen and why. `passed` is the verdict."""
    winner, theirs = order[0], f"the {baseline.name}"
    # The one rule that was aimed at, if the rules conflicted.
    served = None if winner.recipe.plan.rules == plan.rules else winner.recipe.plan.rules[0]
    passes, marks = choice.passes(winner), list(_marks(winner, baseline.held_out))
    yield from _why(order, baseline, served)
    if winner is not baseline:
        yield from _description(winner, plan)
        if baseline.held_out.passed:
            yield f"The {baseline.name} passes on the held-out rows, so mitigation may be needless."
    if passes and not (winner.held_out.passed or served or passed):
        yield "It passed in tuning but not on the held-out rows, which decide the verdict."
    if (needed := winner.tuned.attempt.violation.rows_needed) and passes:
        yield (
            "A group is too small for any margin to outweigh chance, so tuning aimed at parity. A "
            f"dependable pass would take about {roughly(needed)} rows both to train "
            "on and to audit."
        )
    before, after = baseline.held_out.selection_rate, winner.held_out.selection_rate
    if plan.data.spec.mitigate.capacity and (
        abs(after - before) > _LARGE_CHANGE * min(before, 1 - before)
    ):
        yield (
            f"It selects {percent(after)} of people, where {theirs} selects {percent(before)}. "
            f"To hold that share, set mitigate.capacity: {before:.2g}."
        )
    if "levels_down" in marks:
        yield "It narrows the gap only by selecting fewer people from the group that was ahead."
    if "uses_attribute" in marks:
        yield _USES_ATTRIBUTE
    if "infers_groups" in marks:
        yield _INFERS_GROUPS


def delivery(
    winner: TestedCandidate, final: FinalModel, figures: WholeFileFigures | None
) -> Iterator[str]:
    """How the delivered model differs from the tested one, and its figure if it passes."""
    data = winner.recipe.plan.data
    rows = "the whole sample" if data.is_sample else "all rows"
    if winner.is_given:
        made = f"is the {winner.name}'s own output"
    elif final.refitted:
        made = f"was then refitted on {rows}"
    else:
        made = "is the one that was tested"
    if final.recut:
        made += ", with its cutoff set to hold the selection rate"
    sentences = [f"The delivered model {made}."]
    where = f"On the whole {'audit sample' if data.ungrouped else 'file'}"
    by_ratio = metric_row(data.spec).fairness == "independence"
    if figures and not by_ratio and figures.absolute_metric is not None:
        sentences.append(f"{where}, its widest gap is {figures.absolute_metric:.3f}.")
    elif figures and figures.impact_ratio is not None:
        ratio = beside_bound(figures.impact_ratio, 0.8)
        sentences.append(f"{where}, its lowest ratio is {ratio}.")
    yield " ".join(sentences)
    if final.refit_refused and not winner.is_given:
        yield f"A refit on {rows} was set aside, because {final.refit_refused}."


def misses_rate_on_whole_file(rate: float, plan: SearchPlan) -> str:
    return (
        f"On the whole file the model selects {percent(rate)} of people, and so does not hold "
        f"the selection rate of {percent(plan.capacity or 0)}."
    )


def why_none(order: list[TestedCandidate]) -> str:
    """Why no candidate can be chosen at all."""
    if all(tier(one.tuned) == Tier.USELESS for one in order):
        return (
            "No model was chosen: each gives nearly everyone the same decision, or does no better "
            "than chance. Add features that bear on the label, or check the threshold."
        )
    otherwise_fit = [c for c in order if not (choice.replaces_learner(c) or barred_by(c))]
    if names := dict.fromkeys(name for one in otherwise_fit for name in one.reverses):
        return (
            f"No model was chosen: no allowed one keeps the direction of {listing(names)}. Use a "
            "learner that takes monotone constraints, such as mitigate.model: boosting."
        )
    return "No model was chosen: none is useful, allowed and able to hold the selection rate."


def useless_on_held_out(winner: TestedCandidate, baseline: TestedCandidate) -> str:
    return (
        f"On the held-out rows {winner.name} keeps under half of the {baseline.name}'s lead over "
        "chance, so it is not shown to be useful."
    )


def no_better_than_chance(winner: FrontierPoint) -> str:
    return (
        f"On the held-out rows {winner.name} ranks people no better than chance (AUC "
        f"{winner.auc:.3f}), so its fairness is of no use. Check the label and the features."
    )


def real_cost(winner: FrontierPoint, baseline: FrontierPoint) -> str:
    """A sentence on what a winner loses against the baseline, where that is beyond chance."""
    figures = []
    for name in losses(winner.changes):
        ours, theirs = (getattr(point, name) for point in (winner, baseline))
        figures.append(
            f"its AUC is {ours:.3f} against {theirs:.3f}"
            if name == "auc"
            else f"its {spoken(name)} is {percent(ours)} against {percent(theirs)}"
        )
    return f"It does worse than the {baseline.name}, beyond chance: {'; '.join(figures)}."


def turned_features(plan: SearchPlan) -> Iterator[str]:
    """Those whose direction is kept only across people."""
    if names := [shown_name(one.feature) for one in plan.directions if not one.holds_alone]:
        yield (
            f"With all else equal, the labels run against the trend in {listing(names)}, so the "
            "model may too. features.direction can forbid that."
        )


def how_to_accept(served: TestedCandidate) -> str:
    """For a model that meets only the worldview's rule."""
    [rule] = served.recipe.plan.rules
    return (
        f"To accept a model that meets only the rule on {spoken(rule.name)}, set gate.rules: "
        f"{{{rule.name}: {{bound: {rule.bound:g}, evidence: {rule.evidence}}}}}"
    )


def what_binds(findings: list[Finding]) -> Iterator[str]:
    """The rules and groups that keep even the closest allowed model from passing."""
    gaps = [
        f"{spoken(gap.rule)} for {whom(gap.attribute, gap.group)} against {quoted(gap.reference)}"
        if gap.group and gap.reference
        else f"{spoken(gap.rule)} by {gap.attribute}"
        for gap in findings
    ]
    if gaps:
        more = f"; and {len(gaps) - 2} more" * (len(gaps) > 2)
        yield f"What binds, even for the closest model: {'; '.join(gaps[:2])}{more}."


def ways_forward(order: list[TestedCandidate], plan: SearchPlan) -> Iterator[str]:
    """Suggest what could lead to a pass, where the search ends without one."""
    if plan.data.ungrouped:
        yield "Training rows that have the attribute would let the other methods be tried."
        return
    passing = [
        one for one in order if choice.passes(one) and not (one.off_capacity or one.reverses)
    ]
    if barred := next((one for one in passing if barred_by(one)), None):
        yield (
            f"{barred.name} passes in tuning, but it is no ordinary model. To let it win, set "
            f"mitigate.allow: [{', '.join(barred_by(barred))}]."
        )
    if plan.data.aware:
        yield "More rows, or features that bear more on the label, may reach further."
    else:
        yield (
            "A blind model can offset a gap only as far as the features reveal it. More "
            "features, or protected_in_deployment where that is lawful, may reach further."
        )
    if plan.capacity and not plan.data.spec.mitigate.capacity:
        yield (
            f"Every candidate had to select {percent(plan.capacity)} of people. "
            "mitigate.capacity: free lifts that."
        )


def _description(winner: TestedCandidate, plan: SearchPlan) -> Iterator[str]:
    """What kind of model the winner is."""
    variant, facts = winner.recipe.plan.variant, []
    if not devices(winner) and not plan.data.aware:
        facts.append("is one model with one cutoff, and needs no protected attribute")
    if plan.capacity:
        facts.append(f"is set to select {percent(plan.capacity)} of people")
    if winner.dropped:
        facts.append(f"does without {listing(winner.dropped)}")
    sentences = [f"It {fact}." for fact in facts]
    if variant:
        sentences.append(f"Its learner: {variant}.")
    if sentences:
        yield " ".join(sentences)


def limit_notes(training: Training, tested: list[TestedCandidate]) -> Iterator[str]:
    """A note for each limit on size or effort that shaped the models."""
    if (cells := len(cell_keys(training.people))) > MAX_CELLS:
        yield (
            f"Mitigators tell apart only the {MAX_CELLS} largest of {cells:,} combinations of "
            "groups. The gate still judges every group."
        )
    pooled = []
    for coding in training.settings.layout.codings:
        values = training.people.columns[coding.column]
        if isinstance(coding, CategoryCoding) and isinstance(values, Categories):
            present = {values.levels[code] for code in np.unique(values.codes)}
            if rare := present.difference(coding.levels):
                pooled.append(f"{len(rare):,} of {len(present):,} in {quoted(coding.column)}")
    if pooled:
        yield f"The models treat the rarest values of a feature as one: {', '.join(pooled)}."
    for one in tested:
        if one.limit:
            yield f"The method {one.name} {one.limit}."


def _why(
    order: list[TestedCandidate], baseline: TestedCandidate, served: Rule | None
) -> Iterator[str]:
    winner, plan = order[0], order[0].recipe.plan
    name, reached, data = winner.name, tier(winner.tuned), plan.data
    merit = "most accurate" if winner.tuned.tuning.accuracy is not None else "least changed"
    if data.spec.mitigate.objective != "accuracy":
        merit = f"best by {choice.merit_name(plan)} of any"
    within = f" within {choice.most_loss(plan):g} of the {baseline.name}'s AUC in tuning"
    within *= choice.is_affordable(winner) and winner.tuned.tuning.auc is not None
    if data.ungrouped:
        yield f"Chose {name}, which has the lowest loss in its worst-served group."
        yield "Without the attribute in training, no method can aim at the gate's rules."
    elif served:
        others = " and ".join(spoken(r.name) for r in gate_rules(data.spec) if r != served)
        yield (
            f"The rules conflict: no candidate could meet {spoken(served.name)} together with "
            f"{others}, as happens where base rates differ. Chose {name}, which serves the first."
        )
    elif data.spec.mitigate.max_loss is not None:
        yield f"Chose {name}, the fairest allowed model{within}."
    elif reached == Tier.FAILS:
        refuted = next((one for one in order if choice.can_win(one) and choice.passes(one)), None)
        why = "No allowed model passes in tuning"
        if refuted:
            why = f"{refuted.name} passed in tuning, but not when it was judged"
        yield f"{why}. Chose {name}, the fairest{within}."
    elif data.spec.mitigate.select == "fairest":
        yield f"Chose {name}, which has the best value of the metric among those that pass."
    elif reached == Tier.WITH_MARGIN and winner is baseline:
        yield f"The {name} already passes with margin, so no mitigation is needed."
    elif reached == Tier.WITH_MARGIN:
        truth = data.spec.construct
        against = f" Accuracy is judged against {quoted(truth.column)}." if truth else ""
        how = "near parity in tuning" if margin(winner.tuned) == "parity" else "with margin"
        yield f"Chose {name}, the {merit} allowed candidate that passes {how}.{against}"
    else:
        yield f"Chose {name}, which passes in tuning, though without the full margin."
