"""Every format, read back by an independent parser or a real browser."""

import hashlib
import json
from pathlib import Path

import jsonschema
import pandas as pd
import pytest
import yaml
from junitparser import Error, Failure, JUnitXml, Skipped
from markdown_it import MarkdownIt

import fairaudit
from fairaudit.report.page import printable
from tests.applicants import applicants, spec
from tests.tables import HOSTILE, LABEL, ROOT, confusions, selections

COLUMN = "<img src=x onerror=alert(2)>|[g]"


@pytest.fixture
def schema(cli):
    def validator(kind):
        body = json.loads(cli("schema", kind).out)
        jsonschema.Draft202012Validator.check_schema(body)
        return jsonschema.Draft202012Validator(body)

    return validator


def hostile_run(command, name):
    frame = applicants(900, "ABC", gap=2)
    frame["group"] = frame["group"].map(dict(zip("ABC", HOSTILE, strict=True)))
    frame = frame.rename(columns={"group": COLUMN, "tenure": "</td>|t"}).assign(
        site=HOSTILE * 300, s=frame["tenure"]
    )
    keys = spec(
        protected=[COLUMN],
        prediction=None,
        score={"column": "s", "threshold": 0},
        methods=["reweighing"],
    )
    keys |= {"strata": ["site"], "by": "site", "preset": "ll144", "rationale": HOSTILE[0]}
    formats = [
        "--html",
        "r.html",
        "--markdown",
        "r.md",
        *["--junit", "r.xml"] * (name != "explain"),
    ]
    return command(name, frame.to_csv(index=False), *formats, **keys)


@pytest.mark.parametrize(("name", "charts"), [("measure", 7), ("explain", 1), ("mitigate", 2)])
def test_hostile_names_stay_text_in_every_format(command, opened, schema, name, charts):
    result = hostile_run(command, name)
    assert result.report, result.err
    assert schema("report").is_valid(result.report)
    assert "\x1b" not in result.out
    page = opened("r.html")
    assert page.locator("script, img, a").count() == 0
    assert page.locator("figure svg").count() == charts
    assert all(svg.bounding_box()["height"] > 50 for svg in page.locator("figure svg").all())
    assert (
        page.locator("h1 + p").inner_text().startswith("The gap" if name == "explain" else "FAILED")
    )
    tokens = MarkdownIt("commonmark").enable("table").parse(Path("r.md").read_text("utf-8"))
    inline = [child for token in tokens for child in token.children or []]
    ours = {"text", "strong_open", "strong_close", "em_open", "em_close"}
    assert {child.type for child in inline} <= ours
    assert not {"html_block", "code_block"} & {token.type for token in tokens}
    [spec_block] = [token for token in tokens if token.type == "fence"]
    assert yaml.safe_load(spec_block.content) == result.report["provenance"]["spec"]
    texts = [
        page.inner_text("body"),
        "".join(child.content for child in inline).replace("\u200b", ""),
    ]
    if name != "explain":
        texts.append(" ".join(case.name for suite in JUnitXml.fromfile("r.xml") for case in suite))
    for text in texts:
        assert all(printable(own) in text for own in [COLUMN, *HOSTILE])


def test_junit_has_a_case_for_each_rule_and_group(measure):
    groups = {"A": (40, 10, 10, 40), "B": (20, 5, 30, 45), "C": (39, 10, 11, 40), "D": (1, 0, 1, 0)}
    rules = {
        "four_fifths": 0.8,
        "average_absolute_odds_difference": 0.3,
        "mutual_information": 0.01,
    }
    measure(confusions(groups), "--junit", "r.xml", label=LABEL, gate={"rules": rules})
    suites = JUnitXml.fromfile("r.xml")
    results = {(suite.name, case.name): case.result for suite in suites for case in suite}
    assert {case: type(own[0]) for case, own in results.items() if own} == {
        ("four_fifths", "group: B"): Failure,
        ("average_absolute_odds_difference", "group: D"): Skipped,
        ("mutual_information", "group"): Failure,
    }
    assert (len(results), suites.tests, suites.failures) == (9, 9, 2)
    measure(selections({"A": (1, 2)}), "--junit", "r.xml")
    assert [type(case.result[0]) for suite in JUnitXml.fromfile("r.xml") for case in suite] == [
        Error,
        Error,
    ]


def test_no_format_is_written_unless_all_can_be(measure):
    table = selections({"A": (80, 100), "B": (40, 100)})
    Path("file").touch()
    assert measure(table, "--markdown", "r.md", "--junit", "file/r.xml").code == 2
    assert not Path("r.md").exists()
    assert "same path" in measure(table, "--markdown", "./report.json").err
    assert measure(table, "--markdown", "-").out.startswith("## Fairness audit\n\n**FAILED**")


def test_provenance_tells_data_apart_and_its_spec_repeats_the_audit(measure, schema):
    table = selections({"A": (8, 10), "B": (4, 10)})
    report = measure(table, "--evidence", "significant").report
    data = report["provenance"]["data"]
    assert (data["sha256"], data["bytes"]) == (
        hashlib.sha256(table.encode()).hexdigest(),
        len(table),
    )
    assert report["provenance"]["version"] == fairaudit.__version__
    schema("spec").validate(report["provenance"]["spec"])
    again = fairaudit.measure(pd.read_csv("data.csv")[::-1], report["provenance"]["spec"])
    assert (again.to_dict()["gate"], again.provenance.data.counts_sha256) == (
        report["gate"],
        data["counts_sha256"],
    )
    other = measure(table.replace("B,0", "B,1", 1)).report["provenance"]["data"]
    assert other["counts_sha256"] != data["counts_sha256"]


def test_the_schemas_accept_what_is_right_and_refuse_what_is_not(schema, measure, cli):
    specs, reports = schema("spec"), schema("report")
    for path in (ROOT / "configs").iterdir():
        specs.validate(yaml.safe_load(path.read_text()))
    assert not specs.is_valid({"protected": ["sex"], "lable": "hired"})
    assert not specs.is_valid({"protected": "sex", "gate": {"rules": {"four_fifth": 0.8}}})
    report = measure(selections({"A": (1, 10)})).report
    reports.validate(report)
    assert not reports.is_valid(report | {"rows": "ten"})
    measure(selections({"A": (8, 10), "B": (4, 10)}))
    reports.validate(json.loads(cli("compare", "report.json", "report.json", "--json", "-").out))
    reports.validate(json.loads(cli("advise", "-c", "spec.yaml", "--json", "-").out))


def test_results_show_in_a_notebook_and_as_frames():
    frame = applicants(400)
    report = fairaudit.measure(frame, spec())
    table = report.to_pandas().set_index("group")
    assert table["rate"].to_dict() == pytest.approx(
        frame.groupby("group")["label"].mean().to_dict()
    )
    assert table.loc["B", "impact_ratio_low"] < table.loc["B", "impact_ratio"]
    mitigated = fairaudit.mitigate(frame, spec(methods=["massaging"]))
    assert mitigated.to_pandas()["name"].tolist() == ["baseline", "massaging"]
    for result in (
        report,
        mitigated,
        fairaudit.explain(frame, spec()),
        fairaudit.compare(report, report),
    ):
        assert "<table>" in result._repr_html_()
        assert "<html" not in result._repr_html_()
        assert len(result.to_pandas())
        assert "\n| --- |" in result.to_markdown()
