"""Tests between two decisions about the same people."""

from math import comb, exp, log, sqrt

from fairaudit.estimate.intervals import Z_95, on_log_scale
from fairaudit.estimate.significance import normal_p
from fairaudit.estimate.sums import NOBODY, Tally
from fairaudit.results.audit import Estimate

# People by whether they count under the first decision, and under the second.
Table = dict[tuple[bool, bool], Tally]
_EXACT_UP_TO = 1000  # People on whom the two differ. Beyond, the normal curve is as good.


def difference(table: Table, spread: float = 1.0) -> Estimate:
    """The second's rate minus the first's, with McNemar's test. `spread` multiplies the variance.

    The interval is Agresti and Min's (2005), which adds half a person to each of the four cells.
    """
    whole = sum(table.values(), NOBODY)
    if not whole.weight:
        return Estimate.undefined("nobody has both decisions")
    gained, lost = table.get((False, True), NOBODY), table.get((True, False), NOBODY)
    value = (gained.weight - lost.weight) / whole.weight
    half = whole.weight_squared / whole.weight / 2
    total = whole.weight + 4 * half
    centre, changed = value * whole.weight / total, gained.weight_squared + lost.weight_squared
    squares = changed + 4 * half * half - centre * centre * (whole.weight_squared + 8 * half * half)
    reach = Z_95 * sqrt(spread * max(squares, 0)) / total
    if spread == 1 and changed == gained.people + lost.people <= _EXACT_UP_TO and changed % 1 == 0:
        trials, fewer = round(changed), round(min(gained.people, lost.people))
        p_value = min(2 * sum(comb(trials, k) for k in range(fewer + 1)) / 2**trials, 1.0)
    else:
        p_value = normal_p(value * whole.weight / sqrt(spread * changed)) if changed else 1.0
    return Estimate(value, min(centre - reach, value), max(centre + reach, value), p_value)


def ratio_change(group: Table, reference: Table, spread: float = 1.0) -> Estimate:
    """The group's impact ratio under the second decision, over that under the first."""
    logs, variance = [], 0.0
    for table in (group, reference):
        first, second = (sum(t.weight for key, t in table.items() if key[n]) for n in (0, 1))
        if not (first and second):
            return Estimate.undefined("one decision selects nobody from one of the two groups")
        logs.append(log(second / first))
        # The delta method: each person's influence on the logarithm.
        variance += sum(
            t.weight_squared * (b / second - a / first) ** 2 for (a, b), t in table.items()
        )
    change, error = logs[0] - logs[1], sqrt(spread * variance)
    p_value = normal_p(change / error) if error else 1.0
    return Estimate(exp(change), *on_log_scale(exp(change), error), p_value)
