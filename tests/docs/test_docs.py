"""The docs' examples run, their links resolve, and nothing that users can type is left out."""

import json
import re
import sys
from pathlib import Path
from typing import get_args

import msgspec
import pytest
import yaml

import fairaudit
from docs import make_commands
from fairaudit.decision.tables import TABLE_10_2
from fairaudit.estimate.catalog import INDIVIDUAL_RULES, METRICS
from fairaudit.estimate.rates import RATES
from fairaudit.spec.model import Section, Spec
from tests.guides import PAGES, bash, blocks, copy_samples, follow, without_figures

TEXT = "\n".join(path.read_text("utf-8") for path in PAGES.values())


@pytest.fixture
def _checkout():
    copy_samples()


@pytest.mark.skipif(sys.platform == "win32", reason="the examples are for bash")
@pytest.mark.usefixtures("_checkout")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")])
def test_commands_run(page):
    for line in "".join(blocks(page, "sh")).splitlines():
        done = bash(line)
        assert done.returncode in (0, 1), f"{line}\n{done.stderr}"


@pytest.mark.parametrize(
    ("page", "codes"),
    [
        ("README.md", [1]),
        ("docs/spec.md", [2]),
        ("docs/guide-ci.md", [0, 1, 1, 1, 1]),
        ("docs/ratings-and-rankings.md", [1, 1]),
    ],
)
def test_pages_show_real_output(cli, page, codes):
    assert follow(page, cli) == codes


def test_the_guide_to_a_fairer_model(cli):
    assert follow("docs/guide-fairer-model.md", cli, without_figures) == [0, 0, 0]
    report = json.loads(Path("model/report.json").read_text("utf-8"))
    frontier = {point["name"]: point for point in report["frontier"]}
    guide = PAGES["guide-fairer-model.md"].read_text("utf-8")
    for name in ("incumbent", report["chosen"]):
        row = re.search(rf"^  {name}\*? +(\..*)", guide, re.MULTILINE)[1].split()
        fields = ("impact_ratio", "auc", "accuracy", "bad_rate", "selection_rate")
        found = [frontier[name][field] for field in fields]
        assert list(map(float, row[:5])) == pytest.approx(found, rel=0.08)
    assert "race" not in fairaudit.load("model").columns


def test_the_reference_of_commands_is_current():
    assert make_commands.PAGE.read_text("utf-8") == make_commands.page(), "Run make docs."


@pytest.mark.usefixtures("_checkout")
def test_the_python_example_runs():
    names = {}
    exec(blocks("python.md", "python")[0], names)
    assert len(names["decisions"]) == 1000
    exec(blocks("python.md", "python")[1], names)
    assert names["report"].by_group["n"].sort_values().tolist() == [190, 810]


def test_example_specs_are_valid():
    examples = [yaml.safe_load(block) for page in PAGES for block in blocks(page, "yaml")]
    specs = [own for own in examples if isinstance(own, dict)]
    assert len(specs) >= 4
    for own in specs:
        has_outcome = {"amount", "ranking"} & set(own) or "'counts'" in str(own)
        outcome = {} if has_outcome else {"prediction": "hired"}
        assert fairaudit.advise({"protected": "group"} | outcome | own).decision


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for target, anchor in re.findall(
        r"\]\(([^)#:]*)(?:#([^)]*))?\)", PAGES[page].read_text("utf-8")
    ):
        path = PAGES[page].parent / (target or page)
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_readme_lists_every_page():
    linked = set(re.findall(r"\(docs/([\w-]+\.md)", PAGES["README.md"].read_text("utf-8")))
    assert set(PAGES) - linked == {"README.md"}


def keys(kind):
    if isinstance(kind, type) and issubclass(kind, Section):
        return {
            key for field in msgspec.structs.fields(kind) for key in (field.name, *keys(field.type))
        }
    return {key for part in get_args(kind) for key in keys(part)}


def test_every_key_and_name_is_documented():
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", TEXT, re.DOTALL))
    metrics = {name for name in METRICS if name.rpartition("_")[0] not in RATES}
    names = {*keys(Spec), *metrics, *RATES, *INDIVIDUAL_RULES, *fairaudit.__all__}
    names |= {row.name for row in TABLE_10_2}
    assert names - set(re.findall(r"[\w-]+", code)) == set()
