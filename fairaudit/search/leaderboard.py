"""Each candidate's row of the report."""

from collections.abc import Iterator

from fairaudit.results.mitigation import Candidate, Evaluation, Mark
from fairaudit.search import choice
from fairaudit.search.evaluation import repeats
from fairaudit.search.holdout import SkippedCandidate, TestedCandidate
from fairaudit.search.mitigation_data import MitigationData


def candidates(
    entries: list[TestedCandidate | SkippedCandidate],
    other_splits: list[dict[str, Evaluation]],
    data: MitigationData,
) -> list[Candidate]:
    baseline = entries[0]
    assert isinstance(baseline, TestedCandidate)

    def row(entry: TestedCandidate) -> Candidate:
        trial = entry.trial
        others = [split[trial.name] for split in other_splits if trial.name in split]
        return Candidate(
            name=trial.name,
            strength=trial.attempt.strength,
            margin=choice.margin(trial),
            marks=list(_marks(entry, baseline.held_out, data)),
            tuning=trial.tuning,
            held_out=entry.held_out,
            dataset=entry.dataset,
            repeats=repeats([entry.held_out, *others]) if others else None,
        )

    return [
        row(e) if isinstance(e, TestedCandidate) else Candidate(e.name, e.reason) for e in entries
    ]


def _marks(entry: TestedCandidate, before: Evaluation, data: MitigationData) -> Iterator[Mark]:
    after, row = entry.held_out, entry.trial.row
    if entry.trial.attempt.near_constant:
        yield "near_constant"
    if (after.absolute_metric or 0) > (before.absolute_metric or 0) + 1e-12:
        yield "worse"
    elif any(_levels_down(rates, after.rates[name]) for name, rates in before.rates.items()):
        yield "levels_down"
    if data.aware and (row or not data.spec.keeps_existing_model):
        yield "uses_attribute"
    elif row and row.estimates_groups:
        yield "infers_groups"
    if entry.decider.is_randomized:
        yield "lots"


def _levels_down(before: dict[str, float], after: dict[str, float]) -> bool:
    """The gap narrowed, but the group that was worst off gained nothing."""
    if len(before) < 2:
        return False
    lowest, highest = min(before, key=before.__getitem__), max(before, key=before.__getitem__)
    narrowed = after[highest] - after[lowest] < before[highest] - before[lowest]
    return narrowed and after[lowest] <= before[lowest]
