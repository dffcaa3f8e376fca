"""How a set of decisions fares, by the same arithmetic as `measure`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf
from statistics import fmean, median, stdev

import numpy as np

from fairaudit.audit.rates.gaps import judge_table
from fairaudit.decision.engine import metric_row
from fairaudit.estimate.catalog import METRICS, PairMetric
from fairaudit.estimate.influence import Linearised, auc
from fairaudit.mitigators.training import RepairedData
from fairaudit.models.arrays import Bools, Floats, Ints, divided, log_loss, means_by
from fairaudit.models.dataset import Dataset
from fairaudit.models.learners import hard_labels
from fairaudit.models.policies import Decisions
from fairaudit.people.groupings import Grouping, groupings
from fairaudit.people.table import CountTable
from fairaudit.results.audit import Rule
from fairaudit.results.mitigation import (
    DatasetChange,
    Evaluation,
    Repeats,
    Spread,
    WholeFileFigures,
)
from fairaudit.spec.model import GateSpec, Spec

_REPEATED = (
    "metric absolute_metric impact_ratio selection_rate accuracy balanced_accuracy agreement "
    "construct_accuracy worst_group_loss".split()
)
_PARITY = "statistical_parity_difference"


def evaluate(
    people: Dataset, decisions: Decisions, baseline: Bools, spec: Spec, rules: list[Rule]
) -> Evaluation:
    favorable, row = decisions.favorable, metric_row(spec)
    table = people.count_table(favorable)
    singles = single_attributes(table, spec.gate)
    return Evaluation(
        passed=judge_table(table, rules, spec.gate).passed,
        metric=_widest(singles, row.metric),
        absolute_metric=_absolute_gap(singles, spec),
        impact_ratio=_lowest_ratio(singles),
        selection_rate=float(np.average(favorable, weights=people.weight)),
        accuracy=_share(favorable == people.label, people, people.label >= 0),
        balanced_accuracy=_balanced_accuracy(people, favorable, people.label),
        agreement=float(np.average(favorable == baseline, weights=people.weight)),
        construct_accuracy=_share(favorable == people.construct, people, people.construct >= 0),
        worst_group_loss=worst_group_loss(people, decisions.score),
        rates={
            grouping.name: {
                group.name: float(group.exact_selection_rate)
                for group in grouping.groups
                if not grouping.is_small(group)
            }
            for grouping in singles
        },
        auc=auc_of(people, decisions.score),
    )


def linearised_auc(people: Dataset, score: Floats) -> Linearised | None:
    """None unless there are people with each label."""
    if not ((people.label == 0).any() and (people.label == 1).any()):
        return None
    return auc(score, people.label == 1, people.weight * (people.label >= 0))


def auc_of(people: Dataset, score: Floats) -> float | None:
    area = linearised_auc(people, score)
    return None if area is None else area.value


def gap_of(evaluation: Evaluation) -> float:
    """The widest gap in the worldview's metric, by which one model is fairer than another."""
    return inf if evaluation.absolute_metric is None else evaluation.absolute_metric


def file_figures(table: CountTable, passed: bool, spec: Spec) -> WholeFileFigures:
    """From the count table of a model's decisions about the whole file."""
    singles = single_attributes(table, spec.gate)
    return WholeFileFigures(
        table.rows.used, passed, _lowest_ratio(singles), _absolute_gap(singles, spec)
    )


def single_attributes(table: CountTable, gate: GateSpec) -> list[Grouping]:
    """The decisions split by each attribute alone."""
    return groupings(table, ["prediction"], gate, intersections=False)


def skill(people: Dataset, favorable: Bools, baseline: Bools) -> float:
    """Balanced accuracy above a coin toss. Lacking labels, it is against the baseline."""
    for truth in (people.label, baseline):
        if (balanced := _balanced_accuracy(people, favorable, truth)) is not None:
            return balanced - 0.5
    return 0.0


def worst_group_loss(people: Dataset, score: Floats) -> float | None:
    """The highest mean log loss in any group of any attribute.

    In an estimated group, each person counts by their probability.
    """
    if not people.labelled:
        return None
    losses, weight = log_loss(people.label == 1, score), people.weight * (people.label >= 0)
    each = [
        means_by(np.maximum(codes, 0), losses, weight * (codes >= 0), 0)
        for codes in people.groups.T
    ]
    for index, probabilities in people.probabilities.items():
        each[index] = divided((weight * losses) @ probabilities, weight @ probabilities)
    return float(max(means.max() for means in each))


def dataset_change(original: Dataset, repaired: RepairedData, spec: Spec) -> DatasetChange:
    def singles(people: Dataset, target: Floats) -> list[Grouping]:
        rows, label, weight = hard_labels(target, people.weight)
        table = replace(replace(people, columns={}).take(rows), weight=weight).count_table(
            label == 1
        )
        return single_attributes(table, spec.gate)

    both = singles(original, original.label * 1.0), singles(*repaired)
    return DatasetChange(*map(_lowest_ratio, both), *(_widest(split, _PARITY) for split in both))


def repeats(splits: Sequence[Evaluation]) -> Repeats:
    spreads = {}
    for name in _REPEATED:
        values = [value for one in splits if (value := getattr(one, name)) is not None]
        if len(values) > 1:
            spreads[name] = Spread(
                fmean(values), median(values), stdev(values), min(values), max(values)
            )
    return Repeats(len(splits), sum(one.passed for one in splits), spreads)


def _balanced_accuracy(people: Dataset, favorable: Bools, truth: Ints) -> float | None:
    recalls = [_share(favorable == value, people, truth == value) for value in (0, 1)]
    return None if None in recalls else fmean(recall or 0 for recall in recalls)


def _share(right: Bools, people: Dataset, among: Bools) -> float | None:
    return float(np.average(right, weights=people.weight * among)) if among.any() else None


def _widest(singles: list[Grouping], name: str) -> float | None:
    metric = METRICS[name]
    assert isinstance(metric, PairMetric)

    def gaps() -> Iterator[float | None]:
        for grouping in singles:
            for group in grouping.groups if grouping.reference else []:
                if group is not grouping.reference and not grouping.is_small(group):
                    assert grouping.reference
                    yield metric.estimate(group, grouping.reference).value

    return max((gap for gap in gaps() if gap is not None), key=abs, default=None)


def _absolute_gap(singles: list[Grouping], spec: Spec) -> float | None:
    gap = _widest(singles, metric_row(spec).absolute_metric)
    return None if gap is None else abs(gap)


def _lowest_ratio(singles: list[Grouping]) -> float | None:
    ratios = [float(ratio) for grouping in singles for ratio in grouping.impact_ratios.values()]
    return min(ratios, default=None)
