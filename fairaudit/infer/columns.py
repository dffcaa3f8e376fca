"""Reads the columns' roles from their names and values, for users who have no spec yet."""

import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from typing import Any

from fairaudit.errors import Answer, InputError, UnsettledError, either
from fairaudit.infer.amounts import direction_by_name, named_amounts
from fairaudit.infer.candidates import outcome_answers
from fairaudit.infer.favorable import BAD, BAD_DECISIONS, GOOD, GOOD_DECISIONS, telling_word
from fairaudit.infer.layoffs import harms, is_about_layoffs, is_earlier_age, says_selected
from fairaudit.infer.numbers import BIRTH_WORDS
from fairaudit.infer.orders import STAGE_PLACES
from fairaudit.infer.races import RACE_VALUES
from fairaudit.infer.sexes import SEX_NAMES, holds_both_sexes
from fairaudit.infer.stages import ending
from fairaudit.infer.summary_names import summary_roles
from fairaudit.infer.wide_counts import counts_answer
from fairaudit.infer.words import word_list, yes_or_no
from fairaudit.io.source import Source
from fairaudit.people.cells.numbers import is_plain_number
from fairaudit.spec.conditions import as_condition
from fairaudit.spec.flags import as_cells
from fairaudit.spec.model import AGE_EDGE, MAX_ATTRIBUTES, OUTCOME_KEYS
from fairaudit.spec.probabilities import proxy_columns_among
from fairaudit.values import (
    MISSING_MARKERS,
    NO,
    OUR_DECISION,
    YES,
    gives_no_answer,
    is_age,
    name_key,
    name_words,
    outcome_key,
    unnumbered_words,
)
from fairaudit.wording import CHECK, listing, quoted

_MANY_AGES = 12

_PROTECTED = SEX_NAMES | word_list("columns.protected")
_PROTECTED_PHRASES = ("national origin", "sexual orientation")
_DESCRIBING = word_list("columns.describing")
_NOT_THE_PERSON = word_list("columns.not_the_person")
_AGE_WORDS = word_list("columns.age_words")
_ORIGIN_WORDS = word_list("columns.origin_words")
MOST_GROUPS = 30  # A column with more values, under a name that leaves doubt, is no attribute.
_GROUP_NAMES = word_list("columns.group_names")
_DECISION_NAMES = word_list("columns.decision_names")
_PREDICTED = word_list("columns.predicted")
_LABEL_NAMES = word_list("columns.label_names")
COUNT_NAMES = word_list("columns.count_names")
WEIGHT_NAMES = word_list("columns.weight_names")
_UNSURE_WEIGHT_NAMES = word_list("columns.unsure_weight_names")

_UNIT_NAMES = word_list("layoffs.units")
_DISMISSALS = word_list("columns.dismissals")
_ALSO_VALUES = word_list("columns.also_values")
# A header holds at least one of these, and neither a title above it nor a person's row does.
LIKELY_NAMES = (_PROTECTED - _ALSO_VALUES) | _GROUP_NAMES | _DECISION_NAMES | _LABEL_NAMES


