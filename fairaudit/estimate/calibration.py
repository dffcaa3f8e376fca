"""Does a score mean the same in every group?"""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from fairaudit.estimate.disclosure import FEWEST_PEOPLE, rounded_outward, shown_mean
from fairaudit.estimate.intervals import wilson
from fairaudit.estimate.rates import share_of
from fairaudit.estimate.sums import NOBODY, Tally
from fairaudit.results.audit import Calibration, CalibrationBin, Estimate

BINS = 10


class ScoreTally(Struct, frozen=True, gc=False):
    """People whose scores lie close together."""

    everyone: Tally
    favorable: Tally
    weighted_score: float
    weighted_square: float
    lowest: float
    highest: float

    def __add__(self, other: "ScoreTally") -> "ScoreTally":
        return ScoreTally(
            self.everyone + other.everyone,
            self.favorable + other.favorable,
            self.weighted_score + other.weighted_score,
            self.weighted_square + other.weighted_square,
            min(self.lowest, other.lowest),
            max(self.highest, other.highest),
        )


class SharedBins:
    """Merges fine score buckets into at most ten bins, the same for every group.

    Probabilities get tenths. Any other score gets bins of about equal weight.
    """

    def __init__(self, buckets: Iterable[tuple[int, ScoreTally]], higher_is_favorable: bool):
        self._higher_is_favorable = higher_is_favorable
        totals = merged(buckets)
        self._probabilities = all(0 <= t.lowest <= t.highest <= 1 for t in totals.values())
        self._bin_of: dict[int, int] = {}
        whole = sum(tally.everyone.weight for tally in totals.values())
        below = 0.0
        for bucket, tally in sorted(totals.items()):
            if self._probabilities:
                self._bin_of[bucket] = min(bucket // 10, BINS - 1)
            elif len(totals) <= BINS:
                self._bin_of[bucket] = bucket
            else:
                self._bin_of[bucket] = int(BINS * (below + tally.everyone.weight / 2) / whole)
            below += tally.everyone.weight
        self._bins = dict(sorted(self._binned(totals).items()))

    @property
    def ranges(self) -> list[tuple[float, float]]:
        """Bounds around each bin's scores."""
        return list(map(self._range, self._bins))

    def _range(self, index: int) -> tuple[float, float]:
        tally = self._bins[index]
        if tally.everyone.people < FEWEST_PEOPLE:  # A narrow range would keep their digits.
            low, high = (rounded_outward(end, end) for end in (tally.lowest, tally.highest))
            return low[0], high[1]
        if tally.lowest == tally.highest:
            return tally.lowest, tally.highest
        return rounded_outward(tally.lowest, tally.highest)

    def shares(self, buckets: Mapping[int, ScoreTally]) -> list[float]:
        weights = {index: tally.everyone.weight for index, tally in self._binned(buckets).items()}
        return [weights.get(index, 0.0) / sum(weights.values()) for index in self._bins]

    def _binned(self, buckets: Mapping[int, ScoreTally]) -> dict[int, ScoreTally]:
        return merged((self._bin_of[bucket], tally) for bucket, tally in buckets.items())

    def calibration(self, buckets: Mapping[int, ScoreTally]) -> Calibration:
        """ECE is the weighted mean over bins of |share favorable - mean score|."""
        tallies = self._binned(buckets)
        everyone = sum((tally.everyone for tally in tallies.values()), NOBODY)
        bins, error = [], 0.0
        for index, tally in sorted(tallies.items()):
            rate = share_of(tally.favorable, tally.everyone)
            mean = tally.weighted_score / tally.everyone.weight
            promised = mean if self._higher_is_favorable else 1 - mean
            error += abs(rate.value - promised) * tally.everyone.weight / everyone.weight
            observed = Estimate(rate.value, *wilson(rate))
            people = round(tally.everyone.people)
            bins.append(
                CalibrationBin(*self._range(index), people, shown_mean(mean, people), observed)
            )
        if not self._probabilities:
            return Calibration(Estimate.undefined("the scores are not between 0 and 1"), bins)
        return Calibration(Estimate(shown_mean(error, everyone.people), None, None), bins)


def merged(tallies: Iterable[tuple[int, ScoreTally]]) -> dict[int, ScoreTally]:
    totals: dict[int, ScoreTally] = {}
    for key, tally in tallies:
        totals[key] = totals[key] + tally if key in totals else tally
    return totals
