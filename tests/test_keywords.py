"""Arrays and keyword arguments in place of a spec, and what a notebook shows."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import fairaudit
from fairaudit.spec.keywords import in_python
from tests.applicants import applicants
from tests.shipping import PEOPLE, plain_model

GROUPS, DECIDED = list("AAAABBBB") * 10, [1, 1, 1, 0, 1, 0, 0, 0] * 10


@pytest.mark.parametrize(
    ("groups", "name"),
    [
        (GROUPS, "sensitive_feature_0"),
        (np.array(GROUPS)[:, None], "sensitive_feature_0"),
        (pd.Series(GROUPS, index=range(80, 0, -1), name="race"), "race"),
        (pd.Categorical(GROUPS), "sensitive_feature_0"),
        ({"race": GROUPS}, "race"),
        (pl.DataFrame({"race": GROUPS}), "race"),
    ],
)
@pytest.mark.parametrize("decided", [DECIDED, pd.Series(DECIDED) > 0, 2.0 * np.array(DECIDED) - 1])
def test_arrays_of_any_kind_go_by_position(groups, name, decided):
    table = fairaudit.measure(y_pred=decided, sensitive_features=groups).by_group
    assert table["selection_rate"].to_dict() == {(name, "A"): 0.75, (name, "B"): 0.25}


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"y_pred": DECIDED[1:]}, "y_pred 79"),
        ({"y_pred": np.linspace(0, 1, 80)}, "y_score"),
        ({"y_pred": GROUPS}, "favorable='B'"),
        ({"y_score": np.ones((80, 2))}, "[:, 1]"),
        ({"y_pred": DECIDED, "worldveiw": "WAE"}, "worldview"),
        ({"y_pred": DECIDED, "metrics": "f1"}, "true outcomes"),
        ({"y_pred": DECIDED, "data": pd.DataFrame()}, "not both"),
        ({"y_pred": [1, None] * 40}, "missing="),
    ],
)
def test_an_error_names_the_argument_and_no_flag(keys, said):
    with pytest.raises(fairaudit.InputError) as error:
        fairaudit.measure(sensitive_features=GROUPS, **keys)
    assert (said in str(error.value), "--" in str(error.value)) == (True, False)


def test_keywords_give_what_the_nested_spec_gives_and_are_laid_over_one():
    frame = applicants(500).assign(age=np.arange(500) % 60 + 18)
    nested = {
        "protected": {"group": {"privileged": ["B"]}, "age": {"bins": [30, 50]}},
        "score": {"column": "skill", "threshold": 0.25, "higher_is": "favorable"},
        "gate": {"rules": {"four_fifths": 0.9}, "evidence": "point"},
    }
    flat = {"protected": ["group", "age"], "privileged": {"group": "B"}, "bins": {"age": [30, 50]}}
    flat |= {"score": "skill", "threshold": 0.25, "higher_is": "favorable", "evidence": "point"}
    expected = fairaudit.measure(frame, nested)
    assert fairaudit.measure(frame, **flat, rules={"four_fifths": 0.9}).audits == expected.audits
    looser = fairaudit.measure(frame, nested, rules={"four_fifths": 0.1})
    assert [(rule.bound, rule.evidence) for rule in looser.gate.rules] == [(0.1, "point")]
    assert nested["gate"]["rules"] == {"four_fifths": 0.9}
    search = fairaudit.mitigate(
        frame, protected="group", label="label", favorable=1, methods=["massaging"], repeats=1
    )
    assert [one.name for one in search.candidates] == ["baseline", "massaging"]


def test_predict_takes_a_list_of_dicts():
    model = plain_model("logistic")
    rows = [row.dropna().to_dict() for _, row in PEOPLE[:40].iterrows()]
    assert model.predict_proba(rows) == pytest.approx(model.predict_proba(PEOPLE[:40]))


def test_a_result_has_a_short_repr():
    report = fairaudit.measure(y_pred=DECIDED, sensitive_features=GROUPS)
    assert (report.gate.verdict in repr(report), len(repr(report)) < 300) == (True, True)


def test_a_notebook_shows_the_verdict_and_charts_and_keeps_its_styles_to_itself(opened, tmp_path):
    report = fairaudit.measure(y_pred=DECIDED, sensitive_features=GROUPS)
    beside = '<table><tr><td id="theirs" class="bad">A cell</td></tr></table>'
    looks = []
    for fragment in ("", report._repr_html_()):
        (tmp_path / "page.html").write_text(f'<link rel="icon" href="data:,">{beside}{fragment}')
        page = opened(tmp_path / "page.html")
        style = "e => ['color', 'font', 'padding', 'border'].map(n => getComputedStyle(e)[n])"
        looks.append([page.locator(one).evaluate(style) for one in ("#theirs", "body")])
    assert looks[0] == looks[1]
    assert page.locator(".verdict").evaluate("e => getComputedStyle(e).borderLeftWidth") == "10px"
    assert page.locator("svg").count() > 0


def test_series_in_different_orders_are_not_matched_by_position():
    people = applicants(400)
    group = people["group"].sample(frac=1, random_state=0)
    with pytest.raises(fairaudit.InputError, match="y_true and sensitive_features have the same"):
        fairaudit.measure(y_true=people["label"], sensitive_features=group)
    with pytest.raises(fairaudit.InputError, match="different orders"):
        fairaudit.FairClassifier().fit(people[["skill"]], people["label"], sensitive_features=group)


def test_a_function_of_scores_is_not_given_decisions_and_strata_may_be_an_array():
    people = applicants(400)
    arrays = {"y_true": people["label"], "y_pred": people["skill"] > 0}
    arrays["sensitive_features"] = people["group"]
    with pytest.raises(fairaudit.InputError, match="takes scores"):
        fairaudit.measure(**arrays, metrics=[roc_auc_score])
    report = fairaudit.measure(**arrays, strata=people["area"].to_numpy())
    assert {one.name for one in report.stratified[0].strata} == set(people["area"])


def test_a_flags_value_stays_whole_in_pythons_message():
    said = "Pass --per 'Pay Basis', or --per year. Name it with --born and --at."
    assert in_python(said) == "Pass per='Pay Basis', or per='year'. Name it with born= and at=."
