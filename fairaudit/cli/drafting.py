"""Drafts a spec for a file: guesses what is clear, and asks or leaves open what is not."""

import sys
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import typer

from fairaudit.cli import output
from fairaudit.cli.template import render_template
from fairaudit.decision.engine import every_rule
from fairaudit.errors import InputError
from fairaudit.infer.amounts import direction_by_name
from fairaudit.infer.columns import Guesser, are_birth_dates_alone, fitting, unused_birth_date
from fairaudit.infer.direction import named_good
from fairaudit.infer.favorable import clearly_favorable
from fairaudit.infer.histories import drafted_history
from fairaudit.infer.layoffs import harms, is_about_layoffs, says_selected
from fairaudit.infer.pay_basis import drafted_basis
from fairaudit.io.source import Source
from fairaudit.people.cells.dates import are_dates
from fairaudit.people.cells.numbers import ON_EACH_SIDE, is_plain_number
from fairaudit.people.cells.outcomes import present_keys
from fairaudit.people.cells.spellings import Spellings
from fairaudit.presets import hmda, lending
from fairaudit.presets.ll144_keys import COLUMNS, FACTS, missing_keys
from fairaudit.spec.build import build_spec
from fairaudit.spec.document import Document
from fairaudit.spec.flags import Flags
from fairaudit.spec.model import OUTCOME_KEYS
from fairaudit.values import Unknowns, outcome_key
from fairaudit.wording import listing, quoted

_MOST_VALUES = 30
_NO_OUTCOME = "prediction or label, or amount for pay"


class Interview:
    """Questions for a user at a terminal."""

    @classmethod
    def on_terminal(cls) -> "Interview | None":
        """An interview, or None if there is no terminal to answer it."""
        return cls() if sys.stdin.isatty() and sys.stderr.isatty() else None

    def choose(self, question: str, options: Sequence[str], default: int | None = None) -> int:
        """The index of the option that the user picks."""
        output.tell("")
        output.tell(question)
        for number, option in enumerate(options, 1):
            output.tell(f"  {number}. {option}")
        while True:
            suggested = None if default is None else default + 1
            answer: int = typer.prompt("Number", default=suggested, type=int, err=True)
            if 1 <= answer <= len(options):
                return answer - 1
            output.tell(f"Give the number of an answer, from 1 to {len(options)}.")

    def write(self, question: str) -> str:
        output.tell("")
        return str(typer.prompt(question, default="", show_default=False, err=True))


class Draft(NamedTuple):
    text: str
    gaps: list[str]  # Keys that the user must still fill in.


