"""No output replaces an input, and none replaces a file of another kind unless forced."""

import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import fairaudit
from fairaudit.io.scratch import scratch_folder
from tests.applicants import applicants, spec
from tests.tables import ROOT, selections

UNFAIR = selections({"A": (80, 100), "B": (40, 100)})
FORMATS = ("--json", "--html", "--markdown", "--junit")
MASSAGING = spec(methods=["massaging"])
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links, signals and locks")


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    fairaudit.mitigate(applicants(400), MASSAGING, out=folder)
    return folder


@pytest.fixture(autouse=True)
def _project(_own_folder, trained):
    shutil.copytree(trained, "m")
    Path("parts").mkdir()
    for name in ("q1.csv", "q2.csv", "parts/a.csv"):
        Path(name).write_text(UNFAIR)
    Path("fairaudit.yaml").write_text("{data: q1.csv, protected: group, prediction: hired}")
    applicants(400).to_csv("people.csv", index=False)
    Path("train.yaml").write_text(json.dumps(MASSAGING | {"data": "people.csv"}))


@pytest.fixture
def refused(cli):
    """The message of a command that must exit 2 and change nothing."""

    def invoke(line):
        before, result = files(), cli(*line.split())
        assert (result.code, files()) == (2, before)
        return result.err

    return invoke


@pytest.mark.parametrize(
    "line",
    [
        *(f"measure {flag} q2.csv" for flag in FORMATS),
        "advise --json q2.csv",
        "explain -c train.yaml --html q2.csv",
        "mitigate -c train.yaml --markdown q2.csv",
        "compare m/report.json m/report.json --json q2.csv",
        "apply m people.csv --out q2.csv",
        "init q1.csv --out q2.csv",
        "measure --json m/model.json",
        "measure --html m/report.json",
    ],
)
def test_a_file_of_another_kind_needs_force(refused, line):
    assert "--force" in refused(line)


@pytest.mark.parametrize(
    ("flag", "content"),
    [
        ("--json", '{"schema_version": 1, "rows": [{"group": "A"}]}'),
        ("--json", '{"schema_version": 1, "decision": 1}\n' * 2),
        ("--markdown", "## Fairness audit\n\nWhat we agreed at the meeting.\n"),
        ("--html", "<!doctype html>\n<title>Fairness audit</title>"),
        ("--junit", '<?xml version="1.0"?>\n<testsuites name="pytest"/>'),
    ],
)
def test_a_users_own_file_of_the_same_format_needs_force(cli, refused, flag, content):
    Path("mine").write_text(content)
    assert "--force" in refused(f"measure {flag} mine")
    assert cli("measure", flag, "mine", "--force").code == 1
    assert Path("mine").read_text() != content


@pytest.mark.parametrize("flag", FORMATS)
def test_a_report_replaces_an_empty_file_and_then_itself(cli, flag):
    Path("report").touch()
    assert [cli("measure", flag, "report").code for _ in range(2)] == [1, 1]


def test_reports_of_other_commands_and_of_the_first_release_are_replaced(cli):
    shutil.copy(ROOT / "tests/formats/v1/report.json", "old.json")
    Path("old.md").write_text("## Fairness audit\n\n**FAILED** People with age \\<= 25 have")
    assert cli("measure", "--json", "old.json", "--markdown", "old.md").code == 1
    assert cli("compare", "old.json", "old.json", "--json", "a", "--markdown", "old.md").code == 0
    assert [cli(name, "--json", "a").code for name in ("advise", "measure")] == [0, 1]


@posix
@pytest.mark.parametrize(
    "line",
    [
        "measure --json q1.csv",
        "measure --json soft.csv",
        "measure --json hard.csv",
        "measure --json fairaudit.yaml",
        "measure parts --json parts/a.csv",
        "measure parts --json parts/new.csv",
        "measure parts --markdown parts/README.md",
        "measure q*.csv --json q2.csv",
        "measure q*.csv --json q3.csv",
        "measure **/a.* --json parts/deep/a.csv",
        "measure -c joined.yaml --json ids.csv",
        "mitigate -c sampled.yaml --json parts/a.csv",
        "mitigate m/massaging.csv -c train.yaml --out m",
        "explain -c train.yaml --model m --json m/model.json",
        "explain -c explained.yaml --json m/model.json",
        "apply m people.csv --out people.csv",
        "apply m peo*.csv --out people_decided.csv",
        "compare m/report.json m/report.json --json m/report.json",
        "advise --json fairaudit.yaml",
        "init q1.csv --out soft.csv",
    ],
)
def test_an_input_is_never_replaced(refused, line):
    Path("soft.csv").symlink_to("q1.csv")
    os.link("q1.csv", "hard.csv")
    Path("parts/README.md").write_text("Where these came from.")
    Path("ids.csv").write_text("id,group\n1,A\n2,B\n")
    Path("hired.csv").write_text("id,hired\n1,1\n2,0\n")
    joined = {"protected": "group", "prediction": "hired", "join": {"data": "ids.csv", "id": "id"}}
    Path("joined.yaml").write_text(json.dumps(joined | {"data": "hired.csv"}))
    Path("sampled.yaml").write_text(json.dumps(spec(audit_data="parts") | {"data": "people.csv"}))
    explained = spec() | {"data": "people.csv", "explain": {"model": "m"}}
    Path("explained.yaml").write_text(json.dumps(explained))
    assert "is an input" in refused(f"{line} --force")


