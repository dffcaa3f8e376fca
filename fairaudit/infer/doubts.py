"""Readings of the data that the spec leaves open. A pass must hold under each of them."""

from collections.abc import Iterator
from statistics import median
from typing import Any, NamedTuple

from msgspec import structs

from fairaudit.audit.assessment import Doubt
from fairaudit.errors import Answer
from fairaudit.infer.columns import COUNT_NAMES, unused_weights
from fairaudit.infer.groups import alike_groups, maybe_unknown
from fairaudit.infer.stages import undecided_values
from fairaudit.io.source import Source
from fairaudit.people.table import Attribute, CountTable
from fairaudit.spec.flags import for_values
from fairaudit.spec.model import AGE_EDGE, Spec
from fairaudit.values import OUR_DECISION, is_age, name_key
from fairaudit.wording import listing, quoted

# No protected attribute has so many categories that people would write them as bare numbers.
_MANY_NUMERIC_GROUPS = 20


class Guessed(NamedTuple):
    """Which roles a run with no spec took from the data, since no flag named them."""

    attributes: bool
    outcome: bool


def doubts(source: Source, table: CountTable, spec: Spec) -> Iterator[Doubt]:
    """Each plausible other reading that could turn the verdict."""
    for attribute in table.attributes:
        if attribute.name in spec.protected and not spec.protected[attribute.name].probabilities:
            yield from _about_groups(attribute, spec)
    for outcome, states in table.readings:
        column, values = outcome.column, undecided_values(outcome, states)
        if values and name_key(column) not in map(name_key, spec.drop):
            yield Doubt(
                f"{listing(values)} in {quoted(column)} is no decision",
                "Leave it out with drop, or list the refusals under unfavorable",
                structs.replace(spec, drop={**spec.drop, column: values}),
                [Answer("It is none", for_values("--drop", column, values), True)],
            )
    if not (spec.weight or spec.count or spec.unweighted or spec.is_summary):
        for column in unused_weights(source, spec.role_columns):
            role = "count" if name_key(column) in COUNT_NAMES else "weight"
            yield Doubt(
                f"{quoted(column)} is each row's {role}",
                f"Say so with --{role} {quoted(column)}, or pass --weight none to count rows once",
                structs.replace(spec, **{role: column}),
                [Answer("It is", (f"--{role}", column)), Answer("It is not", ("--weight", "none"))],
            )
    # Beside the decisions that `apply` wrote, a score with a cutoff is the model they replace.
    is_theirs = spec.prediction and name_key(spec.prediction.column) != OUR_DECISION
    if is_theirs and spec.score and spec.score.decides:
        yield Doubt(
            f"the cutoff on {quoted(spec.score.column)} makes the decisions",
            "Remove the prediction to audit that, or else remove the cutoff",
            structs.replace(spec, prediction=None),
        )


def _about_groups(attribute: Attribute, spec: Spec) -> Iterator[Doubt]:
    name, stated = attribute.name, spec.protected[attribute.name]

    def read_with(**keys: Any) -> Spec:
        return structs.replace(
            spec, protected={**spec.protected, name: structs.replace(stated, **keys)}
        )

    unknowns = spec.unknowns_of(name)
    if values := maybe_unknown(attribute, unknowns):
        yield Doubt(
            f"{listing(values)} in {quoted(name)} means unknown",
            "List it under unknown, or under known if it is a group",
            structs.replace(spec, unknown={**spec.unknown, name: [*unknowns.listed, *values]}),
            [
                Answer(meaning, for_values(flag, name, values))
                for flag, meaning in (("--unknown", "It does"), ("--known", "It is a group"))
            ],
        )
    if stated.merge is not None or stated.bins:
        return
    keep_apart = f"add `merge: {{}}` under protected.{name} to keep them apart"
    numbers = [group for group in attribute.groups if group.replace(".", "", 1).isdecimal()]
    if len(numbers) > _MANY_NUMERIC_GROUPS:
        edge = AGE_EDGE if is_age(name) else median(map(float, numbers))
        yield Doubt(
            f"the {len(numbers)} values of {quoted(name)} are a quantity, split at {edge:g}",
            f"Give it bins, such as --bins {quoted(f'{name}={edge:g}')}, or {keep_apart}",
            read_with(bins=[edge], privileged=None, unprivileged=None),
            [Answer("They are a quantity", ("--bins", f"{name}={edge:g}"), is_age(name))],
        )
    spellings: dict[str, list[str]] = {}
    for short, long in alike_groups(attribute):
        if not any({short, long} & {*others} for others in spellings.values()):
            spellings.setdefault(short, []).append(long)
    if spellings:
        named = ", ".join(" and ".join(map(quoted, [k, *v])) for k, v in [*spellings.items()][:5])
        yield Doubt(
            f"{named} in {quoted(name)} are one group",
            f"Join them with merge, or {keep_apart}",
            read_with(merge=spellings, privileged=None, unprivileged=None),
        )
