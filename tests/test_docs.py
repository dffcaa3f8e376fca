"""The docs' examples run, their links resolve, and nothing that users can type is left out."""

import re
import shutil
import sys
from typing import get_args

import msgspec
import pytest
import typer
import yaml

import fairaudit
from fairaudit.cli.app import build_app
from fairaudit.decision.tables import TABLE_10_2
from fairaudit.spec.model import Section, Spec
from fairaudit.stats.catalog import INDIVIDUAL_RULES, METRICS
from fairaudit.stats.counts import RATES
from tests.tables import ROOT
from tests.test_recipes import bash

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
TEXT = "\n".join(path.read_text("utf-8") for path in PAGES.values())


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text("utf-8"), re.DOTALL)


@pytest.fixture
def _checkout():
    for folder in ("configs", "sample_data"):
        shutil.copytree(ROOT / folder, folder)


@pytest.mark.skipif(sys.platform == "win32", reason="the examples are for bash")
@pytest.mark.usefixtures("_checkout")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")])
def test_commands_run(page):
    for line in "".join(blocks(page, "sh")).splitlines():
        done = bash(line)
        assert done.returncode in (0, 1), f"{line}\n{done.stderr}"


@pytest.mark.usefixtures("_checkout")
@pytest.mark.parametrize(
    "block", blocks("ratings-and-rankings.md", "console"), ids=["order", "ranking"]
)
def test_the_guide_to_ratings_and_rankings_shows_real_output(block):
    command, *shown = block.splitlines()
    printed = bash(command.removeprefix("$ ")).stdout.splitlines()
    assert [line for line in shown if line not in printed] == ["..."]


@pytest.mark.usefixtures("_checkout")
def test_the_readme_shows_real_output():
    _, command, *shown = blocks("README.md", "console")[0].splitlines()
    printed = bash(command.removeprefix("$ ")).stdout.splitlines()
    assert [line for line in shown if line not in printed] == ["..."]


@pytest.mark.usefixtures("_checkout")
def test_the_python_example_runs():
    names = {}
    exec(blocks("python.md", "python")[0], names)
    assert len(names["decisions"]) == 1000


def test_example_specs_are_valid():
    examples = [yaml.safe_load(block) for page in PAGES for block in blocks(page, "yaml")]
    specs = [own for own in examples if isinstance(own, dict)]
    assert len(specs) >= 4
    for own in specs:
        outcome = {} if "amount" in own else {"prediction": "hired"}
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


def keys(kind):
    if isinstance(kind, type) and issubclass(kind, Section):
        return {
            key for field in msgspec.structs.fields(kind) for key in (field.name, *keys(field.type))
        }
    return {key for part in get_args(kind) for key in keys(part)}


def test_every_command_flag_key_and_name_is_documented():
    app = typer.main.get_command(build_app())
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", TEXT, re.DOTALL))
    flags = {
        p.opts[0] for own in app.commands.values() for p in own.params if p.opts[0].startswith("--")
    }
    metrics = {name for name in METRICS if name.rpartition("_")[0] not in RATES}
    names = {
        *app.commands,
        *flags,
        *keys(Spec),
        *metrics,
        *RATES,
        *INDIVIDUAL_RULES,
        *fairaudit.__all__,
    }
    names |= {row.name for row in TABLE_10_2}
    assert names - set(re.findall(r"[\w-]+", code)) == set()
    assert all(own.help for own in app.commands.values())
