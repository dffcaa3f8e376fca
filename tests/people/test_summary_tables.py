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


HIRES = {"Frau": (131, 320), "Mann": (181, 320)}
SALES = "Verkauf,Mann,200,120\nVerkauf,Frau,150,70\n"
STORE = "Lager,Mann,120,61\nLager,Frau,170,61\n"


@pytest.mark.parametrize(
    ("text", "totals"),
    [
        ("sex,applicants,hired\nMann,320,181\nFrau,320,131\nCelkem,640,312\n", 1),
        ("sex,applicants,hired\nEnsemble,640,312\nMann,320,181\nFrau,320,131\n", 1),
        ("sex,applicants,hired,flag\nMann,320,181,ok\nFrau,320,131,low\n計,640,312,ok\n", 1),
        ("sex,hired,rejected\nMann,181,139\nFrau,131,189\nRazem,312,328\n", 1),
        *(
            (f"dept,sex,applicants,hired\n{rows}", rows.count("\n") - 4)
            for rows in (
                f"{SALES}{STORE}Celkem,,640,312\n",
                f"{SALES}{STORE}Celkem,Celkem,640,312\n",
                f"{SALES}{STORE}Alle,Mann,320,181\nAlle,Frau,320,131\nAlle,Alle,640,312\n",
                f"{SALES}Verkauf,Somma,350,190\n{STORE}Lager,Somma,290,122\nCelkem,,640,312\n",
                f"{SALES}Verkauf,Somma,350,190\n{STORE}Lager,Somma,290,122\nTotal,,640,312\n",
                f"{SALES}Somma V,,350,190\n{STORE}Somma L,,290,122\nCelkem,,640,312\n",
                f"Verkauf,Somma V,350,190\n{SALES}Lager,Somma L,290,122\n{STORE}",
            )
        ),
    ],
)
def test_a_total_is_told_by_its_arithmetic(table, text, totals):
    result = table(text)
    assert (result.code, counts(result)) == (1, HIRES)
    assert result.report["rows"]["left_out"] == {"total row": totals}
    assert "count 640 applicants" in result.text
    assert "Left out as a total" in result.text


def test_a_total_of_a_funnel_adds_up_in_every_column(table):
    text = "group,candidates,passed_exam,promoted\nW,259,206,35\nB,48,26,11\nSumma,307,232,"
    assert set(counts(table(f"{text}46"))) == {"B", "W"}
    assert set(counts(table(f"{text}45"))) == {"B", "Summa", "W"}


def test_a_sum_that_the_user_knows_as_a_group_stays(table):
    text = "group,applicants,hired\nA,320,181\nB,320,131\nC,640,312\n"
    assert "'C' in 'group'. If it is a group, pass --known" in table(text).text
    assert counts(table(text, "--known", "group=C"))["C"] == (312, 640)


@pytest.mark.parametrize(
    "rows",
    [
        "A,321,150\nB,321,150",
        "A,321,150\nB,321,150\nC,321,150",
        "Asian,320,181\nBlack,320,131\nWhite,640,312",
        "Male,320,181\nFemale,320,131\nUnknown,640,312",
        "A,1000,500\nB,600,300\nC,400,200",
    ],
)
def test_groups_that_look_like_totals_stay(table, rows):
    result = table(f"group,applicants,hired\n{rows}\n")
    assert result.report["rows"]["left_out"] == {}


def test_a_pass_must_hold_without_a_group_that_may_be_a_total(table):
    result = table("group,applicants,hired\nA,1000,500\nB,600,300\nC,400,200\n")
    assert (result.code, "also passes if 'A' in 'group' is a total" in result.text) == (0, True)


@pytest.mark.parametrize("rows", ["A,60,40\nB,40,10\nC,100,50", "C,12,5\nA,7,4\nB,5,1"])
def test_round_or_small_counts_may_add_up_by_chance(table, rows):
    text = f"group,applicants,hired\n{rows}\n"
    asked = table(text)
    assert asked.code == 2
    assert "--drop group=C" in asked.err
    assert "--known group=C" in asked.err
    assert set(counts(table(text, "--drop", "group=C"))) == {"A", "B"}
    assert set(counts(table(text, "--known", "group=C"))) == {"A", "B", "C"}


COUNTED = ["Mann,1,181", "Mann,0,139", "Frau,1,131", "Frau,0,189"]
BY_DEPT = ["V,Mann,1,120", "V,Mann,0,80", "V,Frau,1,70", "V,Frau,0,80"]
BY_DEPT += ["L,Mann,1,61", "L,Mann,0,59", "L,Frau,1,61", "L,Frau,0,109"]


@pytest.mark.parametrize(
    ("rows", "cell"),
    [
        (["sex,hired,n", *COUNTED, "Celkem,1,312", "Celkem,0,328"], "sex=Celkem"),
        (["sex,hired,n", *COUNTED, "Mann,Somma,320", "Frau,Somma,320"], "hired=Somma"),
        (["dept,sex,hired,n", *(f"Alle,{row}" for row in COUNTED), *BY_DEPT], "dept=Alle"),
        (["dept,sex,hired,n", *BY_DEPT, "Alle,,1,312", "Alle,,0,328"], "dept=Alle"),
    ],
)
def test_a_total_among_rows_with_a_count_stops_the_run(table, rows, cell):
    text, flags = "\n".join(rows), ["--prediction", "hired", "--favorable", "1", "--count", "n"]
    asked = table(text, *flags)
    assert (asked.code, f"--drop {cell}" in asked.err) == (2, True)
    assert counts(table(text, *flags, "--drop", cell)) == HIRES


