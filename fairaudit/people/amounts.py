"""Reads an amount, with its true values and its controls, into rows that the engine can sum."""

from collections import Counter
from collections.abc import Collection, Iterator
from copy import copy
from dataclasses import replace

from msgspec import structs

from fairaudit.errors import InputError
from fairaudit.estimate.catalog import SHARE_METRICS
from fairaudit.estimate.disclosure import FEWEST_FOR_A_MEAN
from fairaudit.estimate.intervals import Proportion
from fairaudit.estimate.regression import LeastSquares
from fairaudit.estimate.significance import equal_rates_p
from fairaudit.io.source import Source
from fairaudit.io.sql import aliased
from fairaudit.people.cells.numbers import BLANK, finite
from fairaudit.people.control_sums import ControlSums, Design
from fairaudit.people.controls import controls_note, read_controls, refuse_coded_control
from fairaudit.people.curves import flexible_controls
from fairaudit.people.groupings import groupings
from fairaudit.people.people_rows import PeopleRows
from fairaudit.people.roles import RoleMapping, YesNo
from fairaudit.people.scan import Scanned
from fairaudit.people.table import UNKNOWN, CountTable, EstimatedAttribute, OutcomeWords, State
from fairaudit.spec.amount_names import direction_by_name, is_named_like_logarithm
from fairaudit.spec.model import PAY_PRESETS, AmountSpec, Spec
from fairaudit.values import name_key
from fairaudit.wording import counted, percent, quoted

MAX_AMOUNT = 1e60  # Its cube and that of its inverse, times weights, must fit in a double.
# A control that leaves less of the amount's variance than this is the amount in other units.
_RESTATES = 1e-4
_LARGEST_LOGARITHM = 25  # Of about 70 billion.
ON_EACH_SIDE = 0.05  # Of 0. Fewer negative amounts are refunds, losses or corrections.
_BLANKS_THAT_MATTER = 0.1  # A difference between groups in the share with no amount.
_EXPOSED = "in a group so small that its amounts could be worked out"


class RestatedAmountError(InputError):
    """A control holds the amount itself."""

    def __init__(self, column: str, amount: str) -> None:
        super().__init__(
            f"The control {quoted(column)} is {quoted(amount)} in other units, so it would explain "
            "any gap away. Remove it from controls."
        )
        self.column = column


