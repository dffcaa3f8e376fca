"""Sums by cell: all that an estimate ever sees of the rows.

Each row has a weight w, a value y and a membership vector b. The first entry of b is 1, and any
others are the row's probabilities of groups. Its *terms* z are b and then, if it has a value, b y.
A plain yes/no audit has neither probabilities nor values, and so needs no arrays and no numpy.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from msgspec import Struct

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array: TypeAlias = NDArray[Any]
else:
    Array = Any

AnyKey = TypeVar("AnyKey", bound=Hashable)
NewKey = TypeVar("NewKey", bound=Hashable)

# Sums over rows, by name:
#   people    z                    weighted  w z z'                 squared  w w z z'
#   assigned  w z, where the probability is above ASSIGNED_ABOVE
#   cubes     w w w y^k, for k from 0 to 3
#   heads     rows, and those where y is not 0
#   chance    w b times what the row would gain by chance, and then zeros
Terms = dict[str, Array]
ASSIGNED_ABOVE = 0.8  # The usual threshold for assigning a person to a group (Chen et al. 2019).

# Rows of one unit are not independent: a person's are alike, those of a query compete, and those
# of a pair are one case under several names.
PERSON, QUERY, PAIR = "person", "query", "pair"
# For two cells, the sum over units of the first cell's total of w z times the second's.
Products = dict[Any, dict[Any, Array]]
# Products of the same shape that count persons. Their two terms are the share of a person's rows
# that lies in a cell, and the share of their rows with a value other than 0.
HEADS = "heads"


class UndefinedError(ArithmeticError):
    """An estimate does not exist, as when a denominator is zero. The message says why."""


class Tally(Struct, frozen=True, gc=False):
    """The sums over some rows. Unweighted, the three numbers are equal."""

    people: float = 0  # A person with several rows counts that many times.
    weight: float = 0
    weight_squared: float = 0
    terms: Terms | None = None

    @classmethod
    def of(cls, terms: Terms) -> "Tally":
        """The tally whose first term is the constant 1."""
        totals = (terms[name].flat[0] for name in ("people", "weighted", "squared"))
        people, weight, squared = (max(float(total), 0.0) for total in totals)
        return cls(people, weight, squared, terms)

    @property
    def entries(self) -> int:
        """How many entries the rows' membership vectors have."""
        return len(self.terms["people"]) // (1 + self.has_value) if self.terms else 1

    @property
    def has_value(self) -> bool:
        return "cubes" in (self.terms or ())

    def __add__(self, other: "Tally") -> "Tally":
        terms = self.terms or other.terms
        if self.terms and other.terms:
            terms = {name: total + other.terms[name] for name, total in self.terms.items()}
        return Tally(
            self.people + other.people,
            self.weight + other.weight,
            self.weight_squared + other.weight_squared,
            terms,
        )

    def scaled(self, share: float) -> "Tally":
        """A share of these rows, as if drawn by lot."""
        terms = self.terms and {name: total * share for name, total in self.terms.items()}
        return Tally(self.people * share, self.weight * share, self.weight_squared * share, terms)


NOBODY = Tally()


class Sums(dict[AnyKey, Tally]):
    """A tally for each cell, and the products between cells within each kind of unit."""

    units: Mapping[str, Products] = {}  # Empty where rows are independent.

    def add(self, key: AnyKey, tally: Tally) -> None:
        """Count further rows in a cell."""
        self[key] = self[key] + tally if key in self else tally

    def with_units(self, units: Mapping[str, Products]) -> "Sums[AnyKey]":
        """The same tallies with these products. Persons who have a row each are left out."""
        sums = Sums(self)
        heads = units.get(HEADS, {}).values()
        persons = sum(product[0] for partners in heads for product in partners.values())
        repeat = round(persons) < round(sum(tally.people for tally in self.values()))
        sums.units = {unit: units[unit] for unit in units if repeat or unit in (QUERY, PAIR)}
        return sums

    def regrouped(self, new_key: Callable[[AnyKey], NewKey | None]) -> "Sums[NewKey]":
        """The same rows in other cells. Those whose new key is None are left out."""
        sums, moves = Sums[NewKey](), {}
        for key, tally in self.items():
            if (moved := new_key(key)) is not None:
                sums.add(moved, tally)
                moves[key] = [(moved, 1.0)]
        if self.units:
            sums.units = regrouped_units(self.units, moves)
        return sums


def regrouped_units(
    units: Mapping[str, Products], moves: Mapping[Any, Iterable[tuple[Hashable, float]]]
) -> dict[str, Products]:
    """Move each cell's products to new cells, each of which takes a share of its rows.

    Cells with no move go to the key None, since their persons may also have rows that stay.
    """
    regrouped: dict[str, Products] = {unit: {} for unit in units}
    for unit, products in units.items():
        for first, partners in products.items():
            for new_first, first_share in moves.get(first, ()):
                row = regrouped[unit].setdefault(new_first, {})
                for second, product in partners.items():
                    for key, second_share in moves.get(second, [(None, 1.0)]):
                        share = first_share * second_share
                        part = product if share == 1 else product * share
                        row[key] = row[key] + part if key in row else part
    return regrouped


def as_yes_no(sums: Sums[AnyKey], key_of: Callable[[AnyKey, bool], NewKey]) -> Sums[NewKey]:
    """Split each cell in two by a value from 0 to 1, which is a row's share of a yes."""

    def side(total: Array, is_yes: bool) -> Array:
        """Along the first axis, from the terms b and b y to b y or to b (1 - y)."""
        half = len(total) // 2
        return total[half:] if is_yes else total[:half] - total[half:]

    split, sides = Sums[NewKey](), (True, False)
    for key, tally in sums.items():
        assert tally.terms
        for is_yes in sides:
            names = tally.terms.keys() - {"cubes", "heads"}
            terms = {name: side(tally.terms[name], is_yes) for name in names}
            # A row is wholly a yes or a no, so its product with itself has y only once.
            for name in ("weighted", "squared"):
                terms[name] = terms[name][:, : len(terms[name])]
            split.add(key_of(key, is_yes), Tally.of(terms))
    units: dict[str, Products] = {unit: {} for unit in sums.units}
    for unit, products in sums.units.items():
        pairs = ((a, b, product) for a in products for b, product in products[a].items())
        for first, second, product in pairs:
            for ours, theirs in ((ours, theirs) for ours in sides for theirs in sides):
                # Heads are only ever summed over both sides, so any split of them will do.
                part = product / 4 if unit == HEADS else side(side(product, ours).T, theirs).T
                row, new = units[unit].setdefault(key_of(first, ours), {}), key_of(second, theirs)
                row[new] = row[new] + part if new in row else part
    split.units = units
    return split
