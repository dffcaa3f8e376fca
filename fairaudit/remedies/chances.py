"""Each person's chance of the favorable outcome on the reference's terms, from the audit's fit."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from fairaudit.audit.adjusted import AdjustedGaps, held_equal
from fairaudit.audit.gaps import Pair
from fairaudit.audit.rates.gaps import RateGaps
from fairaudit.audit.rates.logistic import FittedOdds
from fairaudit.estimate.fits import Coefficients
from fairaudit.estimate.sums import ASSIGNED_ABOVE, UndefinedError
from fairaudit.models.arrays import Bools, Floats, sigmoid
from fairaudit.people.control_sums import control_sums
from fairaudit.remedies.comparators import Files
from fairaudit.remedies.rows import Rows, of_groups, on_terms_of


class Chances(NamedTuple):
    """The logistic fit, or a straight one where the audit has no odds for these two groups."""

    fitted: FittedOdds
    pair: Pair
    is_logistic: bool

    @classmethod
    def of(cls, gaps: RateGaps, pair: Pair) -> "Chances | None":
        """None where the controls leave nobody to compare."""
        odds = gaps.odds.fit if gaps.odds else None
        if odds and odds.fitted:
            keys = (key for side in pair for key in gaps.grouping.keys(side))
            if all(gaps.grouping.by_key[key] in odds.fitted.groups for key in keys):
                return cls(odds.fitted, pair, True)
        people = gaps.question.people
        assert people
        with suppress(UndefinedError):
            sums = control_sums(people, gaps.question.value)
            linear = AdjustedGaps(sums, (), gaps.grouping, held_equal(gaps))
            linear.value(pair)
            fitted = FittedOdds(people, sums, linear.fit, gaps.grouping.groups, linear.columns)
            return cls(fitted, pair, False)
        return None

    @property
    def is_behind(self) -> bool:
        """Whether the group fares worse than the reference at equal controls."""
        fit, (ours, theirs) = self.fitted.fit, map(self.fitted.columns, self.pair)
        return bool(fit.contrast((ours, theirs)) @ fit.coefficients.columns < 0)

    @property
    def is_text(self) -> Bools:
        """For each line of `Files.parts`."""
        fit = self.fitted.fit
        return np.arange(fit.first + len(fit.texts)) >= fit.first

    @property
    def better(self) -> dict[str, str]:
        """For each number among the controls, whether the fit favors "higher" or "lower"."""
        fit, numbers = self.fitted.fit, self.fitted.sums.numbers
        slopes = zip(fit.numbers, fit.coefficients.columns, strict=False)
        return {numbers[n].column.name: "higher" if b > 0 else "lower" for n, b in slopes if b}

    def files(self, rows: Rows, among: tuple[Bools, Bools], cells: Floats) -> list[Files]:
        """Of the group's people and the reference's, each `among` some rows."""
        people, sums, fit, _, columns = self.fitted
        slopes, effects = fit.coefficients
        sets = [of_groups(fit, np.isin(range(fit.groups), columns(side))) for side in self.pair]
        for number in range(fit.first):
            sets.append(Coefficients(slopes * (np.arange(len(slopes)) == number), 0 * effects))
        sets += [Coefficients(0 * slopes, effects * (fit.text_of == text)) for text in fit.texts]
        either = among[0] | among[1]
        places, lines = rows.predictions(sums, {(): (fit, sets)}, either, people)[()]
        at = np.flatnonzero(either)[places]
        sides = (np.flatnonzero((lines[n] > ASSIGNED_ABOVE) & among[n][at]) for n in (0, 1))
        return [Files(at[side], cells[at[side]], lines[2:, side]) for side in sides]

    def expected(self, files: Files, odds_ratio: float = 1) -> Floats:
        """A straight fit may give more than 1. `odds_ratio` scales the odds of a logistic one."""
        fit, reference = self.fitted.fit, self.fitted.columns(self.pair[1])
        level = on_terms_of(fit, reference).columns[-1] + self.fitted.sums.origins[-1]
        line = level + files.parts.sum(axis=0)
        return sigmoid(line + np.log(odds_ratio)) if self.is_logistic else np.asarray(line)
