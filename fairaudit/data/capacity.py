"""A fixed capacity: the top share of scores, found without holding the scores in memory."""

from collections.abc import Iterable
from fractions import Fraction
from math import floor
from typing import NamedTuple

from fairaudit.data.fields import Fields
from fairaudit.data.numbers import double
from fairaudit.spec.model import ScoreSpec

_BUCKETS = 4096
_ROWS_KEPT_EXACT = 20_000


class Cutoff(NamedTuple):
    """Scores above it are in. Those on it share the places left equally, whatever their order."""

    score: float
    tied_share: float


def places(spec: ScoreSpec, total: float, weighted: bool) -> float:
    """For a median, enough to reach the middle score on its unfavorable side."""
    if spec.top:
        return spec.top * total if weighted else floor(Fraction(str(spec.top)) * round(total))
    return total / 2 * (1 + 1e-10) if spec.higher_is_favorable else total / 2


def find_cutoff(masses: Iterable[tuple[float, float]], capacity: float) -> Cutoff:
    """`masses` holds each distinct score with its weight."""
    ranked = sorted(masses, reverse=True)
    slack = 1e-12 * capacity  # Sums of weights carry rounding error.
    for score, mass in ranked:
        if mass >= capacity - slack:
            return Cutoff(score, 1.0 if mass <= capacity + slack else capacity / mass)
        capacity -= mass
    return Cutoff(ranked[-1][0], 1.0)


def cutoff_window(fields: Fields, score: str, spec: ScoreSpec) -> list[float]:
    """Two scores with the cutoff and few rows between them, from histograms of the data."""
    bucket = f"sign({score}) * floor({_BUCKETS} * (750 + ln(greatest(abs({score}), 1e-320))))"
    while True:
        histogram = fields.source.rows(
            f"SELECT min({score}), max({score}), count(*), sum({fields.mass}) "
            f"FROM {fields.relation} WHERE isfinite({score}) AND {fields.mass} > 0 "
            f"AND isfinite({fields.mass}) AND aside IS NULL GROUP BY {bucket}"
        )
        if not histogram:
            return []
        capacity = places(spec, sum(row[3] for row in histogram), fields.weight is not None)
        low = find_cutoff(((row[0], row[3]) for row in histogram), capacity).score
        _, high, rows, _ = next(row for row in histogram if row[0] == low)
        if low == high or rows <= _ROWS_KEPT_EXACT:
            return sorted({low, high})
        bucket = (
            f"CASE WHEN {score} < {double(low)} THEN -1 WHEN {score} > {double(high)} THEN -2 "
            f"ELSE floor(({score} - {double(low)}) / {double(high - low)} * {_BUCKETS}) END"
        )
