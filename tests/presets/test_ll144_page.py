"""The summary that Local Law 144 has employers publish."""

import io
import re
from pathlib import Path
from unicodedata import normalize

import pypdf
import pytest
import yaml

import fairaudit
from fairaudit.cli.drafting import Interview
from tests.published import SELECTIONS
from tests.tables import HOSTILE, counted

FACTS = {
    "tool": "Screener 2",
    "distribution_date": "2025-03-01",
    "audit_date": "2026-06-30",
    "auditor": "Example Audits",
    "data_source": "The applicant tracking system",
    "data_explanation": "Everyone assessed in 2025.",
}
JUDGING = r"\b(pass|fail|inconclusive|verdict|four-fifths|gate|worldview|WAE|WYSIWYG|complian)"
EXAMPLE = [
    (*name.split(" & "), k, n) for name, k, n, _, _ in SELECTIONS["ll144_selection intersectional"]
]
UNEVEN = [("F", "Black", 10, 100), ("F", "White", 50, 100), ("M", "White", 80, 100)]


@pytest.fixture
def publish(measure):
    def run(rows, *flags, header="sex,race", **keys):
        keys = {"protected": header.split(","), "ll144": FACTS, "count": "n"} | keys
        return measure(counted(rows, header), "--publish", "page.md", *flags, **keys)

    return run


def table_rows():
    lines = Path("page.md").read_text().replace("\\", "").splitlines()
    return [[cell.strip() for cell in own.split("|")[1:-1]] for own in lines if own[:1] == "|"]


def test_the_rules_own_example_on_screen_and_in_print(publish, opened):
    rows = [*EXAMPLE, ("", "White", 2, 7), ("Male", "Declined", 1, 4)]
    result = publish(rows, "--publish", "page.html", "--exclude-small", "Too few to be stable")
    assert result.code in (0, 1)
    page = opened("page.html")
    text = page.inner_text("body")
    assert page.locator("table").count() == 3
    assert f"covers {sum(own[-1] for own in rows):,} applicants" in text
    assert all(fact in text for fact in [*FACTS.values(), "Too few to be stable"])
    assert re.findall(r"is unknown: (\d+) applicants", text) == ["7", "4", "11"]
    assert not re.search(JUDGING, text + Path("page.md").read_text(), re.IGNORECASE)
    crossed = page.locator("table").last.locator("tbody tr").all_inner_texts()
    assert sorted(own.split("\t")[1:3] for own in crossed) == sorted(
        [f"{n:,}", f"{k:,}"] for *_, k, n in EXAMPLE
    )
    sheets = [
        " ".join(normalize("NFKC", sheet.extract_text()).split())
        for sheet in pypdf.PdfReader(io.BytesIO(page.pdf(format="Letter"))).pages
    ]
    [whole] = [sheet for sheet in sheets if "Intersectional" in sheet]
    assert all(" ".join(row.split()) in whole for row in crossed)
    assert "unknown: 11 applicants" in whole
    assert len(sheets) == 2


def test_a_failed_audit_is_published_in_eeo1_categories_with_no_verdict(publish):
    rows = [(*own[:2], own[0], *own[2:]) for own in UNEVEN]
    assert publish(rows, header="gender,ethnicity,veteran").code == 1
    assert ["Female", "200", "60", "30.0%", "0.375"] in table_rows()
    assert ["Female & Black or African American", "100", "10", "10.0%", "0.125"] in table_rows()
    assert ["Asian", "0", "0", "n/a", "n/a"] in table_rows()
    assert len(table_rows()) == 2 + 7 + 14 + 3 * 2
    assert not re.search(f"{JUDGING}|veteran", Path("page.md").read_text(), re.IGNORECASE)


def test_a_category_is_not_called_empty_beside_a_value_that_might_be_it(publish):
    publish([*UNEVEN, ("M", "A", 5, 10)])
    assert "Asian" not in Path("page.md").read_text()


