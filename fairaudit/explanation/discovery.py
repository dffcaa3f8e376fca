"""The PC algorithm (Spirtes and others 2000), on columns of any kind."""

from collections.abc import Iterator
from itertools import combinations, permutations

import numpy as np
from scipy.special import chdtrc

from fairaudit.models.arrays import Bools, Floats

_ALPHA = 0.001  # Strict, because a graph takes hundreds of tests.
# Conditioning is additive, so interactions leave a trace. Below this it is no edge.
_WEAKEST_CORRELATION = 0.05
_LARGEST_SET = 3  # Of variables held fixed. The number of tests grows exponentially with it.


class Dependence:
    """Partial canonical correlations between variables, each given as its regressors."""

    def __init__(self, variables: list[Floats]) -> None:
        stacked = np.hstack(variables)
        self._rows, self._gram = len(stacked), stacked.T @ stacked
        self._columns = np.split(
            np.arange(stacked.shape[1]), np.cumsum([v.shape[1] for v in variables])[:-1]
        )
        self.size = len(variables)

    def remains(self, a: int, b: int, given: tuple[int, ...]) -> bool:
        """Whether variables a and b are still dependent with those in `given` held fixed."""
        tested = np.concatenate([self._columns[a], self._columns[b]])
        held = np.concatenate([tested[:0], *(self._columns[c] for c in given)])
        across = self._gram[np.ix_(held, tested)]
        explained = across.T @ np.linalg.solve(self._ridged(self._gram[np.ix_(held, held)]), across)
        left = self._ridged(self._gram[np.ix_(tested, tested)] - explained)
        split = len(self._columns[a])
        first, second = left[:split], left[split:]
        there = np.linalg.solve(first[:, :split], first[:, split:])
        back = np.linalg.solve(second[:, split:], second[:, :split])
        shared, degrees_of_freedom = float(np.trace(there @ back)), there.size
        rows = max(self._rows - len(held) - 1, 1)
        beyond_chance = chdtrc(degrees_of_freedom, rows * shared) < _ALPHA
        return bool(beyond_chance and shared - degrees_of_freedom / rows > _WEAKEST_CORRELATION**2)

    @staticmethod
    def _ridged(matrix: Floats) -> Floats:
        return matrix + 1e-6 * np.eye(len(matrix))


def discover(dependence: Dependence, roots: int) -> Bools:
    """Find the graph. edges[a, b] means that a may cause b; an unoriented edge holds both ways.

    The first `roots` variables have no causes, and the last has no effects.
    """
    edges, separating = _skeleton(dependence)
    adjacent = edges.copy()
    edges[:, :roots] = edges[-1] = False

    def orient(cause: int, effect: int) -> bool:
        unoriented = bool(edges[cause, effect] and edges[effect, cause])
        if unoriented:
            edges[effect, cause] = False
        return unoriented

    for (a, b), given in separating.items():
        for c in np.flatnonzero(adjacent[a] & adjacent[b]).tolist():
            if c not in given:
                orient(a, c)
                orient(b, c)
    while any(orient(*edge) for edge in _forced(edges, adjacent)):
        pass
    return edges


def _skeleton(dependence: Dependence) -> tuple[Bools, dict[tuple[int, int], tuple[int, ...]]]:
    """The undirected edges, and for each removed edge the variables that explained it away."""
    edges, last = ~np.eye(dependence.size, dtype=bool), dependence.size - 1
    separating = {}
    for level in range(_LARGEST_SET + 2):
        frozen = edges.copy()
        for a, b in permutations(range(dependence.size), 2):
            others = [c for c in np.flatnonzero(frozen[a]).tolist() if c not in (b, last)]
            # Past the largest size, only all neighbours at once are tried.
            sets = combinations(others, level) if level <= _LARGEST_SET else [tuple(others)]
            for given in sets if edges[a, b] else []:
                if not dependence.remains(a, b, given):
                    edges[a, b] = edges[b, a] = False
                    separating[a, b] = given
                    break
    return edges, separating


def _forced(edges: Bools, adjacent: Bools) -> Iterator[tuple[int, int]]:
    """The edges whose direction follows from Meek's (1995) three rules."""
    arrow, line = edges & ~edges.T, edges & edges.T
    for b, c in np.argwhere(line).tolist():
        between = np.flatnonzero(line[b] & arrow[:, c])
        if (
            (arrow[:, b] & ~adjacent[:, c]).any()
            or (arrow[b] & arrow[:, c]).any()
            or any(not adjacent[a, d] for a, d in combinations(between, 2))
        ):
            yield b, c
