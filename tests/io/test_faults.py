"""Interruptions and full disks leave no partial output, and keep the previous one."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import fairaudit
from tests.applicants import applicants, spec

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals, limits and /proc")
FAIRAUDIT = [sys.executable, "-m", "fairaudit"]


@pytest.fixture(scope="module")
def apply(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    fairaudit.mitigate(applicants(300), spec(methods=["massaging"]), out=folder)
    pd.concat([applicants(1000)] * 2000).to_parquet(folder / "large.parquet")
    return [*FAIRAUDIT, "apply", folder, folder / "large.parquet", "--force", "--out"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_stop_in_mid_write(apply, stop):
    Path("out.csv").write_text("previous")

    def accept_ctrl_c():  # A job in the background inherits that it is ignored.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    process = subprocess.Popen(
        [*apply, "out.csv"], stderr=subprocess.PIPE, text=True, preexec_fn=accept_ctrl_c
    )
    while process.poll() is None and not any(p.stat().st_size for p in Path().glob(".*.draft")):
        time.sleep(0.002)
    process.send_signal(stop)
    errors = process.communicate()[1]
    assert (Path("out.csv").read_text(), errors.strip()) == ("previous", "")
    if stop == signal.SIGKILL:
        applicants(5).to_csv("few.csv")
        subprocess.run([*apply[:-3], "few.csv", "--force", "--out", "out.csv"], check=True)
    else:
        assert process.returncode == 130
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.json"])
def test_a_full_disk(apply, name):
    import resource

    Path(name).write_text("previous")
    measure = [*FAIRAUDIT, "measure", apply[-3], "--label", "label", "--favorable", "1"]
    measure += ["--force", "--json"]
    done = subprocess.run(
        [*(measure if name == "out.json" else apply), name],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert (done.returncode, done.stderr.count("\n"), f"Cannot write {name}" in done.stderr) == (
        2,
        1,
        True,
    )
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [(name, "previous")]


def test_a_folder_that_cannot_be_written(command):
    table = applicants(100).to_csv(index=False)
    for name, flag in (("measure", "--html"), ("mitigate", "--out")):
        result = command(
            name, table, flag, "/proc/out", **spec(prediction=None, methods=["massaging"])
        )
        assert (result.code, "Cannot write" in result.err) == (2, True)


def test_unused_columns_cost_no_memory():
    def megabytes(columns):
        row = "".join(f",{n}" for n in range(columns - 3))
        header = "group,label,hired" + row.replace(",", ",x")
        Path("data.csv").write_text(
            f"{header}\n" + f"A,1,1{row}\nB,0,0{row}\n" * (30_000_000 // (6 + len(row)))
        )
        script = (
            "import fairaudit; fairaudit.measure('data.csv', dict(protected='group', "
            "label='hired'));"
            "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        )
        return int(subprocess.check_output([sys.executable, "-c", script])) / 1024

    assert megabytes(200) < megabytes(3) + 40
