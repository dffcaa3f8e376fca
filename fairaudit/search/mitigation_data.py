"""Reads what mitigation starts from: labelled rows or a model's output, and any audit sample."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np
from msgspec import structs

from fairaudit.audit.provenance import provenance
from fairaudit.errors import InputError
from fairaudit.infer.direction import require_direction
from fairaudit.infer.resolve import read_roles
from fairaudit.io.opening import open_source
from fairaudit.io.source import ReadOptions, Source
from fairaudit.models.arrays import Floats, quantiles
from fairaudit.models.columns import Categories, Feature
from fairaudit.models.dataset import Dataset, GroupCells
from fairaudit.models.features.correction import stated_offsets
from fairaudit.models.features.screening import explained, screen_features
from fairaudit.models.features.selection import candidate_columns, column_kinds, feature_notes
from fairaudit.models.inputs import SCORE_FEATURE, Inputs, model_inputs, with_role
from fairaudit.models.layout import fingerprints
from fairaudit.models.loading import load_dataset, with_extremes
from fairaudit.models.sampling import EVERYONE, Sampling, stratified_sample
from fairaudit.outcomes.decision import refuse_unexplained_blanks
from fairaudit.people.roles import Role, RoleMapping
from fairaudit.results.audit import Provenance, Rows
from fairaudit.results.features import LeftOutFeature
from fairaudit.search.selective_labels import refuse_labels_of_selected, refuse_unlabelled_region
from fairaudit.search.whole_file import WholeFile, sample_note, search_size
from fairaudit.spec.model import Spec
from fairaudit.wording import listing, quoted

_FEWEST_PEOPLE = 16  # Leaves about two rows in each of five folds, after the holdout.
_FEWEST_OF_A_LABEL = 4  # The fewest that a 30% holdout can split in proportion.


@dataclass(frozen=True)
class MitigationData:
    """The rows to mitigate on, and all that the report says about how they were read."""

    spec: Spec
    people: Dataset  # Those whose groups are known.
    ungrouped: Dataset | None  # Training rows that lack the attribute.
    cells: GroupCells
    features: list[str]
    left_out_features: list[LeftOutFeature]
    draw_columns: list[str]
    inputs: Inputs  # Of a model that used everything.
    rows: Rows
    notes: list[str]
    provenance: Provenance
    everyone: Dataset  # All whom a delivered model decides about, with a label or without.
    file: WholeFile  # The audit sample, where the training rows lack the protected attributes.
    incumbent: "MitigationData | None" = None  # The same people, as the model in use reads them.
    incumbent_score: Floats | None = None  # Higher is favorable.
    sample: Sampling = EVERYONE

    @property
    def is_sample(self) -> bool:
        """Whether `people` and `everyone` are only a sample of `file`."""
        return not self.sample.is_everyone and self.ungrouped is None

    @property
    def model_features(self) -> list[str]:
        """With the existing score, where that is adjusted."""
        return [*self.features, *[SCORE_FEATURE] * self.spec.keeps_existing_model]

    @property
    def trains_baseline(self) -> bool:
        """False where the file's own scores or decisions are the baseline."""
        return not (self.incumbent or self.spec.keeps_existing_model)

    @property
    def aware(self) -> bool:
        """Whether models may read the protected attribute when they decide."""
        return self.spec.mitigate.protected_in_deployment and self.ungrouped is None


