"""The Python API. Unusable input raises InputError; a failed gate is a result."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

from msgspec.structs import asdict, astuple

from fairaudit.decision.engine import advice_for
from fairaudit.errors import InputError
from fairaudit.estimate.catalog import MATCHED_RULES
from fairaudit.io.opening import DUCKDB, Data, Engine
from fairaudit.job import Job, SpecLike, as_document, open_job
from fairaudit.report.formats import rendered
from fairaudit.report.page import View
from fairaudit.results import audit, comparison, explanation, mitigation
from fairaudit.results.audit import Advice
from fairaudit.results.remedy import RemedyReport
from fairaudit.spec.build import build_spec
from fairaudit.spec.document import Document
from fairaudit.spec.flags import PROBE_FLAGS
from fairaudit.spec.keywords import as_flags, in_python, read_keywords
from fairaudit.spec.probing import Probing
from fairaudit.wording import quoted, status_text, suggestion

if TYPE_CHECKING:
    import pandas as pd

    from fairaudit.models.serving.saved import Model
    from fairaudit.scikit.scoring import FairnessScorer

__all__ = [
    "Advice",
    "Comparison",
    "Explanation",
    "InputError",
    "Mitigation",
    "Probe",
    "Remedy",
    "Report",
]
__all__ += [
    "advise",
    "apply",
    "compare",
    "explain",
    "load",
    "measure",
    "mitigate",
    "probe",
    "remedy",
    "scorer",
]

PathLike = str | os.PathLike[str]
_USUAL = (
    "selection_rate impact_ratio accuracy true_positive_rate false_positive_rate mean adverse_gap"
).split()


class _Shown:
    __slots__ = ()

    def to_html(self, every: bool = False) -> str:
        return self._rendered("html", every)

    def to_markdown(self, every: bool = False) -> str:
        return self._rendered("markdown", every)

    def to_xlsx(self) -> bytes:
        """The contents of a workbook that holds the tables."""
        from fairaudit.report.workbook import to_xlsx

        return to_xlsx(cast(audit.Saved, self))

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self._records())

    def __str__(self) -> str:
        return self._rendered("text")

    def __repr__(self) -> str:
        gate = getattr(self, "gate", self)
        status = status_text(gate.status) + ". " if hasattr(gate, "status") else ""
        return f"<fairaudit {type(self).__name__}: {status}{getattr(gate, 'verdict', 'print it')}>"

    def _repr_html_(self) -> str:
        return re.sub(r"(?<=[ >])--all\b", "to_html()", self._rendered("notebook"))

    def _rendered(self, kind: str, every: bool = False) -> str:
        return rendered(cast(audit.Saved, self), kind, View(every))

    def _records(self) -> list[dict[str, Any]]:
        raise NotImplementedError


class Report(_Shown, audit.Report, frozen=True):
    def to_junit(self) -> str:
        return self._rendered("junit")

    @property
    def by_group(self) -> "pd.DataFrame":
        """A row for each attribute and group, and each metric with the ends of its interval.

        Where several outcomes are audited, the index starts with their names.
        """
        import pandas as pd

        audits = self.gated_audits
        rows = {
            (one.name, one.attribute, group.name): {"n": group.n} | self._figures(_every(group))
            for one in audits
            for group in one.groups
        }
        index = pd.MultiIndex.from_tuples(list(rows), names=["outcome", "attribute", "group"])
        frame = pd.DataFrame(list(rows.values()), index, dtype=float).astype({"n": int})
        return frame if len({one.name for one in audits}) > 1 else frame.droplevel("outcome")

    @property
    def overall(self) -> "pd.Series[float]":
        """The `metrics` of everyone together."""
        import pandas as pd

        figures = self.gated_audits[0].overall
        named = (name for name in self.shown_metrics if name in figures)
        return pd.Series({name: figures[name].value for name in named}, dtype=float)

    def _figures(self, known: dict[str, audit.Estimate]) -> dict[str, float | None]:
        usual = [*_USUAL, *MATCHED_RULES] if self.decision.is_matched else _USUAL
        names = self.shown_metrics or [name for name in usual if name in known]
        return _flat({name: known.get(name, audit.Estimate(None, None, None)) for name in names})

    def to_ll144(self, format: Literal["html", "markdown"] = "html") -> str:
        """The summary that NYC Local Law 144 has employers publish."""
        return self.to_page(format)

    def to_page(self, format: Literal["html", "markdown"] = "html") -> str:
        """The page that the law of the spec's preset has employers publish or file."""
        if format not in ("html", "markdown"):
            raise InputError(f"The page's format is 'html' or 'markdown', not {format!r}.")
        return rendered(self, format, View(published=True))

    def _records(self) -> list[dict[str, Any]]:
        """A row for each group of each audit."""
        return [
            {"attribute": result.attribute, "outcome": result.outcome, "name": result.name}
            | {"group": group.name}
            | {name: getattr(group, name) for name in ("role", "small", "n", "favorable", "rate")}
            | (
                {"mean": group.amount.mean.value, "median": group.amount.median}
                if group.amount
                else {}
            )
            | _flat({**group.rates, **group.metrics})
            for result in self.audits
            for group in result.groups
        ]


