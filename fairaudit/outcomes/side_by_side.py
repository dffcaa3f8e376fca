"""Several decisions about the same people, and every cutoff of a score, in one table each."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from decimal import ROUND_FLOOR, Context
from functools import partial

from msgspec import structs

from fairaudit.estimate import paired
from fairaudit.estimate.calibration import ScoreTally
from fairaudit.estimate.rates import ConfusionCell, Counts
from fairaudit.estimate.sums import NOBODY, Sums, Tally
from fairaudit.people.groupings import Grouping, group_key, groupings
from fairaudit.people.roles import JointCell
from fairaudit.people.table import OUTSIDE, Cells, CountTable, Key, ScoreCells, State
from fairaudit.results.audit import (
    Alternative,
    CutoffPoint,
    Estimate,
    Finding,
    Gate,
    RatioChange,
    Unjudged,
)
from fairaudit.spec.model import Spec
from fairaudit.values import name_key

# Each cutoff is a small audit of its own, so the curve is kept to what a chart can show.
_MOST_CUTOFFS, _MOST_CURVE_CELLS = 30, 20_000
_TWO_DIGITS_DOWN = Context(prec=2, rounding=ROUND_FLOOR)  # So that no one's own score is shown.


def alternatives(
    tables: list[CountTable], joint: list[JointCell], gate: Gate, spec: Spec
) -> list[Alternative]:
    """Each decision's figures, and their paired tests against the first decision's."""
    first = _singles(tables[0], spec)
    spread = _everyone(tables[0].cells).clustering_effect
    joint = [cell for cell in joint if set(cell.groups) != {OUTSIDE}]
    rows = []
    for index, table in enumerate(tables):
        name, everyone = table.words["prediction"].name, _everyone(table.cells)
        row = Alternative(
            name=name,
            status=gate.status_of(partial(_is_about, name)),
            is_incumbent=name_key(name) == name_key(spec.incumbent or ""),
            selection_rate=everyone.rate_estimate("selection_rate"),
            accuracy=everyone.rate_estimate("accuracy") if spec.label else None,
            impact_ratio=_lowest_ratio(_singles(table, spec)),
        )
        rows.append(_with_tests(row, index, joint, first, spread) if index else row)
    return rows


def cutoff_curve(table: CountTable, spec: Spec) -> list[CutoffPoint]:
    """What a threshold at the foot of each of the scan's score buckets would give."""
    if not spec.score or len(table.scores) > _MOST_CURVE_CELLS:
        return []
    lowest: dict[int, float] = {}
    for (_, bucket), tally in table.scores.items():
        lowest[bucket] = min(lowest.get(bucket, tally.lowest), tally.lowest)
    buckets, points = sorted(lowest)[1:], []
    cuts, high_is_good = (
        buckets[:: len(buckets) // _MOST_CUTOFFS + 1],
        spec.score.higher_is_favorable,
    )
    decided = _decided_at(table.scores, cuts, high_is_good)
    with_labels = _decided_at(table.labelled_scores, cuts, high_is_good, labelled=True)
    for bucket, cells, labelled in zip(cuts, decided, with_labels, strict=True):
        points.append(
            CutoffPoint(
                threshold=float(_TWO_DIGITS_DOWN.create_decimal(repr(lowest[bucket]))),
                selection_rate=_everyone(cells).rate_estimate("selection_rate").value,
                accuracy=_everyone(labelled).rate_estimate("accuracy").value,
                impact_ratio=_lowest_ratio(_singles(replace(table, cells=cells), spec)),
            )
        )
    return points


def _with_tests(
    row: Alternative, index: int, joint: list[JointCell], first: list[Grouping], spread: float
) -> Alternative:
    """`spread` widens each variance, taking a person's rows to be wholly alike."""
    both = [cell for cell in joint if min(cell.decisions[0], cell.decisions[index]) >= 0]

    def pairs(
        cells: Iterable[JointCell], counts: Callable[[JointCell, State], bool]
    ) -> paired.Table:
        table: paired.Table = {}
        for cell in cells:
            key = counts(cell, cell.decisions[0]), counts(cell, cell.decisions[index])
            table[key] = table.get(key, NOBODY) + cell.tally
        return table

    def selected(cells: Iterable[JointCell]) -> paired.Table:
        return pairs(cells, lambda _, state: state is State.FAVORABLE)

    changes = []
    for grouping in (single for single in first if not single.is_estimated):
        members: dict[tuple[int, ...], list[JointCell]] = {}
        for cell in both:
            members.setdefault(group_key(cell.groups, grouping.places), []).append(cell)
        reference = grouping.gate_reference
        for group in grouping.impact_ratios:
            assert reference
            ours, theirs = (
                selected(members.get(grouping.key_of[side], [])) for side in (group, reference)
            )
            factor = paired.ratio_change(ours, theirs, spread)
            changes.append(RatioChange(grouping.name, group.name, reference.name, factor))
    accuracy: Estimate | None = None
    if row.accuracy:
        labelled = (cell for cell in both if cell.label >= 0)
        accuracy = paired.difference(pairs(labelled, lambda c, state: state == c.label), spread)
    return structs.replace(
        row,
        selection_rate_change=paired.difference(selected(both), spread),
        accuracy_change=accuracy,
        ratio_changes=changes,
    )


def _singles(table: CountTable, spec: Spec) -> list[Grouping]:
    return groupings(table, ["prediction"], spec.gate, intersections=False)


def _lowest_ratio(singles: Sequence[Grouping]) -> float | None:
    return min(
        (float(r) for single in singles for r in single.impact_ratios.values()), default=None
    )


def _everyone(cells: Cells) -> Counts:
    def counted(key: Key) -> tuple[None, ConfusionCell] | None:
        if key.prediction < 0 or set(key.groups) == {OUTSIDE}:
            return None
        return None, (bool(key.label) if key.label >= 0 else None, bool(key.prediction))

    sums = cells.regrouped(counted)
    return Counts.recorded("everyone", sums, list(sums))


def _decided_at(
    scores: ScoreCells, cuts: list[int], high_is_good: bool, labelled: bool = False
) -> list[Cells]:
    """The cells under each cut. Those below it are summed upward, and the others downward."""
    tables: dict[int, Cells] = {cut: Sums() for cut in cuts}
    for is_above in (False, True):
        decision = State(is_above == high_is_good)
        waiting = sorted(scores, key=lambda index: index[1], reverse=not is_above)
        running: Cells = Sums()
        for cut in sorted(cuts, reverse=is_above):
            while waiting and (waiting[-1][1] >= cut) == is_above:
                groups, bucket = waiting.pop()
                for label, tally in _by_label(scores[groups, bucket], labelled).items():
                    running.add(Key(groups, label, decision), tally)
            tables[cut].update(running)
    return list(tables.values())


def _by_label(scored: ScoreTally, labelled: bool) -> dict[State, Tally]:
    whole, good = scored.everyone, scored.favorable
    if not labelled:
        return {State.BLANK: whole}
    rest = Tally(
        whole.people - good.people,
        whole.weight - good.weight,
        whole.weight_squared - good.weight_squared,
    )
    return {State.FAVORABLE: good, State.UNFAVORABLE: rest}


def _is_about(audit: str, entry: Finding | Unjudged) -> bool:
    return entry.audit == audit
