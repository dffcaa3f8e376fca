"""What was chosen and why, in plain words."""

from collections.abc import Iterator

from fairaudit.decision.engine import gate_rules
from fairaudit.results.audit import Rule
from fairaudit.results.mitigation import Candidate
from fairaudit.search import choice
from fairaudit.search.final import FinalModel
from fairaudit.search.holdout import TestedCandidate
from fairaudit.search.mitigation_data import MitigationData
from fairaudit.wording import percent, quoted, roughly, spoken

_LARGE_CHANGE = 0.25  # Of the rarer decision's share.
_NEAR_CHANCE = 0.55
_USES_ATTRIBUTE = (
    "Caution: this model uses the protected attribute when it decides. In the US that can be "
    "unlawful in employment tests (42 U.S.C. 2000e-2(l)) and in credit (12 CFR 1002.6(b)(1)). "
    "Take legal advice before deploying it."
)
_INFERS_GROUPS = (
    "It never reads the protected attribute, but estimates it from the features to offset the "
    "gap. That can matter legally."
)


def sentences(
    candidates: list[Candidate],
    winner: TestedCandidate,
    data: MitigationData,
    final: FinalModel,
    served: Rule | None,
) -> Iterator[str]:
    if winner.trial.attempt.near_constant:
        yield (
            "No model was chosen: each gives nearly everyone the same decision. Add features that "
            "bear on the label, or check the threshold."
        )
        return
    chosen = next(one for one in candidates if one.name == winner.trial.name)
    yield from _why(winner, data, served)
    baseline = candidates[0].held_out
    if winner.trial.row and baseline and baseline.passed:
        yield "The baseline already passes on the held-out rows, so mitigation may be needless."
    if choice.tier(winner.trial) < 2 and not winner.held_out.passed and not served:
        yield "It passed in tuning but not on the held-out rows, which decide the verdict."
    if (needed := winner.trial.attempt.violation.rows_needed) and choice.tier(winner.trial) < 2:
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


def _why(winner: TestedCandidate, data: MitigationData, served: Rule | None) -> Iterator[str]:
    name, tier = winner.trial.name, choice.tier(winner.trial)
    merit = "most accurate" if winner.trial.tuning.accuracy is not None else "least changed"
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
    elif tier == 2:
        yield f"No candidate passes the gate in tuning. {name} came closest."
        if not data.aware:
            yield (
                "A blind model can offset a gap only as far as the features reveal it. More "
                "features, or protected_in_deployment where that is lawful, may reach further."
            )
    elif data.spec.mitigate.select == "fairest":
        yield f"Chose {name}, which has the best value of the metric among those that pass."
    elif tier == 0 and not winner.trial.row:
        yield "The baseline already passes with margin, so no mitigation is needed."
    elif tier == 0:
        truth = data.spec.construct
        against = f" Accuracy is judged against {quoted(truth.column)}." if truth else ""
        yield f"Chose {name}, the {merit} candidate that passes with margin.{against}"
    else:
        yield f"Chose {name}, which passes, though no candidate does so with a safe margin."
