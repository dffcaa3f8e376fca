"""What the audit of every kind of outcome asks of its groups before and beside their gaps."""

from collections.abc import Callable, Iterator

from fairaudit.audit.pairs import Lineup
from fairaudit.estimate.counts import Counts
from fairaudit.gate.comparison import Check, GroupComparison
from fairaudit.gate.rules import UNKNOWN_RULE
from fairaudit.people.groupings import SMALL_PERCENT, SMALL_ROWS, Grouping
from fairaudit.results.audit import Estimate, Rule, Unjudged
from fairaudit.wording import listing, percent

# Fewer people of unknown group than this share can hardly turn a gap around.
_UNKNOWN_THAT_MATTER = 0.1


def lineup(grouping: Grouping, best_major: Counts, is_screen: bool) -> Lineup[Counts]:
    """A screen uses the privileged group only if the gate says so; other rules always do."""
    named = None if is_screen and not grouping.gate_on_privileged else grouping.usable_privileged
    return Lineup(
        grouping.included,
        grouping.majors,
        named or best_major,
        is_named=named is not None,
        is_intersection=grouping.is_intersection,
        pools=list(grouping.pools),
        minors_meet_all=not grouping.to_the_letter,
    )


def obstacle(grouping: Grouping) -> str | None:
    """Why no rule can be applied to these groups."""
    if len(grouping.groups) < 2:
        found = f"only {listing(g.name for g in grouping.groups)}" if grouping.groups else "none"
        return (
            f"it needs two groups with outcomes, and there is {found}. Check the column and its "
            "listed values"
        )
    if not grouping.majors:
        return (
            f"no group is large enough to be the reference (each is under {SMALL_ROWS} rows and "
            f"under {SMALL_PERCENT}% of rows). Is it an id? If it is a quantity, give it bins"
        )
    return None


def unknown_checks(
    grouping: Grouping, compare: Callable[[], tuple[str, bool]], only_they: str = ""
) -> Iterator[Check]:
    """People of unknown group are not gated, so they must not be where the harm is.

    `compare` says how they fare beside the others, and whether that is far worse. `only_they`
    names an outcome that nobody else has.
    """
    unknown, gate = grouping.unknown, grouping.gate
    if not unknown or not grouping.groups:
        return
    share = unknown.people / grouping.people
    opening = f"{grouping.name} is unknown for {percent(share)} of people"
    if share > gate.max_unknown:
        advice = "Fill it in, or check the join; gate.max_unknown allows a larger share"
        yield unjudged(grouping, UNKNOWN_RULE, f"{opening}. {advice}")
    elif only_they:
        yield unjudged(grouping, UNKNOWN_RULE, f"{opening}, and only they {only_they}. Fill it in")
    else:
        harm, far_worse = compare()
        among = f"For {percent(share)} of people {grouping.name} is unknown"
        yield GroupComparison(
            Rule(UNKNOWN_RULE, _UNKNOWN_THAT_MATTER, gate.evidence),
            grouping.words.name,
            grouping.name,
            group=unknown.name,
            reference=None,
            value=share if far_worse else 0.0,
            estimate=Estimate(share, None, None),
            harm=f"{among}, and {harm}",
            family="unknown",
            detail=f"{among}; they are not gated.",
        )


def unjudged(
    grouping: Grouping, rule: str, reason: str, group: Counts | None = None, excused: bool = False
) -> Unjudged:
    """A check that could not be made. Only on a single attribute does it block a verdict."""
    blocking = not (excused or grouping.is_intersection)
    name = group.name if group else None
    return Unjudged(rule, grouping.name, name, reason, blocking, grouping.words.name)
