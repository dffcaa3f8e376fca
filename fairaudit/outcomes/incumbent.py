"""The paired test that a gap has widened between two decisions about the same people."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from math import sqrt
from typing import Any

from msgspec import structs

from fairaudit.audit.assessment import Assessment
from fairaudit.estimate import scores
from fairaudit.estimate.catalog import RATE_RULES, PairMetric
from fairaudit.estimate.rates import ConfusionCell, Counts
from fairaudit.estimate.sums import NOBODY, Tally, UndefinedError
from fairaudit.gate.comparison import Contrast
from fairaudit.gate.rules import gap_size, limit_facing
from fairaudit.people.groupings import group_key
from fairaudit.people.roles import JointCell
from fairaudit.people.table import State
from fairaudit.spec.model import OutcomeSpec, PredictionSpec, Spec
from fairaudit.values import name_key

_STEP = 1e-6  # Of a cell's weight, for the slope of a gap in it.
# People by their side of the pair, their label, and the old and the new decision.
_Cells = dict[tuple[int, State, State, State], Tally]


def apart(spec: Spec) -> tuple[Spec, Spec]:
    """The audit of the incumbent alone, and that of the other decisions."""

    def of(is_old: bool) -> Spec:
        assert spec.prediction
        each = enumerate(map(structs.asdict, spec.prediction.each))
        first, *rest = (keys for place, keys in each if (place == _place(spec)) == is_old)
        others = [OutcomeSpec(**{k: v for k, v in keys.items() if k != "beside"}) for keys in rest]
        keys: dict[str, Any] = first | {"beside": others}
        return structs.replace(spec, prediction=PredictionSpec(**keys), incumbent=None)

    return of(True), of(False)


def widening(result: Assessment, joint: Sequence[JointCell], change: Contrast) -> float | None:
    """The z of the growth in a gap's size, by the delta method over the people's joint cells."""
    metric, spec = RATE_RULES.get(change.rule.name), result.spec
    names = [table.words["prediction"].name for table in result.decisions]
    wanted = change.audit, change.attributes
    grouping = next(
        (g.grouping for g in result.gaps if (g.grouping.words.name, g.grouping.names) == wanted),
        None,
    )
    if not isinstance(metric, PairMetric) or not grouping or grouping.is_estimated:
        return None
    metric = metric.for_class(result.table.positive_is_favorable)
    if not (pair := grouping.pair(change.group, change.reference)):
        return None
    side_of = {key: side for side, group in enumerate(pair) for key in grouping.keys(group)}
    cells: _Cells = {}
    old, new = _place(spec), names.index(change.audit)
    for cell in joint:
        if (side := side_of.get(group_key(cell.groups, grouping.places))) is not None:
            key = side, cell.label, cell.decisions[old], cell.decisions[new]
            cells[key] = cells.get(key, NOBODY) + cell.tally

    def growth(tallies: _Cells) -> float:
        then, now = (metric.value(*_counts(result, tallies, n)) for n in (2, 3))
        limit = limit_facing(change.rule, now)
        return float(gap_size(limit, now) - gap_size(limit, then))

    with suppress(UndefinedError):
        value, variance = growth(cells), 0.0
        for key, tally in cells.items():
            slope = (growth(cells | {key: tally.scaled(1 + _STEP)}) - value) / _STEP / tally.weight
            variance += slope**2 * tally.weight_squared
        # A person's rows are taken to be wholly alike, which is the cautious end.
        variance *= max(group.clustering_effect for group in pair)
        return value / sqrt(variance) if variance > 1e-18 else 0.0
    return None


def _counts(result: Assessment, cells: _Cells, decision: int) -> list[Counts]:
    """The pair under the decision that stands at this place of the keys."""
    sides: list[dict[ConfusionCell, Tally]] = [{}, {}]
    for key, tally in cells.items():
        if key[decision] >= 0:
            cell = bool(key[1]) if key[1] >= 0 else None, bool(key[decision])
            sides[key[0]][cell] = sides[key[0]].get(cell, NOBODY) + tally
    groups = [Counts("", side) for side in sides]
    for group in groups:
        positive = result.table.positive_is_favorable
        group.score = partial(scores.of_counts, group=group, positive_is_favorable=positive)
    return groups


def _place(spec: Spec) -> int:
    assert spec.prediction
    keys = [name_key(one.column) for one in spec.prediction.each]
    return keys.index(name_key(spec.incumbent or ""))
