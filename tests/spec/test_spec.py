import json
from pathlib import Path

import pytest

from tests.tables import selections

SPEC = "data: data.csv\nprotected:\n  group: {}\nprediction: {column: hired, favorable: [1]}\n"


@pytest.fixture
def with_spec(cli):
    def invoke(text, *flags, table=None):
        Path("data.csv").write_text(table or selections({"A": (5, 10), "B": (2, 10)}), "utf-8")
        Path("spec.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        result = cli("measure", "--config", "spec.yaml", "--json", "-", *flags)
        return result._replace(report=json.loads(result.out) if result.out else None)

    return invoke


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SPEC + "worldveiw: WAE", "line 5, worldveiw: unknown key. Did you mean 'worldview'?"),
        (SPEC.replace("{}", "{priviledged: [A]}"), "line 3, protected.group.priviledged"),
        (SPEC + "worldview: WYSIWYG", "needs favorable_label_type"),
        (SPEC + "worldview: fair", "expected one of 'WAE', 'WYSIWYG'"),
        (SPEC + "data: other.csv", "line 5, data: 'data' is given twice"),
        (SPEC + "gate: {rules: {four_fifth: 0.8}}", "Did you mean 'four_fifths'?"),
        (SPEC + "gate: {rules: {four_fifths: 80}}", "such as 0.8"),
        (SPEC + "gate: {rules: {four_fifths: .nan}}", "expected a number"),
        (SPEC + "gate: {rules: {}}", "rules is empty"),
        (SPEC + "gate: {reference: privileged}", "no privileged group"),
        (SPEC + "score: {column: s, top: 10}", "write 0.1"),
        (SPEC + "score: {column: s, top: 0.1, threshold: 1}", "not both"),
        (SPEC + "weight: hired", "two roles"),
        (SPEC + "mitigate: {methods: [reweighting]}", "Did you mean 'reweighing'?"),
        (SPEC + "mitigate: {seed: 1.5}", "a whole number from 0"),
        (SPEC.replace("{}", "{bins: [40, 25]}"), "rising order"),
        (SPEC.replace("{}", '{bins: [25], privileged: "> 25"}'), "splits a bin"),
        (SPEC.replace("{}", "\n    privileged: > 25"), "line 4: not valid YAML"),
        (SPEC.replace("{}", "[A]"), "such as {privileged: [White]}"),
        ("protected: [group]", "name the outcome"),
        ("label: hired", "'protected' is required"),
        ("", "holds no keys"),
        ("a: &a [*a]", "Simplify it"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(9)),
            "Simplify it",
        ),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_errors_give_the_place_and_the_fix(with_spec, text, cause):
    result = with_spec(text)
    assert result.code == 2
    assert cause in result.err


def test_yaml_typing_does_not_change_group_names(with_spec):
    table = selections({"NO": (1, 2), "010": (1, 2), "8": (1, 2), "null": (1, 2)})
    result = with_spec(SPEC.replace("{}", "{privileged: [NO, 010, null]}"), table=table)
    assert result.report["audits"][0]["reference"] == "NO + 010 + null"


def test_null_keys_are_absent_and_short_forms_work(with_spec):
    short = "data: data.csv\nprotected:\n  group:\nprediction: hired\nlabel:\ngate: ~\n"
    assert with_spec(short).report["audits"] == with_spec(SPEC).report["audits"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_specs_from_windows_editors(with_spec, encoding):
    text = SPEC + "worldview: wae\nrationale: Décidé — par le comité\n"
    result = with_spec(text.replace("\n", "\r\n").encode(encoding))
    assert result.report["decision"]["rationale"] == "Décidé — par le comité"


def test_data_is_relative_to_the_spec(cli):
    Path("audit").mkdir()
    Path("audit/data.csv").write_text(selections({"A": (5, 10), "B": (2, 10)}))
    Path("audit/spec.yaml").write_text(SPEC)
    assert cli("measure", "--config", "audit/spec.yaml").code == 1


def test_flags_beat_the_spec(with_spec):
    result = with_spec(SPEC, "--favorable", "0", "--privileged", "group=A")
    assert result.metric("disparate_impact_ratio")["value"] == pytest.approx(0.8 / 0.5)
