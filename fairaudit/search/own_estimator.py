"""Finds what the user's estimator takes, and whether it can be saved, by a fit on a few rows."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fairaudit.errors import InputError, first_line
from fairaudit.io.source import Source
from fairaudit.models.arrays import at_most
from fairaudit.models.columns import Categories, is_missing
from fairaudit.models.dataset import Dataset
from fairaudit.models.estimators import last_step
from fairaudit.models.features.encoding import FeatureMatrix, learn_codings
from fairaudit.models.features.frame_description import (
    describe_column,
    label_coding,
    users_frame,
    with_blanks_filled,
    without_names,
    without_rare_levels,
)
from fairaudit.models.features.frames import FrameColumn, Scalar
from fairaudit.models.features.privacy import keeps_medians, steps_keeping_extremes
from fairaudit.models.layout import EncodedData, Layout
from fairaudit.models.learners import ZERO_AND_ONE, Learner
from fairaudit.models.plain_models import is_trees
from fairaudit.models.scorers import Scorer
from fairaudit.models.serving.saved import why_unsavable
from fairaudit.search.mitigation_data import MitigationData
from fairaudit.search.tuner import SearchPlan
from fairaudit.wording import CHECK, listing

_TRIAL_ROWS = 200  # Of each label: enough for an estimator's own folds, and quick.
# How an estimator refuses an input that it was not built for.
_REFUSALS = (ValueError, TypeError, LookupError, AttributeError)
_ABOUT_A_CLASS = ("monoton", "class_weight", "scale_pos_weight")


def adapt_to_estimator(plan: SearchPlan, source: Source, named: bool, saves: bool) -> SearchPlan:
    """The plan with the input and the labels that its estimator takes, and notes on them.

    `named` says that the spec names the model. With `saves`, one that cannot be saved is refused.
    """
    data, learner = plan.data, plan.learner
    if not learner.is_users or data.spec.keeps_existing_model:
        return plan
    trial = _Trial(data, source, learner)
    fitted = trial.named_model() if named else trial.users_estimator()
    if fitted is None:
        return replace(plan, learner=trial.first_choice)  # Training on all rows says what is wrong.
    learner, scorer = fitted
    notes = [] if named else list(_input_notes(learner, data, trial.refusal))
    if learner.columns and not trial.takes_blanks(scorer):
        filled = tuple(with_blanks_filled(column, trial.people) for column in learner.columns)
        learner = learner._replace(columns=filled)
    if obstacle := why_unsavable(scorer, data.spec.mitigate.trust):
        if saves:
            raise InputError(obstacle)
        notes.append(obstacle)
    elif steps := steps_keeping_extremes(learner.estimator):
        learner = learner._replace(blurs=(0, 1))
        notes.append(
            f"{' and '.join(steps)} would store one person's own value. So in training, each "
            "number that fewer than five people share is averaged with its neighbours."
        )
        if saves:
            warnings.warn(notes[-1], stacklevel=4)
    elif keeps_medians(learner.estimator) and not is_trees(last_step(learner.estimator)[1]):
        # Not for trees: any change would alter their splits, which are quantiles anyway.
        learner = learner._replace(blurs=(0.4, 0.6))
    if learner.columns and not obstacle:
        stated = set(_stated(learner.estimator.get_params()))
        learner = learner._replace(
            columns=tuple(
                _savable(column, trial.people, data, stated) for column in learner.columns
            )
        )
    return replace(plan, learner=learner, data=replace(data, notes=[*data.notes, *notes]))


def _savable(
    column: FrameColumn, people: Dataset, data: MitigationData, stated: set[str]
) -> FrameColumn:
    column = without_rare_levels(column, people, data.features, stated)
    if column.name in data.features:
        is_private = column.name in data.inputs.hashed
    else:  # It holds its commonest cell throughout, and may have been left out for naming people.
        is_private = column.attribute is None and any(map(str.isalpha, str(column.typical)))
    return without_names(column, stated) if is_private else column


class _Trial:
    def __init__(self, data: MitigationData, source: Source, learner: Learner) -> None:
        assert data.spec.label
        self._data, self._source, self._learner = data, source, learner
        self.people = people = data.ungrouped or data.people
        self.first_choice, self.refusal = learner, ""
        labels = users_frame(source, [data.spec.label.column], people).iloc[:, 0]
        self._labels = label_coding(labels, people)
        by_label = [np.flatnonzero(people.label == label) for label in (0, 1)]
        blanks = [np.flatnonzero(is_missing(people.columns[name]))[:1] for name in data.features]
        sampled = [rows[at_most(_TRIAL_ROWS, len(rows))] for rows in by_label]
        self._sample = people.take(np.unique(np.concatenate([*sampled, *blanks])))
        counts = [len(attribute.groups) for attribute in people.attributes] if data.aware else []
        self._layout = Layout(learn_codings(people, data.features), data.cells, counts, [], 0)

    def named_model(self) -> tuple[Learner, Scorer] | None:
        """Try the spec's model. If parameters refer to class 1, it keeps the data's own 0 and 1."""
        params = self._data.spec.mitigate.params
        names_a_class = any(name.startswith(_ABOUT_A_CLASS) for name in params)
        labels = self._labels if names_a_class and set(self._labels) == {0, 1} else ZERO_AND_ONE
        self.first_choice = self._encoded(labels)
        return self._fitted(self.first_choice)

    def users_estimator(self) -> tuple[Learner, Scorer] | None:
        """Try the user's columns and then an encoded matrix, and return the first that fits."""
        # XGBoost takes only 0 and 1, which then follow the order of the user's labels.
        flipped = self._learner._replace(labels=self._labels).second_class < 0
        codings = list(dict.fromkeys([self._labels, (1, 0) if flipped else ZERO_AND_ONE]))
        for columns in self._frames():
            for labels in codings:
                learner = self._learner._replace(columns=columns, labels=labels)
                if not self.first_choice.columns:
                    self.first_choice = learner
                if fitted := self._fitted(learner):
                    return learner.with_own_signs([column.name for column in columns]), fitted[1]
        return next(filter(None, (self._fitted(self._encoded(pair)) for pair in codings)), None)

    def takes_blanks(self, scorer: Scorer) -> bool:
        """Whether it can score a row that lacks everything."""
        one = self._sample.take(np.arange(1))
        blank = {
            name: Categories(np.zeros(1, int), [""])
            if isinstance(values, Categories)
            else np.full(1, np.nan)
            for name, values in one.columns.items()
        }
        nobody = replace(one, columns=blank, groups=np.full_like(one.groups, -1))
        try:
            return bool(np.isfinite(scorer.predict_proba(self._matrix(nobody))).all())
        except _REFUSALS:
            return False

    def _encoded(self, labels: tuple[Scalar, Scalar]) -> Learner:
        return self._learner._replace(labels=labels).with_own_signs(self._data.features)

    def _frames(self) -> Iterator[tuple[FrameColumn, ...]]:
        """The features with any column that the estimator names, and then wider frames, for an
        estimator that counts on columns which were left out."""
        data, source, spec = self._data, self._source, self._data.spec
        params = self._learner.estimator.get_params()
        protected = {source.column(name).name for name in spec.protected if source.has_column(name)}
        roles = {source.column(name).name for name in spec.role_columns if source.has_column(name)}
        wanted = {*data.features, *_stated(params), *(protected if data.aware else [])}
        screened = wanted | {feature.name for feature in data.left_out_features}
        plain = screened | (set(source.names) - roles)
        choices = [screened] if _selects_by_position(params) else [wanted, screened]
        usable = [column.name for column in source.columns if not column.fault]
        in_order = (
            tuple(name for name in dict.fromkeys(usable) if name in choice)
            for choice in (*choices, plain, plain | protected)
        )
        for names in dict.fromkeys(in_order):
            frame = users_frame(source, names, self.people)
            yield tuple(describe_column(c, self.people, data.aware) for _, c in frame.items())

    def _fitted(self, learner: Learner) -> tuple[Learner, Scorer] | None:
        X = self._matrix(self._sample)
        try:
            with warnings.catch_warnings(action="ignore"):
                scorer = learner.fit(X, self._sample.label * 1.0, np.ones(len(X)))
                scorer.predict_proba(X)
        except _REFUSALS as error:
            self.refusal = self.refusal or first_line(error)
            return None
        return learner, scorer

    def _matrix(self, people: Dataset) -> FeatureMatrix:
        return EncodedData(people, self._layout).X