def guess_roles(source: Source, spec: dict[str, Any], age_edge: int = AGE_EDGE) -> list[str]:
    """Fill in the roles that a spec's values lack, and return notes on what was taken."""
    guesser, taken = Guesser(source), []
    cautions = []
    named = spec.get("protected") or {}
    if not any(map(spec.get, OUTCOME_KEYS)) and (answers := list(counts_answer(guesser.values))):
        raise UnsettledError(
            f"{source.name} seems to have columns of counts for each group. Give each group's two, "
            "everyone and the selected, with --counts GROUP=ALL,SELECTED. The spec's key is "
            "protected.NAME.counts.",
            *answers,
            is_first=True,
        )
    if are_birth_dates_alone(named):
        spec["protected"] = guesser.protected(named)
        if spec.get("preset") == "layoff" and (
            born := unused_birth_date(source, spec["protected"])
        ):
            raise UnsettledError(
                f"A layoff is tested by age. Pass --born {quoted(born)}, and --at with the day of "
                "the decisions if that is not today.",
                Answer("Take ages today", ("--born", born, "--at", str(date.today())), True),
            )
        if skipped := guesser.not_audited(spec["protected"]):
            cautions.append(f"{CHECK}{skipped} To choose the attributes, use --protected.")
        for name, grouping in spec["protected"].items():
            how = f" (split at {age_edge})" if grouping else ""
            if "probabilities" in grouping:
                how = " (from the probabilities that proxy wrote)"
            taken.append(f"protected {quoted(name)}{how}")
    if not any(map(spec.get, OUTCOME_KEYS)):
        for role, value in guesser.summary_or_funnel(spec.get("preset")).items():
            names = spec.setdefault(role, value)
            if isinstance(names, dict):
                taken.append(f"{role} {listing(names['order'])} in {quoted(names['column'])}")
            else:
                taken.append(f"{role} {listing(names) if role == 'stages' else quoted(names)}")
    if not any(map(spec.get, OUTCOME_KEYS)):
        for role, name in guesser.outcomes(list(spec["protected"]), spec.get("preset")).items():
            spec[role] = {"column": name}
            taken.append(f"{role} {quoted(name)}")
        audited = [spec[role]["column"] for role in OUTCOME_KEYS if spec.get(role)]
        if others := guesser.other_outcomes([*audited, *spec.get("controls", [])]):
            cautions.append(
                f"{CHECK}The audit is only of {listing(audited)}. If {listing(others, 4)} is an "
                "outcome too, audit it with --amount or --prediction."
            )
    if spec.get("preset") == "layoff" and not spec.get("strata"):
        for name in guesser.named(_UNIT_NAMES)[:1]:
            spec["strata"] = [name]
            taken.append(f"strata {quoted(name)}")
    for role, name in guesser.weights(spec):
        if not spec.get(role) and name not in (spec.get("weight"), spec.get("count")):
            spec[role] = name
            taken.append(f"{role} {quoted(name)}")
    if not (spec.get("weight") or spec.get("count")):
        guesser.refuse_unsure_weight()
    return (
        [f"With no spec, these roles were taken: {', '.join(taken)}.", *cautions] if taken else []
    )


def unused_birth_date(source: Source, protected: Iterable[str]) -> str | None:
    """The column from which a layoff's audit should take ages, if no attribute has them."""
    has_age = any(is_age(name) and not is_earlier_age(name) for name in protected)
    return None if has_age else next(filter(is_birth_date, source.names), None)


def fitting(source: Source, flag: str, text: str, protected: Mapping[str, Any]) -> list[str]:
    """The attributes that hold a flag's value or, for bins and conditions, that hold quantities."""
    sampled = {name_key(name): values for name, values in Guesser(source).values.items()}
    values = {name: sampled.get(name_key(str(name)), set()) for name in protected}
    holding = [name for name in protected if flag != "bins" and outcome_key(text) in values[name]]
    if holding or not (flag == "bins" or as_condition(text)):
        return holding
    numbers = {name: sum(map(is_plain_number, values[name])) for name in protected}
    born = [name for name, keys in protected.items() if "born" in (keys or {})]
    quantities = [*born, *(name for name in protected if numbers[name] > _MANY_AGES)]
    return quantities or [name for name in protected if numbers[name] > 2]


def are_birth_dates_alone(protected: Mapping[str, Any]) -> bool:
    """Whether the attributes are still to be found. --born adds age to them, and names no other."""
    return all("born" in (keys or {}) for keys in protected.values())


