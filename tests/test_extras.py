"""A feature whose extra is missing says so, with a command that installs it."""

import re
import sys
import tomllib

import pandas as pd
import pytest
from packaging.requirements import Requirement

import fairaudit
from fairaudit.errors import EXTRAS, missing_extra
from tests.tables import ROOT

STORED = ROOT / "tests/formats/v2"
PEOPLE = STORED / "people.csv"
SPEC = ["--config", STORED / "spec.yaml"]
SPARK = ["--engine", "spark"]
OUT = ["--out", "out.csv"]
RESUMES = ROOT / "sample_data/resumes.csv"
CREDIT = ROOT / "sample_data/german_credit.csv"


@pytest.fixture
def uninstall(monkeypatch):
    def uninstall(module):
        monkeypatch.setitem(sys.modules, module, None)
        monkeypatch.delitem(sys.modules, "fairaudit.io.spark_source", raising=False)

    return uninstall


def test_the_commands_install_what_the_extras_do():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = {}
    for extra, lines in project["optional-dependencies"].items():
        here = [own for own in map(Requirement, lines) if not own.marker or own.marker.evaluate()]
        declared[extra] = [Requirement(f"{own.name}{own.specifier}") for own in here]
    del declared["dev"]
    assert declared == {extra: list(map(Requirement, lines)) for extra, lines in EXTRAS.items()}


@pytest.mark.parametrize(
    ("extra", "module", "arguments"),
    [
        ("spark", "sqlglot", ["measure", PEOPLE, *SPEC, *SPARK]),
        ("spark", "pyspark.sql", ["apply", STORED / "trees", PEOPLE, *OUT, *SPARK]),
        ("llm", "openai", ["probe", RESUMES, *OUT, "--endpoint", "http://localhost", "--llm", "a"]),
        ("onnx", "onnx", ["export", STORED / "trees", "--out", "model.onnx"]),
        ("lightgbm", "lightgbm", ["apply", STORED / "lightgbm", PEOPLE, *OUT]),
        ("xgboost", "xgboost", ["apply", STORED / "xgboost", PEOPLE, *OUT]),
        ("proxy", "surgeo", ["proxy", PEOPLE, "--surname", "name", "--zip", "zip", *OUT]),
        ("stata-spss-sas", "pyreadstat", ["measure", "people.dta", *SPEC]),
    ],
)
def test_a_command_names_the_missing_extra(cli, uninstall, extra, module, arguments):
    pd.DataFrame({"sex": ["F", "M"]}).to_stata("people.dta")
    uninstall(module)
    done = cli(*map(str, arguments))
    assert done.code == 2
    assert done.err.rstrip().endswith(str(missing_extra(extra, "")))
    assert "damaged" not in done.err


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_python_names_the_missing_extra(uninstall, library):
    uninstall(library)
    message = f'^This model needs the {library} extra. Install it with: pip install "{library}'
    with pytest.raises(fairaudit.InputError, match=message):
        fairaudit.load(STORED / library)
    spec = {"protected": {"age": {"privileged": "> 25"}}, "label": "credit"}
    with pytest.raises(fairaudit.InputError, match=message):
        fairaudit.mitigate(CREDIT, spec | {"mitigate": {"model": library}})


def test_nothing_leads_to_the_other_project_of_this_name():
    pages = [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]
    for page in pages:
        text = page.read_text("utf-8")
        assert not re.search(r"""install ["']?fairaudit(?!(\[[\w,-]+\])? @ )\b(?!-)""", text), page


def test_the_readme_gives_each_command():
    text = (ROOT / "README.md").read_text("utf-8")
    for extra in EXTRAS:
        assert str(missing_extra(extra, "")).partition("with: ")[2] in text
