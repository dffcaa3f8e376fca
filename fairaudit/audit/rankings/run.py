"""Audits of rankings: a yes/no audit for each top k, and one of exposure."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from itertools import filterfalse, product

from msgspec import structs

from fairaudit.audit.assessment import Assessment
from fairaudit.audit.rankings.exposure import ExposureAudit
from fairaudit.audit.rankings.list_lengths import ListLengths
from fairaudit.audit.yes_no.rarity import allow_for_rarity
from fairaudit.audit.yes_no.rate_checks import rate_checks
from fairaudit.audit.yes_no.rates import impact_ratio
from fairaudit.audit.yes_no.run import assess_tables
from fairaudit.audit.yes_no.slices import Parts, parts_of
from fairaudit.audit.yes_no.strata_checks import strata_checks
from fairaudit.decision.engine import every_rule, gate_rules
from fairaudit.errors import InputError
from fairaudit.estimate.catalog import ADJUSTED_RATIO, EXPOSURE_RATIO, RANKING_RULES, SCREENS
from fairaudit.estimate.counts import NOBODY, Clusters, CrossProduct, Tally
from fairaudit.estimate.ranking import ClusterSums, RankedTally, TopPlaces
from fairaudit.gate.comparison import Check, GroupComparison, restricted
from fairaudit.io.source import Source
from fairaudit.people.cells.slices import natural_order, refuse_too_many_slices
from fairaudit.people.groupings import MAJOR_PERCENT, Grouping, groupings
from fairaudit.people.rankings import GainSums, RankedCell, RankedLists, RankSums
from fairaudit.people.roles import RoleMapping
from fairaudit.people.table import Cells, CountTable, Key, OutcomeWords, State
from fairaudit.results.audit import Group, Outcome, Rule, Unjudged
from fairaudit.spec.model import OutcomeSpec, RankingSpec, Spec
from fairaudit.values import name_key, name_words
from fairaudit.wording import CHECK, counted, listing, quoted

_POSITION_WORDS = frozenset({"place", "pos", "position", "rank", "ranking", "slot"})
_LIST_WORDS = frozenset("job list qid query req request requisition search session slate".split())
_SIDES = (State.FAVORABLE, State.UNFAVORABLE)


def assess_ranking(source: Source, spec: Spec) -> Assessment:
    """The top k within each query, and exposure and NDKL over whole lists."""
    ranking = spec.ranking
    assert ranking
    _refuse_unsaid_direction(ranking)
    _refuse_pooled_lists(source, ranking)
    roles = RoleMapping(source, spec)
    _refuse_blank_queries(roles, ranking)
    sums = RankedLists(roles).sums()
    tables = {k: _top_table(roles, sums, k) for k in sums.tops}
    first = tables[min(tables)]
    found = replace(assess_tables([*tables.values()], spec), advice="review what orders the lists")
    found.notes.extend(_notes(ranking, sums, spec))
    # The screens are judged again below, where they allow for the lengths of lists.
    for checks in (found.checks, *(period.checks for period in found.periods.values())):
        checks[:] = filterfalse(_is_screen, checks)
    for k, table in tables.items():
        for grouping in groupings(table, ["prediction"], spec.gate):
            _add_top(found, grouping, table, sums, sums.tops[k], spec)
    if not ranking.top:  # The user did not choose these, and in long lists they hold few people.
        allow_for_rarity(found, [*tables.values()], spec)
    rules = [own for own in every_rule(spec) if own.name in RANKING_RULES]
    for grouping in groupings(first, ["prediction"], spec.gate):
        found.audits.append(ExposureAudit(grouping, sums, EXPOSURE_RATIO).audit())
        found.checks.extend(_unmixed_lists(grouping, sums, spec))
        for rule in rules:
            _gate_exposure(found, grouping, sums, rule, spec)
    if not rules and min(sums.tops) >= sums.longest and ranking.missing != "unfavorable":
        reason = "everybody is in the top k. Give a smaller top, or add the exposure_ratio rule"
        name = next(iter(spec.protected))
        found.checks.append(Unjudged(every_rule(spec)[0].name, name, None, reason, blocking=True))
    if any(ADJUSTED_RATIO in group.metrics for own in found.audits for group in own.groups):
        found.notes.append(
            f"{CHECK}Some groups are in longer lists than others, where any order reaches the top "
            "less often. The gate judges the adjusted ratio, which allows for that."
        )
    return found


def _is_screen(check: Check) -> bool:
    return isinstance(check, GroupComparison) and check.rule.name in SCREENS


def _add_top(
    found: Assessment,
    grouping: Grouping,
    table: CountTable,
    sums: RankSums,
    top: GainSums,
    spec: Spec,
) -> None:
    """Judge one top k as in lists of equal length: as a whole, by period and by stratum."""
    screens = [rule for rule in gate_rules(spec) if rule.name in SCREENS]

    def adjusted_parts(slices: dict[str, Cells]) -> Parts:
        parts = parts_of(grouping, table, slices).items()
        return {name: ListLengths(part, sums, top).adjusted_grouping() for name, part in parts}

    adjusted = ListLengths(grouping, sums, top).adjusted_grouping()
    found.checks.extend(filter(_is_screen, rate_checks(adjusted, screens, labelled=False)))
    for name, part in adjusted_parts(table.periods).items():
        found.periods[name].checks.extend(filter(_is_screen, rate_checks(part, screens, False)))
    if not grouping.is_intersection:
        within = strata_checks(adjusted, adjusted_parts(table.strata), screens, False, spec.strata)
        found.checks.extend(filter(_is_screen, within))
    for place, audit in enumerate(found.audits):
        about = audit.outcome, audit.name, audit.attribute
        if about == ("prediction", grouping.words.name, grouping.name):
            groups = audit.groups if adjusted is grouping else _with_ratios(audit.groups, adjusted)
            found.audits[place] = structs.replace(audit, kind="top", groups=groups)


def _with_ratios(groups: list[Group], adjusted: Grouping) -> list[Group]:
    """The groups, with the ratio that the gate judged."""
    reference = adjusted.gate_reference
    ratios = {own.name: {ADJUSTED_RATIO: impact_ratio(own, reference)} for own in adjusted.groups}
    return [structs.replace(own, metrics=own.metrics | ratios.get(own.name, {})) for own in groups]


def _gate_exposure(
    found: Assessment, grouping: Grouping, sums: RankSums, rule: Rule, spec: Spec
) -> None:
    table = found.table
    found.checks.extend(ExposureAudit(grouping, sums, rule.name).checks(rule))
    for name, part in parts_of(grouping, table, table.periods).items():
        found.periods[name].checks.extend(ExposureAudit(part, sums, rule.name).checks(rule))
    if len(table.strata) > 1 and not grouping.is_intersection:
        for name, part in parts_of(grouping, table, table.strata).items():
            opening = f"In {' & '.join(spec.strata)} {quoted(name)}"
            checks = ExposureAudit(part, sums, rule.name).checks(rule)
            found.checks.extend(restricted(checks, "stratum", name, opening))


def _unmixed_lists(grouping: Grouping, sums: RankSums, spec: Spec) -> Iterator[Unjudged]:
    """A ranker can only be judged on lists in which groups meet."""
    if grouping.is_intersection or len(grouping.groups) < 2:
        return
    [place] = grouping.places
    for cell, partners in sums.exposure.by_query.items():
        if any(0 <= cell.groups[place] < other.groups[place] for other in partners):
            return
    reason = "no list holds people of two groups. Check that within names the query"
    yield Unjudged(every_rule(spec)[0].name, grouping.name, None, reason, blocking=True)


def _refuse_unsaid_direction(ranking: RankingSpec) -> None:
    if not ranking.higher_is:
        raise InputError(
            f"Which end of {quoted(ranking.column)} is the top of the list? For a score, where the "
            "highest comes first, pass --higher-is favorable. For a position, where 1 comes first, "
            "pass --higher-is unfavorable. The spec's key is ranking.higher_is."
        )


def _refuse_pooled_lists(source: Source, ranking: RankingSpec) -> None:
    """Read as one list, the first places of many lists would tie, and hide who holds them."""
    if ranking.within or _POSITION_WORDS.isdisjoint(name_words(ranking.column)):
        return
    others = [name for name in source.names if name_key(name) != name_key(ranking.column)]
    if not (lists := [name for name in others if _LIST_WORDS & set(name_words(name))]):
        return
    place = source.column(ranking.column).as_text()
    [(rows, places)] = source.rows(f"SELECT count({place}), count(DISTINCT {place}) FROM people")
    if rows >= 2 * places > 0:
        raise InputError(
            f"{quoted(ranking.column)} has {counted(places, 'position')} for {rows:,} rows, so the "
            "file holds several lists. Name the column that tells them apart, as in --within "
            f"{quoted(lists[0])}. The spec's key is ranking.within."
        )


def _refuse_blank_queries(roles: RoleMapping, ranking: RankingSpec) -> None:
    rows = roles.rows("score")
    if (blank := rows.left_out.get("missing query", 0)) > rows.used:
        raise InputError(
            f"{listing(ranking.within)} is blank on {blank:,} of {rows.read:,} rows. Repeat each "
            "query's name on all its rows."
        )


def _top_table(roles: RoleMapping, sums: RankSums, k: int) -> CountTable:
    """People by group and by whether they are in the top k of their list."""
    spec, ranking, name = roles.spec, roles.spec.ranking, f"top {k}"
    assert ranking
    outcomes: list[Outcome] = ["prediction", "label"] if roles.label else ["prediction"]
    table = CountTable(roles.attributes, outcomes, {}, roles.rows("score"), list(roles.notes))
    table.words["prediction"] = OutcomeWords(name, f"are in the {name}", f"are outside the {name}")
    table.columns["prediction"] = OutcomeSpec(ranking.column, missing=ranking.missing)
    if roles.label and spec.label:
        table.words["label"], table.columns["label"] = roles.label.words, spec.label
    everyone = list(sums.everyone)
    table.cells.update(_tallies(everyone, sums, sums.tops[k]))
    slicings: list[tuple[dict[str, Cells], Callable[[RankedCell], str]]] = []
    if spec.strata:
        slicings.append((table.strata, lambda cell: cell.stratum))
    if spec.by:
        slicings.append((table.periods, lambda cell: cell.period))
    for slices, name_of in slicings:
        members: dict[str, list[RankedCell]] = {}
        for cell in everyone:
            members.setdefault(name_of(cell), []).append(cell)
        refuse_too_many_slices(roles.fields.strata or roles.fields.every[-1:], len(members))
        for own in sorted(members, key=natural_order):
            slices[own] = _tallies(members[own], sums, sums.tops[k])
    return table


def _tallies(cells: list[RankedCell], sums: RankSums, top: GainSums) -> Cells:
    """The count table's cells, from those of the ranking."""
    placed = [cell for cell in cells if cell.has_place]
    places = TopPlaces(
        ClusterSums(top.by_query),
        {cell: (top.gained[cell].weight, sums.everyone[cell].weight) for cell in placed},
        _rivals(placed, sums),
        {cell: (cell.groups, cell.label) for cell in placed},
    )
    persons = _person_products(cells, top) if top.by_person else None
    tallies: Cells = {}
    for cell in cells:
        whole, inside = sums.everyone[cell], top.gained[cell]
        outside = [max(a - b, 0.0) for a, b in zip(whole, inside, strict=True)]
        for side, (people, weight, squared) in zip(_SIDES, (inside, outside), strict=True):
            key = _key(cell, side)
            clusters = Clusters(frozenset([key]), persons) if persons else None
            tally = Tally(people, weight, squared, clusters)
            if cell.has_place:
                own, none = frozenset([cell]), frozenset[RankedCell]()
                ins, outs = (own, none) if side is State.FAVORABLE else (none, own)
                tally = RankedTally(
                    people, weight, squared, clusters, inside=ins, outside=outs, table=places
                )
            tallies[key] = tallies.get(key, NOBODY) + tally
    return tallies


