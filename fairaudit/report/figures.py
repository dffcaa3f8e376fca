"""How numbers read in reports."""

from collections.abc import Callable

from fairaudit.results.audit import Estimate, Rows
from fairaudit.wording import beside_bound, counted, percent, spoken

UNDEFINED = "n/a"


def formatted(number: float | None, form: str) -> str:
    return UNDEFINED if number is None else format(number, form)


def value_text(estimate: Estimate) -> str:
    """The value to three decimals, or four for an index, which is often tiny."""
    if estimate.value is None:
        return UNDEFINED
    return _decimals(estimate.value, 4 if estimate.low is None and estimate.value != 1 else 3)


def ends_text(estimate: Estimate | None, text: Callable[[float], str]) -> str:
    """An interval, with each end as `text` writes it. Empty where there is none."""
    if not estimate or estimate.low is None or estimate.high is None:
        return ""
    return f"{text(estimate.low)} to {text(estimate.high)}"


def interval_text(estimate: Estimate | None, decimals: int = 3) -> str:
    return ends_text(estimate, lambda end: _decimals(end, decimals))


def points_text(gap: Estimate | None) -> str:
    """A difference of rates in percentage points."""
    return UNDEFINED if not gap or gap.value is None else f"{100 * gap.value:+z.1f}"


def points_interval(gap: Estimate | None) -> str:
    return ends_text(gap, lambda end: f"{100 * end:+z.1f}")


def share_text(share: float | None) -> str:
    return UNDEFINED if share is None else percent(share)


def ratio_text(ratio: float | None, bound: float = 0.8) -> str:
    """The ratio, with enough decimals to show which side of the bound it is on."""
    return UNDEFINED if ratio is None else beside_bound(ratio, bound)


def p_number(p_value: float | None) -> str:
    """A p-value for a table cell; empty where there was no test."""
    if p_value is None:
        return ""
    return "<0.001" if p_value < 0.001 else beside_bound(p_value, 0.05)


def estimate_row(name: str, estimate: Estimate) -> list[str]:
    """The cells of a table with a name, a value, an interval and a p-value."""
    return [name, value_text(estimate), interval_text(estimate), p_number(estimate.p_value)]


def stated(name: str, estimate: Estimate) -> str:
    """A metric's name, value and interval, or why it is undefined."""
    detail = estimate.reason or interval_text(estimate)
    return f"{spoken(name)} {value_text(estimate)}" + (f" ({detail})" if detail else "")


def rows_text(rows: Rows) -> str:
    left_out = ", ".join(f"{count:,} {reason}" for reason, count in rows.left_out.items())
    used = f"{counted(rows.read, 'row')} read, {rows.used:,} used"
    return f"{used}; left out: {left_out}." if left_out else f"{used}."


def _decimals(number: float, decimals: int) -> str:
    return f"{number:.3g}" if abs(number) >= 100 else f"{number:z.{decimals}f}"
