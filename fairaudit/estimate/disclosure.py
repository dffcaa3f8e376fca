"""Rounds or withholds figures so that no report or model gives one person's own value away."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from math import ceil, floor, log10
from typing import Any

# Statistical offices commonly publish no figure that rests on fewer people.
FEWEST_PEOPLE = 5
# One person's mean is their own amount, and of two each could work out the other's.
FEWEST_FOR_A_MEAN = 3


def rounded_outward(low: float, high: float) -> tuple[float, float]:
    """Round bounds around a range: to two digits, or to as many as a narrow range needs."""

    def rounded(end: float, up: bool) -> float:
        if not end:
            return 0.0
        decimals = 1 - floor(log10(abs(end)))
        if high > low:
            decimals = max(decimals, -floor(log10(min(high - low, 1e308))))
        decimals = min(decimals, 300)  # Or the power of ten would overflow.
        steps = round(end * 10.0**decimals, 9)  # 0.29 * 100 is not quite 29.
        return float(f"{ceil(steps) if up else floor(steps)}e{-decimals}")

    return rounded(low, up=False), rounded(high, up=True)


def shown_mean(mean: float, people: float) -> float:
    """One person's mean is their own value, so it keeps only two digits."""
    return mean if people > 1 else float(f"{mean:.2g}")


def rounded_within(value: float, deviation: float) -> float:
    """A median is some person's own value, so it keeps only the digits that its spread warrants."""
    return round(value, 2 - floor(log10(deviation))) if deviation > 0 else value


def roundest_above(low: float, high: float) -> float:
    """The number with the fewest digits that is over `low` and at most `high`."""
    candidates = (float(f"{low / 2 + high / 2:.{digits}g}") for digits in range(1, 16))
    return next((number for number in candidates if low < number <= high), high)


def suppressed(
    sizes: Mapping[tuple[Any, ...], float],
    summed: Iterable[int],
    unpublished: Collection[tuple[Any, ...]] = (),
) -> set[tuple[Any, ...]]:
    """The cells of a table whose means are withheld, so that none of too few people can be found.

    `sizes` counts the people behind each cell's sum, and a total is known along each dimension in
    `summed`. A lone blank in such a line is its total less the rest, so the line's smallest other
    cell is withheld too (complementary suppression).
    """
    cells = sorted((cell for cell in sizes if sizes[cell]), key=lambda cell: (sizes[cell], cell))
    hidden = {cell for cell in cells if sizes[cell] < FEWEST_FOR_A_MEAN}
    lines = defaultdict(list)
    for index in summed if hidden else ():
        for cell in cells:
            lines[index, cell[:index], cell[index + 1 :]].append(cell)
    before = 0
    while before < len(hidden):
        before = len(hidden)
        for line in lines.values():
            blanks = [cell for cell in line if cell in hidden or cell in unpublished]
            is_safe = len(blanks) > 1 and sum(map(sizes.__getitem__, blanks)) >= FEWEST_FOR_A_MEAN
            if not (is_safe or hidden.isdisjoint(blanks)):
                spare = (cell for cell in line if cell not in blanks)
                hidden.update(islice(spare, 1))
    return hidden