def draft_spec(source: Source, document: Document, flags: Flags, asker: Interview | None) -> Draft:
    values = document.values
    guesser = Guesser(source)
    hmda.choose_review(source, document, flags)
    is_lending = lending.is_lending(document)
    if is_lending:
        lending.complete(source, document, flags)
    hmda.fill_roles(source, hmda.register_fields(source), document)
    if not any(map(values.get, OUTCOME_KEYS)) and (history := drafted_history(source)):
        values["stages"] = history
    _find_roles(guesser, source.names, values, asker)
    in_layoffs = is_about_layoffs(source) or values.get("preset") == "layoff"
    gaps = [] if values.get("protected") else ["protected"]
    if not (flags.counts or any(map(values.get, OUTCOME_KEYS))):
        gaps.append(_NO_OUTCOME)
    if not (gaps or is_lending):
        flags.describe_columns(document, source.names, partial(fitting, source))
    hints = {"columns": listing(source.names, 60)}
    for name, grouping in (values.get("protected") or {}).items():
        if "probabilities" in (grouping or {}):
            list(map(source.column, grouping["probabilities"].values()))  # Refuses a misspelt one.
            continue
        is_derived = {"born", "race", "counts"} & set(grouping or {})
        if not is_derived:
            hints[f"protected.{name}"] = _spellings(source, name).present()
    if values.get("stages") and (column := document.section("stages").get("column")):
        hints["stages"] = _spellings(source, column).present()
    for role in ("prediction", "label"):
        if outcome := values.get(role):
            spellings = _spellings(source, outcome["column"])
            hints[role] = spellings.present()
            if not any(map(outcome.get, ("favorable", "unfavorable", "order", "classes"))):
                gaps += _settle_values(role, values, spellings, asker, in_layoffs)
    if (amount := values.get("amount")) and not amount.get("higher_is"):
        amount["higher_is"] = direction_by_name(amount["column"])
    if amount:
        drafted = drafted_basis(guesser, source.column(amount["column"]).name)
        if amount.get("hours") or amount.get("fte"):
            drafted = {key: item for key, item in drafted.items() if key not in ("hours", "fte")}
        amount.update({key: item for key, item in drafted.items() if not amount.get(key)})
        if isinstance(currency := amount.get("currency"), dict) and not all(
            currency.get("rates", {}).values()
        ):
            gaps.append("amount.currency.rates")
    if amount and not (amount.get("scale") or values.get("preset")):
        cells = guesser.values.get(source.column(amount["column"]).name, ())
        signs = [float(cell) < 0 for cell in cells if is_plain_number(cell)]
        if signs and ON_EACH_SIDE <= sum(signs) / len(signs) <= 1 - ON_EACH_SIDE:
            amount["scale"] = "standardized"
    for role in ("score", "amount", "ranking"):
        keys = values.get(role)
        if not keys or keys.get("higher_is") or (role == "score" and named_good(keys["column"])):
            continue
        if asker:
            question = f"Is a high {quoted(keys['column'])} good for the person?"
            keys["higher_is"] = ("favorable", "unfavorable")[asker.choose(question, ["Yes", "No"])]
        else:
            gaps.append(f"{role}.higher_is")
    if asker and (not amount or amount.get("actual")):
        _ask_worldview(values, asker)
    complete = not {"protected", _NO_OUTCOME} & set(gaps)
    rules = every_rule(build_spec(document)) if complete else []
    if values.get("ll144") or values.get("preset") == "ll144":
        wanted = missing_keys(build_spec(document)) if complete else list(FACTS)
        answers = ask_ll144(wanted, source.names, asker) if asker else {}
        values["ll144"] = dict.fromkeys(wanted) | values.get("ll144", {}) | answers
        gaps += [f"ll144.{key}" for key in wanted if not values["ll144"][key]]
    born = unused_birth_date(source, values.get("protected") or {})
    if born and values.get("preset") == "layoff" and not flags.protected:
        values.setdefault("protected", {})["age"] = {"born": born, "at": None}
        gaps.append("protected.age.at, the day on which ages count")
    if skipped := guesser.not_audited(values.get("protected") or {}):
        hints["caution"] = skipped
    return Draft(render_template(values, hints, rules), gaps)


def ask_ll144(keys: list[str], columns: list[str], asker: Interview) -> dict[str, str]:
    """The user's answer for each of these keys under `ll144`, unless they skip it."""
    answers = {}
    for key in keys:
        if key in FACTS:
            answers[key] = asker.write(f"For the Local Law 144 page, {FACTS[key]}").strip()
        elif choice := asker.choose(f"Which is {COLUMNS[key]}?", ["None of them", *columns]):
            answers[key] = columns[choice - 1]
    return {key: answer for key, answer in answers.items() if answer}


def _find_roles(
    guesser: Guesser, names: list[str], values: dict[str, Any], asker: Interview | None
) -> None:
    named = values.get("protected") or {}
    if are_birth_dates_alone(named):
        try:
            values["protected"] = guesser.protected(named)
        except InputError:
            if asker:
                name = names[asker.choose("Which column is the protected attribute?", names)]
                values["protected"] = {name: guesser.grouping(name)}
    if any("counts" in (keys or {}) for keys in named.values()):
        return
    if not any(map(values.get, OUTCOME_KEYS)):
        values.update(guesser.summary_or_funnel(values.get("preset")) | values)
    if not any(map(values.get, OUTCOME_KEYS)):
        try:
            outcomes = guesser.outcomes(list(values.get("protected") or {}), values.get("preset"))
            values.update({role: {"column": name} for role, name in outcomes.items()})
        except InputError:
            for role, what in (("prediction", "decisions"), ("label", "true outcomes")):
                question = f"Which column holds the {what}?"
                if asker and (choice := asker.choose(question, ["None of them", *names], 0)):
                    values[role] = {"column": names[choice - 1]}
    for role, name in guesser.weights(values):
        values.setdefault(role, name)


