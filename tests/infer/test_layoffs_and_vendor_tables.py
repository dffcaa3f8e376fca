"""Synthetic files whose plain reading would blame the wrong group, or trust a wrong figure."""

import json
from pathlib import Path

import pytest


@pytest.fixture
def audit(cli):
    def invoke(name, text, *flags):
        Path(name).write_text(text)
        Path("r.json").unlink(missing_ok=True)
        result = cli("measure", name, "--json", "r.json", *flags)
        saved = json.loads(Path("r.json").read_text()) if Path("r.json").exists() else None
        return result._replace(report=saved, err=" ".join(result.err.split()))

    return invoke


def layoffs(column, cut, kept):
    """Of 500 each, 100 women and 25 men are laid off."""
    rows = [f"Female,{cut}"] * 100 + [f"Female,{kept}"] * 400
    return "\n".join([f"sex,{column}", *rows, *[f"Male,{cut}"] * 25, *[f"Male,{kept}"] * 475])


def counts(result):
    return {g["name"]: (g["favorable"], g["n"]) for g in result.report["audits"][0]["groups"]}


SPARED = {"Female": (400, 500), "Male": (475, 500)}


@pytest.mark.parametrize(
    ("column", "cut", "kept"), [("Selected", "Y", "N"), ("status", "Selected", "Not selected")]
)
def test_selection_for_a_layoff_is_never_taken_as_good(audit, cli, column, cut, kept):
    text = layoffs(column, cut, kept)
    asked = audit("layoff_list.csv", text)
    assert (asked.code, "being selected is the harm" in asked.err) == (2, True)
    assert counts(audit("layoff_list.csv", text, "--unfavorable", cut)) == SPARED
    assert counts(audit("shortlist.csv", text))["Female"] == (100, 500)
    assert "favorable: null" in cli("init", "layoff_list.csv", "--out", "-").out


def test_a_list_that_marks_only_those_laid_off(audit):
    text, flags = layoffs("RIF", "X", ""), ["--prediction", "RIF"]
    assert "--unfavorable X --missing favorable" in audit("a.csv", text, *flags).err
    flags += ["--unfavorable", "X"]
    assert "--missing favorable" in audit("a.csv", text, *flags).err
    result = audit("a.csv", text, *flags, "--missing", "favorable")
    assert (result.code, counts(result)) == (1, SPARED)


def test_a_table_of_layoffs_is_not_read_as_one_of_hires(audit):
    text = "sex,Selected,Not selected\nFemale,100,400\nMale,25,475\n"
    assert audit("rif.csv", text).code == 2
    result = audit("rif.csv", text, "--selected", "Not selected", "--rejected", "Selected")
    assert counts(result) == SPARED


@pytest.mark.parametrize("header", ["hired,rejected", "# Selected,# Not Selected"])
def test_applicants_are_the_sum_of_hired_and_rejected(audit, cli, header):
    result = audit("t.csv", f"sex,{header}\nMale,600,400\nFemale,300,700\nTotal,900,1100\n")
    assert (result.code, counts(result)) == (1, {"Female": (300, 1000), "Male": (600, 1000)})
    assert cli("init", "t.csv").code == 0
    assert cli("measure").code == 1


def test_counts_of_hired_and_rejected_are_not_one_person_each(audit):
    result = audit("t.csv", "sex,hired,rejected\nMale,6,4\nFemale,3,7\n", "--prediction", "hired")
    assert "--rejected 'rejected' --selected 'hired'" in result.err


@pytest.mark.parametrize(
    ("male", "female", "is_wrong"),
    [
        ("1.00", "0.95", True),
        ("1", "1", True),
        ("1.00", "0.86", False),
        ("100%", "86%", False),
        ("1.16", "1.00", False),
        ("-", "0.863", False),
    ],
)
def test_a_vendors_impact_ratios_are_checked(audit, male, female, is_wrong):
    # 1150/2150 over 1370/2210 is 0.863.
    rows = f"Male,2210,1370,{male}\nFemale,2150,1150,{female}\n"
    result = audit("t.csv", f"sex,applicants,selected,Impact Ratio\n{rows}")
    assert ("on data row 2 is 0.863" in result.text) == is_wrong
    assert ("disagrees" in result.text) == is_wrong


@pytest.mark.parametrize(("truth", "model"), [("qualified", "new_pass"), ("hired", "model_pred")])
def test_fair_labels_do_not_pass_for_the_model_beside_them(audit, truth, model):
    rows = ["M,1,1", "M,0,1", "F,1,0", "F,0,0"] * 100
    text = "\n".join([f"sex,{truth},{model}", *rows])
    asked = audit("m.csv", text)
    assert (asked.code, model in asked.err) == (2, True)
    assert audit("m.csv", text, "--label", truth).code == 0
