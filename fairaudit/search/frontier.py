"""What each candidate's fairness costs on the held-out rows, and why it was not chosen."""

from fairaudit.audit.rates.gaps import judge_table
from fairaudit.decision.engine import metric_row
from fairaudit.estimate.influence import Linearised, mean
from fairaudit.gate.sentences import worst_first
from fairaudit.models.arrays import Bools, Floats
from fairaudit.models.dataset import Dataset
from fairaudit.results.audit import Estimate, Finding
from fairaudit.results.mitigation import FrontierPoint, RuleChoice
from fairaudit.search import choice
from fairaudit.search.choice import Tier
from fairaudit.search.evaluation import linearised_auc
from fairaudit.search.holdout import TestedCandidate
from fairaudit.wording import listing

_NEAR_CHANCE = 0.55  # An AUC within five points of a coin toss.
_DEVICES = {"inference": "estimates each person's group", "lottery": "draws lots"}


def frontier(
    order: list[TestedCandidate],
    candidates: list[TestedCandidate],
    winner: TestedCandidate | None,
    people: Dataset,
    baseline_score: Floats | None,
) -> list[FrontierPoint]:
    """A point for each in `order`. `candidates` has one strength of each, and the baseline first.

    `baseline_score` is None where it only gives yes or no.
    """
    baseline = candidates[0]
    before = performance(people, baseline.decisions.favorable, baseline_score)
    swept = {one.recipe.curve for one in order if one not in candidates}
    curves = {one.recipe.curve: one.name for one in candidates if one.recipe.curve in swept}
    allowed = list(filter(choice.is_allowed, order))

    def point(one: TestedCandidate) -> FrontierPoint:
        held_out, changes, figures = one.held_out, {}, before
        if one is not baseline:
            figures = performance(people, one.decisions.favorable, one.decisions.score)
            changes = {n: paired(figures[n], before[n], people) for n in figures if n in before}
        values = {name: figure.value for name, figure in figures.items()}
        return FrontierPoint(
            name=one.name,
            passed=held_out.passed,
            impact_ratio=held_out.impact_ratio,
            absolute_metric=held_out.absolute_metric,
            selection_rate=held_out.selection_rate,
            auc=values.get("auc"),
            accuracy=held_out.accuracy,
            bad_rate=values.get("bad_rate"),
            changes=changes,
            loss_within_chance=not losses(changes) if changes else None,
            efficient=one in allowed and not any(_dominates(other, one) for other in allowed),
            fairer=_fairness(one) > _fairness(winner or baseline),
            why_not=None if one is winner else _why_not(one, winner, baseline),
            method=one.recipe.row.name if one.recipe.row else None,
            strength=one.tuned.attempt.strength,
            curve=curves.get(one.recipe.curve),
            agreement=held_out.agreement,
            allowed=one in allowed,
        )

    return [point(one) for one in sorted(order, key=_fairness)]


def rule_choice(one: TestedCandidate, people: Dataset) -> RuleChoice:
    rules = one.recipe.plan.rules
    table = people.count_table(one.decisions.favorable)
    passed = judge_table(table, rules, one.recipe.plan.data.spec.gate).passed
    return RuleChoice([rule.name for rule in rules], one.name, passed, one.held_out)


def binding_gaps(closest: TestedCandidate | None, people: Dataset) -> list[Finding]:
    """The gaps that it leaves open on these tuning rows."""
    if not closest or closest.recipe.plan.data.ungrouped:
        return []
    plan, table = closest.recipe.plan, people.count_table(closest.tuned.attempt.decisions.favorable)
    gate = judge_table(table, plan.rules, plan.data.spec.gate)
    return [] if gate.passed else worst_first(gate.open_gaps)


def performance(people: Dataset, favorable: Bools, score: Floats | None) -> dict[str, Linearised]:
    """Those of `auc`, `accuracy` and `bad_rate` that these people's labels define."""
    labelled, figures = people.label >= 0, {}
    good, bad, weight = people.label == 1, people.label == 0, people.weight * labelled
    if score is not None and (area := linearised_auc(people, score)) is not None:
        figures["auc"] = area
    if labelled.any():
        figures["accuracy"] = mean(favorable == good, weight)
    if (favorable & labelled).any():
        figures["bad_rate"] = mean(bad, weight * favorable)
    return figures


