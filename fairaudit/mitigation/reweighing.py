"""Reweighing (Kamiran and Calders 2012)."""

import numpy as np

from fairaudit.modelling.arrays import Floats, Ints


def reweighing_factors(group: Ints, label: Ints, weight: Floats) -> Floats:
    """P(group) P(label) / P(group, label) for each row, which makes the two independent.

    A group that lacks one of the labels cannot be balanced, and keeps its weights.
    """
    joint = np.zeros((group.max() + 1, 2))
    np.add.at(joint, (group, label), weight)
    whole = joint.all(axis=1)
    factors = np.ones_like(joint)
    mixed = joint[whole]
    factors[whole] = np.outer(mixed.sum(axis=1), mixed.sum(axis=0)) / (mixed.sum() * mixed)
    return factors[group, label]