class AmountData:
    """`rows` has the column `amount` and, where the spec has them, these further ones.

    `fitted` is what the controls explain; `error` and `absolute_error` are a regression model's;
    `basic`, `variable` and `received` (variable pay, where there is some) are for pay reports.
    """

    def __init__(self, source: Source, spec: Spec) -> None:
        assert spec.amount
        self.spec, self.amount = spec, spec.amount
        self.sign = 1 if _direction(spec.amount, spec.preset) == "favorable" else -1
        self.name = source.column(spec.amount.column).name
        if spec.preset == "eu-pay" and spec.amount.variable:
            self.name += f" + {source.column(spec.amount.variable).name}"
        self.holds_logarithms = spec.amount.scale == "logged"
        self.fits_logarithms = spec.amount.scale == "log"
        self.fitted_column = "fitted" if self.fits_logarithms else "amount"
        self._roles = roles = RoleMapping(source, spec)
        self.table = self._headcounts()
        self._exposed = _exposed_groups(self.table, spec)
        if self._exposed:
            self.table = self._headcounts(self._exposed)
        self._refuse_out_of_range()

        # Each estimated attribute's probabilities, as columns of `rows`.
        self.shares = {own.attribute: own.shares for own in roles.fields.estimated}
        self.controls = read_controls(roles.fields, spec, spec.controls)
        self.rows, self.sums = self._read()
        if self._incomplete():  # Blank, or numbers in a format that the first rows did not show.
            numbers = [control for control in self.controls if not control.is_text]
            again = read_controls(roles.fields, spec, spec.controls, doubted=numbers)
            if again != self.controls:
                self.controls = again
                self.rows, self.sums = self._read()
        if self.controls:
            self._check_numeric_controls()
        self.has_natural_zero = self._has_natural_zero()
        if not (self.has_natural_zero or self.amount.scale or spec.preset in PAY_PRESETS):
            self._standardize()

    @property
    def is_standardized(self) -> bool:
        """Whether gaps are in standard deviations, by the spec or for want of a natural zero."""
        return bool(self.spec.amount and self.spec.amount.scale == "standardized")

    def flexible(self) -> "AmountData | None":
        """The same rows, with steps in the controls that straight lines fit badly."""
        attributes = set(map(name_key, self.spec.protected))
        if not (self.sums and (steps := flexible_controls(self.sums, attributes))):
            return None
        data, columns = copy(self), aliased({step.name: step.sql for step in steps})
        data.controls, data.rows = [*self.controls, *steps], copy(self.rows)
        data.rows.relation = f"(SELECT *, {columns} FROM {self.rows.relation})"
        data.sums = ControlSums(data.rows, data.controls, self.fitted_column)
        return data

    def _has_natural_zero(self) -> bool:
        """A z-score or a spread has none: it lies on both sides of 0, and its mean is arbitrary."""
        low, high = self._roles.number_range(self._roles.fields.amounts["column"])
        if self.amount.scale or not low < 0 < high:
            return self.amount.scale != "standardized"
        size = self.rows.size
        [(below, above, everyone)] = self.rows.source.rows(
            f"SELECT sum(if(amount < 0, {size}, 0)), sum(if(amount > 0, {size}, 0)), sum({size}) "
            f"FROM {self.rows.relation} WHERE amount IS NOT NULL"
        )
        return bool(min(below, above) < ON_EACH_SIDE * everyone)

    def _standardize(self) -> None:
        for name, rule in (self.spec.gate.rules or {}).items():
            if name in SHARE_METRICS and rule.bound:
                raise InputError(
                    f"{quoted(self.name)} lies on both sides of 0, so {name}, a share of its mean, "
                    "says little. Remove that rule to judge it in standard deviations, or pass "
                    "--scale linear to keep it."
                )
        # Under a bound of 0, as for prices, the unit cannot change the verdict.
        if not self.spec.preset and SHARE_METRICS.isdisjoint(self.spec.gate.rules or ()):
            amount = structs.replace(self.amount, scale="standardized")
            self.spec = structs.replace(self.spec, amount=amount)

    def _headcounts(self, without: Collection[tuple[int, int]] = ()) -> CountTable:
        """People who have an amount count as favorable, and the others as blank."""
        fields = self._roles.fields
        place = fields.every.index(fields.amounts["column"])

        def state(cell: Scanned) -> list[tuple[State, float]]:
            is_blank = cell.keys[place] == BLANK and self.amount.missing != "zero"
            if without and any(own in without for own in enumerate(self._roles.groups_of(cell))):
                return [(State.UNLISTED, 1)]
            return [(State.BLANK if is_blank else State.FAVORABLE, 1)]

        table = self._roles.count_table(YesNo(OutcomeWords(self.name), state))
        if not table.rows.used:
            raise InputError(f"Column {quoted(self.name)} holds no amounts. Name another.")
        reasons = {"missing prediction": "missing amount", "unlisted prediction": _EXPOSED}
        left_out = {reasons.get(k, k): n for k, n in table.rows.left_out.items()}
        return replace(table, rows=structs.replace(table.rows, left_out=left_out))

    def _read(self) -> tuple[PeopleRows, ControlSums | None]:
        numbers = {role: finite(own.number) for role, own in self._roles.fields.amounts.items()}
        if self.amount.missing == "zero":
            numbers["column"] = f"coalesce({numbers['column']}, 0)"
        columns = {"amount": numbers["column"]}
        if variable := numbers.get("variable"):
            columns["received"] = f"CASE WHEN {variable} > 0 THEN {variable} END"
            columns |= {"basic": numbers["column"], "variable": f"coalesce({variable}, 0)"}
            if self.spec.preset == "eu-pay":
                columns["amount"] += f" + {columns['variable']}"
        if actual := numbers.get("actual"):
            error = f"{columns['amount']} - {actual}"
            columns |= {"actual": f"{actual} + 0 * {columns['amount']}", "error": error}
            columns["absolute_error"] = f"abs({error})"
        if self.fits_logarithms:
            columns["fitted"] = (
                f"CASE WHEN {columns['amount']} > 0 THEN ln({columns['amount']}) END"
            )
        columns |= {control.name: control.sql for control in self.controls}
        columns |= {name: name for own in self.shares.values() for name in own}
        clustered = any(tally.clusters for tally in self.table.cells.values())
        rows = PeopleRows(self._roles, columns, clustered)
        if shown := " AND ".join(f"{rows.groups[place]} <> {n}" for place, n in self._exposed):
            rows.relation = f"(SELECT * FROM {rows.relation} WHERE {shown})"
        if self.fits_logarithms or self.controls:
            return rows, ControlSums(rows, self.controls, self.fitted_column)
        return rows, None

    def _incomplete(self) -> int:
        """How many people have an amount but lack a numeric control."""
        if not self.sums:
            return 0
        cells = self.table.cells.items()
        everyone = sum(tally.people for key, tally in cells if key.prediction >= 0)
        return round(everyone - sum(own.people for own in self.sums.cells.values()))

    def _refuse_out_of_range(self) -> None:
        if self.amount.missing == "zero" and (self.fits_logarithms or self.holds_logarithms):
            raise InputError("0 has no logarithm. Use `missing: exclude` or `scale: linear`.")
        numbers = self._roles.fields.numbers
        for role, field in self._roles.fields.amounts.items():
            low, high = self._roles.number_range(field)
            _refuse_scale(field.column.name, low, high)
            could_be = max(-low, high) < _LARGEST_LOGARITHM and self.spec.preset not in PAY_PRESETS
            if could_be and not self.amount.scale and is_named_like_logarithm(field.column.name):
                raise InputError(
                    f"By its name and its values, {quoted(field.column.name)} could hold natural "
                    "logarithms. If it does, pass --scale logged, and if not, --scale linear. The "
                    "spec's key is amount.scale."
                )
            if role == "column" and self.fits_logarithms and low <= 0:
                raise InputError(
                    f"{numbers.first(field.column, '{number} <= 0')} has no logarithm. Use "
                    f"`scale: linear`, or omit such rows with --keep '{field.column.name}=> 0'."
                )

    def _check_numeric_controls(self) -> None:
        """Ask about codes such as 999, and refuse the amount itself under another name."""
        assert self.sums
        fields, everyone = self._roles.fields, dict.fromkeys(self.sums.cells, 0)
        for control in self.sums.numbers if everyone else []:
            design, name = Design(self.sums, everyone, [control]), control.column.name
            low, high = design.span([0], control)
            _refuse_scale(name, low, high)
            refuse_coded_control(fields, control, self.rows.relation, low, high)
            squares = design.cross_products.numeric[-1][-1]
            squares -= design.weight([0]) * design.mean([0]) ** 2
            left = LeastSquares(design.cross_products).residual_squares
            if control.is_continuous and left < _RESTATES * squares:
                raise RestatedAmountError(name, self.name)

    @property
    def notes(self) -> Iterator[str]:
        """How the amount and its controls were read."""
        yield from self.table.notes
        yield f"A higher {quoted(self.name)} is {'favorable' if self.sign > 0 else 'unfavorable'}."
        if self.amount.missing == "zero":
            yield "A blank amount counts as 0."
        if self.is_standardized and not self.amount.scale:
            yield "It lies on both sides of 0, so gaps are in standard deviations, not percent."
        if self.controls:
            yield controls_note(self.controls)
        if incomplete := self._incomplete():
            yield (
                f"A numeric control is missing for {counted(incomplete, 'person', 'people')}, who "
                "count toward the raw gap but not the adjusted one."
            )

    def uneven_blanks(self) -> Iterator[str]:
        """A clause for each group that has no amount far more often than the others."""
        for place, attribute in enumerate(self.table.attributes):
            if isinstance(attribute, EstimatedAttribute):
                continue
            people, blank = Counter[int](), Counter[int]()
            for key, tally in self.table.cells.items():
                people[key.groups[place]] += round(tally.people)
                blank[key.groups[place]] += round(tally.people) * (key.prediction == State.BLANK)
            for group, name in enumerate(attribute.groups):
                others = people.total() - people[group]
                if not (people[group] and others):
                    continue
                ours = Proportion(blank[group] / people[group], people[group])
                theirs = Proportion((blank.total() - blank[group]) / others, others)
                apart = ours.value - theirs.value >= _BLANKS_THAT_MATTER
                if apart and equal_rates_p(ours, theirs) < 0.001:
                    yield (
                        f"{quoted(self.name)} is blank for {percent(ours.value)} of people with "
                        f"{attribute.name} {quoted(name)}, against {percent(theirs.value)} of "
                        "the others"
                    )


