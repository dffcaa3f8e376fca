"""Gaps at equal controls between estimated groups, from a fit on their probabilities."""

from collections.abc import Sequence
from functools import cached_property

from fairaudit.audit.amounts.adjusted import NO_OVERLAP
from fairaudit.estimate.counts import UndefinedError
from fairaudit.estimate.means import SamplingError, estimate
from fairaudit.estimate.regression import Coefficients, LeastSquares
from fairaudit.estimate.unmixing import paired, triangle
from fairaudit.estimate.vectors import Vector, dot
from fairaudit.io.source import Column
from fairaudit.people.control_sums import ControlSums, Design
from fairaudit.people.controls import Control, control_names
from fairaudit.people.people_rows import PeopleRows, product
from fairaudit.people.table import MIXED
from fairaudit.results.audit import Estimate
from fairaudit.wording import listing

_FEWEST_SPARE_ROWS = 30  # Beyond one for each coefficient. The variance is for large samples.


class EstimatedFit:
    """A group's effect is the coefficient of its probability. Raises UndefinedError."""

    def __init__(
        self,
        rows: PeopleRows,
        outcome: str,
        controls: Sequence[Control],
        shares: Sequence[str],
        place: int,
    ) -> None:
        """`place` is the attribute's, and `outcome` and its `shares` are columns of `rows`."""
        self._controls = controls
        numbers = [Control(Column(s, s, "DOUBLE"), s, s, False, True, False) for s in shares]
        self._sums = sums = ControlSums(rows, [*numbers, *controls], outcome)
        cells = {cell: 0 for cell in sums.cells if cell[place] == MIXED}
        self._design = design = Design(sums, cells, [*numbers, *controls])
        if not design.people:
            raise UndefinedError("nobody has probabilities and a value in every control")
        self._fit = LeastSquares(design.cross_products)
        self._spare = design.people - design.level_rank - self._fit.numeric_rank
        if self._spare < _FEWEST_SPARE_ROWS:
            raise UndefinedError("there are too few people for these controls. Use coarser ones")
        self._uncontrolled = LeastSquares(Design(sums, cells, numbers).cross_products)
        origins = sums.origins[: len(shares)]
        self._sizes = [design.mean([0], c) + o for c, o in zip(numbers, origins, strict=True)]
        self._covariances = self._measure_errors()

    def gap(self, ours: Sequence[int], theirs: Sequence[int], freedom: float) -> Estimate:
        """Between two sets of probabilities, with the sandwich variance (HC1)."""
        weights = self._contrast(ours, theirs)
        held, plain = (
            fit.influence(self._padded(weights, fit)) for fit in (self._fit, self._uncontrolled)
        )
        names = listing(control_names(self._controls))
        if not (held and plain) or (
            dot(weights, plain.numeric) < NO_OVERLAP * dot(weights, held.numeric)
        ):
            raise UndefinedError(f"the probabilities say almost nothing beyond {names}. Use fewer")
        variance = dot(paired(weights, weights), self._covariances)
        error = SamplingError(max(variance, 0) * self._design.people / self._spare, 0, freedom)
        return estimate(dot(weights, self._fit.coefficients.numeric), error)

    def base(self, ours: Sequence[int], theirs: Sequence[int]) -> float:
        """What the first group would get on the second's terms, as in `AdjustedGaps.base`."""
        weights, (slopes, _) = self._contrast(ours, theirs), self._fit.coefficients
        # The fit's prediction for somebody who is surely in the second group, less the controls.
        level = self._sums.origins[-1] + sum(
            slope * (max(-weight, 0) - origin)
            for slope, weight, origin in zip(slopes, weights, self._sums.origins, strict=False)
        )
        return level + sum(dot(weights, self._balanced[place]) for place in ours)

    @cached_property
    def _balanced(self) -> list[Vector]:
        """By probability and influence, the sum of both times the controls' part of the fit."""
        count, (slopes, levels) = len(self._sizes), self._fit.coefficients
        controls_alone = Coefficients([*[0.0] * count, *slopes[count:]], levels)
        relation, (part, *each) = self._design.predictions([controls_alone, *self._influences])
        rows = self._sums.rows
        sums = [
            f"sum({product(rows.mass, share.name, part, influence)})"
            for share in self._sums.numbers[:count]
            for influence in each
        ]
        [found] = rows.source.rows(f"SELECT {', '.join(sums)} FROM {relation}")
        return [list(found[place * count :][:count]) for place in range(count)]

    def _contrast(self, ours: Sequence[int], theirs: Sequence[int]) -> Vector:
        weights = [0.0] * len(self._sizes)
        for members, sign in ((ours, 1), (theirs, -1)):
            whole = sum(self._sizes[place] for place in members)
            for place in members:
                weights[place] += sign * self._sizes[place] / (whole or 1)
        return weights

    @staticmethod
    def _padded(weights: Vector, fit: LeastSquares) -> Vector:
        return [*weights, *[0.0] * (len(fit.coefficients.numeric) - len(weights))]

    def _measure_errors(self) -> Vector:
        """The covariances of each probability's effect less that of the largest, as a triangle."""
        rows, count = self._sums.rows, len(self._sizes)
        largest = self._sizes.index(max(self._sizes))
        nothing = Coefficients(*([0.0] * len(own) for own in self._fit.coefficients))
        self._influences = influences = list[Coefficients]()
        for place in range(count):
            weights = [(own == place) - (own == largest) * 1.0 for own in range(count)]
            influence = self._fit.influence(self._padded(weights, self._fit))
            influences.append(influence or nothing)
        relation, (fitted, *each) = self._design.predictions([self._fit.coefficients, *influences])
        residual = f"({self._sums.centred[-1]} - {fitted})"
        return rows.pull_products(relation, residual, each, triangle(count))
