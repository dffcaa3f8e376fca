"""An amount's checks in each period, for monitoring."""

from copy import copy
from dataclasses import replace

from fairaudit.audit.amount_checks import amount_checks, gate_pairs
from fairaudit.audit.amount_gaps import AmountGaps
from fairaudit.audit.monitoring import PeriodChecks
from fairaudit.data.amounts import AmountData
from fairaudit.data.control_sums import ControlSums
from fairaudit.data.distributions import Distributions
from fairaudit.data.groupings import within
from fairaudit.results.audit import Rule


def period_checks(
    data: AmountData, split: list[AmountGaps], distributions: Distributions, rules: list[Rule]
) -> dict[str, PeriodChecks]:
    """Each period is audited as the whole is, with a fit of its own where there are controls."""
    needs_medians = any(rule.name.startswith("median") for rule in rules)
    found = {}
    for name, cells in data.table.periods.items():
        part = copy(data)
        part.table, part.rows = replace(data.table, cells=cells), data.rows.in_period(name)
        if data.sums:
            outcome = "fitted" if data.fits_logarithms else "amount"
            part.sums = ControlSums(part.rows, data.controls, outcome)
        # Only a rule on medians reads the distributions, which would take a pass for each period.
        own = Distributions(part.rows, "amount") if needs_medians else distributions
        found[name] = PeriodChecks()
        for whole in split:
            gaps = type(whole)(part, within(whole.grouping, data.table, cells), own)
            pairs = {rule: gate_pairs(gaps, rule) for rule in rules}
            gaps.measure_errors(
                p[:2] for listed in pairs.values() for p in listed if p.group is not p.reference
            )
            found[name].add(gaps.grouping.people, amount_checks(gaps, pairs))
    return found
