"""An editor that checks a spec against its schema must accept what fairaudit does."""

import json

import jsonschema
import pytest

import fairaudit


@pytest.mark.parametrize(
    "keys",
    [
        {"amount": "salary", "gate": {"rules": {"adverse_gap": 0.03}}},
        {"label": "hired", "mitigate": {"capacity": "free"}},
    ],
)
def test_the_schema_accepts_a_valid_spec(cli, keys):
    spec = {"protected": ["sex"], **keys}
    fairaudit.advise(spec)
    jsonschema.validate(spec, json.loads(cli("schema", "spec").out))
