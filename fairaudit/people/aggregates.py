"""SQL sums that come back as arrays."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Generic

import numpy as np

from fairaudit.estimate.sums import ASSIGNED_ABOVE, AnyKey, Array
from fairaudit.io.sql import constant, product, total


class Aggregates(Generic[AnyKey]):
    """Arrays of sums over rows. A sum that stands in several of them is asked for once."""

    def __init__(self, terms: Mapping[AnyKey, Sequence[Any]]) -> None:
        """Each of `terms` is a list, or a list of lists, of SQL for what a row adds."""
        positions: dict[Hashable, int] = {}

        def position(term: Any) -> Any:
            is_list = isinstance(term, list)
            return (
                list(map(position, term)) if is_list else positions.setdefault(term, len(positions))
            )

        self.positions = {name: np.array(position(listed), int) for name, listed in terms.items()}
        self.sums = [total(str(term)) for term in positions]
        self.sql = ", ".join(f"coalesce({sql}, 0)::DOUBLE" for sql in self.sums)

    def read(self, rows: Sequence[Sequence[float]]) -> list[dict[AnyKey, Array]]:
        """The arrays for each row of a query that selected `sql`."""
        matrix = np.array(rows, float).reshape(-1, len(self.sums))
        arrays = [matrix[:, positions] for positions in self.positions.values()]
        return [dict(zip(self.positions, row, strict=True)) for row in zip(*arrays, strict=True)]


def row_factors(shares: Sequence[str], value: str | None) -> list[tuple[str, ...]]:
    """The factors of each of a row's terms z: its membership vector, and that times its value."""
    return [
        (entry, *more) for more in ([(), (value,)] if value else [()]) for entry in ("1", *shares)
    ]


def row_terms(
    size: str, weight: str, shares: Sequence[str], value: str | None = None
) -> dict[str, list[Any]]:
    """What a row of `size` people adds to the `Terms` that every tally has."""
    z = row_factors(shares, value)
    above = {"1": "1"} | {share: f"({share} > {constant(ASSIGNED_ABOVE)})::INT" for share in shares}
    return {
        "people": [product(size, *term) for term in z],
        "weighted": [[product(size, weight, *a, *b) for b in z] for a in z],
        "squared": [[product(size, weight, weight, *a, *b) for b in z] for a in z],
        "assigned": [product(size, weight, above[entry], *more) for entry, *more in z],
    }