def read_mitigation_data(
    source: Source, spec: Spec, audit_data: Path | None, may_sample: bool = False
) -> MitigationData:
    """Load and check the rows. `audit_data` has the attribute where `source` lacks it."""
    if not audit_data and not any(map(source.has_column, spec.group_columns)) and spec.label:
        raise InputError(
            f"{source.name} has no column {listing(spec.group_columns)}. Correct the name, or "
            "name a sample that has it with mitigate.audit_data. "
            f"Columns: {listing(source.names, 40)}."
        )
    _refuse_deciding_on_estimates(spec)
    training_spec = _without_unused_roles(spec)
    roles = read_roles(source, training_spec, grouped=not audit_data)
    columns, role, sample = candidate_columns(source, spec), _needed_role(spec), EVERYONE
    if may_sample:
        size = search_size(len(columns))
        sample = stratified_sample(roles, size, spec.mitigate.seed, by_label=role == "label")
    people, described = load_dataset(roles, columns, sample=sample)
    kinds = column_kinds(people, spec)
    if role == "label":
        _refuse_selective_labels(source, spec, people, kinds.features, grouped=not audit_data)
    loaded, people, rows = people, with_role(people, role, spec), roles.rows(role)
    features, left_out, screening_notes = screen_features(people, kinds.features, spec)
    for name in kinds.unquoted:  # Only now, since screening reads the levels.
        described[name] = structs.replace(described[name], is_hashed=True)
        for dataset in (loaded, people):
            dataset.columns[name] = cast(Categories, dataset.columns[name]).hashed()
    everyone = loaded if role == "label" and len(loaded) > len(people) else people
    del loaded
    if left_out and not features and role == "label":
        raise InputError(
            f"No column is left to learn from: {explained(left_out)}. Add other features to the "
            "data, or list one of these under features.allow."
        )
    if not features and role == "label":
        raise InputError(
            "No column is left to learn from. Add features to the data, or adjust an existing "
            "score with mitigate.intervene: [post]."
        )
    screened = kinds._replace(features=features)
    notes = [*roles.notes, *feature_notes(screened, described), *screening_notes]
    if not sample.is_everyone:
        notes.append(sample_note(sample, len(people), roles.people))
    draw_columns = (
        features if audit_data else _draw_columns(people, features, kinds.identifiers, role)
    )
    ungrouped = None
    if audit_data:
        # It stays open as long as the source does, since the delivered model is judged on it.
        options = ReadOptions(training_spec.role_columns, spec.encoding)
        audit_source = source.cleanup.enter_context(open_source(audit_data, options))
        roles, audited = _read_audit_sample(
            audit_source, training_spec, [described[n] for n in features]
        )
        ungrouped, rows = _without_audited(people, audited, features, rows)
        people = everyone = audited
        notes.append(f"The audit sample {audit_data.name} has {len(people):,} usable people.")
    table = roles.count_table()
    refuse_unexplained_blanks(table, training_spec)
    require_direction(roles)
    if spec.score and spec.score.by_rank and not (training_spec.score or spec.score.higher_is):
        require_direction(read_roles(source, spec, not audit_data))  # It sets the capacity.
    stated_offsets(people, features, spec)
    _refuse_too_few(people, spec)
    if ungrouped is not None:
        _refuse_too_few(ungrouped, spec)
    cells = GroupCells.among(people)
    if len(cells.keys) < 2:
        raise InputError(
            f"Mitigation needs two groups that are not small, and {listing(spec.protected)} has "
            f"{len(cells.keys)}. Check the column; if it is a quantity, give it bins."
        )
    identifier = next((name for name in draw_columns if name in kinds.identifiers), None)
    used = [described[name] for name in dict.fromkeys([*features, *draw_columns])]
    ranged = people if audit_data or sample.is_everyone else with_extremes(roles, people)
    notes += [note for note in roles.notes if note not in notes]  # On codes outside the sample.
    inputs = model_inputs(roles, role, ranged, used, identifier)
    return MitigationData(
        spec,
        _with_binary_construct(people),
        ungrouped,
        cells,
        features,
        left_out,
        draw_columns,
        inputs,
        rows,
        notes,
        provenance(source, spec, table, spec.mitigate.seed),
        everyone,
        WholeFile(roles, used, [role], spec.strata, spec.by),
        sample=sample,
    )


def _refuse_deciding_on_estimates(spec: Spec) -> None:
    for name in spec.estimated:
        if spec.mitigate.protected_in_deployment:
            raise InputError(
                f"{name} is known only as probabilities, which must never decide about a person. "
                "Remove mitigate.protected_in_deployment."
            )


