"""The rows behind yes/no count tables, for what the scan's cells cannot give: persons and fits."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from msgspec import structs

from fairaudit.estimate.rates import Counts
from fairaudit.estimate.sums import PERSON, regrouped_units
from fairaudit.io.sql import constant
from fairaudit.people.people import lookup, read_people
from fairaudit.people.scan import Scanned
from fairaudit.people.summing import unit_products
from fairaudit.people.table import Cells, CountTable, Key, Scope, ScoreCells, State
from fairaudit.wording import counted

if TYPE_CHECKING:
    from fairaudit.people.roles import RoleMapping, YesNo


class Answers:
    """People with an `answer`: a code for all that any of the spec's decisions depends on."""

    def __init__(self, roles: "RoleMapping") -> None:
        self._roles, fields = roles, roles.fields
        others = (*fields.protected, fields.weight, fields.count, *fields.strata, fields.by)
        deciding = {n: f for n, f in enumerate(fields.every) if not any(f is o for o in others)}
        # Near a fixed capacity's cutoff the scan keeps exact scores. Only their side matters here.
        score, by_rank = fields.score, roles.spec.score and roles.spec.score.by_rank
        is_near = score and by_rank and roles.decisions and len(score.cuts or []) == 2
        cutoff = roles.decisions.cutoff.threshold if is_near and roles.decisions else None

        def answer(cell: Scanned) -> tuple[Any, ...]:
            keys = tuple("" if cell.keys[n] is None else cell.keys[n] for n in deciding)
            if cutoff is None:
                return keys
            exact = cutoff if cell.exact_score is None else cell.exact_score
            return *keys, (exact > cutoff) - (exact < cutoff)

        codes: dict[tuple[Any, ...], int] = {}
        self._cells = {
            (*roles.groups_of(cell), codes.setdefault(answer(cell), len(codes))): cell
            for cell, *_ in roles.scan.alike
        }
        keys, _ = lookup(list(deciding.values()), {})
        if score and cutoff is not None:
            side = f"sign({score.number} - {constant(cutoff)})"
            keys = [*keys, f"(CASE WHEN {score.key} = 2 THEN {side} ELSE 0 END)::INT"]
        self.people = read_people(roles, {}, {"answer": (keys, codes)})

    def value(self, outcome: "YesNo") -> str:
        """SQL for a row's share of the favorable outcome, which is NULL if it has no outcome."""
        answers = defaultdict(set)
        for (*_, code), cell in self._cells.items():
            if min(shares := dict(outcome.shares(cell))) >= 0:
                answers[float(shares.get(State.FAVORABLE, 0))].add(code)
        cases = (
            f"WHEN answer IN ({', '.join(map(str, sorted(codes)))}) THEN {constant(share)}"
            for share, codes in answers.items()
        )
        return f"(CASE {' '.join(cases)} END)" if answers else "(NULL::DOUBLE)"

    def with_persons(
        self, table: CountTable, keys_of: Callable[[Scanned], list[tuple[Key, float]]]
    ) -> CountTable:
        """The table with each person's rows as a unit. `keys_of` says where a cell is counted."""
        people, moves = self.people, {key: keys_of(cell) for key, cell in self._cells.items()}

        def clustered(scope: Scope, parts: Mapping[str, Cells]) -> dict[str, Cells]:
            keys = [*people.groups, "answer"]
            products = people.once(scope, lambda: unit_products(people, [None], scope, keys))
            return {
                name: cells.with_units(regrouped_units(products[(name,)[: len(scope)]][0], moves))
                for name, cells in parts.items()
            }

        cells = clustered((), {"": table.cells})[""]
        if not cells.units:
            return table
        by_groups = _merged(cells, lambda key: key.groups) if table.scores else {}
        return replace(
            table,
            cells=cells,
            notes=[*table.notes, *persons_note(cells)],
            scores=_discounted(table.scores, by_groups),
            labelled_scores=_discounted(table.labelled_scores, by_groups),
            slices={kind: clustered((kind,), parts) for kind, parts in table.slices.items()},
        )


def persons_note(cells: Cells) -> list[str]:
    """How many people there are, if some have several rows."""
    if PERSON not in cells.units:
        return []
    persons = _merged(cells, lambda _: ())[()].people
    return [f"The rows belong to {counted(persons, 'person', 'people')}."]


def _merged(cells: Cells, group_of: Callable[[Key], Any]) -> dict[Any, Counts]:
    """Each group's people, whatever their outcome."""
    sums = cells.regrouped(lambda key: (group_of(key), (None, True)))
    return {cell[0]: Counts.recorded("", sums, [cell]) for cell in sums}


def _discounted(scores: ScoreCells, by_groups: Mapping[Any, Counts]) -> ScoreCells:
    """Score statistics count a person's rows as one observation, which is the cautious end."""
    discounted = {}
    for (groups, bucket), scored in scores.items():
        effect = by_groups[groups].clustering_effect
        everyone, favorable = (
            structs.replace(tally, weight_squared=tally.weight_squared * effect)
            for tally in (scored.everyone, scored.favorable)
        )
        discounted[groups, bucket] = structs.replace(scored, everyone=everyone, favorable=favorable)
    return discounted
