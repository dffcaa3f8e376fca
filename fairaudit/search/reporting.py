"""The report's account of the search: each candidate's row, the choice, and limits that applied."""

from collections.abc import Iterator

import numpy as np

from fairaudit.decision.engine import gate_rules
from fairaudit.mitigators.training import Training
from fairaudit.models.columns import Categories
from fairaudit.models.dataset import MAX_CELLS, cell_keys
from fairaudit.models.encoding import CategoryCoding
from fairaudit.results.audit import Rule
from fairaudit.results.mitigation import Candidate, Evaluation, Mark
from fairaudit.search.choice import Tier, margin, tier
from fairaudit.search.evaluation import repeats
from fairaudit.search.final import FinalModel
from fairaudit.search.holdout import SkippedCandidate, TestedCandidate
from fairaudit.search.mitigation_data import MitigationData
from fairaudit.wording import percent, quoted, roughly, spoken

_LARGE_CHANGE = 0.25  # Of the rarer decision's share: a change in volume that a user would notice.
_NEAR_CHANCE = 0.55  # A balanced accuracy within five points of a coin toss.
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
    data: MitigationData,
) -> list[Candidate]:
    """A row for each candidate, tested or skipped. The baseline comes first."""
    baseline = results[0]
    assert isinstance(baseline, TestedCandidate)

    def row(tested: TestedCandidate) -> Candidate:
        tuned = tested.tuned
        others = [split[tuned.name] for split in other_splits if tuned.name in split]
        return Candidate(
            name=tuned.name,
            strength=tuned.attempt.strength,
            margin=margin(tuned),
            marks=list(_marks(tested, baseline.held_out, data)),
            tuning=tuned.tuning,
            held_out=tested.held_out,
            dataset=tested.dataset,
            repeats=repeats([tested.held_out, *others]) if others else None,
        )

    return [
        row(e) if isinstance(e, TestedCandidate) else Candidate(e.name, e.reason) for e in results
    ]


def _marks(tested: TestedCandidate, before: Evaluation, data: MitigationData) -> Iterator[Mark]:
    """The cautions beside a candidate. `before` is the baseline on the same rows."""
    after, row = tested.held_out, tested.tuned.row
    if tested.tuned.attempt.near_constant:
        yield "near_constant"
    if (after.absolute_metric or 0) > (before.absolute_metric or 0) + 1e-12:
        yield "worse"
    elif any(_levels_down(rates, after.rates[name]) for name, rates in before.rates.items()):
        yield "levels_down"
    if data.aware and (row or not data.spec.keeps_existing_model):
        yield "uses_attribute"
    elif row and row.estimates_groups:
        yield "infers_groups"
    if tested.decider.is_randomized:
        yield "lots"  # The stored name for a model that decides by lottery.


def _levels_down(before: dict[str, float], after: dict[str, float]) -> bool:
    """The gap narrowed, but the group that was worst off gained nothing."""
    if len(before) < 2:
        return False
    lowest, highest = min(before, key=before.__getitem__), max(before, key=before.__getitem__)
    narrowed = after[highest] - after[lowest] < before[highest] - before[lowest]
    return narrowed and after[lowest] <= before[lowest]


def summary(
    candidates: list[Candidate],
    winner: TestedCandidate,
    data: MitigationData,
    final: FinalModel,
    served: Rule | None,
) -> Iterator[str]:
    """What was chosen and why. `served` is the one rule aimed at, if the rules conflicted."""
    if winner.tuned.attempt.near_constant:
        yield (
            "No model was chosen: each gives nearly everyone the same decision. Add features that "
            "bear on the label, or check the threshold."
        )
        return
    passes = tier(winner.tuned) <= Tier.PASSES
    chosen = next(one for one in candidates if one.name == winner.tuned.name)
    yield from _why(winner, data, served)
    baseline = candidates[0].held_out
    if winner.tuned.row and baseline and baseline.passed:
        yield "The baseline already passes on the held-out rows, so mitigation may be needless."
    if passes and not winner.held_out.passed and not served:
        yield "It passed in tuning but not on the held-out rows, which decide the verdict."
    if (needed := winner.tuned.attempt.violation.rows_needed) and passes:
        yield (
            "A group is too small for any margin to outweigh chance, so tuning aimed at parity. A "
            f"dependable pass would take about {roughly(needed)} rows both to train "
            "on and to audit."
        )
    before, after = baseline.selection_rate if baseline else 0.0, winner.held_out.selection_rate
    if abs(after - before) > _LARGE_CHANGE * min(before, 1 - before):
        yield (
            f"It selects {percent(after)} of people, where the baseline selects {percent(before)}. "
            f"To hold that share, set mitigate.capacity: {before:.2g}."
        )
    if (winner.held_out.balanced_accuracy or 1) < _NEAR_CHANCE:
        yield "It predicts the label little better than chance, so its fairness may be of no use."
    if "levels_down" in chosen.marks:
        yield "It narrows the gap only by selecting fewer people from the group that was ahead."
    if "uses_attribute" in chosen.marks:
        yield _USES_ATTRIBUTE
    if "infers_groups" in chosen.marks:
        yield _INFERS_GROUPS
    if final.refitted:
        yield "The delivered model was then refitted on all rows; the figures are from before."
    else:
        yield "The delivered model is the one that was tested, and was not refitted."
    if final.refit_refused:
        yield f"A refit on all rows was set aside, because {final.refit_refused}."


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
            found = {values.levels[code] for code in np.unique(values.codes)}
            if rare := found.difference(coding.levels):
                pooled.append(f"{len(rare):,} of {len(found):,} in {quoted(coding.column)}")
    if pooled:
        yield f"The models treat the rarest values of a feature as one: {', '.join(pooled)}."
    for one in tested:
        if one.limit:
            yield f"The method {one.tuned.name} {one.limit}."


def _why(winner: TestedCandidate, data: MitigationData, served: Rule | None) -> Iterator[str]:
    name, reached = winner.tuned.name, tier(winner.tuned)
    merit = "most accurate" if winner.tuned.tuning.accuracy is not None else "least changed"
    if data.ungrouped:
        yield f"Chose {name}, which has the lowest loss in its worst-served group."
        yield "Without the attribute in training, no method can aim at the gate's rules."
    elif served:
        others = " and ".join(spoken(r.name) for r in gate_rules(data.spec) if r != served)
        yield (
            f"The rules conflict: no candidate could meet {spoken(served.name)} together with "
            f"{others}, as happens where base rates differ. Chose {name}, which serves the first."
        )
        yield (
            f"To accept it, set gate.rules: {{{served.name}: {{bound: {served.bound:g}, "
            f"evidence: {served.evidence}}}}}"
        )
    elif reached == Tier.FAILS:
        yield f"No candidate passes the gate in tuning. {name} came closest."
        if not data.aware:
            yield (
                "A blind model can offset a gap only as far as the features reveal it. More "
                "features, or protected_in_deployment where that is lawful, may reach further."
            )
    elif data.spec.mitigate.select == "fairest":
        yield f"Chose {name}, which has the best value of the metric among those that pass."
    elif reached == Tier.WITH_MARGIN and not winner.tuned.row:
        yield "The baseline already passes with margin, so no mitigation is needed."
    elif reached == Tier.WITH_MARGIN:
        truth = data.spec.construct
        against = f" Accuracy is judged against {quoted(truth.column)}." if truth else ""
        yield f"Chose {name}, the {merit} candidate that passes with margin.{against}"
    else:
        yield f"Chose {name}, which passes, though no candidate does so with a safe margin."
