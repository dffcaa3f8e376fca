"""Yes/no outcomes: a question for each decision that the spec names, or else for its label."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from fairaudit.audit.assessment import Assessment
from fairaudit.audit.question import Question
from fairaudit.audit.rates.gaps import RateGaps, judge_table
from fairaudit.audit.scopes import assess
from fairaudit.decision.engine import every_rule, gate_rules
from fairaudit.errors import Answer, UnsettledError, either
from fairaudit.estimate.catalog import ROC_AUC
from fairaudit.estimate.rates import RATES
from fairaudit.gate.sentences import EXPLAIN
from fairaudit.outcomes.side_by_side import alternatives, cutoff_curve
from fairaudit.people.roles import RoleMapping, YesNo
from fairaudit.people.table import CountTable, Key, State
from fairaudit.results.audit import Unjudged
from fairaudit.spec.model import OutcomeSpec, ScoreSpec, Spec
from fairaudit.wording import CHECK, counted, listing, quoted

_OF_A_CLASS = ("precision", "recall", "f1")


def assess_decisions(roles: RoleMapping) -> Assessment:
    """With the curve of a score's cutoffs, and the paired tests between several decisions."""
    spec = roles.spec
    outcomes = roles.predictions or [*filter(None, [roles.label])]
    questions = [yes_no_question(roles, outcome) for outcome in outcomes]
    if ROC_AUC in spec.scores:
        from fairaudit.people.scored import ScoredRows

        scored = ScoredRows(roles)
        questions = [question._replace(scored=scored) for question in questions]
    result, tables = assess_yes_no(questions, spec), [question.table for question in questions]
    result.notes += _positive_class_notes(tables[0], spec)
    result.cutoffs = cutoff_curve(tables[0], spec)
    if spec.is_side_by_side:
        result.advice = f"{EXPLAIN} on that decision alone"
        result.joint_cells = roles.joint_cells
        result.side_by_side = lambda gate: alternatives(tables, roles.joint_cells(), gate, spec)
    return result


def yes_no_question(
    roles: RoleMapping,
    outcome: YesNo,
    table: CountTable | None = None,
    kind: Literal["cut", "class"] | None = None,
) -> Question:
    """About the gated `outcome` of a table, which by default is that beside the spec's label."""
    table = table or roles.count_table(None if outcome is roles.label else outcome)
    question = Question(
        table, gate_rules(roles.spec), RateGaps, kind=kind, scores=roles.spec.scores
    )
    if not roles.spec.controls:
        return question
    return question._replace(people=roles.answers.people, value=roles.answers.value(outcome))


def assess_yes_no(questions: Sequence[Question], spec: Spec) -> Assessment:
    """With what every yes/no outcome is checked for, beside its gaps."""
    tables = [question.table for question in questions if question.strategy is RateGaps]
    for table in tables:
        refuse_unexplained_blanks(table, spec)
    result = assess(questions, spec)
    result.checks += _undivided(tables, spec)
    result.notes += _unlabelled_notes(tables[0])
    result.decisions = tables
    return result


def assess_table(table: CountTable, spec: Spec) -> Assessment:
    """For a count table that has no rows behind it to read."""
    scores = [name for name in spec.scores if name != ROC_AUC]
    return assess_yes_no([Question(table, gate_rules(spec), RateGaps, scores=scores)], spec)


def _undivided(tables: list[CountTable], spec: Spec) -> Iterator[Unjudged]:
    """An outcome that everyone shares would pass at a ratio of 1, and it shows nothing.

    A cut or a step that everyone passes is ordinary, as long as another one tells people apart.
    """
    gated = tables[0].outcomes[0]
    states = [{getattr(key, gated) for key in table.cells} for table in tables]
    divided = [{State.FAVORABLE, State.UNFAVORABLE} <= seen for seen in states]
    if spec.ranking or (any(divided) and not spec.is_side_by_side):
        return
    for table, seen in zip(tables, states, strict=True):
        if State.UNFAVORABLE not in seen:
            name = table.words[gated].name
            reason = (
                f"everybody has the favorable outcome in {quoted(name)}, so there is nothing to "
                "compare. Check that the file also holds the people who did not get it"
            )
            yield Unjudged(
                every_rule(spec)[0].name, table.attributes[0].name, None, reason, True, name
            )


def refuse_unexplained_blanks(table: CountTable, spec: Spec) -> None:
    """Some files leave a rejection blank. Where that would change the answer, ask."""
    for outcome, column in table.columns.items():
        role = "score" if isinstance(column, ScoreSpec) else outcome
        key_name = "ranking" if spec.ranking and outcome == "prediction" else role
        people = dict.fromkeys(State, 0.0)
        for key, tally in table.cells.items():
            people[getattr(key, outcome)] += tally.people
        if column.missing or not people[State.BLANK]:
            continue
        if not people[State.FAVORABLE]:
            if isinstance(column, OutcomeSpec) and column.unfavorable and not column.favorable:
                raise UnsettledError(
                    f"Every value of {quoted(column.column)} is unfavorable or blank. If a blank "
                    "means that the person was spared, pass --missing favorable, or add "
                    f"`missing: favorable` under {role} in the spec.",
                    Answer("A blank is good", ("--missing", "favorable"), is_likely=True),
                )
            continue
        if not people[State.UNFAVORABLE]:
            why = "no other outcome is unfavorable"
        elif outcome == table.outcomes[0] and _blanks_hide_a_failure(table, spec):
            why = "the gate would fail if they were unfavorable"
        else:
            continue
        section = "stages" if spec.stages else key_name
        blank = counted(people[State.BLANK], "person", "people")
        raise UnsettledError(
            f"{quoted(column.column)} is blank for {blank}, and {why}. Say what blank means: add "
            f"`missing: unfavorable` or `missing: exclude` under {section} in the spec, or pass "
            "--missing.",
            *either(
                "--missing", {"unfavorable": "A blank is a refusal", "exclude": "It is no decision"}
            ),
        )


def _blanks_hide_a_failure(table: CountTable, spec: Spec) -> bool:
    def severity(counts: CountTable) -> tuple[bool, bool]:
        gate = judge_table(counts, gate_rules(spec), spec.gate)
        return gate.status == "failed", not gate.passed

    def refused(key: Key) -> Key:
        if getattr(key, table.outcomes[0]) is not State.BLANK:
            return key
        label = State.UNFAVORABLE if table.outcomes[0] == "label" else key.label
        return Key(key.groups, label, State.UNFAVORABLE)

    return severity(replace(table, cells=table.cells.regrouped(refused))) > severity(table)


def _positive_class_notes(table: CountTable, spec: Spec) -> Iterator[str]:
    """scikit-learn's metrics and our own can take different outcomes as positive."""
    if not (words := table.words.get("label")):
        return
    if named := [name for name in spec.scores if name in _OF_A_CLASS]:
        positive = words.favorable if table.positive_is_favorable else words.unfavorable
        yield f"For {' and '.join(named)}, the positive class is {positive}."
    named = [name for name in spec.metrics if name in RATES and name != "accuracy"]
    if named and not table.positive_is_favorable:
        yield (
            f"{CHECK}For {listing(named)}, positive and selected mean {words.favorable}, which is "
            f"favorable. Fairlearn would take {words.unfavorable}."
        )


def _unlabelled_notes(table: CountTable) -> Iterator[str]:
    if len(table.outcomes) > 1:
        unlabelled = sum(t.people for k, t in table.cells.items() if k.label < 0 <= k.prediction)
        if unlabelled:
            yield (
                f"Decisions with no label ({unlabelled:,.0f}) count toward selection rates, but "
                "not toward error rates."
            )
