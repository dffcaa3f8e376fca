"""Arrays, as scikit-learn and Fairlearn take them, made into a frame and a spec."""

from collections.abc import Callable, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from fairaudit.errors import InputError
from fairaudit.wording import listing


def as_audit(
    arrays: Mapping[str, Any], sensitive_features: Any, favorable: Any, strata: Any
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """`arrays` has any of y_true, y_pred, y_score and sample_weight. Rows go by position."""
    if sensitive_features is None or not arrays.keys() - {"sample_weight"}:
        raise InputError("Give sensitive_features, and at least one of y_true, y_pred and y_score.")
    refuse_reordered(**arrays, sensitive_features=sensitive_features, strata=strata)
    groups = named_columns(sensitive_features, "sensitive_feature_{}".format)
    within = {} if strata is None else named_columns(strata, "stratum_{}".format)
    columns = groups | within | {name: _column(name, values) for name, values in arrays.items()}
    if len(set(map(len, columns.values()))) > 1:
        lengths = ", ".join(f"{name} {len(column):,}" for name, column in columns.items())
        raise InputError(f"The arrays must have one length, and they have: {lengths}.")
    spec: dict[str, Any] = {"protected": list(groups)} | ({"strata": [*within]} if within else {})
    outcomes = {
        role: n for role, n in (("label", "y_true"), ("prediction", "y_pred")) if n in arrays
    }
    classes = _classes([columns[name] for name in outcomes.values()], favorable)
    good = [classes[-1]] if favorable is None and classes else np.ravel(favorable).tolist()
    spec |= {role: {"column": name, "favorable": good} for role, name in outcomes.items()}
    if "y_score" in arrays:
        # As in scikit-learn, it is the score of the class that sorts last.
        is_bad = bool(classes) and classes[-1] not in good
        spec["score"] = {"column": "y_score", "higher_is": "unfavorable" if is_bad else "favorable"}
        spec["score"]["above_median"] = "y_pred" not in arrays  # Unless a keyword cuts it.
    if "sample_weight" in arrays:
        spec["weight"] = "sample_weight"
    return pd.DataFrame(columns, copy=False), spec


def refuse_reordered(**arrays: Any) -> None:
    """Rows go by position. The same labels in another order would then mix people up."""
    indexes = {n: a.index for n, a in arrays.items() if isinstance(a, pd.Series | pd.DataFrame)}
    for (name, index), (other, theirs) in combinations(indexes.items(), 2):
        if len(index) == len(theirs) and not index.equals(theirs) and index.isin(theirs).all():
            raise InputError(
                f"{name} and {other} have the same index in different orders. Match them with "
                ".reindex(), or pass .to_numpy() if their rows already go together."
            )


def positive_class(classes: list[Any]) -> Any:
    """The class that scikit-learn's metrics take as positive unless told: 1 or True. Else None."""
    if set(classes) <= {0, 1} or set(classes) <= {-1, 1}:
        return next((label for label in classes if label == 1), 1)
    return None


def _classes(outcomes: list["pd.Series[Any]"], favorable: Any) -> list[Any]:
    """In order. Without `favorable`, the last must be what scikit-learn takes as positive."""
    seen = {value for column in outcomes for value in pd.unique(column) if not pd.isna(value)}
    if seen and positive_class(list(seen)) is not None:
        return [*sorted(seen - {1}), 1]
    if any(isinstance(value, float | np.floating) and value % 1 for value in seen):
        raise InputError(
            "y_true and y_pred hold classes, and these have fractions. Pass scores as y_score, "
            "with a threshold. For a regression, pass a DataFrame with amount and actual."
        )
    if seen and favorable is None:
        example = sorted(map(str, seen))
        raise InputError(
            f"Say which of {listing(example, 6)} is good for the person, as in "
            f"favorable={example[-1]!r}."
        )
    return sorted(seen, key=lambda value: (isinstance(value, str), value))


def named_columns(sensitive: Any, new_name: Callable[[int], str]) -> dict[str, "pd.Series[Any]"]:
    """Each under its own name, or else a new one from its place."""
    if isinstance(sensitive, Mapping | pd.DataFrame):
        pairs = list(sensitive.items())
    elif hasattr(sensitive, "columns"):  # Polars.
        pairs = [(name, sensitive[name]) for name in sensitive.columns]
    elif np.ndim(sensitive) == 2:
        pairs = list(pd.DataFrame(sensitive).items())
    else:
        pairs = [(getattr(sensitive, "name", None), sensitive)]
    names = (
        name if name and isinstance(name, str) else new_name(number)
        for number, (name, _) in enumerate(pairs)
    )
    return {n: _column(n, v) for n, (_, v) in zip(names, pairs, strict=True)}


def _column(name: str, values: Any) -> "pd.Series[Any]":
    if isinstance(values, pd.Series):
        return values.reset_index(drop=True)
    if np.ndim(values) == 2 and np.shape(values)[1] == 1:
        values = np.ravel(values)
    if np.ndim(values) != 1:
        hint = " Of predict_proba, pass the column [:, 1]." if name == "y_score" else ""
        raise InputError(f"{name} must have one value for each person.{hint}")
    return pd.Series(values.to_numpy() if hasattr(values, "to_numpy") else values, copy=False)
