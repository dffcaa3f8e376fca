"""Traces each column that a Pipeline's transformers make back to the one that it came from."""

import re
from copy import copy
from typing import Any

import numpy as np

from fairaudit.models.plain_models import sklearn_kind

_MARK = re.compile(r"\x00(\d+)\x00")  # No column's name or level holds this character.


class MixedColumnsError(Exception):
    """A step combines columns, or does not say which it used. The message names the step."""


def source_columns(step: Any, sources: list[int]) -> list[int]:
    """The source of each output of a fitted transformer, given the source of each input."""
    kind = sklearn_kind(step)
    if step is None or step == "passthrough":
        return sources
    if step == "drop" or not sources:
        return []
    if kind == "Pipeline":
        for _, own in step.steps:
            sources = source_columns(own, sources)
        return sources
    if kind == "FeatureUnion":
        return [one for _, own in step.transformer_list for one in source_columns(own, sources)]
    if kind == "ColumnTransformer":
        parts = ((own, _picked(step, which, sources)) for _, own, which in step.transformers_)
        return [one for own, picked in parts for one in source_columns(own, picked)]
    if kind == "FunctionTransformer" and (step.func is None or isinstance(step.func, np.ufunc)):
        return sources
    return _by_output_names(step, sources)


def _picked(transformer: Any, which: Any, sources: list[int]) -> list[int]:
    import pandas as pd
    from sklearn.utils import _safe_indexing  # Public, despite its name.

    row = pd.DataFrame([sources], columns=getattr(transformer, "feature_names_in_", None))
    return list(map(int, np.ravel(_safe_indexing(row, which, axis=1))))


def _by_output_names(step: Any, sources: list[int]) -> list[int]:
    """Outputs are named after their inputs, so each input is given a mark as its name."""
    renamed = copy(step)
    vars(renamed).pop("feature_names_in_", None)
    marks = [f"\x00{place}\x00" for place in range(len(sources))]
    # These keep their inputs' names, yet each output depends on the whole row.
    reads_the_row = sklearn_kind(step) in ("Normalizer", "KNNImputer", "IterativeImputer")
    if reads_the_row or not hasattr(renamed, "get_feature_names_out"):
        raise MixedColumnsError(type(step).__name__)
    names = renamed.get_feature_names_out(np.array(marks, object))
    found = [{sources[int(place)] for place in _MARK.findall(name)} for name in names]
    if any(len(own) != 1 for own in found):
        raise MixedColumnsError(type(step).__name__)
    return [own.pop() for own in found]
