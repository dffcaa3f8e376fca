"""Where a gap between estimated groups comes from: the part that each feature carries.

The other parts of an explanation need each person's group, so they serve recorded attributes only.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from msgspec import structs

from fairaudit.audit.provenance import provenance
from fairaudit.decision.engine import decide
from fairaudit.estimate.influence import Linearised
from fairaudit.estimate.significance import ALPHA
from fairaudit.explanation.context import CannotRunError, ExplainContext, Pair
from fairaudit.explanation.controls import with_adjusted_gaps
from fairaudit.explanation.reading import read_context
from fairaudit.infer.characteristics import is_proxy_input, is_race_probability
from fairaudit.io.source import Source
from fairaudit.models.additive import additive_terms
from fairaudit.people.groupings import groupings
from fairaudit.results.audit import SCHEMA_VERSION
from fairaudit.results.explanation import Explanation, Insight, Skipped
from fairaudit.spec.model import Spec
from fairaudit.wording import CHECK, points, quoted, versus

_WORTH_TELLING = 0.005  # Half a point.


def explain_estimated(
    source: Source, spec: Spec, notes: list[str], explain_recorded: Callable[[Spec], Explanation]
) -> Explanation:
    """Explain the estimated attributes, and pass any others to `explain_recorded`."""
    estimated = structs.replace(spec, protected={n: spec.protected[n] for n in spec.estimated})
    recorded = {n: keys for n, keys in spec.protected.items() if not keys.probabilities}
    # These give the probabilities themselves, so they would seem to carry any gap.
    inputs = [name for name in source.names if is_proxy_input(name) or is_race_probability(name)]
    reading = _without(estimated, [*recorded, *inputs])
    context, *_, read_notes = read_context(source, reading, None)
    context.features = [name for name in context.features if name not in inputs]
    pairs, table = context.widest_pairs, context.table
    why = "every part but the split among features needs each person's group"
    skipped = [Skipped(f"the rest, for {name}", why) for name in spec.estimated]
    try:
        findings = [finding for pair in pairs for finding in _feature_parts(context, pair)]
    except CannotRunError as error:
        findings, skipped = [], [Skipped("the split among features", str(error)), *skipped]
    origin = provenance(source, spec, table, spec.explain.seed)
    if recorded:
        columns = [*estimated.group_columns, *filter(is_race_probability, source.names)]
        rest = explain_recorded(_without(structs.replace(spec, protected=recorded), columns))
    else:
        rest = Explanation(
            schema_version=SCHEMA_VERSION,
            rows=table.rows,
            notes=[*notes, *read_notes],
            decision=decide(spec),
            outcome=table.outcomes[0],
            provenance=origin,
        )
    explanation = structs.replace(
        rest,
        notes=list(dict.fromkeys([*rest.notes, *(n for n in read_notes if n.startswith(CHECK))])),
        gaps=[*context.gaps, *rest.gaps],
        findings=sorted([*findings, *rest.findings], key=lambda finding: -finding.size),
        skipped=[*skipped, *rest.skipped],
        provenance=origin,
    )
    return with_adjusted_gaps(explanation, source, spec)


def _without(spec: Spec, columns: Iterable[str]) -> Spec:
    """The spec, with these columns kept from its features."""
    exclude = [*spec.features.exclude, *columns]
    return structs.replace(spec, features=structs.replace(spec.features, exclude=exclude))


def _feature_parts(context: ExplainContext, pair: Pair) -> Iterator[Insight]:
    """Split the gap among the features (Oaxaca-Blinder), by the linear estimate of each term.

    The terms are those of an additive model of the outcome. Intervals take that model as given.
    """
    people, outcome = context.people, context.favorable * 1.0
    terms = additive_terms(context.feature_matrix(people), outcome, people.weight)
    split = groupings(people.count_table(context.favorable), ["prediction"], context.spec.gate)
    [grouping] = (g for g in split if g.places == (pair.column,))
    ours, theirs = (
        people.weight * people.shares(grouping, grouping.by_key[group,])
        for group in (pair.group, pair.reference)
    )
    contrast = ours / ours.sum() - theirs / theirs.sum()
    gap = float(contrast @ outcome)
    what = "the raw gap" if context.spec.controls else "the gap"
    whose = f"{what} of {100 * gap:.1f} for {versus(*pair.names)}"
    parts = [*zip(map(quoted, context.features), terms.T, strict=True)]
    for name, term in (*parts, ("", outcome - terms.sum(axis=1))):
        pulls = contrast * (term - np.average(term, weights=people.weight))
        part = Linearised(float(pulls.sum()), pulls).estimate(people.person)
        size = (part.value or 0) * float(np.sign(gap))
        if abs(size) >= _WORTH_TELLING and (part.p_value or 0) * len(parts) < ALPHA:
            text = f"{name} {'carries' if size > 0 else 'offsets'} {points(part)} of {whose}."
            if not name:
                text = f"No feature accounts for {points(part)} of {whose}."
            yield Insight("features", size, text)
