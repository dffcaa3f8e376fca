"""A user's own functions as metrics by group, each with a seeded bootstrap interval."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from inspect import signature
from math import isfinite
from typing import Any

import numpy as np
from msgspec import structs

from fairaudit.errors import InputError, first_line
from fairaudit.infer.resolve import read_roles
from fairaudit.io.source import Source
from fairaudit.models.arrays import Ints
from fairaudit.models.loading import load_dataset
from fairaudit.people.groupings import group_key
from fairaudit.people.table import OUTSIDE, UNKNOWN
from fairaudit.results.audit import Audit, Estimate, Report
from fairaudit.spec.model import Spec
from fairaudit.wording import quoted

Metric = Callable[..., Any]
DRAWS = 400  # They place each end of an interval to about a thirtieth of its width.
_TAKES_SCORES = ("y_score", "y_prob", "y_proba")


def with_own_metrics(
    report: Report, source: Source, spec: Spec, functions: Mapping[str, Metric]
) -> Report:
    """Each function gets the user's own labels and predictions, as in scikit-learn."""
    predicted = spec.prediction or spec.score
    if not (spec.label and predicted) or spec.is_side_by_side or spec.levels or spec.estimated:
        raise InputError(
            "A function in metrics needs true outcomes, one model's output, and recorded groups."
        )
    for name in (name for name in functions if _takes_scores(functions[name]) and not spec.score):
        raise InputError(f"The metric {quoted(name)} takes scores. Give y_score, or name a score.")
    roles = read_roles(source, structs.replace(spec, strata=[], by=None))
    people = load_dataset(roles, []).people
    people = people.take(people.label >= 0)
    columns = {"y_true": spec.label, "y_pred": predicted, "y_score": spec.score or predicted}
    rows, places = np.unique(people.row, return_inverse=True)
    values = {
        name: source.to_pandas([source.column(role.column)], rows).iloc[:, 0].array[places]
        for name, role in columns.items()
    }
    known = ~np.any([column.isna() for column in values.values()], axis=0)
    people = people.take(known)
    arrays = {name: _as_written(column[known]) for name, column in values.items()}
    arrays |= {"sample_weight": people.weight} if spec.weight else {}
    cells, cell_of = np.unique(people.groups, axis=0, return_inverse=True)
    names = [attribute.name for attribute in people.attributes]

    def measured(members: Ints, draws: int) -> dict[str, Estimate]:
        some = {name: array[members] for name, array in arrays.items()}
        person = None if people.person is None else people.person[members]
        return {name: _estimate(name, one, some, person, draws) for name, one in functions.items()}

    def extended(audit: Audit) -> Audit:
        places = tuple(map(names.index, audit.attributes))
        keys = [group_key(tuple(cell), places) for cell in cells.tolist()]

        def among(is_member: Callable[[tuple[int, ...]], bool]) -> Ints:
            return np.flatnonzero(np.array([*map(is_member, keys)], bool)[cell_of])

        for group in audit.groups:
            each = zip(places, group.values, strict=False)
            key = tuple(people.attributes[n].groups.index(value) for n, value in each)
            group.rates.update(measured(among((key or (UNKNOWN,)).__eq__), DRAWS))
        overall = {} if places[1:] else measured(among((OUTSIDE,).__ne__), draws=0)
        return structs.replace(audit, overall=audit.overall | overall, own_metrics=[*functions])

    def is_ours(audit: Audit) -> bool:
        return audit.outcome == report.gate.outcome and {*audit.attributes} <= {*names}

    audits = [extended(audit) if is_ours(audit) else audit for audit in report.audits]
    return structs.replace(report, audits=audits)


def _as_written(column: Any) -> Any:
    """Numbers as numbers, though a text file holds them as text."""
    with suppress(ValueError, TypeError):
        if column.dtype.kind not in "biuf":
            numbers = np.asarray(column, float)
            return numbers if (numbers % 1).any() else numbers.astype(int)
    return np.asarray(column.tolist() if column.dtype.kind == "O" else column)


def _estimate(
    name: str, function: Metric, arrays: dict[str, Any], person: Ints | None, draws: int
) -> Estimate:
    """With a percentile interval. A person's rows are drawn together."""
    second = "y_score" if _takes_scores(function) else "y_pred"

    def value(rows: Ints) -> float:
        weights = {key: arrays[key][rows] for key in arrays.keys() & {"sample_weight"}}
        return float(function(arrays["y_true"][rows], arrays[second][rows], **weights))

    everyone = np.arange(len(arrays["y_true"]))
    with warnings.catch_warnings(action="ignore"):
        try:
            point = value(everyone) if len(everyone) else np.nan
        except TypeError as error:
            weighted = ", sample_weight=" if "sample_weight" in arrays else ""
            raise InputError(
                f"The metric {quoted(name)} must take (y_true, y_pred{weighted}) and return one "
                f"number. It raised: {first_line(error)}"
            ) from error
        except (ValueError, ArithmeticError) as error:  # As for a group that lacks one label.
            return Estimate.undefined(f"its function raised {type(error).__name__}")
        if not isfinite(point):
            return Estimate.undefined("its function gave no number")
        random, drawn = np.random.default_rng(0), []
        unit = everyone if person is None else np.unique_inverse(person)[1]
        count = int(unit.max()) + 1
        for _ in range(draws):
            rows = random.integers(count, size=count)
            if person is not None:
                rows = np.repeat(everyone, np.bincount(rows, minlength=count)[unit])
            with suppress(ValueError, ArithmeticError):
                drawn.append(value(rows))
    if len(drawn := list(filter(isfinite, drawn))) <= draws / 2:
        return Estimate(point, None, None)
    return Estimate(point, *np.quantile(drawn, [0.025, 0.975]).tolist())


def _takes_scores(function: Metric) -> bool:
    # Before scikit-learn 1.9, the log losses call their probabilities y_pred.
    if "log_loss" in getattr(getattr(function, "func", function), "__name__", ""):
        return True
    try:
        return any(name in _TAKES_SCORES for name in list(signature(function).parameters)[1:2])
    except ValueError:  # Some compiled functions have no signature.
        return False
