"""The Python API. Unusable input raises InputError; a failed gate is a result."""

from fairaudit.data.opening import Data
from fairaudit.decision.engine import decide
from fairaudit.errors import InputError
from fairaudit.job import SpecLike, as_document, open_job
from fairaudit.measurement import measure_source
from fairaudit.result import SCHEMA_VERSION, Advice, MitigationReport, Report
from fairaudit.spec.build import build_spec

__all__ = ["Advice", "InputError", "MitigationReport", "Report", "advise", "measure", "mitigate"]


def measure(data: "Data | None" = None, spec: SpecLike | None = None) -> Report:
    """Audit a CSV or Parquet path or a DataFrame. `spec` is a YAML path or a mapping."""
    with open_job(data, spec) as job:
        return measure_source(job.source, job.spec, job.notes)


def advise(spec: SpecLike) -> Advice:
    """The metric and the mitigators that a spec calls for, with reasons. Reads no data."""
    return Advice(SCHEMA_VERSION, decide(build_spec(as_document(spec))))


def mitigate(data: "Data | None" = None, spec: SpecLike | None = None) -> MitigationReport:
    """Train a baseline and a reweighed model, and audit both on held-out rows."""
    from fairaudit.mitigation.run import mitigate_source

    with open_job(data, spec) as job:
        return mitigate_source(job.source, job.spec, job.notes)
