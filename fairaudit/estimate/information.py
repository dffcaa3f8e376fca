"""Information-theoretic indices over any number of groups. Parity is 0."""

from collections.abc import Sequence
from math import log

from fairaudit.estimate.rates import EVERYONE, FN, FP, SELECTED, TN, TP, ConfusionCell, Counts
from fairaudit.estimate.sums import UndefinedError
from fairaudit.results.audit import Estimate

# What a person gets from each pairing of label and decision. Cells not listed are left out.
Benefit = dict[ConfusionCell, int]
SPEICHER_BENEFIT: Benefit = {TP: 1, FP: 2, FN: 0, TN: 1}  # decision - label + 1
WYSIWYG_BENEFIT: Benefit = {TP: 1, FP: 0, FN: 0, TN: 1}  # a correct decision
WAE_BENEFIT: Benefit = {cell: int(cell in SELECTED) for cell in EVERYONE}  # a favorable one


def mutual_information(groups: Sequence[Counts]) -> Estimate:
    """Between group and outcome, in nats."""
    sizes = [group.total(EVERYONE).weight for group in groups]
    rates = [group.rate("selection_rate").value for group in groups]
    total = sum(sizes)
    overall = sum(size * rate for size, rate in zip(sizes, rates, strict=True)) / total
    within = sum(size * _entropy(rate) for size, rate in zip(sizes, rates, strict=True)) / total
    return Estimate(max(_entropy(overall) - within, 0.0), None, None)


def theil(benefit: Benefit, groups: Sequence[Counts]) -> Estimate:
    """Inequality of benefit among individuals: mean of (b / m) ln(b / m), from 0 to ln n."""
    return _theil([share for group in groups for share in _benefits(benefit, group)])


def between_group_theil(benefit: Benefit, groups: Sequence[Counts]) -> Estimate:
    """The Theil index once everyone has their group's mean benefit."""
    means = []
    for group in groups:
        shares = _benefits(benefit, group)
        if size := sum(weight for _, weight in shares):
            means.append((sum(value * weight for value, weight in shares) / size, size))
    if len(means) < 2:
        raise UndefinedError("fewer than two groups have labels")
    return _theil(means)


def _benefits(benefit: Benefit, group: Counts) -> list[tuple[float, float]]:
    return [(benefit[cell], group.cells[cell].weight) for cell in benefit if cell in group.cells]


def _theil(shares: list[tuple[float, float]]) -> Estimate:
    size = sum(weight for _, weight in shares)
    if not size:
        raise UndefinedError("no row has a label")
    mean = sum(value * weight for value, weight in shares) / size
    if not mean:
        raise UndefinedError("nobody receives any benefit")
    index = sum(weight * _x_log_x(value / mean) for value, weight in shares) / size
    return Estimate(max(index, 0.0), None, None)


def _entropy(rate: float) -> float:
    return -_x_log_x(rate) - _x_log_x(1 - rate)


def _x_log_x(x: float) -> float:
    return x * log(x) if x > 0 else 0.0
