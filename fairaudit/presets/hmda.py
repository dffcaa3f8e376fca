"""The loan register of the US Home Mortgage Disclosure Act, by the FFIEC's list of its fields."""

import re
from typing import Any

from msgspec import structs

from fairaudit.infer.columns import Guesser, describes_person
from fairaudit.infer.race_ethnicity import HMDA_CODES, NON_HISPANIC_WHITE
from fairaudit.io.source import Source
from fairaudit.people.cells.groups import stated_groups
from fairaudit.people.cells.spellings import distinct_texts
from fairaudit.spec.conditions import as_literals
from fairaudit.spec.document import Document
from fairaudit.spec.flags import Flags
from fairaudit.spec.model import OUTCOME_KEYS, Spec
from fairaudit.values import name_words, value_key
from fairaudit.wording import listing, quoted

ACTION = "action_taken"
# Only the register, or an extract of it, has one of these.
_OWN_FIELDS = re.compile(r"derived_(race|ethnicity)|applicant_(race|ethnicity)_1|aus_1")
_ABOUT = re.compile(r"(derived|(co_)?applicant)_(race|ethnicity|sex|age)")
_NO_ANSWER = {
    "(co_)?applicant_race_.": ["6", "7", "8"],
    "(co_)?applicant_ethnicity_.": ["3", "4", "5"],
    "(co_)?applicant_sex": ["3", "4", "5"],
    "(co_)?applicant_age": ["8888", "9999"],
    "derived_(race|ethnicity)": ["Free Form Text Only"],
}
# Only a filing has scores. These mean exempt, not a number, not applicable and no co-applicant.
_NO_SCORE = ["1111", "7777", "8888", "9999"]
# Fields whose numbers are codes. Among them, 1111 (exempt) and 99999 (no area) are just two more.
_CODED = re.compile(
    r"(co_)?applicant_(credit_scor(e_type|ing_model)|(race|ethnicity|sex)(_.|_observed)?|age)|"
    r"aus_(result_)?.|zip_code|nmlsr_id|"
    r"denial_reason_.|derived_msa_md|(state|county)_code|census_tract|purchaser_type|preapproval|"
    r"(loan|occupancy)_type|loan_purpose|(lien|hoepa)_status|reverse_mortgage|"
    r"open_end_line_of_credit|business_or_commercial_purpose|negative_amortization|"
    r"(interest_only|balloon)_payment|other_non_?amortizing_features|construction_method|"
    r"manufactured_home_.*|submission_of_application|initially_payable_to_institution"
)
_NO_DECISION = ["4", "5", "6"]  # Withdrawn, incomplete, and bought from another lender.
_PRICES = ("rate_spread", "interest_rate")


def register_fields(source: Source, is_lending: bool = False) -> dict[str, str]:
    """The columns by their names in the register, or none if this is another kind of file."""
    columns = {_field(name): name for name in source.names}
    is_register = any(map(_OWN_FIELDS.fullmatch, columns)) or (is_lending and ACTION in columns)
    return columns if is_register else {}


def choose_review(source: Source, document: Document, flags: Flags) -> list[str]:
    """A register with no spec gets the lending review, unless a flag asks for another audit."""
    values = document.values
    if ACTION not in register_fields(source) or values.get("preset"):
        return []
    if any(values.get(key) for key in OUTCOME_KEYS if key != "amount") or flags.reference:
        return []
    values["preset"] = "lending"
    return ["This is an HMDA loan register, so the preset is lending."]


