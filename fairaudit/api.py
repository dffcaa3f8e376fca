"""The Python API. Unusable input raises InputError; a failed gate is a result."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from fairaudit.data.opening import Data
from fairaudit.decision.engine import decide
from fairaudit.errors import InputError
from fairaudit.job import SpecLike, as_document, open_job
from fairaudit.result.audit import SCHEMA_VERSION, Advice, Report
from fairaudit.result.explanation import Explanation
from fairaudit.result.mitigation import MitigationReport
from fairaudit.spec.build import build_spec

if TYPE_CHECKING:
    from fairaudit.mitigation.model.saved import Model

__all__ = [
    "Advice",
    "Explanation",
    "InputError",
    "Mitigation",
    "Report",
    "advise",
    "explain",
    "load",
    "measure",
    "mitigate",
]


def measure(data: "Data | None" = None, spec: SpecLike | None = None) -> Report:
    """Audit a CSV or Parquet path or a DataFrame. `spec` is a YAML path or a mapping."""
    with open_job(data, spec) as job:
        return job.measure()


def advise(spec: SpecLike) -> Advice:
    """The metric and the mitigators that a spec calls for, with reasons. Reads no data."""
    return Advice(SCHEMA_VERSION, decide(build_spec(as_document(spec))))


def explain(
    data: "Data | None" = None,
    spec: SpecLike | None = None,
    *,
    model: Any = None,
    values: bool = False,
) -> Explanation:
    """Find where a gap comes from. `model`, for the flip test, is a saved model, its folder, or
    any estimator that predicts from a DataFrame. `values` adds alike pairs' personal values."""
    with open_job(data, spec) as job:
        return job.explain(model, values)


class Mitigation(MitigationReport, frozen=True, dict=True):
    """The report, with the chosen model and each candidate's time beside it."""

    @property
    def model(self) -> "Model | None":
        model: Model | None = self.__dict__["outcome"].model
        return model

    @property
    def seconds(self) -> dict[str, float]:
        return dict(self.__dict__["outcome"].seconds)


def mitigate(
    data: "Data | None" = None,
    spec: SpecLike | None = None,
    *,
    estimator: Any = None,
    out: str | os.PathLike[str] | None = None,
) -> Mitigation:
    """Try every eligible mitigator. `estimator`, a scikit-learn classifier, replaces the spec's
    model, and `out` is a folder to save the model, the report and any repaired data in."""
    from fairaudit.mitigation.delivery import check_folder, deliver
    from fairaudit.mitigation.run import mitigate_source

    with open_job(data, spec) as job:
        if out:
            check_folder(Path(out), job.inputs)
        outcome = mitigate_source(job.source, job.spec, job.audit_data, estimator, job.notes)
        if out:
            deliver(outcome, job.source, Path(out))
    result = Mitigation(*msgspec.structs.astuple(outcome.report))
    result.__dict__["outcome"] = outcome
    return result


def load(folder: str | os.PathLike[str]) -> "Model":
    """The model that `mitigate` saved, with `predict` and `predict_proba`. Runs no stored code."""
    from fairaudit.mitigation.model.saved import load_model

    return load_model(folder)
