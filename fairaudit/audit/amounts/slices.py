"""An amount's checks within strata and in each period."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace

from fairaudit.audit.amounts.amount_checks import ADJUSTED_RULES, amount_checks, gate_pairs
from fairaudit.audit.amounts.amount_gaps import AmountGaps
from fairaudit.audit.assessment import Assessment
from fairaudit.audit.monitoring import PeriodChecks
from fairaudit.estimate.disclosure import FEWEST_FOR_A_MEAN
from fairaudit.gate.comparison import Check, restricted
from fairaudit.io.source import Column
from fairaudit.people.amounts import AmountData
from fairaudit.people.control_sums import ControlSums
from fairaudit.people.controls import Control
from fairaudit.people.curves import PEOPLE_A_STEP
from fairaudit.people.distributions import Distributions
from fairaudit.people.groupings import within
from fairaudit.people.table import Cells
from fairaudit.results.audit import Rule
from fairaudit.values import name_key
from fairaudit.wording import quoted

# Controls, medians and probabilities take passes over the rows for each stratum. The strata beyond
# this many are each under 1% of the people, and still count toward the common gap.
MOST_STRATA_READ = 100


def period_checks(
    data: AmountData, split: list[AmountGaps], distributions: Distributions, rules: list[Rule]
) -> dict[str, PeriodChecks]:
    """Each period is audited as the whole is, with a fit of its own where there are controls."""
    found = {}
    for name, cells in data.table.periods.items():
        found[name] = PeriodChecks()
        for gaps in gaps_in_slice(data, split, distributions, rules, ("period", name), cells):
            found[name].add(gaps.grouping.people, _checks(gaps, rules))
    return found


def add_strata_checks(
    found: Assessment, split: list[AmountGaps], distributions: Distributions, rules: list[Rule]
) -> None:
    """The gap that the strata have in common, and each stratum's own. Not for intersections."""
    data = split[0].data
    if len(data.table.strata) < 2:  # A lone stratum is the whole.
        return
    singles = [gaps for gaps in split if not gaps.grouping.is_intersection]
    title = " & ".join(data.spec.strata)
    common = _common_checks(data, singles, distributions, rules, title)
    found.checks.extend(restricted(common, "strata", f"each {title}", "Over all strata"))

    sizes = {
        name: sum(tally.people for key, tally in cells.items() if key.prediction >= 0)
        for name, cells in data.table.strata.items()
    }
    names = [name for name in sizes if sizes[name] >= 2 * FEWEST_FOR_A_MEAN]
    if _reads_rows(data, rules) and len(names) > MOST_STRATA_READ:
        names = sorted(names, key=lambda name: (-sizes[name], name))[:MOST_STRATA_READ]
        found.notes.append(f"Only the {MOST_STRATA_READ} largest strata are also gated one by one.")
    for name in names:
        cells, opening = data.table.strata[name], f"In {title} {quoted(name)}"
        for gaps in gaps_in_slice(data, singles, distributions, rules, ("stratum", name), cells):
            found.checks.extend(restricted(_checks(gaps, rules), "stratum", name, opening))


def _common_checks(
    data: AmountData,
    split: list[AmountGaps],
    distributions: Distributions,
    rules: list[Rule],
    title: str,
) -> Iterator[Check]:
    """From a fit that has the stratum as one more control."""
    rules = [rule for rule in rules if rule.name in ADJUSTED_RULES]
    if not rules or any(
        c.is_text and name_key(c.column.name) == name_key(title) for c in data.controls
    ):
        return  # Where the stratum is a control already, the whole audit has this gap.
    crossed = set(map(name_key, data.spec.strata))
    held = copy(data)
    held.controls = [c for c in data.controls if name_key(c.column.name) not in crossed]
    column = Column(title, "stratum", "VARCHAR")
    held.controls.append(Control(column, "stratum", "stratum", True, False, False))
    held.sums = ControlSums(data.rows, held.controls, data.fitted_column)
    for whole in split:
        yield from _checks(type(whole)(held, whole.grouping, distributions), rules)


def gaps_in_slice(
    data: AmountData,
    split: list[AmountGaps],
    distributions: Distributions,
    rules: list[Rule],
    where: tuple[str, str],
    cells: Cells,
) -> Iterator[AmountGaps]:
    """Each of `split` again, on the rows where a key such as `period` has one value."""
    part = copy(data)
    part.table = replace(data.table, cells=cells)
    count = min(round(sum(tally.people for tally in cells.values())), data.rows.count)
    with data.rows.in_slice(*where, count, _reads_rows(data, rules)) as part.rows:
        if sum(control.levels for control in data.controls) * PEOPLE_A_STEP > count:
            part.controls = [control for control in data.controls if not control.levels]
        if data.sums:
            part.sums = ControlSums(part.rows, part.controls, data.fitted_column)
        # Only a rule on medians reads the distributions, which would take a pass for each slice.
        own = Distributions(part.rows, "amount") if _needs_medians(rules) else distributions
        for whole in split:
            gaps = type(whole)(part, within(whole.grouping, data.table, cells), own)
            if not whole.grouping.is_intersection:
                gaps.also_withheld = whole.withheld(where[0])[where[1]]
            yield gaps


def _checks(gaps: AmountGaps, rules: list[Rule]) -> Iterator[Check]:
    pairs = {rule: gate_pairs(gaps, rule) for rule in rules}
    gaps.measure_errors(
        p[:2] for listed in pairs.values() for p in listed if p.group is not p.reference
    )
    return amount_checks(gaps, pairs)


def _reads_rows(data: AmountData, rules: list[Rule]) -> bool:
    """Whether a slice needs queries of its own."""
    return bool(data.sums or data.shares or _needs_medians(rules))


def _needs_medians(rules: list[Rule]) -> bool:
    return any(rule.name.startswith("median") for rule in rules)
