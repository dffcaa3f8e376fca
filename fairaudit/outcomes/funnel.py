"""Audits of a funnel: every step among those who reached it, and the bottom line."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from msgspec import structs

from fairaudit.audit.assessment import Assessment
from fairaudit.decision.engine import every_rule
from fairaudit.estimate.sums import NOBODY, Tally
from fairaudit.gate.comparison import Check, Contrast
from fairaudit.gate.judge import judge
from fairaudit.people.stages import Move
from fairaudit.outcomes.decision import assess_yes_no, yes_no_question
from fairaudit.people.groupings import UNKNOWN_NAME
from fairaudit.people.roles import RoleMapping, YesNo
from fairaudit.people.stages import FunnelReader, Journey
from fairaudit.people.table import OUTSIDE, UNKNOWN, OutcomeWords, State
from fairaudit.results.audit import Finding, Gate, Rows
from fairaudit.results.funnel import BOTTOM_LINE, Funnel, FunnelGroup, Step, StepCounts
from fairaudit.spec.model import PredictionSpec, Spec
from fairaudit.values import YES
from fairaudit.wording import CHECK, listing, quoted

Journeys = dict[Journey, Tally]
_MOST_NAMED = 3
_UNDECIDED = (Move.PENDING, Move.BLANK)


def assess_funnel(roles: RoleMapping) -> Assessment:
    """Every step and the bottom line, from one scan."""
    reader = FunnelReader(roles)
    rows = _rows(roles, reader)
    questions = [
        yes_no_question(roles, outcome, replace(roles.count_table(outcome), rows=rows))
        for outcome in reader.outcomes()
    ]
    result = assess_yes_no(questions, roles.spec)
    result.notes += reader.notes
    if step := reader.named_step:
        result.decisions = [t for t in result.decisions if t.words["prediction"].name == step]
    funnel = result.funnel = _funnel(roles, reader)
    result.checks = [_placed(check, funnel) for check in result.checks]
    result.headline = partial(_headline, funnel)
    return result


def _placed(check: Check, funnel: Funnel) -> Check:
    """The earliest harm leads the verdict. Few reach a late step, which so blocks no verdict."""
    names = [*(step.name for step in funnel.steps), BOTTOM_LINE]
    place = names.index(check.audit)
    if isinstance(check, Contrast):
        return check._replace(precedence=place)
    if place == 0:
        return check
    blocks = check.audit == BOTTOM_LINE and funnel.steps[-1].everyone.passed > 0
    reason = f"at {_called(check.audit, funnel)}, {check.reason.partition('. Check ')[0]}"
    return structs.replace(check, blocking=check.blocking and blocks, reason=reason)


def _called(name: str, funnel: Funnel) -> str:
    titles = {step.name: f"the step {quoted(step.title)}" for step in funnel.steps}
    return titles.get(name, "the bottom line")


def _headline(funnel: Funnel, gate: Gate) -> str:
    """Which steps do the harm, and to whom."""
    if gate.status not in ("failed", "inconclusive"):
        return ""
    findings = gate.violations or [own for own in gate.within_chance if own.inconclusive]
    names = [name for step in funnel.steps if (name := step.name) in {f.audit for f in findings}]
    places = [
        f"at {_called(name, funnel)} for {_harmed(f for f in findings if f.audit == name)}"
        for name in names
    ]
    verb = "fails" if gate.violations else "is in doubt"
    if not places:
        return f"The funnel {verb} at the bottom line, where the gaps of its steps add up."
    opening = f"The funnel {verb} {', and '.join(places)}."
    if len(funnel.steps) == 1:
        return opening
    if BOTTOM_LINE in {own.audit for own in findings}:
        return f"{opening} The bottom line {verb} too."
    harmed = {(own.attribute, own.group) for own in findings}
    doubts = [own for own in gate.within_chance if own.inconclusive and own.audit == BOTTOM_LINE]
    if any((own.attribute, own.group) in harmed for own in doubts):
        return f"{opening} The bottom line is in doubt."
    return f"{opening} The bottom line alone would not show it."


def _harmed(findings: Iterable[Finding]) -> str:
    groups = list(dict.fromkeys((own.attribute, own.group) for own in findings))
    single = [pair for pair in groups if " & " not in pair[0]] or groups
    by_attribute: dict[str, list[str]] = defaultdict(list)
    for attribute, group in single:
        by_attribute[attribute].append(group or "as a whole")
    return " and ".join(f"{name} {listing(own, _MOST_NAMED)}" for name, own in by_attribute.items())


def _rows(roles: RoleMapping, reader: FunnelReader) -> Rows:
    """A row is used if any step decided on it."""
    everyone = YesNo(OutcomeWords(""), lambda cell: [(State.FAVORABLE, 1)])
    rows = roles.rows("prediction", everyone)
    left_out = Counter(rows.left_out)
    for cell in roles.cells:
        journey = reader.journey(cell)
        is_inside = set(roles.groups_of(cell)) != {OUTSIDE}
        if is_inside and journey.furthest == 0 and journey.moves[0] is not Move.REJECTED:
            withdrew = journey.moves[0] is Move.WITHDREW
            left_out["withdrew before any decision" if withdrew else "no decision"] += cell.rows
    return Rows(rows.read, rows.read - left_out.total(), dict(sorted(left_out.items())))


def _funnel(roles: RoleMapping, reader: FunnelReader) -> Funnel:
    everyone: Journeys = {}
    by_group: dict[tuple[int, int], Journeys] = defaultdict(dict)
    for cell in roles.cells:
        journey, groups = reader.journey(cell), roles.groups_of(cell)
        tally = Tally(cell.people, cell.weight, cell.weight_squared)
        targets = [by_group[key] for key in enumerate(groups) if key[1] != OUTSIDE]
        for journeys in [*targets, everyone] if targets else []:
            journeys[journey] = journeys.get(journey, NOBODY) + tally
    count = len(reader.names)
    steps = [
        Step(*own)
        for own in zip(reader.names, reader.titles, _counts(everyone, count), strict=True)
    ]
    funnel = Funnel(steps, [])
    for place, attribute in enumerate(roles.attributes):
        for code, name in [*enumerate(attribute.groups), (UNKNOWN, UNKNOWN_NAME)]:
            if journeys := by_group[place, code]:
                counts = list(_counts(journeys, count))
                applicants = round(sum(tally.people for tally in journeys.values()))
                funnel.groups.append(
                    FunnelGroup(attribute.name, name, code != UNKNOWN, applicants, counts)
                )
    return funnel


def _counts(journeys: Journeys, steps: int) -> Iterator[StepCounts]:
    for step in range(steps):
        people: Counter[Move] = Counter()
        for journey, tally in journeys.items():
            people[journey.moves[step]] += round(tally.people)
        yield StepCounts(
            reached=people.total() - people[Move.ABSENT],
            withdrew=people[Move.WITHDREW],
            undecided=sum(people[move] for move in _UNDECIDED),
            passed=people[Move.PASSED],
            rate=_rate([(own.state_at(step), tally) for own, tally in journeys.items()]),
            cumulative_rate=_rate([(own.state_through(step), t) for own, t in journeys.items()]),
        )


def _rate(states: list[tuple[State, Tally]]) -> float | None:
    passed, rejected = (
        sum(tally.weight for state, tally in states if state is side)
        for side in (State.FAVORABLE, State.UNFAVORABLE)
    )
    return passed / (passed + rejected) if passed + rejected else None


def step_as_decision(roles: RoleMapping) -> tuple[Spec, str]:
    """A spec for one step as a plain yes/no decision, on a column added to the source, and a note.

    It is the step that the spec names, or else the one that leads the verdict.
    """
    spec, source = roles.spec, roles.fields.source
    assert spec.stages
    reader = FunnelReader(roles)
    name = reader.named_step
    if name is None:
        gate = judge(assess_funnel(roles).checks, every_rule(spec), "prediction")
        findings = [*gate.violations, *gate.within_chance]
        name = findings[0].audit if findings else reader.outcomes()[-1].words.name
    title = dict(zip(reader.names, reader.titles, strict=True)).get(name, name)
    column = f"passed {title}" if spec.stages.order else f"{title} (step)"
    source.add_column(column, reader.decision_sql(name), "INTEGER")
    own = [field.column.name for field in (*roles.fields.stages, *roles.fields.dispositions)]
    plain = structs.replace(
        spec,
        stages=None,
        prediction=PredictionSpec(column, favorable=[YES], missing="exclude"),
        keep={**spec.keep, column: ">= 0"},
        features=structs.replace(spec.features, exclude=[*spec.features.exclude, *own]),
    )
    note = (
        f"{CHECK}This is about {quoted(title)} in the funnel, among those who got a decision "
        "there. For another step, pass --step NAME."
    )
    return plain, note