def _spellings(source: Source, name: str) -> Spellings:
    column = source.column(name)
    commonest = source.rows(
        f"SELECT {column.as_text()}, count(*) FROM people WHERE {source.is_person} "
        f"GROUP BY {column.sql} ORDER BY 2 DESC, 1 LIMIT {_MOST_VALUES}"
    )
    return Spellings(name, dict(commonest), outcome_key)


def _settle_values(
    role: str,
    values: dict[str, Any],
    spellings: Spellings,
    asker: Interview | None,
    in_layoffs: bool,
) -> list[str]:
    """Say how an outcome's values are read, or return the key that the user must fill in."""
    outcome, prediction = values[role], values.get("prediction") or {}
    keys = present_keys(spellings, Unknowns(), ())
    shown = [spellings.shown[key] for key in keys]
    clear = clearly_favorable(spellings.column, keys) or set()
    if in_layoffs and any(map(says_selected, [spellings.column, *keys])):
        harmed = harms(spellings.column, shown) if values.get("preset") == "layoff" else []
        clear = {
            key for key, text in zip(keys, shown, strict=True) if harmed and text not in harmed
        }
    if good := [text for key, text in zip(keys, shown, strict=True) if key in clear]:
        outcome["favorable"] = good
    elif prediction.get("order") or prediction.get("classes"):
        pass  # The label is read as the prediction is.
    elif outcome.get("missing") and are_dates(shown):
        pass  # What a blank means also says what a date does.
    elif asker and keys:
        outcome.update(_ask_values(quoted(spellings.column), shown, asker))
    else:
        outcome["favorable"] = None
        return [
            f"{role}.favorable, order or classes (or, for a funnel, stages)"
            if len(keys) > 2
            else f"{role}.favorable"
        ]
    return []


def _ask_values(column: str, shown: list[str], asker: Interview) -> dict[str, Any]:
    if len(shown) > 2:
        kinds = ["Grades, from worst to best", "Classes with no order", "One is good, the rest not"]
        kind = asker.choose(f"What are the {len(shown)} values of {column}?", kinds)
        if kind == 0:
            order, left = [], list(shown)
            while len(left) > 1:
                order.append(left.pop(asker.choose("Which of these is the worst?", left, 0)))
            return {"order": [*order, *left]}
        if kind == 1:
            return {"classes": "all"}
    question = f"Which value of {column} is good for the person?"
    return {"favorable": [shown[asker.choose(question, shown)]]}


def _ask_worldview(values: dict[str, Any], asker: Interview) -> None:
    if not values.get("worldview"):
        biased = "Yes: the groups are alike in truth, and the data may say otherwise (WAE)"
        faithful = "No: features and labels measure what they claim to (WYSIWYG)"
        question = "Could social bias have shaped how features or labels were measured?"
        values["worldview"] = ("WAE", "WYSIWYG")[asker.choose(question, [biased, faithful], 0)]
    if values.get("amount"):
        return  # The other questions are about yes/no outcomes and their mitigation.
    if values["worldview"].upper() == "WYSIWYG" and not values.get("favorable_label_type"):
        kinds = ["Help, such as a loan, a job or care", "Being spared, such as no arrest"]
        answer = asker.choose("What is the favorable outcome?", kinds, 0)
        values["favorable_label_type"] = ("assistive", "non-punitive")[answer]
    values["rationale"] = (
        asker.write("Who chose this worldview, and why? (Enter skips)").strip() or None
    )
    access = ["The training data, the learner and its output", "The learner and its output"]
    first_stage = asker.choose("What can you change?", [*access, "Only a bought model's output"], 0)
    aware = asker.choose("May the deployed model use protected attributes?", ["No", "Yes"], 0)
    values["mitigate"] = {
        "intervene": ["pre", "in", "post"][first_stage:],
        "protected_in_deployment": bool(aware),
    }
