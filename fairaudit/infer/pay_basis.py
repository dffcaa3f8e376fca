"""Finds pay that is not on one basis: several currencies, periods or working times."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from msgspec import structs

from fairaudit.audit.assessment import Doubt
from fairaudit.errors import Answer, UnsettledError, either
from fairaudit.infer.amounts import BASIC_PAY, VARIABLE_PAY, direction_by_name
from fairaudit.infer.columns import Guesser
from fairaudit.infer.words import word_list
from fairaudit.io.source import Column, Source
from fairaudit.outcomes.pay_checks import FOR_HOURS
from fairaudit.people.cells.numbers import finite
from fairaudit.people.fields import Fields
from fairaudit.people.pay_basis import rates_to_give
from fairaudit.people.scan import Scan
from fairaudit.spec.model import PAY_PRESETS, AmountsSpec, CurrencySpec, Spec
from fairaudit.spec.pay_periods import HOUR, YEAR, pay_period
from fairaudit.values import MISSING_MARKERS, name_key, name_words, tidy, value_key
from fairaudit.wording import listing, quoted

_CURRENCY_NAMES = word_list("pay_basis.currency_names")
_HOURS_NAMES = word_list("pay_basis.hours_names")
_OTHER_HOURS = word_list("pay_basis.other_hours")
_FTE_NAMES = word_list("pay_basis.fte_names")
_SHARE_WORDS = word_list("pay_basis.share_words")
_PAY_ENDINGS = tuple(word_list("pay_basis.pay_endings"))
_SMALL_CURRENCIES = word_list("pay_basis.small_currencies")
_CURRENCIES = _SMALL_CURRENCIES | word_list("pay_basis.currencies")
_PERIOD_NAMES = word_list("pay_basis.period_names")
# In the major currencies, an hour's pay is under the first and a year's is over the second.
_MOST_AN_HOUR, _LEAST_A_YEAR = 200, 10_000
_FEW = 0.01
_PERIODS = {period: f"It is pay by the {period}" for period in (HOUR, "week", "month", YEAR)}


def basis_candidates(guesser: Guesser) -> Iterator[tuple[str, str]]:
    """Each column that may be a key of the basis, by its name or first values, after that key."""
    for name, values in guesser.values.items():
        words = set(name_words(name))
        are_words = not any(value[:1].isdigit() for value in values)
        if are_words and (words & _CURRENCY_NAMES or (values and values <= _CURRENCIES)):
            yield "currency", name
        elif values and sum(map(bool, map(pay_period, values))) > len(values) / 2:
            if words & _PERIOD_NAMES or any(len(value) > 2 for value in values):
                yield "per", name
        elif not words & (BASIC_PAY | _OTHER_HOURS) and not (values and are_words):
            if words & _HOURS_NAMES:
                yield "hours", name
            elif words & _FTE_NAMES or ("employment" in words and words & _SHARE_WORDS):
                yield "fte", name


def _is_named_like_pay(column: str) -> bool:
    words = name_words(column)
    return any(word in BASIC_PAY | VARIABLE_PAY or word.endswith(_PAY_ENDINGS) for word in words)


def keys_by_name(column: str) -> dict[str, str]:
    """What a name such as `hourly_pay`, `salary_usd` or `fte_salary` says about the basis."""
    words = [word for word in name_words(column) if len(word) > 2 and word != "salary"]
    periods = {pay_period(word.removesuffix("ised").removesuffix("ized")) for word in words} - {
        None
    }
    keys = {"per": str(*periods)} if len(periods) == 1 else {}
    if VARIABLE_PAY & set(words):
        keys.setdefault("per", YEAR)
    if _FTE_NAMES & set(words) or {"full", "time"} <= set(words):
        keys["hours"] = "none"
    return keys | ({"currency": "none"} if _CURRENCIES & set(words) else {})


def _is_basis(cells: Iterable[str]) -> bool:
    """Nobody is paid out every hour or once a year, so such periods say what pay is for."""
    return not {HOUR, YEAR}.isdisjoint(map(pay_period, cells))


def drafted_basis(guesser: Guesser, column: str) -> dict[str, Any]:
    """The keys that a file's first rows call for. A rate is left blank."""
    named, keys = keys_by_name(column), dict[str, Any]()
    if not _is_named_like_pay(column):
        return keys
    for key, name in basis_candidates(guesser):
        is_frequency = key == "per" and not _is_basis(guesser.values[name])
        if len(guesser.values[name]) > 1 and name != column and not is_frequency:
            rates = dict.fromkeys(sorted({tidy(cell).upper() for cell in guesser.cells[name]}))
            keys.setdefault(key, {"column": name, "rates": rates} if key == "currency" else name)
    if "hours" in keys:
        keys.pop("fte", None)
    if named.pop("hours", None) and keys.keys() & {"hours", "fte"}:
        keys["for_hours"] = "full-time"
    return keys | {key: value for key, value in named.items() if keys}


