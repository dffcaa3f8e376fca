"""A share of some people, with the size that its interval rests on."""

import numpy as np

from fairaudit.estimate.intervals import Proportion
from fairaudit.estimate.summing import counts_by
from fairaudit.models.arrays import Bools
from fairaudit.models.dataset import Dataset


def proportion(counted: Bools, people: Dataset) -> Proportion:
    """The weighted share of these people's rows that are `counted`."""
    everyone = np.zeros(len(people), int)
    return counts_by(everyone, counted, people.weight, people.person)[0].rate("selection_rate")
