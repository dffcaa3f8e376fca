"""Tables with a row for each group: applicants, selected, and perhaps totals and rates."""

import json
from pathlib import Path

import pytest

from tests.published import SELECTIONS


@pytest.fixture
def table(cli):
    def invoke(text, *flags):
        Path("table.csv").write_text(text)
        Path("r.json").unlink(missing_ok=True)
        result = cli("measure", "table.csv", "--json", "r.json", *flags)
        saved = json.loads(Path("r.json").read_text()) if Path("r.json").exists() else None
        return result._replace(report=saved)

    return invoke


def counts(result):
    return {g["name"]: (g["favorable"], g["n"]) for g in result.report["audits"][0]["groups"]}


SAMPLE = {"Female": (300, 1000), "Male": (600, 1000)}


@pytest.mark.parametrize(
    "text",
    [
        "sex,applicants,selected\nMale,1000,600\nFemale,1000,300\n",
        "Gender,n_applied,n_hired\nTotal,2000,900\nMale,1000,600\nFemale,1000,300\n",
        'Category,# of Applicants,# Selected,Selection Rate,Impact Ratio\nMale,"1,000",600,60%,1\n'
        'Female,"1,000",300,30%,0.5\nAll,"2,000",900,45%,\n\nSource: vendor\n',
        "sex,total,hired\nMale,1000,600\nFemale,1000,300\n,2000,900\n",
        "dept,sex,applied,hires\nA,Male,400,300\nA,Female,500,200\nA Total,,900,500\n"
        "B,Male,600,300\nB,Female,500,100\nB Total,,1100,400\nAll,Male,1000,600\n"
        "All,Female,1000,300\n",
    ],
)
def test_plain_names_need_no_flags(table, text):
    result = table(text)
    assert (result.code, counts(result)) == (1, SAMPLE)
    assert "disagrees" not in result.text
    rows = result.report["rows"]
    assert rows["read"] == len(list(filter(None, text.splitlines()))) - 1


def test_other_names_take_flags(table):
    flags = ["--protected", "g", "--applicants", "a", "--selected", "b"]
    assert counts(table("g,a,b\nMale,1000,600\nFemale,1000,300\n", *flags)) == SAMPLE


def test_strata_are_found(table):
    """Berkeley, 1973: the Mantel-Haenszel odds ratio of men to women is 0.9047."""
    men = [(825, 512), (560, 353), (325, 120), (417, 138), (191, 53), (373, 22)]
    women = [(108, 89), (25, 17), (593, 202), (375, 131), (393, 94), (341, 24)]
    rows = [
        f"{dept},{sex},{n},{k}\n"
        for sex, own in (("Male", men), ("Female", women))
        for dept, (n, k) in zip("ABCDEF", own, strict=True)
    ]
    result = table("dept,sex,applicants,admitted\n" + "".join(rows))
    [within] = result.report["stratified"]
    assert 1 / within["common_odds_ratio"]["value"] == pytest.approx(0.9047, abs=5e-5)


def test_a_funnel_of_counts(table):
    result = table("race,candidates,passed_exam,promoted\nWhite,259,206,35\nBlack,48,26,11\n")
    assert [result.group("Black", n)["rate"] for n in range(3)] == [26 / 48, 11 / 26, 11 / 48]
    assert result.violations[0]["audit"] == "passed_exam"


@pytest.mark.parametrize(
    "flags",
    [
        ["--prediction", "hired", "--favorable", "> 0"],
        ["--score", "rate", "--threshold", "0.1", "--higher-is", "favorable"],
        ["--label", "hired", "--favorable", "600", "--count", "applicants"],
    ],
)
def test_it_is_never_read_as_one_person_a_row(table, flags):
    text = "sex,applicants,hired,rate\nM,1000,600,0.6\nF,1000,300,0.3\n"
    result = table(text, "--protected", "sex", *flags)
    assert (result.code, "--applicants 'applicants' --selected 'hired'" in result.err) == (2, True)


def test_people_with_a_count_of_their_applications_are_no_summary(table):
    result = table("sex,applications,hired\n" + "M,3,1\nF,2,0\nF,1,1\n" * 10)
    assert counts(result) == {"F": (10, 20), "M": (10, 10)}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("Male,100,160\nFemale,100,30", "Are the columns swapped?"),
        ("Male,100,60\nFemale,100,30\nX,9,<5", "'<5' in 'selected' is not a count"),
        ("Male,100,60\nFemale,100,30\nX,9,", "an empty cell in 'selected'"),
        ("Male,100,60\nFemale,100,30\nTotal,250,90", "add up to 200 and 90"),
        ("Male,100,60\nFemale,100,30\nWhite,200,90", "both sexes and races"),
    ],
)
def test_counts_that_cannot_be_right_stop_the_run(table, rows, message):
    result = table(f"sex,applicants,selected\n{rows}\n")
    assert (result.code, message in result.err) == (2, True)


def test_a_misprinted_rate_is_named(table):
    result = table("sex,applicants,selected,rate\nMale,300,200,66.7%\nFemale,300,100,0.53\n")
    assert "on 1 row: 0.53 on data row 2 is 33.3%" in result.text


@pytest.mark.parametrize("blank", ["", "All"])
def test_stacked_tables_are_audited_one_at_a_time(table, blank):
    text = (
        f"sex,race,applicants,selected\nMale,{blank},1000,600\nFemale,{blank},1000,300\n"
        f"{blank},White,900,400\n{blank},Black,900,400\n"
    )
    assert "one at a time" in table(text).err
    assert counts(table(text, "--protected", "sex")) == SAMPLE


@pytest.mark.parametrize("case", [name for name in SELECTIONS if name.startswith("ll144")])
def test_the_examples_in_local_law_144_reproduce(table, case):
    selected = "# Above Median" if "scoring" in case else "# Selected"
    rows = "".join(f"{name},{n},{k}\n" for name, k, n, *_ in SELECTIONS[case])
    flags = ["--protected", "category", "--preset", "ll144"]
    law = table(f"Category,# of Applicants,{selected}\n{rows}", *flags).report["ll144"]
    assert law["rate"] in case
    ratios = {own["name"]: own["impact_ratio"] for own in law["tables"][0]["categories"]}
    for name, *_, printed in SELECTIONS[case]:
        assert f"{ratios[name]:.{len(printed) - 2}f}" == printed


def test_jobs_with_one_opening_are_a_summary_too(table):
    rows = "".join(f"R{n},Male,{8 + n},1\nR{n},Female,10,0\n" for n in range(12))
    result = table(f"req,sex,applicants,hired\n{rows}")
    assert counts(result) == {"Female": (0, 120), "Male": (12, 162)}
