"""A query that fails midway and runs again on a plain copy, and a disk with no room for copies."""

import gzip
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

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
    queries = ["SELECT -1 AS id, 'Ann' AS name", EVERY_ROW]
    with (
        open_source(late_accent, ReadOptions(["id"])) as source,
        keeping.split(source, queries, "id", 12) as parts,
    ):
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


def test_a_temporary_folder_that_cannot_be_made_is_named(late_accent, monkeypatch):
    with open_source(late_accent, ReadOptions(["id"])) as source:
        monkeypatch.setattr(tempfile, "tempdir", "gone")
        with pytest.raises(InputError, match="TMPDIR"):
            keeping.copied(source, EVERY_ROW)
