"""Finds the controls that a sum of straight lines fits badly, and gives them steps.

Prices step with a credit score, and pay multiplies with each level and country. What a line misses
is put down to whichever group has more people where it errs.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate, groupby
from math import sinh, sqrt
from operator import mul
from typing import NamedTuple

import numpy as np

from fairaudit.estimate.fits import Coefficients, Fit
from fairaudit.estimate.significance import ALPHA, chi_squared_p
from fairaudit.io.source import Column
from fairaudit.io.sql import aliased, constant, product
from fairaudit.people.control_sums import ControlSums, control_sums
from fairaudit.people.controls import Control
from fairaudit.people.people import People
from fairaudit.values import name_key

_BINS = 20
PEOPLE_A_STEP = 5  # With fewer, the steps would use up the people who can be compared.
_MOST_VALUES = 1000  # More than any list of occupations has.
_MOST_PAIRS = 100_000  # Of two controls' levels. More would slow the fit.
_MOST_GROUPS = 50  # In the fit that is tested. Any further ones are taken together.
_GROUPS_FOLLOWED = 16  # Likewise, in judging whether steps would move a gap.
# In a large file every line bends beyond chance, so steps must also matter in one of two ways.
_LEAST_SHARE = 0.02  # Of the residual variance.
_LEAST_MOVE = 0.3  # Of a gap, in standard errors.
_FINE = 256  # Bins are made from a grid of this many steps to each e-fold distance from the mean.


class _Residuals(NamedTuple):
    """Sums over the rows from one value of a control up to the next."""

    start: float
    people: float
    total: float
    squares: float
    groups: tuple[float, ...]  # The people of each.


def with_steps(people: People, value: str, attributes: Collection[str]) -> People | None:
    """The same people with flexible controls, or None where straight lines fit the value well."""
    if not (people.controls and (steps := _steps(control_sums(people, value), attributes))):
        return None
    return people.with_controls([*people.controls, *steps], {s.name: s.sql for s in steps})


def _steps(sums: ControlSums, attributes: Collection[str]) -> list[Control]:
    """For each numeric control whose residuals bend, one more: its values if few, or else bins.

    Controls with few values may also get one for their combinations. `attributes` are never among
    those, since an attribute is no control in its own audit.
    """
    if not (sums.parts and (sums.numbers or sums.texts[1:])):
        return []
    column_of = sums.blank_columns(())
    by_size = np.argsort(-sums.parts[()].products.people, kind="stable")
    column_of[by_size, 0] = np.minimum(range(len(by_size)), _MOST_GROUPS)
    fit = sums.fit((), column_of, sums.people.controls)
    most = int(fit.people // PEOPLE_A_STEP)
    limit = min(most, _MOST_VALUES)
    counts = {c: _count_values(sums, c, limit) for c in sums.numbers}
    few = [control for control, count in counts.items() if count <= limit]
    counts |= {
        c: len(set(levels.values())) for c, levels in zip(sums.texts, sums.levels, strict=True)
    }
    widest = max(map(counts.__getitem__, sums.texts), default=1)
    crossed = _crossed(
        {c: n for c, n in counts.items() if name_key(c.column.name) not in attributes}, limit
    )
    if not (sums.numbers or crossed):
        return []
    if fit.residual_squares <= 1e-12 * fit.products[-1, -1]:
        return []  # Only rounding error is left.
    residuals = _residuals(sums, fit, few, crossed)
    steps = [control for control in crossed if _bends(residuals.pop(control))]
    for control, parts in residuals.items():
        bins, level = _binned(parts, min(most, _BINS)), control.name
        if not (_bends(bins) or (control in few and _bends(parts))):
            continue
        if control not in few or len(parts) > max(_MOST_PAIRS / widest, _BINS):
            edges = (f"WHEN {level} < {constant(b.start)} THEN {n}" for n, b in enumerate(bins[1:]))
            parts, level = bins, f"CASE {' '.join(edges)} ELSE {len(bins) - 1} END::DOUBLE"
        widest = max(widest, len(parts))
        name = f"{control.name}_step"
        steps.append(Control(control.column, name, level, True, False, False, len(parts)))
    return steps


def _crossed(counts: Mapping[Control, int], most: int) -> list[Control]:
    """One control with a level for each combination of those that have the fewest values."""
    order = sorted(
        (c for c in counts if counts[c] > 1 and not c.is_continuous), key=counts.__getitem__
    )
    sizes = [size for size in accumulate(map(counts.__getitem__, order), mul) if size <= most]
    if len(parts := sorted(order[: len(sizes)], key=lambda c: c.name)) < 2:
        return []
    keys = ", ".join(f"lower(trim({c.name}))" if c.is_text else c.name for c in parts)
    names = tuple(c.column.name for c in parts)
    column, sql = Column(" & ".join(names), "crossed", "VARCHAR"), f"concat_ws('|', {keys})"
    return [Control(column, "crossed", sql, True, False, False, sizes[-1], names)]


def _count_values(sums: ControlSums, control: Control, most: int) -> int:
    """It stops at one more than `most`."""
    if control.is_mostly_distinct:  # The first rows already hold too many.
        return most + 1
    [(count,)] = sums.people.source.rows(
        f"SELECT count(*) FROM (SELECT DISTINCT {control.name} FROM {sums.people.relation} "
        f"WHERE {sums.complete} LIMIT {most + 1})"
    )
    return int(count)


def _residuals(
    sums: ControlSums,
    fit: Fit,
    few: Sequence[Control],
    crossed: Sequence[Control],
) -> dict[Control, list[_Residuals]]:
    """In one pass: by each value of the `few` controls, and by a fine grid of the others."""
    weight = fit.weights.sum()
    keys, grids = {}, {}
    for index, control in enumerate(sums.numbers):
        keys[f"key{index}"] = control.name
        if control not in few:
            mean = float(fit.totals[index] / weight)
            variance = fit.products[index, index] / weight - mean**2
            # Rounded, so that the order of the rows cannot move the grid.
            unit = float(f"{sqrt(max(variance, 0)) / 100:.2g}") or 1.0
            centre = round((mean + sums.origins[index]) / unit) * unit
            grids[control] = centre, unit
            distance = f"({control.name} - {constant(centre)}) / {constant(unit)}"
            keys[f"key{index}"] = f"floor({_FINE} * asinh({distance}) + 0.5)"
    for control in crossed:
        parts = (c.name for c in sums.people.controls if c.column.name in control.crosses)
        keys[f"key{len(keys)}"] = f"hash({', '.join(parts)})"
    # A second fit, whose prediction is the number of the row's group.
    numbers = np.minimum(range(fit.groups), _GROUPS_FOLLOWED - 1)
    marker = Coefficients(np.append(np.zeros(fit.first), numbers), 0 * fit.coefficients.levels)
    rows, [fitted, group] = sums.predictions({(): (fit, [fit.coefficients, marker])})
    residual = product(rows.weight, f"({sums.terms[-1]} - {fitted})")
    followed = range(min(fit.groups, _GROUPS_FOLLOWED))
    people = "".join(f"sum(if(marker = {n}, size, 0)), " for n in followed)
    totals = rows.source.rows(
        f"SELECT sum(size), sum(size * residual), sum(size * residual * residual), {people}"
        f"{', '.join(keys)} FROM (SELECT {rows.size} AS size, {residual} AS residual, "
        f"{group} AS marker, {aliased(keys)} FROM {rows.relation}) "
        f"GROUP BY GROUPING SETS ({', '.join(f'({key})' for key in keys)})"
    )
    first = 3 + len(followed)

    def start(control: Control, key: float) -> float:
        if control not in grids:
            return key
        centre, unit = grids[control]
        return centre + unit * sinh((key - 0.5) / _FINE)

    def part(control: Control, key: float, sums: Sequence[float]) -> _Residuals:
        people, total, squares, *groups = map(float, sums)
        return _Residuals(start(control, float(key)), people, total, squares, tuple(groups))

    return {
        control: sorted(part(control, row[n], row[:first]) for row in totals if row[n] is not None)
        for n, control in enumerate([*sums.numbers, *crossed], first)
    }


def _binned(parts: list[_Residuals], count: int) -> list[_Residuals]:
    """Neighbours joined into at most `count` bins of about equal size."""
    ends = dict(zip(parts, accumulate(part.people for part in parts), strict=True))
    everyone = ends[parts[-1]]
    runs = groupby(parts, lambda part: int(count * (ends[part] - part.people / 2) / everyone))
    columns = (list(zip(*run, strict=True)) for _, run in runs)
    return [
        _Residuals(
            starts[0],
            sum(people),
            sum(totals),
            sum(squares),
            tuple(map(sum, zip(*groups, strict=True))),
        )
        for starts, people, totals, squares, groups in columns
    ]


def _bends(parts: list[_Residuals]) -> bool:
    """Whether the parts' mean residuals differ from 0 beyond chance, and by enough to matter."""
    statistic = sum(part.total**2 / part.squares for part in parts if part.squares)
    if len(parts) <= 2 or chi_squared_p(statistic, len(parts) - 2) >= ALPHA:
        return False
    squares = sum(part.squares for part in parts)
    means = [part.total / part.people for part in parts]
    # What the steps would take from each group. Its sum of squares bounds the move of any gap.
    by_group = zip(*(part.groups for part in parts), strict=True)
    moved = sum(np.dot(people, means) ** 2 / sum(people) for people in by_group if any(people))
    variance = squares / sum(part.people for part in parts)
    explained = np.dot(means, [part.total for part in parts])
    return bool(explained > _LEAST_SHARE * squares or moved > _LEAST_MOVE**2 * variance)