class Probe(Report, frozen=True, dict=True):
    """The audit of a model's answers, with those beside it."""

    @property
    def answers(self) -> "pd.DataFrame":
        """A row for each call, as the command writes it."""
        return cast("pd.DataFrame", vars(self)["table"].to_pandas())


class Mitigation(_Shown, mitigation.MitigationReport, frozen=True, dict=True):
    """The report, with the chosen model and each candidate's time beside it."""

    @property
    def model(self) -> "Model | None":
        return cast("Model | None", vars(self)["model"])

    @property
    def seconds(self) -> dict[str, float]:
        return dict(vars(self)["seconds"])

    def to_junit(self) -> str:
        return self._rendered("junit")

    def _records(self) -> list[dict[str, Any]]:
        """A row for each candidate, with its held-out figures."""
        return [
            {"name": one.name, "chosen": one.name == self.chosen}
            | (asdict(one.held_out) if one.held_out else {})
            | {name: getattr(one, name) for name in ("strength", "margin", "marks", "reason")}
            for one in self.candidates
        ]


class Remedy(_Shown, RemedyReport, frozen=True, dict=True):
    """The report, with the list of people beside it."""

    def to_pandas(self) -> "pd.DataFrame":
        """The list, as the command writes it. It is personal data."""
        return cast("pd.DataFrame", vars(self)["people"].copy())


class Explanation(_Shown, explanation.Explanation, frozen=True):
    def _records(self) -> list[dict[str, Any]]:
        return list(map(asdict, self.findings))


class Comparison(_Shown, comparison.ChangeReport, frozen=True):
    def _records(self) -> list[dict[str, Any]]:
        return [
            {
                name: getattr(change, name)
                for name in ("rule", "attribute", "group", "p_value", "direction")
            }
            | _flat({"old": change.old, "new": change.new})
            for change in self.changes
        ]


def _every(group: audit.Group) -> dict[str, audit.Estimate]:
    return group.metrics | group.rates | ({"mean": group.amount.mean} if group.amount else {})


@contextmanager
def _job(
    command: str,
    data: "Data | None",
    spec: SpecLike | None,
    keywords: Mapping[str, Any],
    engine: Engine = DUCKDB,
) -> Iterator[Job]:
    with _naming_arguments():
        keys, flags = read_keywords(keywords, command)
        if keys:
            written = Document() if spec is None else as_document(spec)
            for name, value in keys.items():
                is_section = isinstance(value, Mapping) and written.values.get(name)
                written.values[name] = {**written.section(name), **value} if is_section else value
            spec = written
        with open_job(data, spec, flags, engine) as job:
            yield job


@contextmanager
def _naming_arguments() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (in_python(str(error)),)
        raise


def _flat(estimates: dict[str, audit.Estimate]) -> dict[str, float | None]:
    return {
        f"{name}{suffix}": getattr(estimate, field)
        for name, estimate in estimates.items()
        for field, suffix in (("value", ""), ("low", "_low"), ("high", "_high"))
    }