def test_hispanic_people_of_any_race_are_one_category(publish):
    rows = [
        ("F", "White", "Hispanic or Latino", 1, 10),
        ("M", "", "Hispanic or Latino", 2, 10),
        ("M", "White", "Not Hispanic or Latino", 6, 10),
        ("F", "Black", "Not Hispanic or Latino", 3, 10),
    ]
    publish(rows, header="sex,race,ethnicity")
    assert ["Hispanic or Latino", "20", "3", "15.0%", "0.250"] in table_rows()
    assert ["White", "10", "6", "60.0%", "1.000"] in table_rows()


def test_each_missing_key_is_named_and_nothing_is_written(publish):
    result = publish(UNEVEN, header="sex,team", ll144={"tool": "Screener"})
    assert (result.code, result.report, Path("page.md").exists()) == (2, None, False)
    assert set(re.findall(r"ll144\.(\w+)", result.err)) == {"race", *FACTS} - {"tool"}
    assert "--preset ll144" in publish(UNEVEN, ll144=None).err
    assert ".html or .md" in publish(UNEVEN, "--publish", "page.pdf").err
    assert "same path" in publish(UNEVEN, "--markdown", "page.md").err


def test_a_terminal_is_asked_for_what_is_missing(publish, monkeypatch):
    monkeypatch.setattr(Interview, "on_terminal", Interview)
    monkeypatch.setattr("sys.stdin", io.StringIO("3\nA=B Audits\n"))
    given = {key: fact for key, fact in FACTS.items() if key != "auditor"}
    assert publish(UNEVEN, header="sex,q7", protected=["sex"], ll144=given).code == 1
    assert "A=B Audits" in Path("page.md").read_text()
    assert ["White", "200", "130", "65.0%", "1.000"] in table_rows()


def test_init_lists_the_keys_and_its_spec_runs(cli):
    Path("data.csv").write_text(counted(UNEVEN, "sex,race"))
    told = cli("init", "data.csv", "--preset", "ll144", "--ll144", "tool=A: b").err
    written = yaml.safe_load(Path("fairaudit.yaml").read_text())["ll144"]
    assert written == dict.fromkeys(FACTS) | {"tool": "A: b"}
    assert "ll144.auditor" in told
    assert cli("measure").code == 1


@pytest.mark.parametrize(
    ("higher_is", "heading", "women"),
    [("favorable", "Above median", "0"), ("unfavorable", "Below median", "2")],
)
def test_headings_are_true_under_either_direction(measure, higher_is, heading, women):
    table = "sex,race,s\nF,White,1\nF,Asian,2\nM,White,3\nM,Asian,4\n"
    keys = {"protected": ["sex", "race"], "score": {"column": "s", "higher_is": higher_is}}
    result = measure(table, "--publish", "page.md", prediction=None, ll144=FACTS, **keys)
    titles, _, _, female, *_ = table_rows()
    assert (titles[2:4], female[:3]) == ([heading, "Scoring rate"], ["Female", "2", women])
    assert heading in result.text


@pytest.mark.parametrize("evidence", ["balanced", "point"])
@pytest.mark.parametrize("selected", [0, 150])
def test_an_excluded_category_neither_fails_nor_sets_the_bar(measure, evidence, selected):
    table = counted([("A", 2500, 5000), ("B", 2400, 5000), ("C", selected, 150)], "group")
    flags = ["--preset", "ll144", "--evidence", evidence]
    assert measure(table, *flags, count="n").code == 1
    result = measure(table, *flags, "--exclude-small", "Too few", count="n")
    assert (result.code, result.report["audits"][0]["gate_reference"]) == (0, "A")
    assert "'C'" not in result.report["gate"]["verdict"]
    assert "'C' is under 2%" in result.text


def test_python_gives_the_page_and_users_text_stays_text(opened):
    Path("data.csv").write_text(counted(UNEVEN, "sex,race"))
    spec = {"protected": ["sex", "race"], "prediction": "hired", "count": "n", "preset": "ll144"}
    with pytest.raises(fairaudit.InputError, match=r"ll144\.audit_date"):
        fairaudit.measure("data.csv", spec).to_ll144()
    report = fairaudit.measure("data.csv", spec | {"ll144": FACTS | {"tool": HOSTILE[0]}})
    Path("page.html").write_text(report.to_ll144(), "utf-8")
    assert HOSTILE[0] in opened("page.html").inner_text("dl")
