"""When two spellings of a cell or a column name mean the same."""

import re
import unicodedata
from functools import lru_cache

MISSING_MARKERS = frozenset(
    {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "?", "-", "."}
)
YES, NO = "1", "0"
OUR_DECISION = "fair decision"  # The name key of the column that `apply` adds.
# A spreadsheet may run a cell that starts so, unless an apostrophe stands before it.
FORMULA_START = r"\s*[=+@-]|[\t\r]"

_FORMULA_GUARD = re.compile(f"^'(?={FORMULA_START})")
_TRUTH_WORDS = {"true": YES, "yes": YES, "y": YES, "false": NO, "no": NO, "n": NO}
# A comma counts as a decimal mark only where it cannot be a thousands mark.
_PLAIN_NUMBER = re.compile(r"([+-]?)([0-9]+)(?:\.([0-9]*)|,([0-9]{1,2}))?")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f"))


def tidy(text: str) -> str:
    """The text as a reader sees it: no outer, doubled or invisible spaces, and no apostrophe
    that only keeps a spreadsheet from running it."""
    text = _FORMULA_GUARD.sub("", text)
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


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
    return _TRUTH_WORDS.get(key, key)


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Equal for column names that differ in case, spaces or underscores."""
    return tidy(name.replace("_", " ")).casefold()


def name_words(name: str) -> list[str]:
    """'isHired', 'is_hired' and 'Is hired?' all give ['is', 'hired']."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
