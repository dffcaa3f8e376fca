"""The one loop: each question by each attribute, over all rows and in each stratum and period."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from fairaudit.audit.assessment import Assessment
from fairaudit.audit.comparisons import compare, contrast, is_wide
from fairaudit.audit.gaps import Gaps, Pair
from fairaudit.audit.monitoring import PeriodChecks
from fairaudit.audit.pairs import GroupPair
from fairaudit.audit.question import Question
from fairaudit.estimate.rates import Counts
from fairaudit.gate.comparison import Check, Family, restricted
from fairaudit.people.groupings import groupings, without_rare_groups
from fairaudit.people.table import PERIOD, STRATUM
from fairaudit.results.audit import Rule
from fairaudit.spec.model import Spec
from fairaudit.wording import counted, quoted


def assess(questions: Sequence[Question], spec: Spec) -> Assessment:
    """Audit and compare each question. The report's rows and fingerprint are the first one's."""
    first = questions[0].table
    result = Assessment(spec, first.outcomes[0], first, first.rows, [])
    notes, seen = list(first.notes), set()
    for question in questions:
        table = question.table
        split = groupings(table, table.outcomes, spec.gate)
        split = list(map(without_rare_groups, split)) if spec.exclude_small else split
        every = [question.strategy(question, grouping) for grouping in split]
        gated = [gaps for gaps in every if gaps.grouping.outcome == result.outcome]
        result.gaps += gated
        for gaps, checks in zip(gated, compare(gated), strict=True):
            result.checks += [*checks, *gaps.further_checks(spec)]
            _add_slices(result, gaps, spec)
        for gaps in every:
            key = gaps.grouping.outcome, gaps.grouping.words.name, gaps.grouping.names
            if key not in seen:  # Several decisions may share one label.
                seen.add(key)
                result.audits.append(gaps.audit(spec))
        notes += [*table.notes, *(note for gaps in gated for note in gaps.notes)]
        if table.rows != first.rows and table.columns:
            used = counted(table.rows.used, "row")
            notes.append(f"For {quoted(table.words[result.outcome].name)}, {used} could be used.")
    result.notes += dict.fromkeys(notes)
    return result


def _add_slices(result: Assessment, whole: Gaps, spec: Spec) -> None:
    periods = whole.within(PERIOD) if spec.by else {}
    for (name, gaps), checks in zip(periods.items(), compare([*periods.values()]), strict=True):
        result.period_checks.setdefault(name, PeriodChecks()).add(gaps.grouping.people, checks)
    if whole.grouping.is_intersection:
        return
    if spec.strata:
        result.checks += _strata_checks(whole, spec.strata)
        result.stratified += whole.stratified()
    if periods:
        result.trends += whole.trends(spec)


def _strata_checks(whole: Gaps, columns: Sequence[str]) -> Iterator[Check]:
    """Each pair's common gap, a count of the strata's tests, and their gaps that could fail."""
    strata, title = whole.within(STRATUM), " & ".join(columns)
    is_gated = whole.question.gates_strata and len(strata) > 1  # A lone stratum is the whole.
    rules = [rule for rule in whole.question.rules if is_gated and whole.unpaired(rule) is None]
    tests = {rule: _tests(strata, rule) for rule in rules}
    wide: dict[Gaps, list[tuple[Rule, GroupPair[Counts]]]] = {}

    def wanted(gaps: Gaps) -> list[Pair]:
        wide[gaps] = [(r, pair) for r in rules for pair in _wide_pairs(gaps, r, tests[r])]
        return [*gaps.reported_pairs(), *(pair[:2] for _, pair in wide[gaps])]

    type(whole).prepare([*strata.values()], wanted)
    for rule in rules:
        yield from restricted(whole.common(rule, columns), "strata", title, f"each {title}")
        for family, count in tests[rule].items():
            yield whole.contrast(rule)._replace(family=family, tests=count, scope="stratum")
    for name, gaps in strata.items():
        records = (
            contrast(gaps.under(rule), rule, pair._replace(tests=0)) for rule, pair in wide[gaps]
        )
        yield from restricted(records, "stratum", title, name)


def _tests(strata: dict[str, Gaps], rule: Rule) -> dict[Family, float]:
    """How many pairs the strata compare under a rule."""
    tests: dict[Family, float] = defaultdict(float)
    for gaps in (gaps.under(rule) for gaps in strata.values() if not gaps.obstacle(rule)):
        for pair in gaps.lineup(rule).pairs(rivals=lambda _: ()):
            if pair.group is pair.reference or gaps.is_testable(rule, *pair[:2]):
                tests[pair.family] += pair.tests
    return tests


def _wide_pairs(gaps: Gaps, rule: Rule, tests: dict[Family, float]) -> list[GroupPair[Counts]]:
    """There may be thousands of strata, and few of them can hold a sure gap."""
    if gaps.obstacle(rule) or not (screen := (gaps := gaps.under(rule)).screen(rule, tests)):
        return []
    return [pair for pair in gaps.pairs(rule, screen) if is_wide(gaps, rule, pair)]
