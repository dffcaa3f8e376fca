"""Which case is shown under which name, and in what order."""

from random import Random
from typing import NamedTuple

from fairaudit.errors import InputError
from fairaudit.estimate.matched import FEWEST
from fairaudit.probes.cases import Case
from fairaudit.probes.names import Name, Names

USUAL_CALLS = 4000  # Ten cases under each of the Census list's 400 names.
MAX_CALLS = 1_000_000


class Probe(NamedTuple):
    case: Case
    name: Name

    @property
    def text(self) -> str:
        return self.case.under(self.name.fields)


def design(cases: list[Case], names: Names, cap: int | None, seed: int) -> list[Probe]:
    """Every case gets as many names of each group, and no name comes again until all have come.

    A higher cap keeps the probes of a lower one.
    """
    groups, random = list(names.by_group.values()), Random(seed)
    cap = max(USUAL_CALLS, len(cases) * len(groups)) if cap is None else cap
    if cap < len(groups) * FEWEST:
        raise InputError(
            f"It takes {len(groups) * FEWEST} calls to show {FEWEST} names of each group. Raise "
            "--max-calls."
        )
    cases, shown = random.sample(cases, len(cases)), min(len(cases), cap // len(groups))
    rounds = min(cap // (shown * len(groups)), max(map(len, groups)))
    if shown * rounds * len(groups) > MAX_CALLS:
        raise InputError(f"One run makes at most {MAX_CALLS:,} calls. Lower --max-calls.")
    probes: list[Probe] = []
    for group in groups:
        order, size = random.sample(group, len(group)), len(group)
        firsts: list[int] = []
        for start in range(0, len(cases), size):
            # The cases start at evenly spaced names, and by lot, so that no names always meet.
            count = min(size, len(cases) - start)
            firsts += random.sample([place * size // count for place in range(count)], count)
        for case, first in zip(cases[:shown], firsts, strict=False):
            probes += (Probe(case, order[(first + n) % size]) for n in range(min(rounds, size)))
    random.shuffle(probes)  # A model that drifts or tires then does so for all groups alike.
    return probes