def _key(cell: RankedCell, side: State) -> Key:
    return Key(cell.groups, cell.label, side if cell.has_place else State.BLANK)


def _rivals(cells: list[RankedCell], sums: RankSums) -> list[frozenset[Hashable]]:
    """Everyone's cells, and those of each group with a tenth of the people."""
    by_group: dict[tuple[int, int], list[RankedCell]] = {}
    for cell in cells:
        for group in enumerate(cell.groups):
            by_group.setdefault(group, []).append(cell)

    def people(own: list[RankedCell]) -> float:
        return sum(sums.everyone[cell].people for cell in own)

    least = MAJOR_PERCENT * people(cells) / 100
    return [frozenset(own) for own in (cells, *by_group.values()) if people(own) >= least]


def _person_products(
    cells: list[RankedCell], top: GainSums
) -> dict[Hashable, dict[Hashable, CrossProduct]]:
    """Cross-products by person between the count table's cells, as `Clusters` needs them."""
    among = set(cells)
    products: dict[Hashable, dict[Hashable, CrossProduct]] = {}
    for cell in cells:
        for other, own in top.by_person[cell].items():
            if other not in among:
                continue
            in_out = own.gain_by_weight - own.gains
            out_in = top.by_person[other][cell].gain_by_weight - own.gains
            weights = own.gains, in_out, out_in, own.weights - own.gains - in_out - out_in
            for (ours, theirs), weight in zip(product(_SIDES, _SIDES), weights, strict=True):
                row, key = products.setdefault(_key(cell, ours), {}), _key(other, theirs)
                earlier = row.get(key, CrossProduct(0, 0))
                # Shares are only ever summed over both sides, so any split of them will do.
                row[key] = CrossProduct(earlier.weight + weight, earlier.share + own.shares / 4)
    return products


def _notes(ranking: RankingSpec, sums: RankSums, spec: Spec) -> Iterator[str]:
    first = "highest" if ranking.higher_is == "favorable" else "lowest"
    within = f", one for each {listing(ranking.within)}" if ranking.within else ""
    yield (
        f"Ranked by {quoted(ranking.column)}, {first} first, in "
        f"{counted(sums.queries, 'list')}{within}. Tied rows share their places."
    )
    if spec.keep or spec.drop:
        yield "Places are counted among the rows that keep and drop leave."
    if spec.weight:
        yield f"Rates and exposure are weighted by {quoted(spec.weight)}; places are not."
    if first == "highest" and _POSITION_WORDS.issuperset(name_words(ranking.column)):
        yield (
            f"{CHECK}The highest {quoted(ranking.column)} is taken as the top of the list. If 1 is "
            "the top, pass --higher-is unfavorable."
        )
    if whole := [f"top {k}" for k in sums.tops if k >= sums.longest]:
        yield f"No list has over {sums.longest:,} rows, so all are in {listing(whole)}."
