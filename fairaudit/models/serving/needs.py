"""Records how the training data was read, so that a model reads new data the same way."""

import numpy as np

from fairaudit.data.groups import group_cuts, region_names
from fairaudit.data.roles import Role, RoleMapping
from fairaudit.data.table import OUTSIDE, UNKNOWN
from fairaudit.models.columns import Feature
from fairaudit.models.dataset import Dataset
from fairaudit.models.serving.inputs import SCORE_FEATURE, Coded, Inputs
from fairaudit.values import outcome_key, value_key


def model_inputs(
    roles: RoleMapping,
    role: Role,
    people: Dataset,
    features: list[Feature],
    identifier: str | None,
) -> Inputs:
    spec = roles.spec
    numbers = [f.name for f in features if f.is_number and f.name != identifier]
    sizes = {
        n: np.abs(np.asarray(people.columns[n]))
        for n in [*numbers, *[SCORE_FEATURE] * (role == "score")]
    }
    return Inputs(
        features=features,
        attributes=[_coded_attribute(roles, place) for place in range(len(spec.protected))],
        score=spec.score.column if spec.score and role == "score" else None,
        decision=_coded_decision(roles) if role == "prediction" else None,
        blank_is_refusal=role != "label" and getattr(spec, role).missing == "unfavorable",
        decimal=spec.decimal,
        identifier=identifier,
        spans={
            n: (float(own[own > 0].min()), float(np.nanmax(own)))
            for n, own in sizes.items()
            if (own > 0).any()
        },
    )


def _coded_attribute(roles: RoleMapping, place: int) -> Coded:
    attribute, group_of = roles.attributes[place], roles.group_of[place]
    spec = roles.spec.protected[attribute.name]
    if len(roles.attributes) > 1:
        # People narrowed out of one attribute were still trained on, for the others.
        group_of = {cell: UNKNOWN if own == OUTSIDE else own for cell, own in group_of.items()}
    if cuts := group_cuts(spec):
        names = region_names(attribute.name, spec, range(2 * len(cuts) + 1))
        by_name = {names[c]: own for c, own in group_of.items() if c in names and own != OUTSIDE}
        codes = {str(code): by_name[name] for code, name in names.items() if name in by_name}
    else:
        codes = {value_key(cell or ""): own for cell, own in group_of.items() if own != OUTSIDE}
        for name, others in (spec.merge or {}).items():
            merged = [codes[key] for key in map(value_key, [name, *others]) if key in codes]
            codes |= {value_key(text): own for text in (name, *others) for own in merged[:1]}
        codes |= dict.fromkeys(map(value_key, spec.unknown), UNKNOWN)
    return Coded(attribute.name, cuts, codes, attribute.groups, unknown=spec.unknown)


def _coded_decision(roles: RoleMapping) -> Coded:
    field, states = roles.fields.prediction, roles.state_of["prediction"]
    assert field
    key = str if field.cuts else lambda cell: outcome_key(cell or "")
    codes = {key(cell): int(state) for cell, state in states.items()}
    return Coded(field.column.name, field.cuts or [], codes, sorted(filter(None, codes)), True)
