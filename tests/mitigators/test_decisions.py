"""Each of the chapter's methods, by its decisions about new people, where it is said to work."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

import fairaudit
from fairaudit.decision.tables import TABLE_10_2
from fairaudit.mitigators.registry import MITIGATORS
from fairaudit.mitigators.training import Fitted
from fairaudit.models.layout import EncodedData
from fairaudit.people.capacity import Cutoff
from tests.applicants import SEPARATION, applicants, spec, tuner


def decide(method, make, fairness="independence", strength=1.0, aware=True, **keys):
    """New people, with the decisions of the plain model and of the method."""
    training, new = tuner(make(6000, seed=0), aware, **keys).training, make(20_000, seed=1)
    people = EncodedData(tuner(new, aware, **keys).people, training.settings.layout)
    fits = Fitted(), MITIGATORS[method](training, fairness)(strength)
    return new, *(training.decider(fit, Cutoff()).decide(people).favorable for fit in fits)


def gap(people, decisions, among=True):
    rates = pd.Series(decisions)[among & (people.index >= 0)].groupby(people["group"]).mean()
    return rates.max() - rates.min()


def parity(people, decisions):
    return gap(people, decisions)


def odds(people, decisions):
    return np.mean([gap(people, decisions, people["label"] == label) for label in (0, 1)])


def recall(people, decisions):
    return gap(people, decisions, people["label"] == 1)


def precision(people, decisions):
    return gap(people, people["label"], decisions)


def prejudiced(rows, seed, direct=-1.5, mediated=0.0, level=0.7):
    """The label holds a direct effect of the group, of which `proxy` is only a sign."""
    random = np.random.default_rng(seed)
    behind = random.random(rows) < 0.5
    skill, proxy = random.normal(mediated * behind), random.normal(1.2 * behind)
    label = random.random(rows) < expit(level + 1.5 * skill + direct * behind)
    columns = {"group": np.where(behind, "B", "A"), "skill": skill, "proxy": proxy}
    return pd.DataFrame(columns).assign(label=label * 1)


def shifted(rows, seed):
    return prejudiced(rows, seed, direct=0, mediated=-1)


def scarce(rows, seed):
    return prejudiced(rows, seed, direct=-0.5, level=-0.5)


def minority(rows, seed):
    """A fifth of the people, whom the features tell apart, and whose label follows another one."""
    random = np.random.default_rng(seed)
    few, (first, second, place) = random.random(rows) < 0.2, random.normal(size=(3, rows))
    label = random.random(rows) < expit(8 * np.where(few, second + 0.4 * first, first))
    columns = {"first": first, "second": second, "place": place + 3 * few}
    return pd.DataFrame(columns).assign(group=np.where(few, "B", "A"), label=label * 1)


# The method, its data, what it serves, its strength, the gap, and the most of it that may be left.
CLOSERS = [
    ("fair_score_transformer_pre", applicants, "independence", 0.5, parity, 0.15),
    ("fair_score_transformer_post", applicants, "independence", 0.5, parity, 0.15),
    ("reweighing", prejudiced, "independence", 1, parity, 0.4),
    ("massaging", applicants, "independence", 1, parity, 0.3),
    ("disparate_impact_remover", shifted, "independence", 1, parity, 0.15),
    ("optimized_preprocessing", applicants, "independence", 1, parity, 0.15),
    ("prejudice_remover", applicants, "independence", 1, parity, 0.15),
    ("reductions", applicants, "independence", 1, parity, 0.15),
    ("reductions", applicants, "separation", 1, odds, 0.2),
    ("meta_fair", applicants, "sufficiency", 1, precision, 0.5),
    ("fair_mixup", applicants, "independence", 1, parity, 0.15),
    ("equalized_odds", applicants, "separation", 1, odds, 0.15),
    # It equalises mean scores, and decisions at a threshold get there with less strength.
    ("calibrated_equalized_odds", scarce, "separation", 0.4, recall, 0.5),
    ("reject_option", applicants, "independence", 1, parity, 0.15),
    ("individual_group", prejudiced, "independence", 1, parity, 0.15),
    ("data_augmentation", prejudiced, "independence", 1, parity, 0.15),
]
OTHERS = ["causal_regularizer", "dro", "adversarial_reweighting"]


def test_every_method_of_the_chapter_is_here():
    assert {row.name for row in TABLE_10_2[:-3]} == {*OTHERS, *(row[0] for row in CLOSERS)}


@pytest.mark.parametrize(("method", "make", "fairness", "strength", "figure", "left"), CLOSERS)
def test_the_gap_in_decisions_closes(method, make, fairness, strength, figure, left):
    people, before, after = decide(method, make, fairness, strength)
    assert figure(people, before) > 0.05
    assert figure(people, after) < left * figure(people, before)
    assert (after == people["label"]).mean() > 0.6


@pytest.mark.parametrize("mediated", [0.0, 1.5])
def test_the_causal_regularizer_drops_a_direct_effect_even_against_a_mediated_one(mediated):
    make = partial(prejudiced, mediated=mediated)
    people, *both = decide("causal_regularizer", make, "counterfactual", 0.5, aware=False)
    # The effect of the proxy on decisions, at equal skill.
    terms = np.column_stack([people["proxy"], people["skill"], np.ones(len(people))])
    before, after = (np.linalg.lstsq(terms, one * 1.0)[0][0] for one in both)
    assert abs(after) < abs(before) / 2


@pytest.mark.parametrize(("method", "strength"), [("dro", 0.375), ("adversarial_reweighting", 1)])
def test_a_group_that_training_never_sees_is_served_better(method, strength):
    people, *both = decide(method, minority, strength=strength, aware=False)
    few = people["group"] == "B"
    before, after = ((one == people["label"])[few].mean() for one in both)
    assert after > before + 0.01


def test_scores_with_no_spread_never_win():
    def opposed(rows, seed):
        frame = prejudiced(rows, seed, direct=0).assign(group=list("AAAAB") * (rows // 5))
        return frame.assign(label=frame["label"] ^ (frame["group"] == "B"))

    search = tuner(opposed(3000, 0), aware=False)
    dro = next(row for row in TABLE_10_2 if row.name == "dro")
    assert search.tune(dro, 0.9).attempt.near_constant
    opposed(1000, 1).to_csv("sample.csv", index=False)
    keys = spec(audit_data="sample.csv", methods=["dro"], capacity=0.5)
    result = fairaudit.mitigate(opposed(3000, 0).drop(columns="group"), keys)
    assert result.candidate("dro").strength < 0.4
    assert result.model.predict_proba(opposed(1000, 2))[:, 1].std() > 0.003


def test_repaired_counts_do_not_give_the_group_away():
    frame = applicants(4000)[["group", "label"]]
    frame["visits"] = np.random.default_rng(0).poisson(np.where(frame["group"] == "A", 2, 3))
    fitted = MITIGATORS["disparate_impact_remover"](tuner(frame).training, "independence")(0.5)
    visits, is_a = fitted.data.people.columns["visits"][:, None], frame["group"] == "A"
    assert set(visits[visits < 7]) <= set(range(7))
    trees = HistGradientBoostingClassifier(max_iter=20)
    guesses = cross_val_predict(trees, visits, is_a, method="predict_proba")[:, 1]
    assert roc_auc_score(is_a, guesses) < 0.75


def test_data_augmentation_is_offered_as_counterfactual_only_where_features_stay():
    def is_eligible(**keys):
        decision = fairaudit.advise(spec(True, fairness=["counterfactual"], **keys)).decision
        return next(m.eligible for m in decision.mitigators if m.name == "data_augmentation")

    assert (is_eligible(worldview="WAE"), is_eligible(**SEPARATION)) == (False, True)
