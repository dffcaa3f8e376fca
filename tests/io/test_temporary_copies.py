"""A query that fails midway and runs again on a plain copy, and a disk with no room for copies."""

import gzip
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import fairaudit
from fairaudit.errors import InputError
from fairaudit.io import keeping
from fairaudit.io.opening import open_source
from fairaudit.io.source import ReadOptions

ROWS = 700_000
EVERY_ROW = "SELECT c0::INT AS id, c1 AS name FROM people"


@pytest.fixture(scope="module")
def late_accent(tmp_path_factory):
    """Ids from 0 to ROWS. Only the last row shows that the file is not UTF-8."""
    path = tmp_path_factory.mktemp("data") / "people.csv"
    rows = "".join(f"{number},Alexandra\n" for number in range(ROWS))
    path.write_bytes(f"id,name\n{rows}{ROWS},Ren\xe9e\n".encode("cp1252"))
    return path


def tally(source, relations):
    every = " UNION ALL ".join(f"FROM {relation}" for relation in relations)
    return source.rows(f"SELECT count(*), count(DISTINCT id), max(name) FROM ({every})")[0]


@pytest.mark.parametrize("values", [0, 10**9], ids=["in memory", "in a file"])
def test_kept_rows_are_whole_after_a_second_try(late_accent, values):
    with open_source(late_accent, ReadOptions(["id"])) as source:
        relation = keeping.kept(source, EVERY_ROW, values)
        assert tally(source, [relation]) == (ROWS + 1, ROWS + 1, "Ren\xe9e")


def test_split_rows_are_not_repeated_by_a_second_try(late_accent):
    relations = ["(SELECT -1 AS id, 'Ann' AS name)", f"({EVERY_ROW})"]
    with open_source(late_accent, ReadOptions(["id"])) as source:
        parts = keeping.split(source, relations, "id", 12)
        assert tally(source, parts) == (ROWS + 2, ROWS + 2, "Ren\xe9e")


def test_a_stream_goes_on_where_it_failed(late_accent):
    with open_source(late_accent, ReadOptions(["id"])) as source:
        batches = source.batches(EVERY_ROW, 50_000)
        assert [own for batch in batches for own in batch["id"].to_pylist()] == [*range(ROWS + 1)]


@pytest.mark.skipif(sys.platform == "win32", reason="It has no limit on a file's size.")
@pytest.mark.parametrize("form", ["gzip", "late accent", "kept"])
def test_no_room_for_a_copy_is_not_blamed_on_the_data(form):
    import resource

    rows = "".join(f"{'AB'[n % 2]},{n % 3 % 2},{n // 2}\n" for n in range(ROWS))
    data = f"name,hired,who\n{rows}".encode()
    forms = {"gzip": gzip.compress(data, 1), "late accent": data + b"\xc9,1,0\n", "kept": data}
    Path("data.csv").write_bytes(forms[form])
    Path("scratch").mkdir()
    flags = "data.csv --protected name --prediction hired --favorable 1 --person who".split()
    done = subprocess.run(
        [sys.executable, "-B", "-m", "fairaudit", "measure", *flags],
        capture_output=True,
        text=True,
        env=os.environ | {"TMPDIR": str(Path("scratch").absolute())},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert (done.returncode, "no room" in done.stderr, "TMPDIR" in done.stderr) == (2, True, True)
    assert not list(Path("scratch").iterdir())


PEOPLE = "group,hired\n" + "A,1\nA,0\nB,1\nB,0\n" * 200
SPEC = {"protected": "group", "prediction": "hired"}


@pytest.fixture(params=["missing", "a file", "read-only"])
def bad_tmpdir(request, monkeypatch):
    if request.param == "read-only" and sys.platform != "linux":
        pytest.skip("Only /proc is read-only for root too.")
    Path("a file").touch()
    monkeypatch.setenv("TMPDIR", "/proc" if request.param == "read-only" else request.param)


def test_no_copy_is_made_outside_tmpdir(measure, bad_tmpdir):
    result = measure(gzip.compress(PEOPLE.encode()))
    assert (result.code, f"TMPDIR is '{os.environ['TMPDIR']}'" in result.err) == (2, True)
    with pytest.raises(InputError, match="TMPDIR"):
        fairaudit.measure("data.csv", SPEC)


def test_a_run_that_makes_no_copy_needs_no_tmpdir(measure, bad_tmpdir):
    assert measure(PEOPLE).code == 0
    assert fairaudit.measure(pd.read_csv("data.csv"), SPEC).gate.passed


def test_tmpdir_may_be_set_after_python_has_chosen_a_folder(late_accent, monkeypatch):
    for name in ("first", "second"):
        Path(name).mkdir()
        monkeypatch.setenv("TMPDIR", name)
        with open_source(late_accent, ReadOptions(["id"])) as source:
            assert keeping.copied(source, EVERY_ROW).is_relative_to(Path(name).absolute())


def test_a_local_spark_spills_only_under_tmpdir():
    Path("data.csv").write_text(PEOPLE)
    script = (
        f"import fairaudit, glob; fairaudit.measure('data.csv', {SPEC}, engine='spark'); "
        "print(len(glob.glob('scratch/blockmgr-*')))"
    )

    def run():
        env = os.environ | {"TMPDIR": "scratch"}
        env.pop("SPARK_LOCAL_DIRS", None)
        command = [sys.executable, "-c", script]
        return subprocess.run(command, capture_output=True, text=True, env=env)

    assert "TMPDIR is 'scratch'" in run().stderr
    Path("scratch").mkdir()
    assert run().stdout.strip() == "1"
