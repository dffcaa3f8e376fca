"""A fixed capacity: the top share of scores, found without holding the scores in memory."""

from collections.abc import Iterable
from fractions import Fraction
from math import floor
from typing import Any

from msgspec import Struct

from fairaudit.io.sql import constant
from fairaudit.people.fields import Fields
from fairaudit.spec.model import ScoreSpec

# These trade the number of scans against the size of the last one. No result depends on them.
_BUCKETS = 4096
_ROWS_KEPT_EXACT = 20_000


class Cutoff(Struct, frozen=True):
    """Scores above the threshold are in, and those on it share the places that are left.

    This is the one rule for ties. Each tied person has the same share, whatever the row order.
    """

    threshold: float = 0.5
    tied_share: float = 1.0

    @property
    def is_randomized(self) -> bool:
        """Whether deciding about one person takes a random draw."""
        return 0 < self.tied_share < 1

    def probabilities(self, score: Any) -> Any:
        """The share of a place that a score gets, or that each score in an array gets."""
        return (score > self.threshold) + self.tied_share * (score == self.threshold)


def places(spec: ScoreSpec, total: float, weighted: bool) -> float:
    """How many places there are. A median has enough to reach the middle score."""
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
        low = find_cutoff(((row[0], row[3]) for row in histogram), capacity).threshold
        _, high, rows, _ = next(row for row in histogram if row[0] == low)
        if low == high or rows <= _ROWS_KEPT_EXACT:
            return sorted({low, high})
        bucket = (
            f"CASE WHEN {score} < {constant(low)} THEN -1 WHEN {score} > {constant(high)} THEN -2 "
            f"ELSE floor(({score} - {constant(low)}) / {constant(high - low)} * {_BUCKETS}) END"
        )