def _exposed_groups(table: CountTable, spec: Spec) -> list[tuple[int, int]]:
    """One or two people beside major groups only, by their attribute's place and their group.

    Another attribute's groups give everybody's total, and theirs is that less the major groups'.
    """
    found = []
    for own in groupings(table, table.outcomes, spec.gate, False) if table.attributes[1:] else []:
        rest = {key[0]: group for key, group in own.by_key.items() if group not in own.majors}
        rest |= {UNKNOWN: own.unknown} if own.unknown else {}
        people = sum(group.people for group in rest.values())
        if not own.is_estimated and people < FEWEST_FOR_A_MEAN <= own.people - people:
            found += [(own.places[0], code) for code, group in rest.items() if group.people]
    return found


def _refuse_scale(column: str, low: float, high: float) -> None:
    size = max(-low, high)
    if size and not 1 / MAX_AMOUNT <= size <= MAX_AMOUNT:
        raise InputError(
            f"The largest number in {quoted(column)} is about {size:.0e}, and the limits are "
            f"{1 / MAX_AMOUNT:.0e} and {MAX_AMOUNT:.0e}. Correct it, or use other units."
        )


def _direction(spec: AmountSpec, preset: str | None) -> str:
    if direction := spec.higher_is or direction_by_name(spec.column):
        return direction
    if spec.actual and (direction := direction_by_name(spec.actual)):  # Beside a bare `prediction`.
        return direction
    if preset in PAY_PRESETS:
        return "favorable"
    raise InputError(
        f"Nothing shows whether a high {quoted(spec.column)} is good for the person, as pay is, or "
        "bad, as an interest rate is. Say which way it points: `higher_is: favorable` or "
        "`unfavorable` under amount, or --higher-is."
    )
