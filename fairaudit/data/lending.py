"""What `preset: lending` fills into a spec: HMDA's roles, age 62, and each control group."""

from collections.abc import Mapping
from typing import Any

from fairaudit.data.cells.groups import MAX_GROUPS
from fairaudit.data.cells.numbers import is_plain_number
from fairaudit.data.cells.race_ethnicity import NON_HISPANIC_WHITE
from fairaudit.data.guess import guess_roles
from fairaudit.errors import InputError
from fairaudit.io.source import Source
from fairaudit.spec.document import Document
from fairaudit.spec.flags import Flags
from fairaudit.spec.model import AGE_EDGE, OUTCOME_KEYS
from fairaudit.values import gives_no_answer, is_age, name_key, name_words, value_key
from fairaudit.wording import listing, quoted

ELDERLY = 62  # Regulation B, 12 CFR 1002.2(o).
# The usual control groups, as their words sort. Of several in one column, the earliest wins.
_CONTROL_GROUPS = (
    "hispanic non white",
    "hispanic not white",
    "hispanic latino not or white",
    "white",
    "caucasian",
    "hispanic latino not or",
    "hispanic non",
    "hispanic not",
    "male",
    "m",
    "man",
    "men",
    "62 under",
)
_HMDA_PRICES = ("rate_spread", "interest_rate")


def is_lending(document: Document) -> bool:
    return name_key(str(document.values.get("preset"))) == "lending"


def complete(source: Source | None, document: Document, flags: Flags) -> list[str]:
    """Fill in all that the user left open, and apply the flags that qualify roles. Returns notes.

    Before the data is open, stand-ins let the rest of the spec say how to open it.
    """
    if not source:
        if _names_every_role(document):
            flags.describe_columns(document)
        else:
            document.values["protected"] = document.values.get("protected") or {"race": {}}
            if not any(map(document.values.get, OUTCOME_KEYS)):
                document.values["prediction"] = "action_taken"
        return []
    stated = document.section("protected").values()
    has_bins = any(isinstance(own, Mapping) and own.get("bins") for own in stated)
    notes = _fill_hmda_roles(source, document)
    if not _names_every_role(document):
        guessed = guess_roles(source, document.values)
        notes += [note.replace(f"split at {AGE_EDGE}", f"split at {ELDERLY}") for note in guessed]
    flags.describe_columns(document, source.names)
    # --born adds the usual bins, unless --bins follows.
    has_own_bins = bool(flags.bins) or (has_bins and not flags.born)
    return notes + _name_control_groups(source, document, has_own_bins)


def _names_every_role(document: Document) -> bool:
    values = document.values
    return bool(values.get("protected") and any(map(values.get, OUTCOME_KEYS)))


def _fill_hmda_roles(source: Source, document: Document) -> list[str]:
    """Where the columns are those of the HMDA loan register. Returns notes on what was taken."""
    columns = {"_".join(name_words(name)): name for name in source.names}
    values, notes = document.values, []
    if not (action := columns.get("action_taken")):
        return []
    if not values.get("protected") and (protected := _hmda_attributes(columns)):
        values["protected"] = protected
        notes.append(f"By HMDA's column names, these attributes were taken: {listing(protected)}.")
    amount = [document.section("amount").get("column")] if values.get("amount") else []
    controls = values.get("controls") or []
    for name in filter(None, [*amount, *(controls if isinstance(controls, list) else [controls])]):
        document.section("unknown").setdefault(name, ["Exempt"])  # A small lender need not report.
    filtered = [*document.section("keep"), *document.section("drop")]
    is_filtered = name_key(action) in map(name_key, filtered)
    if not any(map(values.get, OUTCOME_KEYS)):
        # The other codes are withdrawn, incomplete or purchased loans, and preapprovals.
        values["prediction"] = {"column": action, "unfavorable": ["3"]}
        document.section("keep").setdefault(action, ["1", "2", "3"])
        notes.append(f"In {quoted(action)}, 1 and 2 are approvals, and 3 is a denial.")
        if price := next((columns[name] for name in _HMDA_PRICES if name in columns), None):
            notes.append(f"To review prices, run again with --amount {price} and --controls.")
    elif values.get("amount") and not is_filtered:
        document.section("keep")[action] = ["1"]
        notes.append(f"Only originated loans count, which have {quoted(action)} 1.")
    return notes


def _hmda_attributes(columns: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    race = columns.get("derived_race") or columns.get("applicant_race_1")
    ethnicity = columns.get("derived_ethnicity") or columns.get("applicant_ethnicity_1")
    if race and ethnicity:
        both = {"race": race, "ethnicity": ethnicity, "privileged": [NON_HISPANIC_WHITE]}
        found["race_ethnicity"] = both
    elif either := race or ethnicity:
        found[either] = {"unknown": ["Free Form Text Only"]}
    if sex := columns.get("derived_sex"):
        found[sex] = {}
    elif sex := columns.get("applicant_sex"):
        merge = {"Male": ["1"], "Female": ["2"], "Both": ["6"]}
        found[sex] = {"merge": merge, "unknown": ["3", "4"]}
    if elderly := columns.get("applicant_age_above_62"):
        found[elderly] = {"merge": {"62 and over": ["Yes"], "Under 62": ["No"]}}
    elif age := columns.get("applicant_age"):
        found[age] = {"unknown": ["8888", "9999"]}
    return found


def _name_control_groups(source: Source, document: Document, has_own_bins: bool) -> list[str]:
    """Give each attribute a control group, and have the gate compare with it. Returns notes.

    Unless the user `has_own_bins`, age's split for employment gives way to the one for credit.
    """
    protected, lacking = document.section("protected"), []
    for name, given in protected.items():
        if not isinstance(given or {}, Mapping):
            return []  # Building the spec says what is wrong.
        own = protected[name] = dict(given or {})
        if own.get("bins") == [AGE_EDGE] and not has_own_bins:
            del own["bins"]
        if not own.get("privileged") and not (own.get("bins") or own.get("unprivileged")):
            own["privileged"] = _control_group(source, str(name), own)
        if not own.get("privileged"):
            lacking.append(name)
    if len(lacking) == len(protected):
        raise InputError(
            f"A lending review compares with a control group. Name it for {listing(lacking)} with "
            "--privileged COLUMN=VALUE, or under privileged in the spec."
        )
    document.section("gate").setdefault("reference", "privileged")
    if not lacking:
        return []
    return [f"For {listing(lacking)} no control group is named, so it is the best major group."]


def _control_group(source: Source, name: str, own: Mapping[str, Any]) -> list[str] | str | None:
    if own.get("born"):
        return f"< {ELDERLY}"
    if own.get("race"):
        return [NON_HISPANIC_WHITE]
    groups = list(own.get("probabilities") or [])
    if not groups:
        cell = source.column(name).as_text()
        found = source.rows(f"SELECT DISTINCT {cell} FROM people LIMIT {MAX_GROUPS}")
        groups = sorted(text for (text,) in found if text and not gives_no_answer(value_key(text)))
    numbers = [text for text in groups if is_plain_number(value_key(text))]
    if is_age(name) and 2 * len(numbers) > len(groups):
        return f"< {ELDERLY}" if any(float(value_key(n)) > 17 for n in numbers) else None
    if "marital" in name_words(name):  # Its M is for married.
        return None
    by_words = {
        " ".join(sorted(name_words(str(group)))): str(group)
        for group in [*groups, *(own.get("merge") or {})]
    }
    return next(([by_words[words]] for words in _CONTROL_GROUPS if words in by_words), None)
