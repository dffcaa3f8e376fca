"""One attribute from a column of race and a column of ethnicity, as lending reviews use."""

from collections.abc import Collection, Mapping
from typing import Literal

from msgspec import structs

from fairaudit.errors import InputError
from fairaudit.infer.races import HISPANIC, hispanic_groups, race_category
from fairaudit.io.source import Column, Source
from fairaudit.io.sql import literal
from fairaudit.spec.model import Spec
from fairaudit.values import Unknowns, gives_no_answer, name_key, name_words, value_key
from fairaudit.wording import listing, quoted

NON_HISPANIC_WHITE = "Non-Hispanic White"
_JOINT = "Joint"  # HMDA's word for two applicants who differ.
_PARTS: tuple[Literal["race", "ethnicity"], ...] = ("race", "ethnicity")
_MOST_PAIRS = 2000  # Far more than any form's answers give.
# The codes of the HMDA loan register, from the FFIEC's list of fields. The others mean unknown.
HMDA_CODES = {
    "applicant race 1": {
        "American Indian or Alaska Native": [1],
        "Asian": [2, *range(21, 28)],
        "Black or African American": [3],
        "Native Hawaiian or Other Pacific Islander": [4, *range(41, 45)],
        "White": [5],
    },
    "applicant ethnicity 1": {HISPANIC: [1, *range(11, 15)], "Not Hispanic or Latino": [2]},
}


def with_race_ethnicity(source: Source, spec: Spec) -> Spec:
    """Give the source a column for each attribute that names its `race` and `ethnicity`.

    The spec gains `hmda_codes` where those have the register's names.
    """
    protected = dict(spec.protected)
    for name, stated in spec.protected.items():
        if not (stated.race and stated.ethnicity):
            continue
        race, ethnicity = source.column(stated.race), source.column(stated.ethnicity)
        named = {" ".join(name_words(column.name)) for column in (race, ethnicity)}
        coded = stated.hmda_codes or [part for part in _PARTS if f"applicant {part} 1" in named]
        protected[name] = structs.replace(stated, hmda_codes=coded)
        if name not in (column.name for column in source.added):
            source.add_column(name, _sql(source, race, ethnicity, coded, spec.unknowns), "VARCHAR")
            source.notes.append(
                f"{quoted(name)} is {HISPANIC} where {quoted(ethnicity.name)} says so, and "
                f"otherwise {quoted(race.name)}. White people of unknown ethnicity are unknown."
            )
    return structs.replace(spec, protected=protected)


def _sql(
    source: Source,
    race: Column,
    ethnicity: Column,
    coded: Collection[str],
    unknowns: Mapping[str, Unknowns],
) -> str:
    race_text, ethnicity_text = (
        f"coalesce({column.as_text()}, '')" for column in (race, ethnicity)
    )
    pairs = source.rows(
        f"SELECT DISTINCT {race_text}, {ethnicity_text} FROM people LIMIT {_MOST_PAIRS + 1}"
    )
    if len(pairs) > _MOST_PAIRS:
        raise InputError(
            f"{quoted(race.name)} and {quoted(ethnicity.name)} form over {_MOST_PAIRS:,} "
            "combinations, the limit. Is one an id?"
        )
    codes = [HMDA_CODES[f"applicant {part} 1"] if part in coded else {} for part in _PARTS]
    races = _answers(race, {text for text, _ in pairs}, codes[0], unknowns)
    ethnicities = _answers(ethnicity, {text for _, text in pairs}, codes[1], unknowns)
    answers = list(ethnicities.values())
    if (places := hispanic_groups(answers)) is None:
        raise InputError(
            f"{quoted(ethnicity.name)} does not say who is Hispanic or Latino. Its values are "
            f"{listing(sorted(set(answers)))}."
        )
    hispanic = [text for index, text in enumerate(ethnicities) if index in places]
    joint = [text for text, answer in ethnicities.items() if value_key(answer) == value_key(_JOINT)]
    white = [text for text, answer in races.items() if race_category(answer) == "White"]
    is_white = _among(race_text, white)
    cases = {
        _among(ethnicity_text, hispanic): HISPANIC,
        f"{is_white} AND {_among(ethnicity_text, joint)}": _JOINT,
        f"{is_white} AND {_among(ethnicity_text, list(ethnicities))}": NON_HISPANIC_WHITE,
        **{
            _among(race_text, [text]): answer for text, answer in races.items() if text not in white
        },
    }
    return f"CASE {' '.join(f'WHEN {t} THEN {literal(group)}' for t, group in cases.items())} END"


def _answers(
    column: Column,
    texts: set[str],
    coded: Mapping[str, list[int]],
    unknowns: Mapping[str, Unknowns],
) -> Mapping[str, str]:
    """What each text says, leaving out those that say nothing."""
    names = {str(code): name for name, codes in coded.items() for code in codes}
    listed = set(map(value_key, unknowns.get(name_key(column.name), Unknowns()).listed))
    answers = {}
    for text in sorted(texts):
        key = value_key(text)
        if key in listed:
            continue
        if names and key.isdecimal():
            answers[text] = names.get(key, "")
        elif not (gives_no_answer(key) or key == "free form text only"):
            answers[text] = text
    header = name_key(column.name)  # Files that were put end to end repeat it.
    return {text: answer for text, answer in answers.items() if answer and name_key(text) != header}


def _among(sql: str, texts: list[str]) -> str:
    return f"{sql} IN ({', '.join(map(literal, texts))})" if texts else "false"