def test_a_blank_group_that_adds_up_the_others_stops_the_run(table):
    asked = table("\n".join(["sex,hired,n", *COUNTED, ",1,312", ",0,328"]))
    assert (asked.code, "counted twice" in asked.err) == (2, True)


def test_rows_with_a_count_may_be_alike_or_add_up(table):
    sizes = {"White": 500, "Black": 300, "Asian": 200}
    rows = [f"{d},{race},{y},{n}\n" for d in "AB" for race, n in sizes.items() for y in (0, 1)]
    assert counts(table("dept,race,hired,n\n" + "".join(rows)))["White"] == (1000, 2000)


@pytest.mark.parametrize(
    ("names", "male", "female", "wrong"),
    [
        ("impact_ratio,impact_ratio_upper_bound", "1,1", "0.95,0.99", ["impact_ratio"]),
        ("impact_ratio_lower,impact_ratio,impact_ratio_upper", "1,1,1", "0.44,0.5,0.56", []),
        ("impact_ratio_lower,impact_ratio_upper", "1,1", "0.44,0.56", []),
        ("impact_ratio,impact_ratio_vs_male", "1,1", "0.5,0.9", ["impact_ratio_vs_male"]),
        ("impact_ratio,four_fifths", "1,Reference", "0.95,Passes", ["impact_ratio"]),
        ("rejection_rate,selection_rate", "40%,60%", "70%,53%", ["selection_rate"]),
        ("rejection_rate,selection_rate", "40%,60%", "70%,30%", []),
        ("rate_low,rate,rate_high", "0.57,0.6,0.63", "0.27,0.53,0.33", ["rate"]),
    ],
)
def test_printed_figures_are_checked_beside_other_columns(table, names, male, female, wrong):
    result = table(f"sex,applicants,hired,{names}\nM,1000,600,{male}\nF,1000,300,{female}\n")
    assert [name for name in names.split(",") if f"'{name}' disagrees" in result.text] == wrong


def stacked(example, blank, has_names=True, has_totals=False):
    """The three tables of an example in 6 RCNY 5-301, one below the other."""
    rows = [["table", "sex", "race", "applicants", "selected", "impact_ratio"]]
    for name in ("sex", "race", "intersectional"):
        published = SELECTIONS[f"{example} {name}"]
        for group, k, n, _, ratio in published:
            labels = {"sex": [group, blank], "race": [blank, group]}.get(name, group.split(" & "))
            rows.append([name, *labels, n, k, ratio])
        if has_totals:
            sums = [sum(row[place] for row in published) for place in (2, 1)]
            rows.append([name, "Total", blank, *sums, ""])
    return "".join(",".join(map(str, row[not has_names :])) + "\n" for row in rows)


def published_counts(case):
    return {name: (k, n) for name, k, n, *_ in SELECTIONS[case]}


@pytest.mark.parametrize("has_totals", [False, True])
@pytest.mark.parametrize("has_names", [False, True])
@pytest.mark.parametrize("blank", ["", "All"])
def test_the_three_tables_of_local_law_144_in_one_file(table, blank, has_names, has_totals):
    text = stacked("ll144_selection", blank, has_names, has_totals)
    for column in ("sex", "race"):
        result = table(text, "--protected", column)
        assert counts(result) == published_counts(f"ll144_selection {column}")
        assert "disagrees" not in result.text
    # The rule's race table has 408 Hispanic applicants, and its intersections have 395.
    asked = table(text)
    assert (asked.code, "one at a time" in asked.err, "395 and 172" in asked.err) == (2, True, True)
    if has_names:
        assert "count 2,571 applicants" in table(text, "--keep", "table=intersectional").text


@pytest.mark.parametrize("has_names", [False, True])
@pytest.mark.parametrize("blank", ["", "All"])
def test_stacked_tables_that_agree_are_one_audit(table, blank, has_names):
    rows = [
        "table,sex,race,applicants,selected,impact_ratio",
        f"1,Male,{blank},1000,600,1\n1,Female,{blank},1000,300,0.5",
        f"2,{blank},White,1200,600,1\n2,{blank},Black,800,300,0.95",
        "3,Male,White,600,400,1\n3,Male,Black,400,200,0.75",
        "3,Female,White,600,200,0.5\n3,Female,Black,400,100,0.375",
    ]
    lines = "\n".join(rows).splitlines()
    result = table("\n".join(line if has_names else line.partition(",")[2] for line in lines))
    assert counts(result) == SAMPLE
    assert result.report["rows"]["left_out"] == {"total row": 4}
    assert "on 1 row: 0.95 on data row 4 is 0.750" in result.text


def test_blanks_in_a_table_of_intersections_are_unknown(table):
    rows = "Male,White,500,300\nMale,Black,450,270\nFemale,White,500,150\nFemale,Black,450,135\n"
    rows += "Male,,50,30\nFemale,,50,15\n,White,20,9\n,Black,20,8\n"
    result = table(f"sex,race,applicants,selected\n{rows}")
    assert counts(result) == SAMPLE | {"(unknown)": (17, 40)}
