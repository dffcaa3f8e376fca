"""Lets a spec name a category of a Stata or SPSS file by its code or by its label."""

from collections.abc import Mapping
from typing import Any

from msgspec import structs

from fairaudit.spec.conditions import as_condition
from fairaudit.spec.model import Spec
from fairaudit.values import name_key, value_key

# The keys whose values name cells, and those whose own keys do.
_LISTS = ("privileged", "unprivileged", "unknown", "favorable", "unfavorable", "order")
_BY_GROUP = ("offsets", "population")


def numeric_columns(spec: Spec) -> list[str]:
    """The columns that the spec reads as numbers, so that labels must not replace their codes."""
    outcomes = [*_outcomes(spec).values(), *(spec.prediction.each if spec.prediction else [])]
    sections = [*spec.protected.items(), *((outcome.column, outcome) for outcome in outcomes)]
    selections = [
        *spec.keep.items(),
        *spec.drop.items(),
        *((name, getattr(section, key, None)) for name, section in sections for key in _LISTS),
    ]
    return [
        *(name for name, selection in selections if as_condition(selection)),
        *(name for name, attribute in spec.protected.items() if attribute.bins),
        *(
            name
            for stated in spec.protected.values()
            for name in (stated.probabilities or {}).values()
        ),
        *([spec.ranking.column] if spec.ranking else []),
        *(
            name
            for one in (spec.amount.each if spec.amount else [])
            for name in one.columns.values()
        ),
        *filter(None, [spec.weight, spec.count, spec.score.column if spec.score else None]),
    ]


def with_synonyms(spec: Spec, synonyms: Mapping[str, Mapping[str, str]]) -> Spec:
    """The spec in the data's words. `synonyms` gives, by column, the cell that a name means."""
    if not synonyms:
        return spec
    by_column = {
        name_key(column): {value_key(name): cell for name, cell in labels.items()}
        for column, labels in synonyms.items()
    }

    def cells(column: str, selection: Any) -> Any:
        if isinstance(selection, list):
            return [cells(column, value) for value in selection]
        return by_column.get(name_key(column), {}).get(value_key(selection), selection)

    def translated(column: str, section: Any) -> Any:
        given = {key: value for key, value in structs.asdict(section).items() if value}
        changes = {key: cells(column, given[key]) for key in _LISTS if key in given}
        for key in given.keys() & _BY_GROUP:
            changes[key] = {cells(column, group): item for group, item in given[key].items()}
        if "beside" in given:
            changes["beside"] = [translated(other.column, other) for other in section.each[1:]]
        if "merge" in given:
            changes["merge"] = {
                name: cells(column, others) for name, others in given["merge"].items()
            }
        return structs.replace(section, **changes)

    stages = spec.stages
    if stages:
        left = {
            key: listed and {name: cells(name, values) for name, values in listed.items()}
            for key, listed in (("withdrawn", stages.withdrawn), ("pending", stages.pending))
        }
        stages = structs.replace(translated(stages.names[0], stages), **left)
    return structs.replace(
        spec,
        stages=stages,
        protected={name: translated(name, stated) for name, stated in spec.protected.items()},
        unknown={name: cells(name, values) for name, values in spec.unknown.items()},
        known={name: cells(name, values) for name, values in spec.known.items()},
        keep={name: cells(name, selection) for name, selection in spec.keep.items()},
        drop={name: cells(name, selection) for name, selection in spec.drop.items()},
        **{role: translated(outcome.column, outcome) for role, outcome in _outcomes(spec).items()},
    )


def _outcomes(spec: Spec) -> dict[str, Any]:
    roles = {"label": spec.label, "prediction": spec.prediction, "construct": spec.construct}
    return {role: outcome for role, outcome in roles.items() if outcome}
