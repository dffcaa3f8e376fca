"""Amounts: pay, prices and a regression model's predictions."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from fairaudit.audit.amounts.gaps import AmountGaps
from fairaudit.audit.assessment import Assessment
from fairaudit.audit.question import Amount, Question
from fairaudit.audit.scopes import assess
from fairaudit.decision.engine import every_rule
from fairaudit.errors import InputError
from fairaudit.estimate.catalog import CATEGORY_GAP, SHARE_METRICS
from fairaudit.estimate.disclosure import FEWEST_FOR_A_MEAN
from fairaudit.outcomes.extremes import amount_doubts
from fairaudit.outcomes.pay_checks import refuse_unlikely_basis
from fairaudit.people.answers import persons_note
from fairaudit.people.cells.numbers import BLANK, ON_EACH_SIDE, POSITIVE, finite, refuse_scale
from fairaudit.people.control_sums import control_sums
from fairaudit.people.controls import controls_notes
from fairaudit.people.curves import with_steps
from fairaudit.people.fields import Field
from fairaudit.people.groupings import SMALL_PERCENT, groupings
from fairaudit.people.pay_basis import PayBasis
from fairaudit.people.people import People, read_people
from fairaudit.people.roles import RoleMapping, YesNo
from fairaudit.people.scan import Scanned
from fairaudit.people.summing import value_sums
from fairaudit.people.table import UNKNOWN, CountTable, OutcomeWords, State
from fairaudit.spec.model import PAY_PRESETS
from fairaudit.values import name_key
from fairaudit.wording import quoted

# A control that leaves less of the amount's variance than this is the amount in other units.
_RESTATES = 1e-4
BASIC, VARIABLE = "amount", "coalesce(variable, 0)"  # SQL on the people of an amount.
UNITS = "units"  # Likewise. It turns an amount into a year's pay.
_BASIS_POINTS = {"percent": 100.0, "fraction": 10_000.0, None: 0.0}
_EXPOSED = "in a group so small that its amounts could be worked out"


class RestatedAmountError(InputError):
    """A control holds the amount itself."""

    def __init__(self, column: str, amount: str) -> None:
        super().__init__(
            f"The control {quoted(column)} is {quoted(amount)} in other units, so it would explain "
            "any gap away. Remove it from controls."
        )
        self.column = column


def assess_amounts(
    readings: Sequence["AmountReading"], add_sections: Callable[[Assessment], None] = lambda _: None
) -> Assessment:
    """Amounts under one gate, with straight controls, and on request with flexible ones."""
    first, *others = readings
    for other in others:
        if every_rule(other.spec) != every_rule(first.spec):
            raise InputError(
                f"{quoted(first.name)} and {quoted(other.name)} are judged in different units, so "
                "they cannot share a gate. Give both one scale, or audit each by itself."
            )
    assert first.spec.amount
    beside = [other.spec.amount for other in others]
    spec = structs.replace(first.spec, amount=structs.replace(first.spec.amount, beside=beside))

    def assessed(everyone: Sequence[People]) -> Assessment:
        questions = list(map(AmountReading.question, readings, everyone))
        result = assess(questions, spec)
        result.table = first.headcounts
        for reading, question in zip(readings, questions, strict=True):
            split = [gaps for gaps in result.gaps if gaps.question is question]
            rows = reading.headcounts.rows
            if 100 * rows.left_out.get(_EXPOSED, 0) >= SMALL_PERCENT * rows.read:
                why = f"some people are left out, as they are {_EXPOSED}"
                result.checks.append(split[0].unjudged(every_rule(spec)[0].name, why, excused=True))
            amount_doubts(result, split, reading)
        add_sections(result)
        return result

    def refit() -> Assessment | None:
        attributes = set(map(name_key, spec.protected))
        stepped = [with_steps(reading.people, reading.fitted, attributes) for reading in readings]
        pairs = zip(stepped, readings, strict=True)
        return assessed([new or old.people for new, old in pairs]) if any(stepped) else None

    return replace(assessed([reading.people for reading in readings]), refit=refit)


class AmountReading:
    """The people who have an amount, with their controls and any true values and variable pay."""

    def __init__(self, roles: RoleMapping) -> None:
        spec, source = roles.spec, roles.fields.source
        assert spec.amount
        self.spec, self._amount, self.is_scale_stated = spec, spec.amount, bool(spec.amount.scale)
        self._sign = 1 if spec.amount.higher_is == "favorable" else -1
        self.reference: tuple[str, str] | None = (
            None  # An attribute, and the group that a law names.
        )
        self.basis = PayBasis(roles.scan, spec)
        added = spec.amount.variable_columns if self.basis.adds_variable else []
        self.name = " + ".join(source.column(name).name for name in (spec.amount.column, *added))
        self._value = f"(amount + {VARIABLE})" if added else BASIC
        self.fitted = f"ln({self._value})" if spec.amount.scale == "log" else self._value
        self._roles = roles
        self._basis_notes = list(self.basis.notes())
        self.headcounts = self._headcounts()
        self._refuse_out_of_range()
        refuse_unlikely_basis(roles.scan, self.basis, spec.amount)
        self.people = read_people(roles, self._columns(lambda field: field.number))
        if not spec.pair_column and (exposed := self._exposed_groups()):
            self.headcounts = self._headcounts(exposed)
            shown = " AND ".join(
                f"{self.people.groups[index]} <> {code}" for index, code in exposed
            )
            self.people = self.people.selecting({}, where=shown)
        self._refuse_restated()
        is_settled = spec.amount.scale or spec.preset in PAY_PRESETS or spec.pair_column
        if not (is_settled or self._lies_on_one_side()):
            self._standardize()

    def _columns(self, number: Callable[[Field], str]) -> dict[str, str]:
        """SQL for each column of `people`, from the SQL for a field's number."""
        numbers = {role: number(field) for role, field in self._roles.fields.amounts.items()}
        amount = self._as_stated(numbers.pop("column"))
        parts = {role: finite(sql) for role, sql in numbers.items()}
        if self.spec.preset == "uk-pay":  # People on nil pay are not full-pay employees.
            amount = f"CASE WHEN {amount} > 0 THEN {amount} END"
        columns = {BASIC: self.basis.pay(amount)}
        if actual := parts.pop("actual", None):
            columns["actual"] = self.basis.pay(actual)
        if parts:
            total = " + ".join(f"coalesce({part}, 0)" for part in parts.values())
            columns["variable"] = self.basis.variable(f"({total})")
        return columns | ({UNITS: self.basis.units} if self.basis.units else {})

    def _as_stated(self, number: str) -> str:
        return (
            f"coalesce({finite(number)}, 0)" if self._amount.missing == "zero" else finite(number)
        )

    def as_column(self) -> str:
        """The name of a column of the source that holds the audited amount, for a filter."""
        fields = self._roles.fields
        if not (self.basis.name or self.basis.adds_variable or fields.basis):
            return self._amount.column
        parts = self._columns(lambda field: fields.numbers.sql(field.column))
        added = f" + coalesce({parts['variable']}, 0)" if self.basis.adds_variable else ""
        if not fields.source.has_column(name := f"{self.name} (as compared)"):
            fields.source.add_column(name, f"({parts[BASIC]}{added})", "DOUBLE")
        return name

    def question(self, people: People) -> Question:
        """For these people, or the same ones with other controls."""
        spec, table, fields = self.spec, self.table(), self._roles.fields
        assert spec.amount
        table.notes.extend(self._notes(people, table))
        column = fields.amounts["column"].column
        scale, actual = spec.amount.scale or "linear", spec.amount.actual and "actual"
        return Question(
            table,
            [rule for rule in every_rule(spec) if rule.name != CATEGORY_GAP],
            AmountGaps,
            people,
            self._value,
            Amount(
                self._sign,
                scale,
                actual,
                bool(spec.preset),
                _BASIS_POINTS[spec.amount.unit],
                self.basis.name,
                UNITS if self.basis.units else None,
                self._as_stated(fields.numbers.sql(column)),
                # A conversion is rounded, so that of 1 would lose digits.
                f"{self.basis.pay('1e6')} / 1e6",
                "," if column in fields.numbers.with_decimal_commas else ".",
            ),
            reference=self.reference,
            gates_strata=spec.preset != "eu-pay",  # Its categories have a rule of their own.
        )

    def table(self) -> CountTable:
        attributes, rows, notes = (
            self._roles.attributes,
            self.headcounts.rows,
            self.headcounts.notes,
        )
        cells, words = value_sums(self.people, self._value)[()], OutcomeWords(self.name)
        return CountTable(attributes, ["amount"], cells, rows, list(notes), words={"amount": words})

    def _notes(self, people: People, table: CountTable) -> Iterator[str]:
        if not self.spec.pair_column:  # There, a gap fails in either direction.
            yield from persons_note(table.cells)
            yield f"A higher {quoted(self.name)} is {self._amount.higher_is}."
        yield from self._basis_notes
        if self._amount.missing == "zero":
            yield "A blank amount counts as 0."
        if self.spec.amount != self._amount:
            yield "It lies on both sides of 0, so gaps are in standard deviations, not percent."
        if people.controls:
            everyone = sum(tally.people for tally in table.cells.values())
            incomplete = round(everyone - control_sums(people, self.fitted).headcount)
            yield from controls_notes(people.controls, incomplete, "gap")

    def _lies_on_one_side(self) -> bool:
        """A z-score or a spread lies on both sides of 0, and its mean is arbitrary."""
        low, high = self._roles.scan.number_range(self._roles.fields.amounts["column"])
        if not low < 0 < high:
            return True
        size, value = self.people.size, self._value
        [(below, above, everyone)] = self.people.source.rows(
            f"SELECT sum(if({value} < 0, {size}, 0)), sum(if({value} > 0, {size}, 0)), sum({size}) "
            f"FROM {self.people.relation} WHERE {value} IS NOT NULL"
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
            amount = structs.replace(self._amount, scale="standardized")
            self.spec = structs.replace(self.spec, amount=amount)

    def _headcounts(self, without: Collection[tuple[int, int]] = ()) -> CountTable:
        """People who have an amount count as favorable, and the others as blank."""
        fields = self._roles.fields
        index = fields.every.index(fields.amounts["column"])

        def state(cell: Scanned) -> list[tuple[State, float]]:
            is_blank = cell.keys[index] == BLANK and self._amount.missing != "zero"
            is_blank |= self.spec.preset == "uk-pay" and cell.keys[index] != POSITIVE
            is_blank |= bool(fields.basis and self.basis.lacking(cell))
            if without and any(pair in without for pair in enumerate(self._roles.groups_of(cell))):
                return [(State.UNLISTED, 1)]
            return [(State.BLANK if is_blank else State.FAVORABLE, 1)]

        table = self._roles.count_table(YesNo(OutcomeWords(self.name), state), by_person=False)
        if not table.rows.used:
            raise InputError(f"Column {quoted(self.name)} holds no amounts. Name another.")
        missing = "nil or missing pay" if self.spec.preset == "uk-pay" else "missing amount"
        reasons = {"missing prediction": missing, "unlisted prediction": _EXPOSED}
        left_out = {reasons.get(k, k): n for k, n in table.rows.left_out.items()}
        return replace(table, rows=structs.replace(table.rows, left_out=left_out))

    def _refuse_out_of_range(self) -> None:
        if self._amount.missing == "zero" and self._amount.scale in ("log", "logged"):
            raise InputError("0 has no logarithm. Use `missing: exclude` or `scale: linear`.")
        numbers = self._roles.fields.numbers
        for role, field in self._roles.fields.amounts.items():
            low, high = self._roles.scan.number_range(field)
            refuse_scale(field.column.name, low, high)
            if role == "column" and self._amount.scale == "log" and low <= 0:
                raise InputError(
                    f"{numbers.first(field.column, '{number} <= 0')} has no logarithm. Use "
                    f"`scale: linear`, or omit such rows with --keep '{field.column.name}=> 0'."
                )

    def _refuse_restated(self) -> None:
        """Refuse a control that is the amount itself under another name."""
        suspects = [control for control in self.people.controls if control.is_continuous]
        if not (suspects and (sums := control_sums(self.people, self.fitted)).parts):
            return
        everyone = sums.blank_columns(())
        everyone[:, 0] = 0
        squares = sums.fit((), everyone, []).residual_squares
        for control in suspects:
            if sums.fit((), everyone, [control]).residual_squares < _RESTATES * squares:
                raise RestatedAmountError(control.column.name, self.name)

    def _exposed_groups(self) -> list[tuple[int, int]]:
        """One or two people beside major groups only, by their attribute's place and their group.

        Another attribute gives everybody's total, and theirs is that less the major groups'.
        """
        exposed, table = [], self.table()
        for split in (
            groupings(table, table.outcomes, self.spec.gate, False) if table.attributes[1:] else []
        ):
            rest = {key[0]: g for key, g in split.by_key.items() if g not in split.majors}
            rest |= {UNKNOWN: split.unknown} if split.unknown else {}
            people = sum(group.people for group in rest.values())
            if not split.is_estimated and people < FEWEST_FOR_A_MEAN <= split.people - people:
                exposed += [(split.places[0], code) for code, group in rest.items() if group.people]
        return exposed
