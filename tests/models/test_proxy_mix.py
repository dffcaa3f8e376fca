"""`fairaudit proxy --mix`. The tables and the people are synthetic."""

import subprocess
import sys
from itertools import product
from pathlib import Path
from string import ascii_uppercase

import numpy as np
import pandas as pd
import pytest

from benchmarks.proxy_mix import ASIAN, BLACK, HISPANIC, WHITE, Lender, Population
from fairaudit.models.bisg import estimate, mix
from fairaudit.models.bisg.estimate import ADDED

NATION = np.array([0.62, 0.13, 0.16, 0.06, 0.01, 0.02])
NAME_COLUMNS = ["pctwhite", "pctblack", "pcthispanic", "pctapi", "pctaian", "pct2prace"]
AREA_COLUMNS = ["white", "black", "hispanic", "api", "native", "multiple"]
FLAGS = ["--surname", "surname", "--zip", "zip", "--out", "out.csv"]
FLAGS += ["--surnames", "names.csv", "--geography", "areas.csv"]
FEW_BLACK = Lender(BLACK, {BLACK: 0.03})


def write_surnames(names, counts, shares):
    table = pd.DataFrame(100 * shares, columns=NAME_COLUMNS).assign(name=names, count=counts)
    table.to_csv("names.csv", index=False)


def write_areas(zips, counts):
    pd.DataFrame(counts, columns=AREA_COLUMNS).assign(zcta5=zips).to_csv("areas.csv", index=False)


@pytest.fixture(autouse=True)
def _tables(_own_folder):
    random = np.random.default_rng(0)
    names = ["Q" + "".join(letters) for letters in product(ascii_uppercase[:16], repeat=3)]
    write_surnames(names, random.integers(100, 900, 4096), random.dirichlet(2 * NATION, 4096))
    write_areas(np.arange(10_000, 10_500), 10_000 * random.dirichlet(3 * NATION, 500))


def applicants(lender, rows=10_000, ratio=0.6, seed=0):
    return Population(Path("names.csv"), Path("areas.csv"), lender).applicants(rows, ratio, seed)


@pytest.fixture
def proxy(cli):
    def invoke(people, *flags):
        people.drop(columns="true_race", errors="ignore").to_csv("loans.csv", index=False)
        done = cli("proxy", "loans.csv", *FLAGS, *flags)
        assert done.code == 0, done.err
        return pd.read_csv("out.csv")[list(ADDED)], " ".join(done.err.split())

    return invoke


@pytest.mark.parametrize(
    "lender",
    [
        FEW_BLACK,
        Lender(ASIAN, {HISPANIC: 0.3, ASIAN: 0.01}),
        Lender(BLACK, {BLACK: 0.03}, ("100",)),
    ],
)
def test_the_true_ratio_is_found_and_fails(proxy, measure, lender):
    people = applicants(lender, 100_000)
    assert "Mix of races: fitted to this file." in proxy(people)[1]
    keys = {"protected": "race", "prediction": {"column": "approved", "favorable": [1]}}
    done = measure(Path("out.csv"), **keys)
    group = done.group(lender.group)
    assert group["rate"] / done.group(WHITE)["rate"] == pytest.approx(0.6, abs=0.09)
    assert group["n"] == pytest.approx((people.true_race == lender.group).sum(), rel=0.1)
    assert done.code == 1


def test_weights_by_hand(proxy):
    """In one area that is half Black, 26% have the name that 90% of Black people and 10% of White
    people bear. So 20% are Black, and of the two names' bearers 18 in 26 and 2 in 74."""
    shares = np.pad([[0.1, 0.9], [0.9, 0.1]], [(0, 0), (0, 4)])
    write_surnames(["BANKS", "OLSON"], [500, 500], shares)
    write_areas(["10000"], [[700, 700, 0, 0, 0, 0]])
    names = ["Banks"] * 2600 + ["Olson"] * 7400 + ["Zzyzx"]
    black = proxy(pd.DataFrame({"surname": names, "zip": "10000"}))[0].p_black
    assert black.iloc[[0, -2, -1]].tolist() == pytest.approx([18 / 26, 2 / 74, 0.2], rel=0.002)


@pytest.mark.parametrize("blank", ["surname", "zip"])
def test_rows_with_one_input_follow_the_file(proxy, blank):
    people = applicants(Lender(BLACK, {BLACK: 0.4}))
    people.loc[::10, blank] = ""
    assert proxy(people)[0].p_black[::10].mean() == pytest.approx(0.4, abs=0.04)


def test_surnames_alone_show_the_mix(proxy):
    shares, said = proxy(applicants(FEW_BLACK).assign(zip=""))
    assert shares.p_black.mean() == pytest.approx(0.03, abs=0.01)
    assert "where there is only a surname" in said


def test_a_file_of_one_race(proxy):
    shares, _ = proxy(applicants(Lender(HISPANIC, {HISPANIC: 1}), 2000))
    assert shares.p_hispanic.mean() > 0.98
    assert (shares > 0).any().all()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda people: people, "no better beyond chance"),
        (lambda people: people[:5], "too few different surnames"),
        (lambda people: people.assign(surname=""), "too few different surnames"),
        (lambda people: people.assign(surname="Qaaa"), "too few different surnames"),
    ],
)
def test_the_national_mix_stands_without_evidence_against_it(proxy, change, reason):
    people = change(applicants(Lender(BLACK, {})))
    (fitted, said), (national, told) = proxy(people), proxy(people, "--mix", "national")
    pd.testing.assert_frame_equal(fitted, national, check_exact=True)
    assert reason in said
    assert "Mix of races: national." in told


def test_order_and_batches_change_nothing_when_pairs_are_sampled(proxy, monkeypatch):
    monkeypatch.setattr(mix, "_MAX_PAIRS", 4000)
    people = applicants(FEW_BLACK)
    people = pd.concat([people, people[::3]], ignore_index=True)
    shares, _ = proxy(people)
    assert shares.p_black.mean() == pytest.approx(0.03, abs=0.015)
    monkeypatch.setattr(estimate, "batch_rows", lambda _: 2048)
    np.testing.assert_array_equal(proxy(people[::-1])[0][::-1], shares)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no /dev/stdin")
def test_a_pipe_is_fitted_like_a_file(proxy):
    shares, _ = proxy(applicants(FEW_BLACK))
    Path("out.csv").unlink()
    command = [sys.executable, "-m", "fairaudit", "proxy", "/dev/stdin", *FLAGS]
    subprocess.run(command, input=Path("loans.csv").read_bytes(), check=True)
    np.testing.assert_array_equal(pd.read_csv("out.csv")[list(ADDED)], shares)


def test_the_row_for_all_other_names_is_no_surname(proxy):
    people = applicants(FEW_BLACK)
    before, _ = proxy(people)
    with Path("names.csv").open("a") as table:
        table.write("0,100,0,0,0,0,ALL OTHER NAMES,900000\n")
    np.testing.assert_allclose(proxy(people)[0], before)


def test_a_table_without_counts_needs_the_national_mix(proxy, cli):
    people = applicants(FEW_BLACK, 100)
    pd.read_csv("names.csv").drop(columns="count").to_csv("names.csv", index=False)
    proxy(people, "--mix", "national")
    done = cli("proxy", "loans.csv", *FLAGS)
    assert done.code == 2
    assert "--mix national" in " ".join(done.err.split())
