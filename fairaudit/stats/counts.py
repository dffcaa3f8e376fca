"""A group's counts, and the rates that follow from them."""

from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from fairaudit.results.audit import Estimate
from fairaudit.stats.intervals import Proportion, wilson


class Tally(Struct, frozen=True, gc=False):
    """Some people, with the sums that weighted rates need. Unweighted, all three are equal."""

    people: float = 0
    weight: float = 0
    weight_squared: float = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.people + other.people,
            self.weight + other.weight,
            self.weight_squared + other.weight_squared,
        )

    def scaled(self, share: float) -> "Tally":
        return Tally(self.people * share, self.weight * share, self.weight_squared * share)

    def share_of(self, whole: "Tally") -> Proportion:
        """The weighted share, on Kish's effective sample size."""
        size = whole.weight * (whole.weight / whole.weight_squared)
        return Proportion(min(self.weight / whole.weight, 1.0), size)


NOBODY = Tally()

# (label is favorable, outcome is favorable); the label is None where there is none.
Cell = tuple[bool | None, bool]
TP: Cell = (True, True)
FP: Cell = (False, True)
FN: Cell = (True, False)
TN: Cell = (False, False)
SELECTED = (TP, FP, (None, True))
EVERYONE = (*SELECTED, FN, TN, (None, False))


class RateDefinition(NamedTuple):
    counted: tuple[Cell, ...]
    among: tuple[Cell, ...]
    needs: str


RATES = {
    "selection_rate": RateDefinition(SELECTED, EVERYONE, "rows"),
    "true_positive_rate": RateDefinition((TP,), (TP, FN), "favorable labels"),
    "false_negative_rate": RateDefinition((FN,), (TP, FN), "favorable labels"),
    "false_positive_rate": RateDefinition((FP,), (FP, TN), "unfavorable labels"),
    "true_negative_rate": RateDefinition((TN,), (FP, TN), "unfavorable labels"),
    "positive_predictive_value": RateDefinition((TP,), (TP, FP), "labelled favorable decisions"),
    "false_discovery_rate": RateDefinition((FP,), (TP, FP), "labelled favorable decisions"),
    "false_omission_rate": RateDefinition((FN,), (FN, TN), "labelled unfavorable decisions"),
    "negative_predictive_value": RateDefinition((TN,), (FN, TN), "labelled unfavorable decisions"),
    "accuracy": RateDefinition((TP, TN), (TP, FP, FN, TN), "labels"),
}


class UndefinedError(ArithmeticError):
    """A denominator is zero. The message says whose."""


class Counts:
    """One group's people by label and outcome."""

    def __init__(self, name: str, cells: dict[Cell, Tally]) -> None:
        self.name = name
        self.cells = cells
        self._rates: dict[str, Proportion] = {}

    @classmethod
    def pooled(cls, name: str, groups: Iterable["Counts"]) -> "Counts":
        cells: dict[Cell, Tally] = {}
        for group in groups:
            for cell, tally in group.cells.items():
                cells[cell] = cells.get(cell, NOBODY) + tally
        return cls(name, cells)

    def total(self, cells: Iterable[Cell]) -> Tally:
        return sum([self.cells[cell] for cell in cells if cell in self.cells], NOBODY)

    @cached_property
    def people(self) -> int:
        return round(self.total(EVERYONE).people)

    @cached_property
    def exact_selection_rate(self) -> Fraction:
        return Fraction(self.total(SELECTED).weight) / Fraction(self.total(EVERYONE).weight)

    @cached_property
    def is_plain(self) -> bool:
        """Whole people, unweighted."""
        return all(own.weight == own.people == int(own.people) for own in self.cells.values())

    def rate(self, name: str) -> Proportion:
        if name not in self._rates:
            counted, among, needs = RATES[name]
            whole = self.total(among)
            if not whole.weight:
                raise UndefinedError(f"{self.name} has no {needs}")
            self._rates[name] = self.total(counted).share_of(whole)
        return self._rates[name]

    def rate_estimate(self, name: str) -> Estimate:
        try:
            rate = self.rate(name)
        except UndefinedError as error:
            return Estimate.undefined(str(error))
        return Estimate(rate.value, *wilson(rate))