def period_doubts(stated: Spec, resolved: Spec) -> Iterator[Doubt]:
    """Only its size said that pay is a year's, and in some currencies a month's is as large."""
    amount = resolved.amount
    if not (stated.amount and amount) or stated.amount.per or amount.per != YEAR:
        return
    if resolved.adds_variable_pay and "per" not in keys_by_name(amount.column):
        yield Doubt(
            f"{quoted(amount.column)} is a month's pay, and not a year's",
            "Say which with --per",
            structs.replace(resolved, amount=structs.replace(amount, per="month")),
            either("--per", {period: _PERIODS[period] for period in ("month", YEAR)}, YEAR),
        )


class BasisGuess:
    """Gives the scan some aggregates, and then settles the basis from them or asks."""

    def __init__(self, source: Source, spec: Spec) -> None:
        assert spec.amount
        self._source, self._spec, self._amount = source, spec, spec.amount
        words = set(name_words(spec.amount.column))
        self._is_pay = bool(
            spec.preset in PAY_PRESETS
            or spec.amount.per
            or spec.amount.has_hours
            or spec.amount.variable
            or _is_named_like_pay(spec.amount.column)
        ) and spec.amount.scale not in ("logged", "standardized")
        is_rate = spec.amount.unit or direction_by_name(spec.amount.column) == "unfavorable"
        self._is_money = self._is_pay or not (is_rate and words.isdisjoint({"fee", "fees"}))

    @cached_property
    def _candidates(self) -> list[tuple[str, Column]]:
        """Those that the spec does not settle. A control holds a column equal."""
        amount, spec = self._amount, self._spec
        is_open = {"currency": self._is_money and not amount.currency}
        is_open["per"] = self._is_pay and not amount.per
        is_open["hours"] = is_open["fte"] = self._is_pay and not (amount.hours or amount.fte)
        if not any(is_open.values()):
            return []
        taken, controls = (
            set(map(name_key, names)) for names in (spec.role_columns, spec.controls)
        )
        in_logs = amount.scale in ("log", "logged") and not spec.preset
        found = [
            (key, self._source.columns_named(name)[0])
            for key, name in basis_candidates(Guesser(self._source))
            if is_open[key] and name_key(name) not in taken
        ]
        held = {
            key
            for key, column in found
            if name_key(column.name) in controls
            if in_logs or (key in ("hours", "fte") and spec.preset not in PAY_PRESETS)
        }
        held |= {"hours", "fte"} if held & {"hours", "fte"} else set()
        return [(key, column) for key, column in found if key not in held and not column.fault]

    def probes(self, fields: Fields) -> list[str]:
        ends = [sql for _, column in self._candidates for sql in _ends(fields, column)]
        return [*ends, *_sizes(fields)] if self._is_pay else ends

    def settled(self, scan: Scan, spec: Spec) -> Spec:
        """The spec, with each key of the basis that the amount's name or size shows."""
        assert spec.amount
        amount, named = spec.amount, keys_by_name(spec.amount.column)
        varying: dict[str, Column] = {}
        for key, column in self._candidates:
            cells = set(map(value_key, scan.probed(*_ends(scan.fields, column)))) - MISSING_MARKERS
            if len({pay_period(cell) for cell in cells} if key == "per" else cells) > 1:
                varying.setdefault(key, column)
        if "currency" in varying:
            if "currency" not in named:
                raise self._ask_currency(scan, varying["currency"])
            amount = structs.replace(amount, currency=CurrencySpec("none"))
        if self._is_pay:
            amount = self._with_period(scan, amount, named.get("per"), varying.get("per"))
            key = "hours" if "hours" in varying else "fte"
            is_hourly = pay_period(amount.per or named.get("per", ""), alone=True) == HOUR
            is_a_rate = is_hourly and not (spec.preset == "eu-pay" or spec.adds_variable_pay)
            is_scaled = "hours" in named and not (spec.preset or spec.adds_variable_pay)
            if key in varying and (is_a_rate or is_scaled):
                amount = structs.replace(amount, hours="none")
            elif key in varying:
                raise self._ask_hours(key, varying[key])
        return structs.replace(spec, amount=amount)

    def _with_period(
        self, scan: Scan, amount: AmountsSpec, named: str | None, varying: Column | None
    ) -> AmountsSpec:
        if amount.per:
            return amount
        name = quoted(amount.column)
        if varying and not named:
            raise UnsettledError(
                f"{quoted(varying.name)} shows pay for several periods. If it says what {name} is "
                f"for, pass --per {quoted(varying.name)}. If all of {name} is for one period, name "
                "that, as in --per year.",
                Answer(
                    "It says what the pay is for",
                    ("--per", varying.name),
                    _is_basis(scan.probed(*_ends(scan.fields, varying))),
                ),
                Answer("All the pay is for a year", ("--per", YEAR)),
            )
        paid, small, middling, large, pay, *variable = (
            sum(scan.probed(sql)) for sql in _sizes(scan.fields)
        )
        is_two_humped = min(small, large) >= _FEW * paid and middling < min(small, large) / 2
        if paid and is_two_humped and not named:
            raise UnsettledError(
                f"{name} seems to hold pay by the hour beside pay by the year. Name the column "
                "that says which with --per COLUMN. If it is all for one period, pass --per year.",
                *either("--per", {YEAR: "All the pay is for a year"}),
            )
        is_uk = self._spec.preset == "uk-pay"
        if not (varying or self._spec.preset or amount.has_hours or amount.variable_columns):
            return amount  # With nothing to convert, the period changes no gap.
        is_yearly = pay >= _LEAST_A_YEAR * paid
        is_unsure = is_yearly and self._has_small_currency(scan)
        if named or (is_yearly and not is_unsure):
            return structs.replace(amount, per=named or YEAR)
        if is_uk and pay < _MOST_AN_HOUR * paid:
            return structs.replace(amount, per=HOUR)
        if is_uk or is_unsure or amount.has_hours or sum(variable) > pay:
            why = ", and its variable pay is the larger" if sum(variable) > pay else ""
            raise UnsettledError(
                f"Nothing shows what period {name} is for{why}. Say so with --per, or amount.per.",
                *either("--per", _PERIODS, HOUR if pay < _MOST_AN_HOUR * paid else None),
            )
        return amount

    def _has_small_currency(self, scan: Scan) -> bool:
        """In kronor or forints, a month's pay is as large as a year's in euros."""
        cells = list(name_words(self._amount.column))
        for key, column in self._candidates:
            cells += scan.probed(*_ends(scan.fields, column)) if key == "currency" else []
        if field := scan.fields.basis.get("currency"):
            cells += filter(None, scan.seen(field))
        return not _SMALL_CURRENCIES.isdisjoint(map(value_key, cells))

    def _ask_currency(self, scan: Scan, column: Column) -> UnsettledError:
        rows = self._source.rows(
            f"SELECT DISTINCT upper(trim({column.as_text()})) FROM {scan.fields.relation} "
            "WHERE aside IS NULL ORDER BY 1 LIMIT 200"
        )
        codes = [code for (code,) in rows if value_key(code or "") not in MISSING_MARKERS]
        pay, name = quoted(self._amount.column), quoted(column.name)
        return UnsettledError(
            f"{name} holds {listing(codes)}. To compare {pay} in one currency, pass --currency "
            f"{name}, and give what one unit of each is worth with --rates, as in EUR=1,USD=0.92. "
            "If it is in one currency already, pass --currency none.",
            Answer("It varies", ("--currency", column.name), True, rates_to_give(codes)),
            Answer("It is converted already", ("--currency", "none")),
        )

    def _ask_hours(self, key: str, column: Column) -> UnsettledError:
        pay, name = quoted(self._amount.column), quoted(column.name)
        return UnsettledError(
            f"People work different hours, by {name}. Pass --{key} {name}, and say whether {pay} "
            "is for each person's own hours or is scaled to full time, with --for-hours. If hours "
            "play no part in it, pass --hours none.",
            *(
                Answer(text, (f"--{key}", column.name, "--for-hours", word))
                for word, text in FOR_HOURS.items()
            ),
        )


def _ends(fields: Fields, column: Column) -> list[str]:
    """A column's first and last text among those who have an amount."""
    text = f"lower(trim({column.as_text()}))"
    is_filled = f"{fields.amounts['column'].number} IS NOT NULL AND {text} <> ''"
    return [f"{end}(CASE WHEN {is_filled} THEN {text} END)" for end in ("min", "max")]


def _sizes(fields: Fields) -> list[str]:
    """How many are paid, how many of them an hour's, some or a year's worth, and each sum."""
    pay = fields.amounts["column"].number
    tests = [
        "true",
        f"{pay} < {_MOST_AN_HOUR}",
        f"{pay} BETWEEN {_MOST_AN_HOUR} AND {_LEAST_A_YEAR / 2}",
        f"{pay} >= {_LEAST_A_YEAR}",
    ]
    counts = [f"count(CASE WHEN {pay} > 0 AND {test} THEN 1 END)" for test in tests]
    parts = (field.number for role, field in fields.amounts.items() if role != "actual")
    return [*counts, *(f"sum({finite(part)})" for part in parts)]
