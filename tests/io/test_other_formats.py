"""Space-separated text, and Stata, SPSS and SAS files."""

from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

from fairaudit.io import labelled
from tests.files import counts
from tests.tables import selections

SAMPLE = {"M": (60, 100), "F": (30, 100)}
PEOPLE = pd.DataFrame(
    {
        "group": ["Native American"] * 2 + ["White"] * 3,
        "hired": [1, 0, 1, 1, 0],
        "years here": [3, 10, 1, 200, 5],
    }
)
EXPECTED = {"Native American": (1, 2), "White": (2, 3)}
ALIGNED = "".join(f"{a:<17}{b:>5}{c:>12}\n" for a, b, c in [PEOPLE.columns, *PEOPLE.to_numpy()])
QUOTED = PEOPLE.to_csv(sep=" ", index=False)
SPACED = {
    "quoted": QUOTED,
    "trailing spaces": QUOTED.replace("\n", " \r\n"),
    "title": "Who was hired by group in the year\n\n" + QUOTED,
    "title as wide as the table": "hired by group\n" + QUOTED,
    "utf-16": QUOTED.encode("utf-16"),
    "aligned": ALIGNED,
    "ruled": ALIGNED.replace("\n", "\n-----  -----  -----\n", 1),
    "row names from R": PEOPLE.to_csv(sep=" ", index_label=False),
}


@pytest.mark.parametrize("form", SPACED)
def test_cells_set_apart_by_spaces(measure, form):
    assert counts(measure(SPACED[form])) == EXPECTED


@pytest.mark.parametrize("above", ["", "Credit data of a synthetic bank\n", "sex ok\n"])
def test_spaces_with_no_header(measure, above):
    rows = selections(SAMPLE).partition("\n")[2].replace(",", " ")
    result = measure(above + rows, "--columns", "group,hired")
    assert counts(result) == SAMPLE
    assert ("1 line of notes or names" in result.text) == bool(above)


def test_a_gap_in_aligned_text_shifts_no_cell(measure):
    result = measure(ALIGNED + f"White{'7':>29}\n")
    assert result.code == 2
    assert "line 7: the header has 3 cells and this row has 2" in result.err


def test_spaces_inside_cells_do_not_make_a_separator(measure):
    table = "By group\n" + selections({"Native American": (1, 2), "Asian American": (2, 3)})
    assert counts(measure(table)) == {"Native American": (1, 2), "Asian American": (2, 3)}


CODES = pd.DataFrame(
    {
        "group": [1.0, 1, 1, 2, 2, 2],
        "hired": [1.0, 1, 2, 1, 2, 2],
        "age": [20.0, 30, 90, 25, 35, 45],
    }
)
LABELS = {
    "group": {1: "Male", 2: "Female"},
    "hired": {1: "Offer", 2: "Refusal"},
    "age": {90: "90 or older"},
}
WRITERS = {"dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav}


def labelled_file(kind, frame=CODES, name="people", **keys):
    WRITERS[kind](frame, f"{name}.{kind}", variable_value_labels=LABELS, **keys)
    return Path(f"{name}.{kind}")


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize(("male", "offer", "old"), [(1, 1, 90), ("male", "Offer", "90 or older")])
def test_a_spec_names_a_code_or_its_label(measure, kind, male, offer, old):
    result = measure(
        labelled_file(kind),
        protected={"group": {"privileged": [male]}},
        prediction={"column": "hired", "favorable": [offer]},
        drop={"age": [old]},
    )
    assert counts(result) == {"Male": (2, 2), "Female": (1, 3)}
    assert result.report["audits"][0]["reference"] == "Male"


def test_a_condition_compares_codes(measure):
    result = measure(labelled_file("sav"), prediction={"column": "hired", "favorable": "< 2"})
    assert counts(result) == {"Male": (2, 3), "Female": (1, 3)}


def test_values_declared_missing_are_not_refusals(measure):
    spss = labelled_file(
        "sav", CODES.assign(hired=[1, 1, 9, 1, 2, 2]), missing_ranges={"hired": [9]}
    )
    stata = labelled_file(
        "dta", CODES.assign(hired=[1, 1, "a", 1, 2, 2]), missing_user_values={"hired": ["a"]}
    )
    for file in (spss, stata):
        assert counts(measure(file)) == {"Male": (2, 2), "Female": (1, 3)}


@pytest.mark.parametrize("version", [114, 118])
def test_a_stata_float_on_the_threshold_reaches_it(measure, version):
    scores = pd.Series([0.7, 0.1, 0.7, 0.7], dtype="float32")
    frame = pd.DataFrame({"group": list("AABB"), "s": scores})
    frame.to_stata("scores.dta", version=version, write_index=False)
    score = {"column": "s", "threshold": 0.7, "higher_is": "favorable"}
    result = measure(Path("scores.dta"), prediction=None, score=score)
    assert counts(result) == {"A": (1, 2), "B": (2, 2)}


@pytest.mark.parametrize("kind", ["dta", "sav", "xport"])
@pytest.mark.parametrize("rows", [2, 5])
def test_chunks_lose_no_row_and_a_cut_file_is_refused(measure, monkeypatch, kind, rows):
    monkeypatch.setattr(labelled, "_CHUNK_CELLS", 2 * rows)
    getattr(pyreadstat, f"write_{kind}")(PEOPLE[["group", "hired"]], "people")
    whole = Path("people").read_bytes()
    assert counts(measure(whole)) == EXPECTED
    assert "cut short" in measure(whole[:-70]).err


def test_labels_and_bare_codes_are_not_stacked(measure):
    Path("both").mkdir()
    labelled_file("sav", name="both/jan")
    labelled_file("dta", name="both/feb")
    assert counts(measure(Path("both"))) == {"Male": (4, 6), "Female": (2, 6)}
    CODES.to_csv("both/mar.csv", index=False)
    assert "differ in the value labels" in measure(Path("both")).err


@pytest.mark.parametrize("favorable", [2, "Yes", True])
def test_yes_is_not_taken_for_the_code_1(measure, favorable):
    pyreadstat.write_sav(CODES, "people.sav", variable_value_labels={"hired": {1: "No", 2: "Yes"}})
    result = measure(Path("people.sav"), prediction={"column": "hired", "favorable": [favorable]})
    assert counts(result) == {"1": (1, 3), "2": (2, 3)}


def test_an_amount_labelled_as_no_answer_is_unknown(measure):
    ages = pd.DataFrame({"age": [*range(20, 60), 60], "hired": [1, 0] * 20 + [1]})
    labels = {"age": {60: "Refused"}, "hired": {0: "Declined"}}
    pyreadstat.write_sav(ages, "people.sav", variable_value_labels=labels)
    found = counts(measure(Path("people.sav"), protected={"age": {"bins": [40]}}))
    assert sorted(found.values()) == [(1, 1), (10, 20), (10, 20)]
