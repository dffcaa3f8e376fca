"""Tables 10.1 and 10.2, through `advise`."""

import json

import pytest

import fairaudit
from tests.tables import ROOT

SPEC = {"data": "never read.csv", "protected": ["race"], "label": "y"}
ASSISTIVE = {"worldview": "WYSIWYG", "favorable_label_type": "assistive"}
NON_PUNITIVE = {"worldview": "WYSIWYG", "favorable_label_type": "non-punitive"}
VENDOR = {"label": None, "score": {"column": "s", "threshold": 0.5}}
TRANSFORMERS = "fair_score_transformer_pre fair_score_transformer_post"
OURS = "guarded_threshold drop_features guarded_fit"


@pytest.mark.parametrize(
    ("config", "metric", "exit_code"),
    [
        ("independence", "statistical_parity_difference", 1),
        ("separation", "average_odds_difference", 1),
        ("sufficiency", "average_predictive_value_difference", 0),
    ],
)
def test_each_row_of_table_10_1_has_a_config(cli, config, metric, exit_code):
    path = ROOT / f"configs/sospital_{config}.yaml"
    advice = json.loads(cli("advise", "--config", path, "--json", "-").out)
    assert set(advice) == {"schema_version", "decision"}
    assert advice["decision"]["metric"] == metric
    assert len(advice["decision"]["mitigators"]) == 21
    assert all(mitigator["reason"] for mitigator in advice["decision"]["mitigators"])
    assert metric.replace("_", " ") in cli("advise", "--config", path).out
    assert cli("measure", "--config", path).code == exit_code


def test_an_assumed_worldview_is_said_to_be():
    assert "WAE was assumed" in fairaudit.advise(SPEC).decision.reasons[0]
    assert not fairaudit.advise(SPEC | {"worldview": "WAE"}).decision.worldview_assumed


@pytest.mark.parametrize(
    ("keys", "mitigate", "expected"),
    [
        ({}, {"intervene": ["pre"]}, "fair_score_transformer_pre reweighing massaging"),
        (
            {},
            {"intervene": ["pre"], "protected_in_deployment": True},
            "fair_score_transformer_pre data_augmentation reweighing massaging "
            "disparate_impact_remover optimized_preprocessing",
        ),
        ({}, {"fairness": ["counterfactual"]}, "causal_regularizer"),
        (ASSISTIVE, {}, f"{TRANSFORMERS} reductions meta_fair fair_mixup {OURS}"),
        (NON_PUNITIVE, {}, f"meta_fair {OURS}"),
        (NON_PUNITIVE, {"methods": ["reweighing", "reject_option"]}, "reweighing"),
        (VENDOR, {}, "fair_score_transformer_post guarded_threshold"),
        (VENDOR | ASSISTIVE, {}, ""),
        ({"label": None, "prediction": "d"}, {"protected_in_deployment": True}, "equalized_odds"),
        ({}, {"audit_data": "sample.csv"}, "dro adversarial_reweighting"),
    ],
)
def test_table_10_2(keys, mitigate, expected):
    decision = fairaudit.advise(SPEC | keys | {"mitigate": mitigate}).decision
    assert [m.name for m in decision.mitigators if m.eligible] == expected.split()
