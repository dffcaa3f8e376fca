"""Estimators that split or bin their training rows for themselves."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fairaudit.models.inner_splits import fit_by_person
from fairaudit.models.plain_models import plain_model


def twice_each():
    """Each person has two equal rows far apart, and a label that nothing predicts."""
    random = np.random.default_rng(0)
    person = np.tile(np.arange(300), 2)
    frame = pd.DataFrame(random.normal(size=(300, 2))[person], columns=["a", "b"])
    return frame, random.integers(2, size=300)[person], person


def test_boosting_on_the_users_frame_holds_back_whole_persons():
    frame, label, person = twice_each()
    model = HistGradientBoostingClassifier(early_stopping=True, min_samples_leaf=2, random_state=0)
    fit_by_person(model, frame, label, {}, person)
    # Held-back people whom it has never met can only show that it overfits.
    assert model.validation_score_[-1] < model.validation_score_[0]


def test_the_last_step_of_a_pipeline_folds_by_person():
    frame, label, person = twice_each()
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=3)
    fit_by_person(make_pipeline(StandardScaler(), search), frame, label, {}, person)
    assert search.best_score_ < 0.6  # With a person's other row in training, it would be near 1.
    assert search.cv == 3


def test_boosting_that_splits_a_top_coded_number_from_its_blanks():
    random = np.random.default_rng(0)
    income = np.minimum(random.normal(size=3000), 1.0)
    income[-600:] = np.nan
    matrix, label = income[:, None], np.isnan(income) * 1
    model = HistGradientBoostingClassifier(max_iter=3).fit(matrix, label)
    plain = plain_model(model, matrix, flipped=False, is_encoded=False)
    assert np.allclose(plain.predict_matrix(matrix), model.predict_proba(matrix)[:, 1])