class Guesser:
    """Judges the columns by their names and by the values in the first rows."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.first_rows = source.first_rows
        self.cells = {name: set(filter(None, cells)) for name, cells in self.first_rows.items()}
        self.values = {
            name: set(map(outcome_key, texts)) - MISSING_MARKERS
            for name, texts in self.cells.items()
        }

    def protected(self, ages: Mapping[str, Any] | None = None) -> dict[str, dict[str, Any]]:
        """`ages` are attributes that are already taken from birth dates."""
        named = [
            n
            for n, values in self.values.items()
            if describes_person(n) or _holds_groups(n, values)
        ]
        names = [name for name in named if not _is_further_answer(name, named)]
        estimated = proxy_columns_among(self._source.names)
        names = [name for name in names if name not in estimated.values()]
        if any(_words(name) & {"race", "racial", "rac1p"} for name in names):
            estimated = {}  # The recorded race is better than any estimate.
        if not estimated and not any(map(describes_person, names)):
            names += [name for name in self.named(_GROUP_NAMES) if name not in names]
        if not (names or ages or estimated):
            raise UnsettledError(
                f"No column of {self._source.name} is named like a protected attribute. Add "
                "--protected COLUMN, or --join FILE and --join-id COLUMN if another file has the "
                f"groups. Columns: {listing(self._source.names, 40)}.",
                *self._other_groups(),
                is_first=True,
            )
        attributes = {name: self.grouping(name) for name in names}
        if any("age" in _words(name) and not attributes[name] for name in attributes):
            attributes = {
                name: {} for name in attributes if not attributes[name]
            }  # The file has its own bands.
        if ages:
            attributes = {
                name: keys for name, keys in attributes.items() if not is_age(name)
            } | dict(ages)
        if estimated:
            attributes = {"race": {"probabilities": estimated}, **attributes}
        if len(attributes) > MAX_ATTRIBUTES:
            raise InputError(
                f"{listing(attributes, 40)} all look like protected attributes, and an audit takes "
                f"{MAX_ATTRIBUTES}. Choose among them with --protected COLUMN."
            )
        return attributes

    def _other_groups(self) -> Iterator[Answer]:
        """A spec of the same name as the data is likely written for it. Birth dates give ages."""
        if os.path.isfile(path := f"{os.path.splitext(self._source.name)[0]}.yaml"):  # noqa: PTH113, PTH122
            yield Answer("The spec beside it says", ("--config", path), is_likely=True)
        for name in filter(is_birth_date, self.values):
            yield Answer(f"Age, from {quoted(name)}", ("--born", name), lacks="--at '<DAY|COLUMN>'")

    def not_audited(self, protected: Mapping[str, Any]) -> str | None:
        """A sentence on the other columns that may be protected attributes, if there are any."""
        has_age = any(_words(name) & _AGE_WORDS for name in protected)
        telling = _PROTECTED - _AGE_WORDS if has_age else _PROTECTED | BIRTH_WORDS
        telling |= _ORIGIN_WORDS
        taken = {*protected}
        for keys in protected.values():
            taken.update((keys or {}).get("probabilities", {}).values())
        names = [n for n in self._source.names if n not in taken and _words(n) & telling]
        if not names:
            return None
        return f"Not audited, though named like a protected attribute: {listing(names)}."

    def grouping(self, name: str) -> dict[str, Any]:
        values = self.values.get(name, set())
        answers = [value for value in values if not gives_no_answer(value)]
        ages = _words(name) & _AGE_WORDS and len(answers) > _MANY_AGES
        are_numbers = all(is_plain_number(value.replace(",", ".")) for value in answers)
        return {"bins": [AGE_EDGE]} if ages and are_numbers else {}

    def summary_or_funnel(self, preset: str | None = None) -> dict[str, Any]:
        """The spec's keys for a summary table, or for a column of stages whose order is plain."""
        if summary := summary_roles(self._source):
            is_plain = preset == "layoff" and "applicants" in summary
            if (
                not is_plain
                and is_about_layoffs(self._source)
                and says_selected(summary.get("selected", ""))
            ):
                raise InputError(
                    f"{self._source.name} seems to count layoffs, where being selected is the "
                    "harm. Pass --preset layoff if a column counts everyone. Or give the count of "
                    f"those who were kept as --selected, and {quoted(summary['selected'])} as "
                    "--rejected."
                )
            return summary
        for name, values in self.values.items():
            stages = [value for value in values if not ending(value)]
            places = {STAGE_PLACES.get(value) for value in stages}
            if 0 in places and None not in places and len(places) == len(stages) > 2:
                order = [
                    stage.capitalize() for stage in sorted(stages, key=STAGE_PLACES.__getitem__)
                ]
                return {"stages": {"column": name, "order": order}}
        return {}

    def outcomes(self, taken: list[str], preset: str | None = None) -> dict[str, str]:
        """The prediction and label columns. Which value is favorable is settled on all rows."""
        by_role: dict[str, list[str]] = {}
        for name, values in self.values.items():
            if name_key(name) not in map(name_key, taken) and (role := _role(name, values)):
                by_role.setdefault(role, []).append(name)
        if preset == "layoff":
            marked = [
                n for n, cells in self.cells.items() if n not in taken and harms(n, sorted(cells))
            ]
            by_role = {"prediction": marked} if marked else by_role
        if ours := self.named(frozenset({OUR_DECISION})):
            by_role["prediction"] = ours
        amounts = named_amounts(name for name in self.values if name not in taken)
        if not by_role and len(amounts) == 1:
            return {"amount": amounts[0]}
        if not by_role:
            free = {name: cells for name, cells in self.first_rows.items() if name not in taken}
            raise UnsettledError(
                f"No column of {self._source.name} is clearly an outcome. Name anyone's decisions, "
                "a model's or a manager's, with --prediction COLUMN, true outcomes with --label, "
                "pay or a price with --amount, a ranked list with --ranking, a funnel with "
                "--stages, or a table's counts with --applicants and --selected. "
                + " ".join([f"Columns: {listing(self._source.names, 40)}.", *self._source.notes]),
                *outcome_answers(self._source, free),
                is_first=True,
            )
        for role, names in by_role.items():
            if len(names) > 1:
                raise UnsettledError(
                    f"{listing(names)} could each be the {role}. Pick one with --{role} COLUMN.",
                    *self._funnel(),
                    *(Answer(f"It is {quoted(name)}", (f"--{role}", name)) for name in names),
                    is_first=True,
                )
        self._refuse_unaudited_model(by_role, taken)
        return {role: names[0] for role, names in by_role.items()}

    def _funnel(self) -> Iterator[Answer]:
        """Yes/no columns that are named like the steps of hiring."""
        steps = {
            STAGE_PLACES[name_key(name)]: name
            for name, values in self.values.items()
            if name_key(name) in STAGE_PLACES and set(map(yes_or_no, values)) <= {YES, NO}
        }
        if len(steps) > 1:
            order = as_cells([steps[place] for place in sorted(steps)])
            yield Answer("They are the steps of a funnel", ("--stages", order), is_likely=True)

    def other_outcomes(self, taken: list[str]) -> list[str]:
        """The columns that are named like pay or a price, or that tell who was dismissed."""
        return [
            name
            for name, values in self.values.items()
            if name not in taken and "income" not in name_words(name)
            if (len(values) > 2 and direction_by_name(name)) or values & _DISMISSALS
        ]

    def _refuse_unaudited_model(self, by_role: dict[str, list[str]], taken: list[str]) -> None:
        """A pass on the true outcomes would be mistaken for a pass of the model beside them."""
        [chosen] = by_role.get("prediction") or by_role["label"]
        if is_named_like_decisions(chosen):
            return
        telling = set(_PREDICTED)
        if "prediction" not in by_role:
            telling |= GOOD_DECISIONS | BAD_DECISIONS | {"decision", "model"}
        used = {*taken, chosen, *by_role.get("label", [])}
        names = [
            name
            for name, values in self.values.items()
            if name not in used
            if (len(values) == 2 and _words(name) & telling)
            or ("prediction" not in by_role and _words(name) & _PREDICTED)
        ]
        if names:
            raise InputError(
                f"{listing(names)} may hold a model's output, which an audit of {quoted(chosen)} "
                "would not judge. Name the decisions with --prediction COLUMN and --favorable "
                f"VALUE, or a score with --score COLUMN. For true outcomes alone, pass --label "
                f"{quoted(chosen)}."
            )

    def weights(self, spec: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
        """The keys count and weight, with their columns. A summary table has neither."""
        if spec.get("applicants") or spec.get("rejected"):
            return
        for name in self.named(COUNT_NAMES)[:1]:
            yield "count", name
        for name in self.named(WEIGHT_NAMES)[:1]:
            yield "weight", name

    def refuse_unsure_weight(self) -> None:
        for name in self.named(_UNSURE_WEIGHT_NAMES):
            raise UnsettledError(
                f"Column {quoted(name)} may hold sampling weights. If so, add --weight {name}. If "
                "not, add --weight none.",
                *either("--weight", {name: "It holds sampling weights", "none": "It does not"}),
            )

    def named(self, keys: frozenset[str]) -> list[str]:
        return [name for name in self.values if name_key(name) in keys]


def unused_weights(source: Source, used: list[str]) -> list[str]:
    likely = (COUNT_NAMES | WEIGHT_NAMES | _UNSURE_WEIGHT_NAMES) - set(map(name_key, used))
    return [name for name in source.names if name_key(name) in likely]


def describes_person(name: str) -> bool:
    """Whether the name alone shows a protected attribute, as `applicant_race-1` does."""
    words = _words(name)
    if any(phrase in " ".join(name_words(name)) for phrase in _PROTECTED_PHRASES):
        return not words & _NOT_THE_PERSON
    return is_age(name) or (bool(words & _PROTECTED) and words <= _PROTECTED | _DESCRIBING)


def is_named_like_decisions(name: str) -> bool:
    """Whether the name says that these are the decisions, where `hired` may be a model's label."""
    return name_key(name) in (*_DECISION_NAMES, OUR_DECISION)


def is_birth_date(name: str) -> bool:
    """Whether the name is that of the person's own day or year of birth, and not a child's."""
    words = _words(name)
    is_their_own = words <= BIRTH_WORDS | _DESCRIBING | {"date", "day", "dt", "on", "year", "yr"}
    return bool(words & BIRTH_WORDS) and is_their_own


def _words(name: str) -> set[str]:
    """Without numbers, and with `applicantrace` as two words."""
    words = set()
    for word in unnumbered_words(name):
        splits = ({word[:index], word[index:]} for index in range(3, len(word) - 2))
        known = (two for two in splits if two & _PROTECTED and two <= _PROTECTED | _DESCRIBING)
        words |= next(known, {word})
    return words


def _holds_groups(name: str, values: set[str]) -> bool:
    """Whether the values settle it, where the name does not."""
    if _words(name) & _NOT_THE_PERSON or not 1 < len(values) <= MOST_GROUPS:
        return False
    if any(is_plain_number(value) and "." in value for value in values):  # A measurement.
        return False
    races = {value.split()[0] for value in values} & RACE_VALUES
    return holds_both_sexes(values) or len(races) > 2 or bool(_words(name) & (_PROTECTED - {"age"}))


def _is_further_answer(name: str, names: list[str]) -> bool:
    """Forms let a person give several races. Those after the first are mostly blank."""
    return name[-1] in "23456789" and f"{name[:-1]}1" in names


def _role(name: str, values: set[str]) -> str | None:
    if name_key(name) in _DECISION_NAMES:
        return "prediction"
    if name_key(name) in _LABEL_NAMES:
        return "label"
    words = {telling_word(name)} if values and set(map(yes_or_no, values)) <= {YES, NO} else values
    if words & (GOOD_DECISIONS | BAD_DECISIONS) and len(values) <= 6:
        return "prediction"
    return "label" if words and words <= GOOD | BAD else None
