"""Checks the rates and impact ratios that a summary table prints against its counts."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fairaudit.infer.summary_names import is_impact_ratio_name, is_rate_name
from fairaudit.wording import CHECK, counted, percent, quoted

_FIGURE = re.compile(r"(?=.*\d)(\d*)[.,]?(\d*) ?(%?)")


class Line(NamedTuple):
    """One row of the table."""

    number: int
    labels: tuple[str | None, ...]  # None where the row sums over every value of that column.
    counts: tuple[float | None, ...]  # Applicants, then those selected at each step.
    printed: tuple[str, ...]  # The cell in each column of rates or impact ratios.

    @property
    def rates(self) -> tuple[float, ...]:
        """The share of the applicants who are selected at each step."""
        return tuple((count or 0) / (self.counts[0] or 1) for count in self.counts[1:])


def misprints(names: list[str], blocks: list[list[Line]]) -> Iterator[str]:
    """A note for each printed column that is off. The rows of a block share a reference."""
    lines = [line for block in blocks for line in block]
    for is_kind, check in (is_rate_name, _wrong_rates), (is_impact_ratio_name, _wrong_ratios):
        errors = {
            name: [error for block in blocks for error in check(block, index)]
            for index, name in enumerate(names)
            if is_kind(name) and any(_FIGURE.fullmatch(line.printed[index]) for line in lines)
        }
        for name, wrong in errors.items():
            # Beside a column that fits better, one that is mostly off measures something else.
            if 0 < len(wrong) <= max(len(lines) / 2, min(map(len, errors.values()))):
                yield (
                    f"{CHECK}{quoted(name)} disagrees with the counts on "
                    f"{counted(len(wrong), 'row')}: {'; '.join(wrong[:3])}. The audit uses the "
                    "counts."
                )


def _wrong_rates(lines: list[Line], index: int) -> Iterator[str]:
    """The counts decide. A printed rate must match them to its last digit."""
    for line in lines:
        if printed := _FIGURE.fullmatch(line.printed[index]):
            rate = line.rates[0]
            value = float(f"0{printed[1]}.{printed[2]}0")
            slack = max(10.0 ** -len(printed[2]), 1e-6)  # It may be rounded or cut off.
            scales = [100] if printed[3] else [1, 100]
            if all(abs(value - scale * rate) > slack for scale in scales):
                yield f"{printed[0]} on data row {line.number:,} is {percent(rate)}"


def _wrong_ratios(lines: list[Line], index: int) -> Iterator[str]:
    """A printed ratio may be against the highest rate, or against the group printed as 1."""
    if len(lines) == 1:
        return  # Its reference is not in the rows that were kept.
    printed = {line: ratio for line in lines if (ratio := _printed_ratio(line.printed[index]))}
    highest = max(line.rates[0] for line in lines)
    stated = max((line.rates[0] for line in printed if printed[line][0] == 1), default=highest)
    for line, (value, slack) in printed.items():
        ratios = [line.rates[0] / reference for reference in (highest, stated) if reference]
        if ratios and all(abs(value - ratio) > slack for ratio in ratios):
            yield f"{line.printed[index]} on data row {line.number:,} is {ratios[-1]:.3f}"


def _printed_ratio(text: str) -> tuple[float, float] | None:
    """Its value and how far off it may be: by its last digit, or by 0.01 from rounded rates."""
    if not (printed := _FIGURE.fullmatch(text)):
        return None
    value = float(f"0{printed[1]}.{printed[2]}0")
    if printed[3]:
        return value / 100, 0.01
    return value, 0.1 if len(printed[2]) == 1 and value != 1 else 0.01
