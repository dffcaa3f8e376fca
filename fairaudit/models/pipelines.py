"""Traces the columns that a Pipeline's transformers make to those that they were made from."""

import re
from copy import copy
from typing import Any

import numpy as np

from fairaudit.models.plain_models import sklearn_kind

_MARK = re.compile(r"\x00(\d+)\x00")  # No column's name or level holds this character.


class MixesFeaturesError(Exception):
    """The message says which step."""


def source_columns(step: Any, sources: list[int]) -> list[int]:
    """The source of each output of a fitted transformer, given the source of each input."""
    kind = sklearn_kind(step)
    if step is None or step == "passthrough":
        return sources
    if step == "drop" or not sources:
        return []
    if kind == "Pipeline":
        for _, part in step.steps:
            sources = source_columns(part, sources)
        return sources
    if kind == "FeatureUnion":
        return [one for _, part in step.transformer_list for one in source_columns(part, sources)]
    if kind == "ColumnTransformer":
        parts = ((part, picked(step, which, sources)) for _, part, which in step.transformers_)
        return [one for part, some in parts for one in source_columns(part, some)]
    if kind == "FunctionTransformer" and (step.func is None or isinstance(step.func, np.ufunc)):
        return sources
    return _by_output_names(step, sources)


def picked(transformer: Any, which: Any, sources: list[int]) -> list[int]:
    import pandas as pd
    from sklearn.utils import _safe_indexing  # Public, despite its name.

    row = pd.DataFrame([sources], columns=getattr(transformer, "feature_names_in_", None))
    return list(map(int, np.ravel(_safe_indexing(row, which, axis=1))))


def _by_output_names(step: Any, sources: list[int]) -> list[int]:
    """Trace outputs to inputs by naming each input with a mark and reading the output names."""
    renamed = copy(step)
    vars(renamed).pop("feature_names_in_", None)
    marks = [f"\x00{index}\x00" for index in range(len(sources))]
    # These keep their inputs' names, yet each output depends on the whole row.
    reads_the_row = sklearn_kind(step) in ("Normalizer", "KNNImputer", "IterativeImputer")
    mixes = f"its step {type(step).__name__} does not keep the features apart"
    if reads_the_row or not hasattr(renamed, "get_feature_names_out"):
        raise MixesFeaturesError(mixes)
    names = renamed.get_feature_names_out(np.array(marks, object))
    origins = [{sources[int(mark)] for mark in _MARK.findall(name)} for name in names]
    if any(len(origin) != 1 for origin in origins):
        raise MixesFeaturesError(mixes)
    return [origin.pop() for origin in origins]
