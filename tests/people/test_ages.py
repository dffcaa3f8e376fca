"""Age from a birth date, in every command."""

from datetime import date
from pathlib import Path

import pandas as pd
import pytest

import fairaudit
from tests.applicants import applicants

AGE = {"age": {"born": "dob", "at": "2026-06-30", "bins": [40]}}
# Forty on the day, a day short of it, born in 1955, and born in 2005.
BIRTHS = [date(1986, 6, 30), date(1986, 7, 1), date(1955, 1, 20), date(2005, 3, 15)]


def sizes(report):
    return {group["name"]: group["n"] for group in report["audits"][0]["groups"]}


def people(spell):
    rows = [
        f"{spell(day)},{n % 2}\n"
        for day, size in zip(BIRTHS, [1, 2, 4, 8], strict=True)
        for n in range(size)
    ]
    return "dob,hired\n" + "".join(rows) + ",1\nDeclined,0\n"


@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda day: f"{day:%m/%d/%y}",
        lambda day: f"{day:%d.%m.%Y}",
        lambda day: f"{day:%d-%b-%y}",
        lambda day: (day - date(1899, 12, 30)).days,
    ],
)
def test_a_person_is_forty_on_their_birthday(measure, spell):
    result = measure(people(spell), protected=AGE)
    assert sizes(result.report) == {"< 40": 10, ">= 40": 5, "(unknown)": 2}


def test_flags_and_frames(cli):
    Path("a.csv").write_text(people(str))
    result = cli(
        "measure",
        "a.csv",
        "--born",
        "dob",
        "--at",
        "30 June 2026",
        "--json",
        "-",
        "--prediction",
        "hired",
    )
    assert '"n": 5' in result.out
    frame = pd.DataFrame({"dob": pd.to_datetime(BIRTHS), "hired": [1, 0, 0, 1]})
    report = fairaudit.measure(frame, {"protected": AGE, "prediction": "hired"})
    assert sizes(report.to_dict()) == {"< 40": 2, ">= 40": 2}


def test_each_row_may_have_its_own_day(measure):
    rows = "2/29/1984,2024-02-28,1\n2/29/1984,2024-02-29,0\n3/1/1984,2024-02-29,1\n"
    result = measure(f"dob,day,hired\n{rows}", protected={"age": AGE["age"] | {"at": "day"}})
    assert sizes(result.report) == {"< 40": 2, ">= 40": 1}


def test_a_stand_in_is_unknown_and_an_impossible_birth_stops_the_run(measure):
    assert sizes(measure(people(str) + "1900-01-01,1\n", protected=AGE).report)["(unknown)"] == 3
    result = measure(people(str) + "2055-01-20,1\n", protected=AGE)
    assert (result.code, "'2055-01-20'" in result.err) == (2, True)
    unclear = measure("dob,hired\n3/4/1980,1\n5/6/1990,0\n", protected=AGE)
    assert (unclear.code, "--date-order" in unclear.err) == (2, True)


def test_mitigate_and_apply_work_from_birth_dates_in_a_joined_file(command, cli):
    frame = pd.DataFrame({"id": range(1200)})
    is_older = frame.id % 2 == 0
    frame["risk"] = (frame.id * 37 % 100) / 100 - 0.25 * is_older
    births = frame[["id"]].assign(dob=is_older.map({True: "6/30/86", False: "7/1/86"}))
    births[::-1].to_csv("people.csv", index=False)
    result = command(
        "mitigate",
        frame.to_csv(index=False),
        "--out",
        "model",
        protected=AGE,
        prediction=None,
        score={"column": "risk", "threshold": 0.5, "higher_is": "favorable"},
        join={"data": "people.csv", "id": "id"},
        mitigate={"protected_in_deployment": True, "intervene": ["post"], "repeats": 1},
    )
    assert result.code == 0
    join = ["--join", "people.csv", "--join-id", "id"]
    assert cli("apply", "model", "data.csv", "--out", "out.csv", *join).code == 0
    decided = pd.read_csv("out.csv")
    assert list(decided) == ["id", "risk", "dob", "fair_decision", "fair_score"]
    rates = decided.groupby(is_older).fair_decision.mean()
    assert rates.min() / rates.max() >= 0.8


def test_a_model_is_trained_and_applied_on_an_untidy_export(command, cli):
    frame = applicants(900)
    frame["dob"] = frame.pop("group").map({"A": "3/15/99", "B": "3/15/70"})
    frame["day"] = ["2025-03-01", "2026-03-01", "2026-04-01"] * 300
    result = command(
        "mitigate",
        frame[["dob", "skill", "day", "label"]].to_csv(index=False) + "\nGenerated: today\n",
        "--out",
        "model",
        protected={"age": AGE["age"] | {"at": "day"}},
        prediction=None,
        label={"column": "label", "favorable": [1]},
        keep={"day": "2026"},
        mitigate={"methods": ["reweighing", "guarded_fit"], "repeats": 1},
    )
    assert result.report["rows"]["left_out"] == {"footer": 1, "not kept by day": 300}
    assert "Features: 'skill'." in result.report["notes"]
    [repaired] = Path("model").glob("reweighing.*")
    assert set(pd.read_csv(repaired).dob) == {"3/15/99", "3/15/70"}


def test_audits_of_two_years_can_be_compared(measure, cli):
    measure(people(str), "--json", "old.json", protected=AGE)
    measure(people(str), "--json", "new.json", "--at", "2026-06-29", protected=AGE)
    assert cli("compare", "old.json", "new.json").code != 2
