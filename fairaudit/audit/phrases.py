"""A gap in rates, said in the outcome's own words."""

from fairaudit.estimate.catalog import ADVERSE_RATIO, FOUR_FIFTHS, PairMetric
from fairaudit.estimate.rates import Counts
from fairaudit.people.groupings import Grouping
from fairaudit.results.audit import Rule
from fairaudit.wording import percent, quoted, spoken


def describe_gap(
    grouping: Grouping, rule: Rule, metric: PairMetric, group: Counts, reference: Counts
) -> tuple[str, str]:
    """Who is harmed and by how much, and the opening of the sentence on the rule's value."""
    if metric.needs_labels:
        rates = " and ".join(
            f"a {spoken(name)} of {percent(group.rate(name).value)} against "
            f"{percent(reference.rate(name).value)}"
            for name in metric.rates
        )
        return (
            f"Beside those {who(grouping, reference)}, people {who(grouping, group)} have {rates}",
            "",
        )
    lower, higher = sorted((group, reference), key=lambda counts: counts.exact_selection_rate)
    low, high = float(lower.exact_selection_rate), float(higher.exact_selection_rate)
    adverse = rule.name == ADVERSE_RATIO or grouping.unfavorable_is_rare
    names = f"People {who(grouping, lower)}", f"those {who(grouping, higher)}"
    harm = rates_apart(grouping, *names, low, high, adverse)
    if rule.name != FOUR_FIFTHS:
        return harm, ""
    if adverse and high:
        less = percent(1 - low / high)
        return harm, f"They {grouping.words.favorable} {less} less often, and that ratio"
    return harm, "The ratio"


def rates_apart(
    grouping: Grouping, ours: str, theirs: str, low: float, high: float, adverse: bool = False
) -> str:
    """'<ours> are laid off 4.0 times as often as <theirs> (20.0% against 5.0%)'."""
    words = grouping.words
    if adverse and high < 1:
        times = (1 - low) / (1 - high)
        much = f"{times:,.1f} times as often as"
        if times < 1.5:
            much = f"{percent(times - 1)} more often than"
        return (
            f"{ours} {words.unfavorable} {much} {theirs} "
            f"({percent(1 - low)} against {percent(1 - high)})"
        )
    if adverse:
        return f"{ours} {words.unfavorable} {percent(1 - low)} of the time, and {theirs} never"
    less = percent(1 - low / high if high else 0)
    return (
        f"{ours} {words.favorable} {less} less often than {theirs} "
        f"({percent(low)} against {percent(high)})"
    )


def who(grouping: Grouping, group: Counts) -> str:
    """'with age <= 25', or 'with race 'Black' and sex 'F''."""
    if group in grouping.pools:
        return f"in {group.name} of {grouping.name}"
    parts = zip(grouping.attributes, grouping.key_of[group], strict=True)
    values = [(attribute.name, attribute.groups[index]) for attribute, index in parts]
    return "with " + " and ".join(f"{n} {v if v[0] in '<>=!' else quoted(v)}" for n, v in values)
