"""The commands in the CI recipes, and shell completion, run by a real shell."""

import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from tests.guides import BIN, bash
from tests.tables import ROOT, selections

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the recipes need bash")


def recipe(name):
    return yaml.safe_load((ROOT / name).read_text())


@pytest.fixture(autouse=True)
def _project(_own_folder):
    for name, hired in (("fair.csv", 78), ("known gap.csv", 50), ("worse.csv", 20)):
        Path(name).write_text(selections({"A": (80, 100), "B": (hired, 100)}))
    Path("fairaudit.yaml").write_text("{data: known gap.csv, protected: group, prediction: hired}")


def test_the_github_action():
    action = recipe("action.yml")
    step = action["runs"]["steps"][-1]
    Path("fairaudit").symlink_to(BIN.parent)

    def run(**given):
        inputs = {name: given.get(name, own["default"]) for name, own in action["inputs"].items()}
        variables = {
            name: inputs[text.split(".")[1].rstrip(" }")] for name, text in step["env"].items()
        }
        Path("summary.md").write_text("")
        return bash(
            step["run"], RUNNER_TEMP=".", GITHUB_STEP_SUMMARY="summary.md", **variables
        ).returncode

    def verdict():
        return re.search(r"\*\*([A-Z ]+)\*\*", Path("summary.md").read_text())[1]

    assert (run(), verdict()) == (1, "FAILED")
    shutil.copy("fairaudit-reports/report.json", "accepted.json")
    assert (run(data="known gap.csv", baseline="accepted.json"), verdict()) == (0, "PASSED")
    assert (run(data="worse.csv", baseline="accepted.json"), verdict()) == (1, "FAILED")
    assert (run(data="nowhere.csv", baseline="accepted.json"), verdict()) == (2, "NO VERDICT")
    assert "nowhere.csv" in Path("summary.md").read_text()
    assert (run(baseline="nowhere.json"), verdict()) == (2, "NO VERDICT")
    shutil.copy("accepted.json", "fairaudit-reports/report.json")
    assert run(data="worse.csv", baseline="fairaudit-reports/report.json") == 1


def test_the_gitlab_job():
    job = recipe("ci/gitlab.yml")["fairness"]
    assert bash("\n".join(job["script"])).returncode == 1
    assert all(
        Path(name).exists()
        for name in [*job["artifacts"]["paths"], job["artifacts"]["reports"]["junit"]]
    )


def test_the_pre_commit_hook():
    [hook] = recipe(".pre-commit-hooks.yaml")
    assert [bash(f"{hook['entry']} {data}").returncode for data in ("", "fair.csv")] == [1, 0]


@pytest.mark.parametrize(
    ("words", "offered"),
    [("me", "measure"), ("measure --jun", "--junit"), ("measure --worldview WY", "WYSIWYG")],
)
def test_shell_completion(words, offered):
    script = f"""
        eval "$(_FAIRAUDIT_COMPLETE=bash_source fairaudit)"
        COMP_WORDS=(fairaudit {words}); COMP_CWORD={len(words.split())}
        _fairaudit_completion fairaudit; echo "${{COMPREPLY[@]}}"
    """
    assert bash(script).stdout.split() == [offered]