def test_redirected_standard_input_is_an_input(refused, monkeypatch):
    with Path("q2.csv").open() as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        assert "is an input" in refused("measure - --json q2.csv --force")


def test_a_report_may_lie_beside_the_data_in_its_folder(cli):
    line = "measure parts -c fairaudit.yaml --json parts/r.json --markdown parts/r.md".split()
    assert [cli(*line).code for _ in range(2)] == [1, 1]


@pytest.mark.parametrize(
    "line",
    [
        "mitigate -c train.yaml --out m --json m/model.json",
        "mitigate -c train.yaml --out new --json new/massaging.csv",
        "mitigate -c train.yaml --out new --html new/report.json",
        "mitigate -c train.yaml --out new --json new",
        "measure --json a --html ./a",
        "measure --json - --html -",
    ],
)
def test_two_outputs_never_share_a_path(refused, line):
    assert "same path" in refused(f"{line} --force")


@posix
def test_devices_take_any_output(cli):
    assert cli("measure", "--json", os.devnull, "--markdown", os.devnull).code == 1


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.parquet", "out.xlsx"])
def test_apply_replaces_its_own_output_until_the_user_adds_to_it(cli, refused, name):
    line = f"apply m people.csv --out {name}"
    assert [cli(*line.split()).code for _ in range(2)] == [0, 0]
    edited = pd.DataFrame({"fair_decision": [1], "fair_score": [0.9], "repaid": [1]})
    write = {"out.parquet": edited.to_parquet, "out.xlsx": edited.to_excel}.get(name, edited.to_csv)
    write(name)
    assert "--force" in refused(line)
    Path(name).write_bytes(b"PK\x03\x04\xff\0")
    assert "--force" in refused(line)


@posix
def test_only_its_owner_can_read_the_people_in_a_model_folder():
    assert Path("m/massaging.csv").stat().st_mode & 0o777 == 0o600


def test_a_second_mitigation_removes_only_what_the_first_wrote():
    pd.read_csv("m/massaging.csv").to_parquet("m/massaging.parquet")
    Path("m/reweighing.parquet").write_text("mine")
    result = fairaudit.mitigate("people.csv", spec(methods=["reweighing"]), out="m")
    assert set(result.files) == {"model.json", "reweighing.csv"}
    kept = {"massaging.parquet", "reweighing.parquet", "report.json"}
    assert {path.name for path in Path("m").iterdir()} == kept | set(result.files)


@pytest.mark.parametrize("name", ["massaging.csv", "model.json", "report.json"])
def test_a_users_file_in_a_model_folder_needs_force(name):
    Path("m", name).write_text("group,fair_label,fair_weight\nA,1,1\n")
    before = files()
    with pytest.raises(fairaudit.InputError, match="force=True"):
        fairaudit.mitigate("people.csv", MASSAGING, out="m")
    assert files() == before
    fairaudit.mitigate("people.csv", MASSAGING, out="m", force=True)
    assert files() != before


def test_a_model_folder_of_the_first_release_is_replaced(cli):
    report = json.loads(Path("m/report.json").read_text())
    del report["files"]
    Path("m/report.json").write_text(json.dumps(report))
    shutil.copy(ROOT / "tests/formats/v1/trees/model.json", "m")
    assert cli(*"mitigate -c train.yaml --out m --json m/report.json".split()).code in (0, 1)
    assert json.loads(Path("m/report.json").read_text())["files"]


def test_an_earlier_runs_data_stays_while_it_is_the_input():
    fairaudit.mitigate("m/massaging.csv", spec(methods=["reweighing"]), out="m")
    assert Path("m/massaging.csv").exists()


def test_saving_a_model_replaces_only_a_model():
    model = fairaudit.load("m")
    model.save("m")
    Path("model.json").write_text('{"learner": "mine"}')
    with pytest.raises(fairaudit.InputError, match="force"):
        model.save(".")
    model.save(".", force=True)
    assert fairaudit.load(".") == model


@posix
@pytest.mark.parametrize("stop", ["SIGHUP", "SIGKILL"])
def test_a_temporary_copy_does_not_outlast_a_stopped_run(stop, monkeypatch, cli):
    temporary = Path("temporary").absolute()
    (temporary / "fairaudit-reports").mkdir(parents=True)
    process = subprocess.Popen(
        [sys.executable, "-m", "fairaudit", "measure", "-"],
        stdin=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(temporary)},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    )
    process.stdin.write(gzip.compress(UNFAIR.encode()))
    while process.poll() is None and not list(temporary.rglob("copy*")):
        time.sleep(0.01)
    monkeypatch.setenv("TMPDIR", str(temporary))
    with scratch_folder():
        assert list(temporary.rglob("copy*"))  # A run that still lives keeps its copy.
    process.send_signal(getattr(signal, stop))
    process.wait()
    if stop == "SIGKILL":
        assert list(temporary.rglob("copy*"))
        cli("advise")
    assert [path.name for path in temporary.iterdir()] == ["fairaudit-reports"]
