"""The Python API. Unusable input raises InputError; a failed gate is a result."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import astuple

from fairaudit.data.opening import Data, Engine
from fairaudit.decision.engine import advice_for
from fairaudit.errors import InputError
from fairaudit.job import SpecLike, as_document, open_job
from fairaudit.result import audit
from fairaudit.result.audit import Advice
from fairaudit.spec.build import build_spec
from fairaudit.views import Comparison, Explanation, Mitigation, Report

if TYPE_CHECKING:
    from fairaudit.mitigation.model.saved import Model

__all__ = ["Advice", "Comparison", "Explanation", "InputError", "Mitigation", "Report"]
__all__ += ["advise", "compare", "explain", "load", "measure", "mitigate"]

PathLike = str | os.PathLike[str]


def measure(
    data: "Data | None" = None,
    spec: SpecLike | None = None,
    *,
    engine: str = "duckdb",
    master: str | None = None,
) -> Report:
    """Audit a file or a frame. `spec` is a YAML path or a mapping. A Spark DataFrame is always
    counted by Spark; `engine="spark"` does so for files, in the active session or on `master`."""
    with open_job(data, spec, engine=Engine(engine, master)) as job:
        return Report(*astuple(job.measure()))


def advise(spec: SpecLike) -> Advice:
    """The metric and the mitigators that a spec calls for, with reasons. Reads no data."""
    return advice_for(build_spec(as_document(spec)))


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
        return Explanation(*astuple(job.explain(model, values)))


def mitigate(
    data: "Data | None" = None,
    spec: SpecLike | None = None,
    *,
    estimator: Any = None,
    out: PathLike | None = None,
) -> Mitigation:
    """Try every eligible mitigator. `estimator`, a scikit-learn classifier, replaces the spec's
    model, and `out` is a folder to save the model, the report and any repaired data in."""
    with open_job(data, spec) as job:
        outcome = job.mitigate(Path(out) if out else None, estimator)
    result = Mitigation(*astuple(outcome.report))
    vars(result).update(model=outcome.model, seconds=outcome.seconds)
    return result


def load(folder: PathLike) -> "Model":
    """The model that `mitigate` saved, with `predict` and `predict_proba`. Runs no stored code."""
    from fairaudit.mitigation.model.saved import load_model

    return load_model(folder)


def compare(old: audit.Report | PathLike, new: audit.Report | PathLike) -> Comparison:
    """What changed between two audits, each a result or the path of a JSON report."""
    from fairaudit.comparison import compare_reports, read_report

    if not all(isinstance(own, audit.Report | str | os.PathLike) for own in (old, new)):
        raise InputError("compare takes two results of measure or mitigate, or their paths.")
    both = (own if isinstance(own, audit.Report) else read_report(Path(own)) for own in (old, new))
    return Comparison(*astuple(compare_reports(*both)))