def _stated(setting: Any) -> Iterator[str]:
    """Every text among an estimator's parameters, such as the names of columns and levels."""
    if isinstance(setting, str):
        yield setting
    elif isinstance(setting, Mapping):
        for name, item in setting.items():
            # The first item of a step is its own name, which may also be a column's.
            is_steps = str(name).rpartition("__")[2] in ("steps", "transformers")
            yield from _stated([step[2:] for step in item] if is_steps else item)
            if isinstance(item, Mapping):
                yield from _stated(list(item))
    elif isinstance(setting, list | tuple | set) or getattr(setting, "ndim", None) == 1:
        for item in setting:
            yield from _stated(item)


def _selects_by_position(params: Mapping[str, Any]) -> bool:
    """Whether a ColumnTransformer picks columns by number, which leaving one out would shift."""
    steps = [step for name, v in params.items() if name.endswith("transformers") for step in v]
    return any(
        isinstance(picked, slice) or np.asarray(picked).dtype.kind in "iub" for *_, picked in steps
    )


def _input_notes(learner: Learner, data: MitigationData, refusal: str) -> Iterator[str]:
    if not learner.columns:
        # The estimator's own message may quote a cell, which no report should hold.
        cause = "has blanks" if "NaN" in refusal else "has text, or does not suit it"
        yield f"The estimator was given encoded features, because the data as it stands {cause}."
    read = [column for column in learner.columns if column.attribute is None]
    if constant := [column.name for column in read if column.name not in data.features]:
        yield (
            f"{CHECK}The estimator expects {listing(constant)}, which no model here may learn "
            "from. It was given the same value there for everyone."
        )
