"""What the page that Local Law 144 has employers publish needs from a spec (6 RCNY 5-303)."""

from fairaudit.errors import InputError
from fairaudit.infer.sexes import SEX_NAMES
from fairaudit.spec.model import LocalLaw144Spec, Spec
from fairaudit.values import name_key, name_words

# Each required key under `ll144`, with what it holds.
FACTS = {
    "tool": "the name of the tool that was audited",
    "distribution_date": "the date on which the employer began to use the tool",
    "audit_date": "the date of this audit",
    "auditor": "the independent auditor's name",
    "data_source": "where the data comes from",
    "data_explanation": "whom and what period the data covers, and why any test data was used",
}
COLUMNS = {
    "sex": "the column of each applicant's sex",
    "race": "the column of each applicant's race or ethnicity",
}
_NAME_WORDS = {
    "sex": SEX_NAMES,
    "race": {"race", "racial"},
    "ethnicity": {"ethnicity", "ethnic", "hispanic", "latino"},
}


def category_columns(spec: Spec) -> dict[str, str]:
    """The protected columns that hold sex, race and, where it is asked apart, ethnicity."""
    stated = spec.ll144 or LocalLaw144Spec()
    columns: dict[str, str] = {}
    for kind, words in _NAME_WORDS.items():
        if given := getattr(stated, kind):
            names = [name for name in spec.protected if name_key(name) == name_key(given)]
        else:
            names = [name for name in spec.protected if words & set(name_words(name))]
        names = [name for name in names if name not in columns.values()]
        if len(names) == 1:
            columns[kind] = names[0]
    # With no column of race, one named for ethnicity holds both. "Hispanic: yes or no" does not.
    only_hispanic = {"hispanic", "latino"} & set(name_words(columns.get("ethnicity", "")))
    names_race = any(_NAME_WORDS["race"] & set(name_words(name)) for name in spec.protected)
    if "race" not in columns and "ethnicity" in columns and not (only_hispanic or names_race):
        columns["race"] = columns.pop("ethnicity")
    return columns


def missing_keys(spec: Spec) -> list[str]:
    """The keys under `ll144` that the page cannot do without."""
    columns = category_columns(spec)
    facts = [key for key in FACTS if not getattr(spec.ll144, key, None)]
    return [*(key for key in COLUMNS if key not in columns), *facts]


def refuse_missing(keys: list[str]) -> None:
    """Name each key, with what it holds."""
    if keys:
        wanted = "; ".join(f"ll144.{key} ({(COLUMNS | FACTS)[key]})" for key in keys)
        raise InputError(
            f"The Local Law 144 page still needs {wanted}. Add each under ll144 in the spec, or "
            "pass --ll144 KEY=VALUE."
        )
