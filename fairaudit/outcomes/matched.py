"""Matched studies: any outcome compared within pairs, and whether there was an answer at all."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from fairaudit.audit.amounts.gaps import AmountGaps
from fairaudit.audit.assessment import Assessment
from fairaudit.audit.matched import MatchedGaps
from fairaudit.audit.question import Amount, Question
from fairaudit.audit.scopes import assess
from fairaudit.decision.engine import every_rule
from fairaudit.errors import InputError
from fairaudit.estimate.catalog import PARITY_DIFFERENCE
from fairaudit.estimate.matched import FEWEST
from fairaudit.gate.judge import judge
from fairaudit.outcomes.amount import AmountReading
from fairaudit.outcomes.extremes import extreme_doubts
from fairaudit.people.groupings import groupings
from fairaudit.people.levels import LevelMapping
from fairaudit.people.roles import RoleMapping
from fairaudit.people.summing import value_sums
from fairaudit.people.table import CountTable, OutcomeWords
from fairaudit.results.audit import Outcome, Rows, Rule, Unjudged
from fairaudit.spec.model import Spec
from fairaudit.values import PROBE_KEYS, PROBE_NUMBER, name_key
from fairaudit.wording import CHECK, counted, quoted

MAX_GROUPS = 200  # Every two of them have sums of their own.


def assess_matched(each: list[RoleMapping]) -> Assessment:
    """`each` has one reading of the file, or one for each of several amounts."""
    spec = each[0].spec
    if (groups := len(set(map(each[0].groups_of, each[0].cells)))) > MAX_GROUPS:
        raise InputError(
            f"The protected columns form {groups:,} groups, and with pair the limit is "
            f"{MAX_GROUPS}. Name the groups under protected, and the names under person."
        )
    _refuse_lost_probes(each[0])
    readings = [AmountReading(roles) for roles in each if spec.amount]
    plain = [reading.question(reading.people) for reading in readings]
    asked = [
        _matched(question._replace(value=reading.fitted), spec)
        for question, reading in zip(plain, readings, strict=True)
    ] or [_matched(question, spec) for question in _decisions(each[0])]
    # Every cut of one column lacks the same rows.
    answered = list(
        filter(None, (_answered(one, spec) for one in asked[: 1 if spec.levels else None]))
    )
    if spec.amount:
        first, *beside = (roles.spec.amount or spec.amount for roles in each)
        spec = structs.replace(spec, amount=structs.replace(first, beside=beside))
    result = assess([*asked, *answered], spec)
    result.rows = answered[0].table.rows if answered else result.rows
    result.advice = "find what reads the name, or keep names from whatever decides"
    result.checks += _without_verdict(result, asked, spec)
    _without_repeats(result, {one.table.words[result.outcome].name for one in answered})
    for reading, question in zip(readings, plain, strict=True):
        split = groupings(question.table, ["amount"], spec.gate, intersections=False)
        result.doubts += extreme_doubts([AmountGaps(question, one) for one in split], reading)
    return result


def _refuse_lost_probes(roles: RoleMapping) -> None:
    """Whoever ran the probes may have deleted those that were refused."""
    source = roles.fields.source
    if all(map(source.has_column, (*PROBE_KEYS, PROBE_NUMBER))):
        number = roles.fields.numbers.sql(source.column(PROBE_NUMBER))
        [(lost,)] = source.rows(f"SELECT max({number}) - count(DISTINCT {number}) FROM people")
        if lost and lost > 0:
            raise InputError(
                f"By its column {PROBE_NUMBER}, {source.name} lacks {counted(lost, 'probe')}. "
                "Audit the file that probe wrote, and add the answers with --join FILE --join-id "
                f"{PROBE_NUMBER}. Those with none then count as unanswered."
            )


def _decisions(roles: RoleMapping) -> Iterator[Question]:
    if isinstance(roles, LevelMapping):
        tables = list(roles.count_tables())
    else:
        tables = [
            (outcome, roles.count_table(None if outcome is roles.label else outcome, None, False))
            for outcome in roles.predictions or filter(None, [roles.label])
        ]
    for outcome, table in tables:
        yield Question(table, [], MatchedGaps, roles.answers.people, roles.answers.value(outcome))


def _matched(question: Question, spec: Spec) -> Question:
    """With the sums of its value. A study has one outcome, so a label is read as the decision."""
    assert question.people
    old, outcome = question.table, _outcome(spec)
    words = old.words[old.outcomes[0]]
    if not (sums := value_sums(question.people, question.value)):
        raise InputError(f"{quoted(words.name)} holds no answer that can be read. Name another.")
    table = CountTable(
        old.attributes, [outcome], sums[()], old.rows, old.notes, words={outcome: words}
    )
    return question._replace(table=table, rules=every_rule(spec), strategy=MatchedGaps)


def _outcome(spec: Spec) -> Outcome:
    return "amount" if spec.amount else "prediction"


def _answered(question: Question, spec: Spec) -> Question | None:
    """Whether each row has an answer, if some have none. A refusal is treatment too."""
    assert question.people
    table, value = question.table, f"({question.value} IS NOT NULL)::INT"
    kinds = (
        f"{why} {role}"
        for why in ("missing", "unlisted")
        for role in ("amount", "prediction", "label")
    )
    left_out = dict(table.rows.left_out)
    if not (blank := sum(left_out.pop(kind, 0) for kind in kinds)):
        return None
    name = table.words[_outcome(spec)].name
    note = (
        f"{CHECK}{quoted(name)} has no answer that can be read on {counted(blank, 'row')}. Who "
        "gets an answer is judged too."
    )
    where = "" if name_key(name) == "answer" else f" in {name}"
    words = OutcomeWords(f"{name} given", f"readable answers{where}", f"no answer{where}")
    answers = replace(
        table,
        cells=value_sums(question.people, value)[()],
        rows=Rows(table.rows.read, table.rows.used + blank, left_out),
        notes=[note],
        words={_outcome(spec): words},
    )
    rules = [Rule(PARITY_DIFFERENCE, 0.0, question.rules[0].evidence)]
    return Question(answers, rules, MatchedGaps, question.people, value, Amount(), "answered")


def _without_verdict(result: Assessment, asked: list[Question], spec: Spec) -> Iterator[Unjudged]:
    """What would let a study pass that has shown nothing."""
    firsts = [next(gaps for gaps in result.gaps if gaps.question is one) for one in asked]
    rule, alike = asked[0].rules[0].name, list(map(_is_constant, asked))
    for gaps, is_constant in zip(firsts, alike, strict=True):
        assert isinstance(gaps, MatchedGaps)
        rows, name = gaps.question.table.rows, quoted(gaps.grouping.words.name)
        if 2 * rows.used < result.rows.used:
            why = f"most rows have no answer in {name}. Ask for a bare number or choice"
            yield gaps.unjudged(rule, f"{why}, or say what a blank means with --missing")
        elif is_constant and (all(alike) or not spec.levels):
            why = f"every case has the same answer in {name}, so there is nothing to compare"
            yield gaps.unjudged(rule, f"{why}. Use both strong and weak cases")
        elif round(gaps.fit.pairs) < FEWEST:
            why = f"under {FEWEST} cases say little about any others"
            yield gaps.unjudged(rule, why, excused=True)


def _is_constant(question: Question) -> bool:
    assert question.people
    value, people = question.value, question.people
    [(is_constant,)] = people.source.rows(
        f"SELECT min({value}) = max({value}) FROM {people.relation}"
    )
    return bool(is_constant)


def _without_repeats(result: Assessment, refusals: set[str]) -> None:
    """Drop what a failure over all cases already says.

    That is a gap on some of those cases, and that a refused group has no answers to compare.
    """
    gate = judge(result.checks, every_rule(result.spec), result.outcome)
    failing = {(gap.audit, gap.attribute, gap.group) for gap in gate.violations if not gap.within}
    is_refused = any(gap.audit in refusals for gap in gate.violations)
    result.checks = [
        structs.replace(check, blocking=False)
        if isinstance(check, Unjudged) and is_refused and check.audit not in refusals
        else check
        for check in result.checks
        if isinstance(check, Unjudged)
        or check.scope != "strata"
        or (check.audit, check.attribute, check.group) not in failing
    ]
