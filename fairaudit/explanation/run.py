"""Runs every part of the explanation of a yes/no outcome."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from msgspec import structs

from fairaudit.audit.provenance import provenance
from fairaudit.decision.engine import decide, individual_rules
from fairaudit.explanation.context import ExplainContext
from fairaudit.explanation.controls import with_adjusted_gaps
from fairaudit.explanation.findings import ranked_findings
from fairaudit.explanation.label_bias import label_bias
from fairaudit.explanation.parts import Parts
from fairaudit.explanation.proxies import find_proxies
from fairaudit.explanation.reading import read_context
from fairaudit.explanation.representation import missingness, representation
from fairaudit.explanation.rules import individual_checks
from fairaudit.explanation.subgroups import find_subgroups
from fairaudit.gate.judge import judge
from fairaudit.io.source import Source
from fairaudit.models.columns import Categories, Values
from fairaudit.models.features.correction import stated_offsets
from fairaudit.models.threads import in_parallel
from fairaudit.results.audit import SCHEMA_VERSION
from fairaudit.results.explanation import AlikePair, Explanation, Skipped
from fairaudit.spec.model import Spec


def explain_source(
    source: Source,
    spec: Spec,
    notes: list[str],
    model: Any = None,
    show_values: bool = False,
    progress: Callable[[str], None] = lambda _: None,
) -> Explanation:
    """Run every part that the data allows. `show_values` quotes the alike pairs' cells."""
    context, everyone, missing, read_notes = read_context(source, spec, model)
    stated_offsets(context.people, context.features, spec)
    parts = Parts(context, progress)
    shares = parts.run("population shares", lambda _: representation(everyone, spec))
    flip_test = parts.flip_test  # It calls the user's model, which may not be safe in a thread.
    # Threads that import one package at the same time can each meet it half loaded.
    for module in ("sklearn.ensemble", "sklearn.model_selection", "sklearn.neighbors"):
        import_module(module)
    slow_parts: list[Callable[[], Any]] = [
        lambda: parts.run("proxies", find_proxies) or ([], []),
        lambda: parts.consistency,
        lambda: parts.graph,
        lambda: parts.run("subgroups", find_subgroups) or [],
    ]
    (reconstruction, proxies), consistency, graph, subgroups = in_parallel(slow_parts)
    if consistency and show_values:
        pairs = [_with_values(pair, context) for pair in consistency.pairs]
        consistency = structs.replace(consistency, pairs=pairs)
    biases, effects = parts.run("label bias", label_bias) or [], parts.effects
    rules, outcome = individual_rules(spec), context.table.outcomes[0]
    explanation = Explanation(
        schema_version=SCHEMA_VERSION,
        rows=context.table.rows,
        notes=[*notes, *read_notes, *context.limit_notes],
        decision=decide(spec),
        outcome=outcome,
        gaps=context.gaps,
        reconstruction=reconstruction,
        proxies=proxies,
        subgroups=subgroups,
        consistency=consistency,
        flip_test=flip_test,
        effects=effects,
        graph=graph,
        representation=shares or [],
        missingness=missingness(everyone, missing),
        label_bias=biases,
        skipped=[Skipped(*item) for item in sorted(parts.skipped.items())],
        gate=judge(individual_checks(parts), rules, outcome) if rules else None,
        provenance=provenance(source, spec, context.table, spec.explain.seed),
    )
    explanation = structs.replace(explanation, findings=ranked_findings(explanation))
    return with_adjusted_gaps(explanation, source, spec)


def _with_values(pair: AlikePair, context: ExplainContext) -> AlikePair:
    people = context.people
    rows = np.searchsorted(people.row, [pair.favorable_row - 1, pair.unfavorable_row - 1])

    def cell(values: Values, row: int) -> str | float | None:
        if isinstance(values, Categories):
            return values.spellings.get(values.levels[values.codes[row]])
        return None if np.isnan(values[row]) else float(values[row])

    values: dict[str, list[str | float | None]] = {
        attribute.name: [attribute.groups[g] if g >= 0 else None for g in groups[rows]]
        for attribute, groups in zip(people.attributes, people.groups.T, strict=True)
    }
    values |= {name: [cell(people.columns[name], row) for row in rows] for name in context.features}
    return structs.replace(pair, values=values)
