"""A group against a reference: differences are group minus reference, ratios group over it."""

from fairaudit.results.audit import Estimate
from fairaudit.stats import intervals
from fairaudit.stats.counts import Counts, UndefinedError
from fairaudit.stats.significance import bonferroni, equal_rates_p
from fairaudit.wording import spoken

Pairs = list[tuple[intervals.Proportion, intervals.Proportion]]


def difference(rates: tuple[str, ...], group: Counts, reference: Counts) -> Estimate:
    """The mean signed gap over one or two rates. Parity is 0."""
    pairs = _pairs(rates, group, reference)
    value = sum(ours.value - theirs.value for ours, theirs in pairs) / len(pairs)
    return Estimate(value, *intervals.mean_difference(pairs), _any_gap_p(pairs))


def absolute_difference(rates: tuple[str, ...], group: Counts, reference: Counts) -> Estimate:
    """The mean size of the gaps in two rates, which cannot cancel. Parity is 0."""
    pairs = _pairs(rates, group, reference)
    value = sum(abs(ours.value - theirs.value) for ours, theirs in pairs) / len(pairs)
    return Estimate(value, *intervals.mean_absolute_difference(pairs), _any_gap_p(pairs))


def ratio(rates: tuple[str, ...], group: Counts, reference: Counts) -> Estimate:
    """Parity is 1. Undefined when the reference's rate is 0."""
    [(ours, theirs)] = _pairs(rates, group, reference)
    if theirs.value == 0:
        raise UndefinedError(f"the {spoken(rates[0])} of {reference.name} is 0")
    return Estimate(
        ours.value / theirs.value, *intervals.koopman(ours, theirs), equal_rates_p(ours, theirs)
    )


def _pairs(rates: tuple[str, ...], group: Counts, reference: Counts) -> Pairs:
    return [(group.rate(rate), reference.rate(rate)) for rate in rates]


def _any_gap_p(pairs: Pairs) -> float:
    return bonferroni(min(equal_rates_p(*pair) for pair in pairs), len(pairs))
