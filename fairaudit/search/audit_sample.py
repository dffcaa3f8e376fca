"""The sample that has the protected attribute, where the training rows lack it."""

from pathlib import Path

import numpy as np
from msgspec import structs

from fairaudit.data.roles import RoleMapping
from fairaudit.io.opening import open_source
from fairaudit.io.source import ReadOptions
from fairaudit.models.columns import Feature
from fairaudit.models.dataset import Dataset
from fairaudit.models.layout import fingerprints
from fairaudit.models.loading import load_dataset
from fairaudit.results.audit import Rows
from fairaudit.spec.model import Spec


def read_audit_sample(
    path: Path, spec: Spec, features: list[Feature]
) -> tuple[RoleMapping, Dataset]:
    with open_source(path, ReadOptions(spec.role_columns, spec.encoding)) as sample:
        filters = {
            key: {name: own for name, own in getattr(spec, key).items() if sample.has_column(name)}
            for key in ("keep", "drop")
        }
        roles = RoleMapping(sample, structs.replace(spec, **filters))
        like = {feature.name: feature for feature in features}
        people = load_dataset(roles, [sample.column(name) for name in like], like).people
    return roles, people.take(people.label >= 0)


def without_repeats(
    training: Dataset, audited: Dataset, features: list[str], rows: Rows
) -> tuple[Dataset, Rows]:
    """An audit sample drawn from the training rows would not be held out."""
    prints = fingerprints(training, features)
    _, code, counts = np.unique(prints, return_inverse=True, return_counts=True)
    repeated = np.isin(prints, fingerprints(audited, features)) & (counts[code] == 1)
    if not repeated.any():
        return training, rows
    count = int(repeated.sum())
    left_out = {**rows.left_out, "also in the audit sample": count}
    return training.take(~repeated), Rows(rows.read, rows.used - count, left_out)
