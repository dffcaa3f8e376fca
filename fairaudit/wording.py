"""Small pieces of English shared by messages and reports."""

from collections.abc import Callable, Iterable, Mapping
from math import floor, log10
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairaudit.results.audit import Estimate

CHECK = "Check: "  # Opens a note that reports show beside the verdict.

_LONGEST_QUOTE = 60


def quoted(text: object) -> str:
    shown = str(text)
    if len(shown) > _LONGEST_QUOTE:
        shown = shown[: _LONGEST_QUOTE - 3] + "..."
    return f"'{shown}'"


def listing(items: Iterable[object], most: int = 12) -> str:
    """The first `most` items in quotes, and how many more there are."""
    every = list(items)
    shown = ", ".join(quoted(item) for item in every[:most]) or "none"
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"


def suggestion(typed: str, valid: Iterable[str], likeness: float = 0.6) -> str:
    """' Did you mean ...?', or nothing when no valid name is alike."""
    from difflib import get_close_matches

    by_folded = {name.casefold(): name for name in valid}
    nearest = get_close_matches(typed.casefold(), by_folded, n=1, cutoff=likeness)
    return f" Did you mean {quoted(by_folded[nearest[0]])}?" if nearest else ""


def counted(number: float, one: str, many: str = "") -> str:
    return f"{number:,.0f} {one if number == 1 else many or one + 's'}"


def roughly(number: float) -> str:
    """To two significant digits."""
    return f"{float(f'{number:.2g}'):,.0f}"


def number_text(number: float) -> str:
    return f"{number:.15g}"


def amount_text(amount: float, detail: float = 0) -> str:
    """Format an amount, as 52,310 or 7.88: three digits or more, and enough to show `detail`."""
    sizes = [abs(size) for size in (amount, 10 * detail) if size]
    if detail:  # Digits far below the detail are noise.
        sizes = [max(min(sizes), abs(detail))]
    decimals = min(max(2 - floor(log10(min(sizes))), 0), 12) if sizes else 0
    return f"{amount:z,.{decimals}f}"


def percent(share: float, decimals: int = 1) -> str:
    """A percentage, with more decimals if it would otherwise read as none or all."""
    while decimals < 8 and 0 < share < 1 and round(100 * share, decimals) in (0, 100):
        decimals += 1
    return f"{share:.{decimals}%}"


def beside_bound(value: float, bound: float, decimals: int = 3) -> str:
    """Three decimals, or as many as it takes for 0.7996 not to read as the bound 0.800."""
    while decimals < 12 and round(abs(value), 12) != bound == round(abs(value), decimals):
        decimals += 1
    return f"{value:.{decimals}f}"


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {beside_bound(p_value, 0.05)}"


def points(gap: "Estimate") -> str:
    """A difference of rates in percentage points, with its interval."""
    value, low, high = (f"{100 * (part or 0):z.1f}" for part in (gap.value, gap.low, gap.high))
    return f"{value} points ({low} to {high})"


def amount_interval(gap: "Estimate") -> str:
    """A difference of amounts, with its interval."""
    ends = gap.value or 0, gap.low or 0, gap.high or 0
    value, low, high = (amount_text(end, ends[2] - ends[1]) for end in ends)
    return f"{value} ({low} to {high})"


def conditions_text(conditions: Mapping[str, list[str]]) -> str:
    def shown(value: str) -> str:
        return value if value.startswith((">= ", "<= ", "> ", "< ")) else quoted(value)

    return ", ".join(f"{name} {' or '.join(map(shown, conditions[name]))}" for name in conditions)


def spoken(name: str) -> str:
    for ours, usual in (("four_fifths", "four-fifths"), ("roc_auc", "AUC"), ("f1_", "F1_")):
        name = name.replace(ours, usual)
    return "F1" if name == "f1" else name.replace("_", " ")


def titled(name: str) -> str:
    """Spoken, with a capital first."""
    return spoken(name)[:1].upper() + spoken(name)[1:]


def status_text(status: str) -> str:
    return spoken(status).upper()


def group_text(group: str) -> str:
    return group if group[:1] in "<>=!" else quoted(group)


def whom(attribute: str, group: str, text: Callable[[str], str] = group_text) -> str:
    """Such as "sex 'F'" or "age >= 40". A cut of age has its upper side in its own name."""
    return f"{attribute.partition(' >= ')[0]} {text(group)}"


def versus(attribute: str, group: str, reference: str) -> str:
    return f"{attribute} {quoted(group)} against {quoted(reference)}"
