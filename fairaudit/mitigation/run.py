"""Train a baseline and a reweighed model, and audit both on rows that neither has seen."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from fairaudit.data.reading import Reading
from fairaudit.data.source import Source
from fairaudit.decision.engine import decide
from fairaudit.errors import InputError
from fairaudit.measurement import assess, refuse_unexplained_blanks
from fairaudit.mitigation.reweighing import reweighing_factors
from fairaudit.modelling.arrays import Bools
from fairaudit.modelling.encoding import encode, learn_codings
from fairaudit.modelling.people import People, distinct_rows, load_people
from fairaudit.modelling.selection import feature_columns, is_identifier
from fairaudit.result import SCHEMA_VERSION, Candidate, MitigationReport, Rows
from fairaudit.spec.model import Spec


def mitigate_source(source: Source, spec: Spec, notes: list[str]) -> MitigationReport:
    decision = decide(spec)
    choice = next(m for m in decision.mitigators if m.name == "reweighing")
    if not choice.eligible:
        raise InputError(f"Reweighing is not eligible. {choice.reason}")
    reading = Reading(source, spec)
    table = reading.count_table()
    refuse_unexplained_blanks(table, spec)
    people = load_people(reading, feature_columns(source, spec))
    people = people.take(people.label >= 0)
    features = [n for n, values in people.columns.items() if not is_identifier(n, values)]
    if not features:
        raise InputError("No column is left to learn from. Add features to the data.")
    held = np.random.default_rng(spec.mitigate.seed).permutation(len(people)) < 0.3 * len(people)
    train, test = people.take(~held), people.take(held)
    codings = learn_codings({name: train.columns[name] for name in features})
    x, x_test = (encode(codings, part.columns, len(part)) for part in (train, test))
    factors = reweighing_factors(distinct_rows(train.groups)[0], train.label, train.mass)
    candidates = []
    for name, weight in (("baseline", train.mass), ("reweighing", train.mass * factors)):
        model = {
            "logistic": LogisticRegression(solver="newton-cholesky"),
            "boosting": HistGradientBoostingClassifier(random_state=spec.mitigate.seed),
            "forest": RandomForestClassifier(random_state=spec.mitigate.seed),
        }[spec.mitigate.model].fit(x, train.label, sample_weight=weight / weight.mean())
        candidates.append(_candidate(name, test, model.predict(x_test) == 1, spec))
    unused = table.rows.read - len(people)
    return MitigationReport(
        schema_version=SCHEMA_VERSION,
        rows=Rows(table.rows.read, len(people), {"not usable": unused} if unused else {}),
        notes=notes + table.notes,
        decision=decision,
        audits=candidates[1].audits,
        gate=candidates[1].gate,
        training_rows=len(train),
        held_out_rows=len(test),
        features=features,
        candidates=candidates,
        chosen="reweighing",
    )


def _candidate(name: str, people: People, decisions: Bools, spec: Spec) -> Candidate:
    right, mass = decisions == people.label, people.mass
    recalls = [np.average(right, weights=mass * (people.label == y)) for y in (0, 1)]
    return Candidate(
        name,
        float(np.average(right, weights=mass)),
        float(np.mean(recalls)),
        float(np.average(decisions, weights=mass)),
        *assess(people.count_table(decisions), spec),
    )