def fill_roles(source: Source, columns: dict[str, str], document: Document) -> list[str]:
    """Name the attributes and the decision, where the user has not. Returns notes."""
    values, notes = document.values, []
    if not values.get("protected") and (protected := _attributes(columns)):
        # A lender may have added columns of its own.
        added = [
            n for field, n in columns.items() if describes_person(n) and not _ABOUT.match(field)
        ]
        protected |= {name: Guesser(source).grouping(name) for name in added}
        values["protected"] = protected
        notes.append(f"By HMDA's column names, these attributes were taken: {listing(protected)}.")
    if (action := columns.get(ACTION)) and not any(map(values.get, OUTCOME_KEYS)):
        # The other codes are withdrawn, incomplete or purchased loans, and preapprovals.
        values["prediction"] = {"column": action, "unfavorable": ["3"]}
        document.section("keep").setdefault(action, ["1", "2", "3"])
        notes.append(f"In {quoted(action)}, 1 and 2 are approvals, and 3 is a denial.")
        if price := next((columns[name] for name in _PRICES if name in columns), None):
            notes.append(f"To review prices, run again with --amount {price} and --controls.")
    return notes


def fill_codes(source: Source, columns: dict[str, str], spec: Spec) -> tuple[Spec, list[str]]:
    """The spec with the register's own codes, wherever it does not speak of them. And notes."""
    unknown, keep, notes = dict(spec.unknown), dict(spec.keep), []
    stated = set(map(_field, spec.unknowns))
    for name in [*spec.controls, *(spec.outcome_columns if spec.amount else [])]:
        if _field(name) not in stated and not _CODED.fullmatch(_field(name)):
            unknown[name] = ["Exempt"]  # A small lender need not report.
            if _field(name).endswith("applicant_credit_score"):
                unknown[name] = ["Exempt", *_NO_SCORE]
    for name, own in spec.protected.items():
        for pattern, codes in _NO_ANSWER.items():
            if re.fullmatch(pattern, _field(name)) and _field(name) not in stated:
                unknown[name] = [code for code in codes if code not in stated_groups(own)]
    coded = [name for name in spec.controls if _CODED.fullmatch(_field(name))]
    categorical = list(dict.fromkeys([*spec.categorical, *coded]))
    drop, action = dict(spec.drop), columns.get(ACTION)
    if action and ACTION not in map(_field, [*keep, *drop]):
        decision = spec.prediction or spec.label
        if spec.amount and spec.preset == "lending":
            keep[action] = ["1"]
            notes.append(f"Only originated loans count, which have {quoted(action)} 1.")
        elif decision and _field(decision.column) == ACTION and not decision.has_levels:
            listed = {*as_literals(decision.favorable), *as_literals(decision.unfavorable)}
            held = set(map(value_key, distinct_texts(source, source.column(action))))
            codes = [code for code in _NO_DECISION if code in held - listed]
            drop |= {action: codes} if codes else {}
    keys = {"unknown": unknown, "categorical": categorical, "keep": keep, "drop": drop}
    return structs.replace(spec, **keys), notes


def _attributes(columns: dict[str, str]) -> dict[str, dict[str, Any]]:
    attributes: dict[str, dict[str, Any]] = {}
    race = columns.get("derived_race") or columns.get("applicant_race_1")
    ethnicity = columns.get("derived_ethnicity") or columns.get("applicant_ethnicity_1")
    if race and ethnicity:
        both = {"race": race, "ethnicity": ethnicity, "privileged": [NON_HISPANIC_WHITE]}
        attributes["race_ethnicity"] = both
    elif either := race or ethnicity:
        named = HMDA_CODES.get(" ".join(name_words(either)), {})
        merge = {group: list(map(str, codes)) for group, codes in named.items()}
        attributes[either] = {"merge": merge} if merge else {}
    if sex := columns.get("derived_sex"):
        attributes[sex] = {}
    elif sex := columns.get("applicant_sex"):
        attributes[sex] = {"merge": {"Male": ["1"], "Female": ["2"], "Both": ["6"]}}
    if elderly := columns.get("applicant_age_above_62"):
        attributes[elderly] = {"merge": {"62 and over": ["Yes"], "Under 62": ["No"]}}
    elif age := columns.get("applicant_age"):
        attributes[age] = {}
    return attributes


def _field(name: str) -> str:
    return "_".join(name_words(name))