def is_no_better_than_chance(people: Dataset, score: Floats) -> bool:
    """Whether the AUC is close to a coin toss's, and could be no more than that."""
    area = linearised_auc(people, score)
    if area is None or area.value >= _NEAR_CHANCE:
        return False
    return (area.estimate(people.person).low or 0) <= 0.5


def paired(new: Linearised, old: Linearised, people: Dataset) -> Estimate:
    """The change between two figures of the same people, with its 95% interval."""
    change = new.minus(old).estimate(people.person)
    return Estimate(change.value, change.low, change.high)


def losses(changes: dict[str, Estimate]) -> list[str]:
    """The figures that are worse beyond chance."""
    return [
        name
        for name, change in changes.items()
        if ((change.low or 0) > 0 if name == "bad_rate" else (change.high or 0) < 0)
    ]


def _fairness(one: TestedCandidate) -> float:
    """A sort key in which higher is fairer, by the measure that the worldview calls for."""
    held_out = one.held_out
    if metric_row(one.recipe.plan.data.spec).fairness == "independence":
        return held_out.impact_ratio or 0.0
    return -1.0 if held_out.absolute_metric is None else -held_out.absolute_metric


def _dominates(other: TestedCandidate, one: TestedCandidate) -> bool:
    theirs, ours = (
        (_fairness(c), c.held_out.accuracy or c.held_out.agreement, c.held_out.auc or 0)
        for c in (other, one)
    )
    return theirs != ours and all(a >= b for a, b in zip(theirs, ours, strict=True))


def _why_not(one: TestedCandidate, winner: TestedCandidate | None, base: TestedCandidate) -> str:
    """Explain why a candidate lost, by the first step of `choice.ranked` that it failed."""
    reached, data = choice.tier(one.tuned), one.recipe.plan.data
    if one.tuned.attempt.near_constant:
        return "It gives nearly everyone the same decision."
    if reached == Tier.USELESS:
        return f"It keeps under half of the {base.name}'s lead over chance."
    if barred := choice.barred_by(one):
        return (
            f"It {' and '.join(_DEVICES[device] for device in barred)} when it decides, which "
            f"takes mitigate.allow: [{', '.join(barred)}]."
        )
    if choice.replaces_learner(one):
        return "It trains a logistic model in place of yours. Naming it in methods allows that."
    if one.off_capacity:
        return "It cannot hold the selection rate within two points."
    if one.reverses:
        return f"It reverses the direction of {listing(one.reverses)}."
    if winner is None:
        return "No model was chosen."
    if data.ungrouped:
        return "Its worst-served group had a higher loss in tuning."
    best = choice.tier(winner.tuned)
    plan = one.recipe.plan
    is_capped = best == Tier.FAILS or data.spec.mitigate.max_loss is not None
    if is_capped and not choice.is_affordable(one):
        lost = f"loses {choice.loss(one.tuned, plan):.3f} of AUC in tuning"
        if data.spec.mitigate.max_loss is not None:
            return f"It {lost}, which is over max_loss."
        return f"It does not pass either, and {lost}. mitigate.max_loss can allow that."
    if reached == Tier.FAILS and best < Tier.FAILS:
        return "It did not pass in tuning."
    if data.spec.mitigate.seeks_fairest or best == Tier.FAILS:
        return "It was no fairer in tuning."
    if winner is base and best == Tier.WITH_MARGIN:
        return f"The {base.name} passes with margin, and needs no replacing."
    theirs, ours = (choice.merit(each.tuned, plan) for each in (one, winner))
    if theirs > ours:
        return "It passed in tuning, but is less likely to pass again."
    if one.tuned.tuning.accuracy is None:
        return "It changed more decisions in tuning."
    return (
        f"Its {choice.merit_name(plan)} was no higher in tuning: {theirs:.3f} against {ours:.3f}."
    )
