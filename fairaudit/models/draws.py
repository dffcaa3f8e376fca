"""Lots drawn from a person's own values, so that they never depend on the run or the row."""

from hashlib import blake2b

import numpy as np

from fairaudit.models.arrays import Floats, Ints
from fairaudit.models.columns import Categories
from fairaudit.models.dataset import Dataset


def fingerprints(people: Dataset, columns: list[str]) -> Ints:
    """Equal for people who agree on these columns and on any score."""
    mixed = _bits(people.score)
    for name in columns:
        values = people.columns[name]
        if isinstance(values, Categories):
            digests = (blake2b(level.encode(), digest_size=8).digest() for level in values.levels)
            bits = np.frombuffer(b"".join(digests), "<u8")[values.codes]
        else:
            bits = _bits(values)
        mixed = _scrambled(mixed) ^ bits
    return _scrambled(mixed)


def uniform(prints: Ints, salt: int) -> Floats:
    """From 0 up to 1. Different salts give independent lots."""
    salted = prints ^ _scrambled(np.array([salt], np.uint64))
    return np.asarray((_scrambled(salted) >> np.uint64(11)) / 2.0**53)


def _bits(numbers: Floats) -> Ints:
    return (np.where(np.isnan(numbers), np.inf, numbers) + 0.0).view(np.uint64)  # -0.0 is 0.0.


def _scrambled(bits: Ints) -> Ints:
    """The SplitMix64 finaliser."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ (bits >> np.uint64(31)))
