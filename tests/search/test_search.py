"""The search's registry and splits, and what it says when a fit fails or a limit applies."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.naive_bayes import GaussianNB

import fairaudit
from fairaudit.decision.tables import TABLE_10_2
from fairaudit.mitigators.registry import MITIGATORS
from fairaudit.models.plain_models import _plain_boosting
from fairaudit.search import splits
from tests.applicants import applicants, spec, tuner


def test_the_registry_and_the_table_name_the_same_mitigators():
    assert set(MITIGATORS) == {row.name for row in TABLE_10_2}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("rows", "held"), [(17, 5), (40, 12), (1000, 300)])
def test_splits_take_strata_of_one_row(rows, held):
    frame = applicants(rows).assign(label=np.arange(rows) % 2)
    frame.loc[:2, "group"] = ["C", "D", "E"]
    people = tuner(frame).people
    assert splits.held_out(people, 0.3, 0).sum() == held
    assert (np.sum(splits.folds(people, 5, 0), axis=0) == 1).all()


def test_each_part_has_its_share_of_every_group_and_label():
    frame = applicants(1000, "ABC")
    people = tuner(frame).people
    parts = [(splits.held_out(people, 0.3, 0), 0.3)]
    parts += [(fold, 0.2) for fold in splits.folds(people, 5, 0)]
    for mask, share in parts:
        counts = frame.assign(part=mask).groupby(["group", "label"])["part"].agg(["sum", "size"])
        assert ((counts["sum"] - share * counts["size"]).abs() < 1).all()


class SmallOnly(GaussianNB):
    """Fits the 700 training rows of 1,000, and refuses all of them."""

    def fit(self, X, y, sample_weight=None):
        if len(X) > 700:
            raise ValueError("too many rows")
        return super().fit(X, y, sample_weight)


def test_a_refit_that_fails_is_reported():
    options = spec(methods=["reweighing"])
    result = fairaudit.mitigate(applicants(1000), options, estimator=SmallOnly())
    assert not result.refitted
    assert "set aside, because it failed (ValueError: too many rows)" in " ".join(result.summary)


def test_a_fault_in_a_mitigator_is_not_passed_off_as_a_skipped_candidate(monkeypatch):
    monkeypatch.setitem(MITIGATORS, "reweighing", lambda training, _: training.no_such_part)
    with pytest.raises(AttributeError):
        fairaudit.mitigate(applicants(200), spec(methods=["reweighing"]))


def test_boosting_that_cannot_be_read_stops_the_run():
    with pytest.raises(fairaudit.InputError, match="earlier scikit-learn"):
        _plain_boosting(HistGradientBoostingClassifier(), table=None)


def test_the_obstacle_given_is_that_of_a_method_asked_for():
    options = spec(methods=["massaging"], intervene=["in"])
    with pytest.raises(fairaudit.InputError, match="For massaging: It changes the training data"):
        fairaudit.mitigate(applicants(200), options)


def test_limits_are_reported_only_when_they_apply():
    frame = applicants(3600).assign(town=[f"town {row % 120}" for row in range(3600)])
    options = spec(methods=["massaging"], refit=False)
    assert "20 of 120 in 'town'" in " ".join(fairaudit.mitigate(frame, options).notes)
    assert "rarest" not in " ".join(fairaudit.mitigate(frame.drop(columns="town"), options).notes)


def test_the_limit_on_combinations_of_groups_is_reported(monkeypatch):
    for module in ("models.dataset", "search.reporting"):
        monkeypatch.setattr(f"fairaudit.{module}.MAX_CELLS", 2)
    result = fairaudit.mitigate(applicants(600, "ABC"), spec(methods=["massaging"], refit=False))
    assert "only the 2 largest of 3 combinations" in " ".join(result.notes)


def test_augmentation_takes_a_group_with_one_favorable_person_and_one_feature():
    frame = applicants(60)[["group", "skill", "label"]]
    behind = frame.index[frame["group"] == "B"]
    frame.loc[behind, "label"] = [1] + [0] * (len(behind) - 1)
    fit = MITIGATORS["data_augmentation"](tuner(frame).training, "independence")
    assert len(fit(1).data.people) == 120
