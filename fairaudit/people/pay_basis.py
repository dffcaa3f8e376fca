"""Puts pay on one basis: one period, one working time and one currency."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from fairaudit.errors import Answer, InputError, UnsettledError
from fairaudit.io.sql import constant, literal, product
from fairaudit.people.cells.numbers import POSITIVE, ZERO, finite
from fairaudit.people.groupings import SMALL_PERCENT
from fairaudit.people.scan import Scan, Scanned
from fairaudit.spec.model import MAX_HOURS, PAY_PRESETS, Spec
from fairaudit.spec.pay_periods import HOUR, IN_A_YEAR, WEEKS, YEAR, pay_period
from fairaudit.values import BLANK_MARKERS, tidy, value_key
from fairaudit.wording import counted, listing, quoted

AN_HOUR, A_YEAR = "an hour", "a year"
FULL_TIME = 40.0  # Hours a week, unless the spec says otherwise.
_WEEKS = 52.0
_UK_WEEKS = 365.25 / 7  # Regulation 6 of the 2017 Regulations takes a year as 365.25 days.
_OVER_A_LONG_WEEK = 4  # The region beyond both cuts of a field of hours.
_LARGEST_SHARE = 2  # Of full time. A larger number is a percentage.


class PayBasis:
    """Gives SQL on the source's rows for amounts in one unit, and says what the unit is."""

    def __init__(self, scan: Scan, spec: Spec) -> None:
        assert spec.amount
        self._scan, self._amount, self._fields = scan, spec.amount, scan.fields.basis
        self._indices = {key: scan.fields.every.index(f) for key, f in self._fields.items()}
        self._weeks = _UK_WEEKS if spec.preset == "uk-pay" else _WEEKS
        self.adds_variable = spec.adds_variable_pay
        self.periods, self.rates = self._read_periods(), self._read_rates()
        self.currency = self._report_currency(spec)
        self._hours_matter = self.adds_variable or spec.preset == "eu-pay"
        has_hourly = HOUR in self.periods.values()
        is_all_hourly = set(self.periods.values()) == {HOUR}
        if not spec.amount.has_hours:
            if has_hourly and (self.adds_variable or not is_all_hourly):
                beside = "a year's variable pay" if is_all_hourly else "pay for longer periods"
                raise self._hours_needed(f"holds pay by the hour, beside {beside}")
            if spec.preset == "uk-pay" and not is_all_hourly:
                raise self._hours_needed("is not by the hour, as the UK's figures must be")
        self._refuse_other_than_weekly()
        self.is_hourly = is_all_hourly and not spec.amount.has_hours
        self.is_hourly |= spec.amount.has_hours and (
            "fte" not in self._fields or bool(spec.amount.full_time or spec.preset)
        )
        self.assumes_full_time = (
            "fte" in self._fields and not spec.amount.full_time and (has_hourly or self.is_hourly)
        )

    @property
    def name(self) -> str:
        """Such as "an hour in EUR". Empty for amounts that are compared as the file gives them."""
        period = AN_HOUR if self.is_hourly else A_YEAR if self.periods else ""
        if "fte" in self._fields and not self.is_hourly:
            period += " at full time"
        return f"{period} in {self.currency}".strip() if self.currency else period

    def _report_currency(self, spec: Spec) -> str:
        """That whose rate is 1. A law's figures are in the one that all are paid in, if any."""
        if spec.preset in PAY_PRESETS and len(set(map(value_key, self.rates))) == 1:
            self.rates = dict.fromkeys(self.rates, 1.0)
            return tidy(min(self.rates)).upper()
        rates = self._amount.currency.rates if self._amount.currency and self.rates else {}
        return next((code for code, rate in rates.items() if rate == 1), "")

    @property
    def units(self) -> str | None:
        """SQL for what turns a person's amount into their year's pay, where their time is known."""
        if not self._amount.has_hours:
            return None
        return self._hours_a_year if self.is_hourly else self._share

    def pay(self, number: str) -> str:
        """SQL for an amount on the common basis. It is NULL where the row lacks what that takes."""
        if not self.periods:
            return self._converted(number, "1")
        if self._amount.for_hours == "full-time":
            return self._converted(number, self._by_period(self._at_full_time))
        return self._converted(number, self._by_period(self.units or "1"))

    def _by_period(self, units: str) -> str:
        """SQL for what each row's pay is multiplied by. A year's pay is for so many `units`."""
        in_a_year = IN_A_YEAR | {period: self._weeks / weeks for period, weeks in WEEKS.items()}
        factors = {period: f"{constant(float(n))} / {units}" for period, n in in_a_year.items()}
        factors[HOUR] = "1" if self.is_hourly else constant(self._full_time * self._weeks)
        if self._hours_matter and self.units:
            factors = {p: f"CASE WHEN {self.units} > 0 THEN {f} END" for p, f in factors.items()}
        return self._by_cell("per", {cell: factors[p] for cell, p in self.periods.items()})

    def variable(self, total: str) -> str:
        """SQL for a year's variable pay, on the common basis where it is added to pay."""
        return self._converted(
            total, f"1 / {self.units}" if self.adds_variable and self.units else "1"
        )

    def lacking(self, cell: Scanned) -> str | None:
        """The column for lack of which a cell's pay cannot be converted."""
        keys = {key: cell.keys[index] for key, index in self._indices.items()}
        is_a_rate = (
            self._amount.for_hours == "full-time" or self.periods.get(keys.get("per")) == HOUR
        )
        needs_time = self._hours_matter or not is_a_rate
        for key, value in keys.items():
            if key in ("hours", "fte"):
                is_lacking = needs_time and value < POSITIVE
            else:
                is_lacking = value not in (self.periods if key == "per" else self.rates)
            if is_lacking:
                return self._fields[key].column.name
        return None

    def notes(self) -> Iterator[str]:
        """Refuses a file in which more than a few people cannot be converted."""
        index = self._scan.fields.every.index(self._scan.fields.amounts["column"])
        paid = [
            cell for cell in self._scan.cells if cell.keys[index] >= 0 and cell.keys[index] != ZERO
        ]
        rows: dict[str | None, int] = defaultdict(int)
        for cell in paid if self._fields else ():
            rows[self.lacking(cell)] += cell.rows
        everyone, _ = sum(rows.values()), rows.pop(None, 0)
        for name, count in rows.items():
            lack = f"{quoted(name)} is blank or 0 on {counted(count, 'row')} with pay"
            if 100 * sum(rows.values()) > SMALL_PERCENT * everyone:
                raise InputError(
                    f"{lack}, which so cannot be compared with the others. Fill it in, or leave "
                    "those people out with --keep. If the pay is for a full-time week, --hours 40 "
                    "or --for-hours full-time says so."
                )
            yield f"{lack}, left out as missing amounts."
        if self.name:
            names = [field.column.name for field in self._fields.values()]
            by = f", by {listing(names)}" if names else ""
            given = (
                f" The file gives it by the {self.periods[None]}." if None in self.periods else ""
            )
            is_changed = self.periods.get(None) != (HOUR if self.is_hourly else YEAR)
            yield f"Amounts are {self.name}{by}.{given * is_changed}"
        if self._amount.for_hours == "full-time" and "hours" in self._fields:
            yield (
                f"The pay is for a full-time week, taken as the commonest: {self._full_time:g} "
                "hours."
            )
        if self.assumes_full_time:
            yield f"A full-time week is taken as {FULL_TIME:g} hours; --hours says otherwise."

    @cached_property
    def _full_time(self) -> float:
        """In a column of hours, it is the commonest."""
        if "hours" not in self._fields or self._amount.for_hours != "full-time":
            return self._amount.full_time or FULL_TIME
        rows = self._scan.fields.source.rows(
            f"SELECT hours FROM (SELECT {self._positive('hours')} AS hours FROM "
            f"{self._scan.fields.relation} WHERE aside IS NULL) WHERE hours > 0 GROUP BY hours "
            "ORDER BY count(*) DESC, hours DESC LIMIT 1"
        )
        return float(rows[0][0]) if rows else FULL_TIME

    @property
    def _at_full_time(self) -> str:
        return constant(self._full_time * self._weeks) if self.is_hourly else "1"

    def _positive(self, key: str) -> str:
        number = finite(self._scan.fields.numbers.sql(self._fields[key].column))
        return f"(CASE WHEN {number} > 0 THEN {number} END)"

    @property
    def _share(self) -> str:
        """SQL for a person's share of full time."""
        if "fte" not in self._fields:
            return "1"
        is_percent = self._scan.number_range(self._fields["fte"])[1] > _LARGEST_SHARE
        return f"({self._positive('fte')} / 100)" if is_percent else self._positive("fte")

    @property
    def _hours_a_year(self) -> str:
        hours = self._positive("hours") if "hours" in self._fields else constant(self._full_time)
        return f"({product(hours, self._share, constant(self._weeks))})"

    def _converted(self, number: str, factor: str) -> str:
        rate = self._by_cell("currency", {c: constant(r) for c, r in self.rates.items()})
        factors = product(*(f"({sql})" for sql in (factor, rate) if sql != "1"))
        # Rounded, so that equal pay stays a tie whichever period it was stated for.
        return number if factors == "1" else f"round({number} * {factors}, 9)"

    def _by_cell(self, key: str, values: Mapping[Any, str]) -> str:
        if key not in self._fields:
            return values.get(None, "1")
        cases = " ".join(f"WHEN {literal(cell)} THEN {sql}" for cell, sql in values.items())
        return f"CASE {self._fields[key].column.as_text()} {cases} END" if cases else "NULL"

    def _filled(self, key: str) -> list[str]:
        """A column's texts, less those that mean not recorded."""
        field = self._fields[key]
        missing = BLANK_MARKERS | self._scan.fields.numbers.unknowns(field.column).keys
        return sorted(
            text for text in self._scan.seen(field) if value_key(text or "") not in missing
        )

    def _read_periods(self) -> dict[Any, str]:
        """By the text of a cell, or under None for every row."""
        if "per" not in self._fields:
            stated = pay_period(self._amount.per or "")
            return {None: stated} if stated else {}
        periods = {text: pay_period(text) for text in self._filled("per")}
        if unread := [text for text, period in periods.items() if not period]:
            raise InputError(
                f"{quoted(self._fields['per'].column.name)} holds {listing(unread)}, which is no "
                "period of pay. The periods are hour, week, two weeks, four weeks, half month, "
                "month, quarter and year. Correct it, or leave those rows out with --drop."
            )
        if not periods:
            raise InputError(
                f"{quoted(self._fields['per'].column.name)} is blank. Give --per year."
            )
        return {text: period for text, period in periods.items() if period}

    def _read_rates(self) -> dict[Any, float]:
        if "currency" not in self._fields or not self._amount.currency:
            return {}
        texts = self._filled("currency")
        rates = {value_key(code): rate for code, rate in self._amount.currency.rates.items()}
        codes = {value_key(text): tidy(text) for text in texts}
        if not rates and len(codes) == 1:
            rates = dict.fromkeys(codes, 1.0)
        if unrated := [code for key, code in codes.items() if key not in rates]:
            raise UnsettledError(
                f"{quoted(self._fields['currency'].column.name)} holds {listing(unrated)}, for "
                "which there is no rate. Say what one unit of each is worth in the report's "
                "currency, under amount.currency.rates or with --rates.",
                Answer("Give the rates", (), lacks=rates_to_give(unrated)),
            )
        return {text: rates[value_key(text)] for text in texts}

    def _refuse_other_than_weekly(self) -> None:
        for key, most, what in (
            ("hours", MAX_HOURS, "hours a week"),
            ("fte", 100 * _LARGEST_SHARE, "shares of full time, such as 0.8 or 80"),
        ):
            if field := self._fields.get(key):
                low, high = self._scan.number_range(field)
                is_mixed = key == "fte" and 0 < low <= _LARGEST_SHARE < high
                seen = self._scan.seen(field)
                is_long = key == "hours" and 2 * seen[_OVER_A_LONG_WEEK] > seen.total()
                is_share = key == "hours" and 0 < high <= _LARGEST_SHARE
                if low < 0 or high > most or is_mixed or is_share or is_long:
                    raise InputError(
                        f"{quoted(field.column.name)} runs from {low:g} to {high:g}, and {key} "
                        f"takes {what}. Correct it, or name another column."
                    )

    def _hours_needed(self, why: str) -> UnsettledError:
        answers = [Answer("Give the hours", (), lacks="--hours '<COLUMN|NUMBER>'")]
        return UnsettledError(
            f"{quoted(self._amount.column)} {why}, so the audit needs each person's hours a week: "
            "--hours COLUMN, --fte COLUMN, or --hours 40 if all work the same.",
            *([] if self._amount.hours else answers),
        )


def rates_to_give(codes: list[str]) -> str:
    """The flag, with a blank for each currency's rate."""
    return f"--rates {shlex.quote(','.join(f'{code}=<WORTH>' for code in codes))}"