def measure(
    data: "Data | None" = None,
    spec: SpecLike | None = None,
    *,
    y_true: Any = None,
    y_pred: Any = None,
    y_score: Any = None,
    sensitive_features: Any = None,
    sample_weight: Any = None,
    metrics: Any = None,
    engine: str = "duckdb",
    master: str | None = None,
    **keywords: Any,
) -> Report:
    """Audit a file, a frame or arrays. `spec` is a YAML path or a mapping, and each flag or key of
    a spec is also a keyword. `metrics` lists names or functions, or maps names to functions.

    A Spark DataFrame is always counted by Spark; `engine="spark"` does so for files, in the active
    session or on `master`.
    """
    given = {"y_true": y_true, "y_pred": y_pred, "y_score": y_score, "sample_weight": sample_weight}
    arrays = {name: values for name, values in given.items() if values is not None}
    if arrays or sensitive_features is not None:
        from fairaudit.scikit.arrays import as_audit

        if data is not None:
            raise InputError("Give data and its columns' names, or arrays, and not both.")
        favorable, strata = (keywords.pop(name, None) for name in ("favorable", "strata"))
        data, roles = as_audit(arrays, sensitive_features, favorable, strata)
        written = Document() if spec is None else as_document(spec)
        spec = replace(written, values=written.values | roles)
    names, functions = _split_metrics(metrics)
    with _job("measure", data, spec, keywords | {"metrics": names}, Engine(engine, master)) as job:
        report = job.measure()
        if functions:
            from fairaudit.scikit.own_metrics import with_own_metrics

            report = with_own_metrics(report, job.source, job.spec, functions)
    return Report(**asdict(report))


def _split_metrics(metrics: Any) -> tuple[list[str] | None, dict[str, Any]]:
    """The names of ours, and the user's functions by name."""
    if not isinstance(metrics, Mapping):
        each = [metrics] if isinstance(metrics, str) or callable(metrics) else metrics or []
        unnamed = (one if isinstance(one, str) else _name_of(one) for one in each)
        metrics = dict(zip(unnamed, each, strict=True))
        if len(metrics) < len(each) or not metrics.keys().isdisjoint(("", "<lambda>")):
            raise InputError("Give each function in metrics a name of its own, as in a dict.")
    functions = {str(name): one for name, one in metrics.items() if callable(one)}
    for name in (name for name, one in metrics.items() if not callable(one) and name != one):
        raise InputError(f"In metrics, {name!r} must map to a function, or to its own name.")
    return [name for name in metrics if name not in functions] or None, functions


def _name_of(function: Any) -> str:
    return str(getattr(getattr(function, "func", function), "__name__", ""))  # Of a partial too.


def advise(spec: SpecLike) -> Advice:
    """The metric and the mitigators that a spec calls for, with reasons. Reads no data."""
    return advice_for(build_spec(as_document(spec)))


def explain(
    data: "Data | None" = None,
    spec: SpecLike | None = None,
    *,
    model: Any = None,
    values: bool = False,
    **keywords: Any,
) -> Explanation:
    """Find where a gap comes from. `model`, for the flip test, is a saved model, its folder, or
    any estimator that predicts from a DataFrame. `values` adds alike pairs' personal values."""
    with _job("explain", data, spec, keywords) as job:
        return Explanation(**asdict(job.explain(model, values)))


def remedy(
    data: "Data | None" = None,
    spec: SpecLike | None = None,
    *,
    out: PathLike | None = None,
    force: bool = False,
    **keywords: Any,
) -> Remedy:
    """Plan raises or refunds for an amount, or list the refusals to review. The result's
    `to_pandas()` is the list of people, which is also written to the file `out` if one is named."""
    import pandas as pd
    import pyarrow as pa

    with _job("remedy", data, spec, keywords) as job:
        remedied = job.remedy(Path(out) if out else None, force=force)
        table = pa.Table.from_batches(remedied.batches(False))
        added = table.select(range(len(job.source.columns), table.num_columns)).to_pandas()
    if isinstance(data, pd.DataFrame):  # Its own columns keep their types and its index.
        rows = data.iloc[added["fair_row"] - 1] if remedied.report.review else data
        people = rows.assign(**{name: added[name].array for name in added})
    else:
        people = table.to_pandas()
    result = Remedy(**asdict(remedied.report))
    vars(result).update(people=people)
    return result


