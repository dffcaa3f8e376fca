"""When two spellings of a cell or a column name mean the same, and when a cell is missing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

# How programs write an empty cell, and how people say that a value is missing.
BLANK_MARKERS = frozenset(
    {"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "\\n", "?", "-", "."}
)
NOT_RECORDED = frozenset(
    {"(blank)", "missing", "no data", "unk", "unknown", "unspecified"}
    | {f"not {word}" for word in ("available", "known", "provided", "recorded", "specified")}
)
MISSING_MARKERS = BLANK_MARKERS | NOT_RECORDED
# How forms say that a person gave no answer. It is for protected attributes alone, because a
# "Declined" loan is an outcome. Python, DuckDB and Spark all read this pattern alike.
NO_ANSWER = (
    "^[(_ ]*((i|do|does|did|would|choose|chose|prefer|prefers|preferred|rather|age|data|ethnicity|"
    "gender|information|race|sex)[ _]+)*(declin|refus|unknown|undisclosed|undeclared|unreported|"
    "unspecified|unavailable|no[ _](answer|response)|(not|don.t)[ _](to|wish|want|say|know|answer|"
    "applicable|available|collected|declared|disclos|given|provided|recorded|reported|respond|"
    "self|specified|stated))"
)
# The word for a total in English, French, Italian, Spanish and German, as a pattern.
TOTAL = "(total|totals|totaux|totale|totales|totali|gesamt|gesamtergebnis|insgesamt|summe)"
YES, NO = "1", "0"
PROBE_KEYS = ("case", "name")  # Columns of every file that `probe` writes.
PROBE_NUMBER = "probe"  # Counts its rows from 1, where somebody else will answer them.
PROBE_TEXT = "text"  # Holds what the model is shown.
PROBE_MARKS = ("answer", "reply", PROBE_NUMBER)  # Any of these tells it from other files.
OUR_DECISION = "fair decision"  # The name key of the column that `apply` adds.
# A spreadsheet may run a cell that starts so, unless an apostrophe stands before it.
FORMULA_START = r"\s*[=+@-]|[\t\r]"

_FORMULA_GUARD = re.compile(f"^'(?={FORMULA_START})")
TRUTH_WORDS = {"true": YES, "yes": YES, "y": YES, "false": NO, "no": NO, "n": NO}
# A comma counts as a decimal mark only where it cannot be a thousands mark.
_PLAIN_NUMBER = re.compile(r"([+-]?)([0-9]+)(?:\.([0-9]*)|,([0-9]{1,2}))?")
_DECIMAL = re.compile(r"[0-9]+\.[0-9]+")
_ENDS_IN_ZERO = re.compile(r"[0-9]+\.[0-9]*[1-9]0+")
_AGE_WORDS = frozenset(
    "age agep applicant application at borrower candidate client customer employee hire in of "
    "patient person respondent years yrs".split()
)
INVISIBLE = "\ufeff\u200b\u200e\u200f"
_WITHOUT_INVISIBLE = dict.fromkeys(map(ord, INVISIBLE))


class Unknowns(NamedTuple):
    """What the user has said about missing values in one column."""

    listed: Sequence[str] = ()  # These mean not recorded.
    known: Sequence[str] = ()  # These are real, whatever they look like.
    guess: bool = True  # Whether other values are judged by their look. `unknown: []` says no.

    @property
    def keys(self) -> set[str]:
        """The value keys that count as missing, beside the markers of an empty cell."""
        plain = NOT_RECORDED if self.guess else frozenset()
        return set(map(value_key, self.listed)) | (plain - set(map(value_key, self.known)))


def gives_no_answer(key: str) -> bool:
    """Whether a protected attribute's value plainly says unknown. 'Other/Unknown' does not."""
    return key in MISSING_MARKERS or bool(re.match(NO_ANSWER, key) and "other" not in key)


def tidy(text: str) -> str:
    """The text as a reader sees it: no outer, doubled or invisible spaces, and no apostrophe
    that only keeps a spreadsheet from running it."""
    text = _FORMULA_GUARD.sub("", text)
    return " ".join(unicodedata.normalize("NFC", text).translate(_WITHOUT_INVISIBLE).split())


def value_key(text: str) -> str:
    """Equal for cells that people read alike: ' White' and 'white.', '1' and '1.0'."""
    folded = unicodedata.normalize("NFKC", tidy(text)).casefold().replace("\u2019", "'")
    number = _PLAIN_NUMBER.fullmatch(folded)
    if not number:
        return folded.removesuffix(".") if folded[-2:-1].isalpha() else folded
    sign, whole, after_point, after_comma = number.groups("")
    digits = f"{whole.lstrip('0') or '0'}.{after_point or after_comma}".rstrip("0").rstrip(".")
    return f"-{digits}" if sign == "-" and digits != "0" else digits


def outcome_key(text: str) -> str:
    """As `value_key`, and true, yes and 1 are one value, as are false, no and 0."""
    key = value_key(text)
    return TRUTH_WORDS.get(key, key)


def label_key(text: str) -> str:
    """As `value_key`, but 1.10 is not 1.1."""
    return tidy(text) if _ENDS_IN_ZERO.fullmatch(text.strip()) else value_key(text)


def keeping_labels(cells: Iterable[str | None], key: Callable[[str], str]) -> Callable[[str], str]:
    """`key`, except that 1.1 and 1.10 stay two labels, such as grades, in a column with both.

    A cell such as 3.00 shows that the zeros only pad numbers.
    """
    decimals = {cell.strip() for cell in cells if cell and _DECIMAL.fullmatch(cell.strip())}
    spellings = Counter(text.rstrip("0") for text in decimals)
    labels = {t for t in decimals if _ENDS_IN_ZERO.fullmatch(t) and spellings[t.rstrip("0")] > 1}
    if not labels or any(text.endswith(".00") for text in decimals):
        return key
    return lambda text: text.strip() if text.strip() in labels else key(text)


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Equal for column names that differ in case, spaces or underscores."""
    return tidy(name.replace("_", " ")).casefold()


def name_words(name: str) -> list[str]:
    """'isHired', 'is_hired' and 'Is hired?' all give ['is', 'hired']."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def unnumbered_words(name: str) -> list[str]:
    """As `name_words`, less numbers: 'score2' and 'score_2' both give ['score']."""
    return [word for part in name_words(name) if (word := part.rstrip("0123456789"))]


def is_age(name: str) -> bool:
    """Whether a column holds a person's age in years: `applicant_age`, but not `account_age`."""
    words = name_words(name)
    is_plain = bool({"age", "agep"} & set(words)) and set(words) <= _AGE_WORDS
    return is_plain or words[:2] == ["age", "at"]