def _refuse_selective_labels(
    source: Source, spec: Spec, people: Dataset, features: list[str], grouped: bool
) -> None:
    if spec.has_decision:
        decided = read_roles(source, structs.replace(spec, strata=[], by=None), grouped=grouped)
        refuse_labels_of_selected(decided.count_table(), spec)
    refuse_unlabelled_region(people, features, spec)


def _needed_role(spec: Spec) -> Role:
    if not spec.keeps_existing_model:
        return "label"
    return "score" if spec.score else "prediction"


def _without_unused_roles(spec: Spec) -> Spec:
    """Drop strata and periods from the spec, and the old model's output if we train a new one."""
    spec = structs.replace(spec, strata=[], by=None)
    return spec if spec.keeps_existing_model else structs.replace(spec, score=None, prediction=None)


def _draw_columns(people: Dataset, features: list[str], ids: list[str], role: Role) -> list[str]:
    """The columns that seed each person's random draw.

    The features will do where they tell most people apart, so that new data needs no id.
    """

    def distinct(columns: list[str]) -> int:
        return len(np.unique(fingerprints(people, columns)))

    if not ids or (role == "label" and 2 * distinct(features) > len(people)):
        return features
    identifier = max(ids, key=lambda name: distinct([name]))
    return [identifier] if 2 * distinct([identifier]) > len(people) else [*features, identifier]


def _with_binary_construct(people: Dataset) -> Dataset:
    """Cut a numeric construct so that it is favorable for as many people as the label is."""
    known = ~np.isnan(people.construct)
    if np.isin(people.construct[known], (0, 1)).all():
        return people
    outcome = people.label if people.labelled else people.prediction
    rate = np.average(outcome == 1, weights=people.weight) or 0.5
    edge = quantiles(people.construct[known], 1 - rate, people.weight[known])
    return replace(people, construct=np.where(known, people.construct > edge, np.nan))


def _refuse_too_few(people: Dataset, spec: Spec) -> None:
    if people.person_column and (persons := len(people.first_rows())) < _FEWEST_PEOPLE:
        raise InputError(
            f"{quoted(people.person_column)} names only {persons} people, too few to both train "
            "and test on. If every row is another person, pass --person none."
        )
    if len(people) < _FEWEST_PEOPLE:
        raise InputError(
            f"Only {len(people)} rows can be used, too few to both train and test on. Mitigation "
            f"needs {_FEWEST_PEOPLE}, and hundreds for figures worth having."
        )
    if spec.label and not spec.keeps_existing_model:
        fewest = min(np.count_nonzero(people.label == label) for label in (0, 1))
        if fewest < _FEWEST_OF_A_LABEL:
            raise InputError(
                f"Training needs {_FEWEST_OF_A_LABEL} rows of each outcome, and one outcome of "
                f"{quoted(spec.label.column)} has {fewest}. Check which value is favorable."
            )


def _read_audit_sample(
    sample: Source, spec: Spec, features: list[Feature]
) -> tuple[RoleMapping, Dataset]:
    """The labelled rows that have the protected attribute, with the same features."""
    filters = {
        key: {name: rule for name, rule in getattr(spec, key).items() if sample.has_column(name)}
        for key in ("keep", "drop")
    }
    roles = read_roles(sample, structs.replace(spec, **filters))
    like = {feature.name: feature for feature in features}
    people = load_dataset(roles, [sample.column(name) for name in like], like).people
    return roles, people.take(people.label >= 0)


def _without_audited(
    training: Dataset, audited: Dataset, features: list[str], rows: Rows
) -> tuple[Dataset, Rows]:
    """Drop training rows that are also in the audit sample, which must stay unseen."""
    keys = fingerprints(training, features)
    _, code, counts = np.unique(keys, return_inverse=True, return_counts=True)
    repeated = np.isin(keys, fingerprints(audited, features)) & (counts[code] == 1)
    if not repeated.any():
        return training, rows
    count = int(repeated.sum())
    left_out = {**rows.left_out, "also in the audit sample": count}
    return training.take(~repeated), Rows(rows.read, rows.used - count, left_out)