def probe(
    cases: Data,
    model: Any = None,
    *,
    out: PathLike | None = None,
    force: bool = False,
    **keywords: Any,
) -> Probe:
    """Show a model the same cases under different names, and audit its answers. `cases` is a table
    or a list of texts, and `model` takes a list of texts and returns a list. Each flag of the
    command is a keyword. With `out`, a run that was cut short goes on from where it stopped."""
    from fairaudit.probes.run import run_probe

    is_flat = isinstance(cases, list | tuple) or getattr(cases, "ndim", None) == 1
    if is_flat and not any(isinstance(case, Mapping) for case in cases):
        cases = [{keywords.get("text") or "text": case} for case in cases]
    given = {one.name: keywords.pop(one.name, None) for one in fields(Probing)}
    own = {name: value for name, value in given.items() if value is not None}
    with _naming_arguments():
        for name in keywords.keys() - PROBE_FLAGS:
            hint = suggestion(name, [*PROBE_FLAGS, *given])
            raise InputError(f"probe has no argument {quoted(name)}.{hint}")
        probing = Probing(**{"call": model} | own)
        if not probing.models:
            raise InputError("probe needs a model: a function, command= or endpoint=.")
        flags = as_flags(keywords)
        probed = run_probe(cases, probing, flags, Path(out) if out else None, force=force)
    assert probed.report is not None
    result = Probe(**asdict(probed.report))
    vars(result).update(table=probed.table)
    return result


def mitigate(
    data: "Data | None" = None,
    spec: SpecLike | None = None,
    *,
    estimator: Any = None,
    out: PathLike | None = None,
    force: bool = False,
    **keywords: Any,
) -> Mitigation:
    """Try every eligible mitigator. `estimator`, a scikit-learn classifier, replaces the spec's
    model, and `out` is a folder to save the model, the report and any repaired data in.
    With `force`, these replace files of the same names that no earlier run wrote."""
    with _job("mitigate", data, spec, keywords) as job:
        outcome = job.mitigate(Path(out) if out else None, estimator, force=force)
    result = Mitigation(**asdict(outcome.report))
    vars(result).update(model=outcome.model, seconds=outcome.seconds)
    return result


def load(folder: PathLike, *, trust: Sequence[str] = ()) -> "Model":
    """The model that `mitigate` saved, with `predict` and `predict_proba`. It runs no stored code,
    and imports only the functions and classes of your own whose full names are in `trust`."""
    from fairaudit.models.serving.saved import load_model

    with _naming_arguments():
        return load_model(folder, [trust] if isinstance(trust, str) else trust)


def apply(model: "Model | PathLike", data: Data, *, reasons: int | None = None) -> Any:
    """`data` with fair_decision, fair_score and any reasons added, as the command writes it.

    `model` is a model or its folder. A Spark DataFrame gives a Spark DataFrame, which the workers
    compute; any other data gives a pandas DataFrame.
    """
    from fairaudit.models.serving.applying import applied_frame

    with _naming_arguments():
        loaded = load(model) if isinstance(model, str | os.PathLike) else model
        return applied_frame(loaded, data, reasons)


def scorer(metric: str, *, favorable: Any = None) -> "FairnessScorer":
    """A scikit-learn scorer of the two groups that are farthest apart. Greater is fairer: a ratio
    is at most 1, and a difference at most 0. It is NaN where the metric is undefined."""
    from fairaudit.scikit.scoring import FairnessScorer

    return FairnessScorer(metric, favorable)


def compare(
    old: audit.Report | PathLike, new: audit.Report | PathLike, *, tolerance: float | None = None
) -> Comparison:
    """What changed between two audits, each a result or the path of a JSON report.

    `tolerance` replaces the new report's `gate.tolerance`.
    """
    from fairaudit.gate.changes import compare_reports
    from fairaudit.gate.reading import read_report

    if not all(isinstance(side, audit.Report | str | os.PathLike) for side in (old, new)):
        raise InputError("compare takes two results of measure or mitigate, or their paths.")
    old, new = (
        side if isinstance(side, audit.Report) else read_report(Path(side)) for side in (old, new)
    )
    return Comparison(*astuple(compare_reports(old, new, tolerance)))
