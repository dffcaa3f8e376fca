"""From scores to decisions, by a threshold or a fixed capacity."""

from collections import defaultdict
from math import inf

from fairaudit.errors import InputError
from fairaudit.estimate.disclosure import rounded_outward
from fairaudit.people.capacity import Cutoff, find_cutoff, places
from fairaudit.people.cells.numbers import BLANK, number_in
from fairaudit.people.scan import Scanned
from fairaudit.people.table import State
from fairaudit.spec.model import ScoreSpec
from fairaudit.wording import number_text, percent, quoted


class ScoreDecisions:
    """Scores at or above the cutoff get the outcome that `higher_is` names."""

    def __init__(
        self, spec: ScoreSpec, cuts: list[float], cells: list[tuple[int, Scanned]], weighted: bool
    ) -> None:
        """`cells` pairs each scanned cell with its score's region among `cuts`."""
        self._spec = spec
        self._cuts = cuts
        scored = [(code, cell) for code, cell in cells if code != BLANK]
        if not scored:
            raise InputError(f"Column {quoted(spec.column)} holds no scores. Name another.")
        self._lowest = min(cell.lowest_score for _, cell in scored)
        self._highest = max(cell.highest_score for _, cell in scored)
        if spec.by_rank:
            masses: dict[float, float] = defaultdict(float)
            for code, cell in scored:
                masses[self._score(code, cell.exact_score)] += cell.weight
            capacity = places(spec, sum(masses.values()), weighted)
            self.cutoff = find_cutoff(masses.items(), capacity)
            if spec.above_median:
                self.cutoff = Cutoff(self.cutoff.threshold, float(not spec.higher_is_favorable))
        else:
            assert spec.threshold is not None
            self.cutoff = Cutoff(spec.threshold, 1.0)
            self._refuse_other_scale(spec.threshold)

    def shares(self, code: int, exact_score: float | None) -> list[tuple[State, float]]:
        """How a cell's people divide between the outcomes."""
        if code == BLANK:
            return [(State.UNFAVORABLE if self._spec.blank_is_refusal else State.BLANK, 1)]
        high, low = State.FAVORABLE, State.UNFAVORABLE
        if not self._spec.higher_is_favorable:
            high, low = low, high
        share = self.cutoff.probabilities(self._score(code, exact_score))
        if share in (0, 1):
            return [(high if share else low, 1)]
        return [(high, share), (low, 1 - share)]

    @property
    def note(self) -> str:
        """A sentence for the report on how the scores were read."""
        spec, cutoff = self._spec, number_text(self.cutoff.threshold)
        rounded = float(f"{self.cutoff.threshold:.4g}")
        if spec.by_rank and rounded != self.cutoff.threshold:
            cutoff = f"about {number_text(rounded)}"  # Exactly, it is one person's score.
        if spec.above_median:
            side = "above" if spec.higher_is_favorable else "below"
            return (
                f"Score {quoted(spec.column)} has no cutoff, so rates are scoring rates: strictly "
                f"{side} the median is favorable, which here is {side} {cutoff}."
            )
        which = f"the highest {100 * spec.top:g}% are" if spec.top else f"{cutoff} or more is"
        note = (
            f"Score {quoted(spec.column)} ({self._span}): {which} {spec.higher_is or 'favorable'}"
        )
        if spec.top:
            note += f", down to {cutoff}"
        if self.cutoff.tied_share < 1:
            share = percent(self.cutoff.tied_share)
            note += f"; people tied there share the last places, {share} of a place each"
        return note + ("; blank is unfavorable." if spec.blank_is_refusal else ".")

    @property
    def _span(self) -> str:
        return " to ".join(map(number_text, rounded_outward(self._lowest, self._highest)))

    def _score(self, code: int, exact_score: float | None) -> float:
        """The cell's score near the cutoff, and elsewhere any score on the same side of it."""
        if exact_score is not None:
            return exact_score
        if code in (0, 2 * len(self._cuts)):
            return inf if code else -inf
        return number_in(code, self._cuts)

    def _refuse_other_scale(self, threshold: float) -> None:
        shares = 0 <= self._lowest <= self._highest <= 1
        if (shares and threshold > 1) or (0 < threshold < 1 <= self._lowest < self._highest):
            raise InputError(
                f"The threshold {number_text(threshold)} is on another scale than "
                f"{quoted(self._spec.column)}, which runs from {self._span}. "
                "Give a threshold in that range."
            )
