"""Small fitted models of every kind, with no search, for tests of what is done with a model."""

from functools import cache

import numpy as np
from msgspec import structs

from fairaudit.job import open_job
from fairaudit.mitigators.training import FitSettings, Fitted, Training
from fairaudit.models.features.encoding import learn_codings
from fairaudit.models.layout import Layout
from fairaudit.models.learners import Learner
from fairaudit.models.serving.saved import Model
from fairaudit.people.capacity import Cutoff
from fairaudit.search.mitigation_data import read_mitigation_data
from fairaudit.search.own_estimator import adapt_to_estimator
from fairaudit.search.tuner import SearchPlan
from tests.applicants import applicants, spec

KINDS = ["logistic", "forest", "boosting", "lightgbm", "xgboost"]
_SMALL = {"logistic": {}, "boosting": {"max_iter": 15}}

PEOPLE = applicants(600)
PEOPLE.loc[::9, "tenure"] = np.nan
PEOPLE.loc[::7, "area"] = "area 2"
PEOPLE.loc[::13, "area"] = None


def plain_model(kind, frame=None, **keys):
    """The unmitigated model of `frame`, by default of PEOPLE."""
    if frame is None:
        return _model_of_people(kind)
    learner = Learner.named(kind, 0, _SMALL.get(kind, {"n_estimators": 15}))
    with open_job(frame, spec() | keys) as job:
        return _fitted(read_mitigation_data(job.source, job.spec, None), learner)


def own_model(estimator, frame, **keys):
    """The user's estimator, fitted as `mitigate` fits its baseline."""
    with open_job(frame, spec() | keys) as job:
        data = read_mitigation_data(job.source, job.spec, None)
        plan = SearchPlan(data, Learner.of_user(estimator, 0), [], None, 1000)
        return _fitted(data, adapt_to_estimator(plan, job.source, False, True).learner)


def _fitted(data, learner):
    layout = Layout(learn_codings(data.people, data.features, saved=True), data.cells, [], [], 0)
    training = Training(data.people, FitSettings(data.spec, layout, learner))
    inputs = structs.replace(data.inputs, attributes=[])
    return Model("baseline", True, inputs, training.decider(Fitted(), Cutoff()))


@cache
def _model_of_people(kind):
    return plain_model(kind, PEOPLE)


def with_cutoff(model, cutoff):
    return structs.replace(model, decider=structs.replace(model.decider, cutoff=cutoff))
