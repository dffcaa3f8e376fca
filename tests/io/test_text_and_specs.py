"""Encodings, what YAML makes of unquoted values, and files with no header."""

import json
from pathlib import Path

import pytest

from tests.files import counts
from tests.tables import selections

SAMPLE = {"M": (60, 100), "F": (30, 100)}
SPEC = "protected: [group]\nprediction: hired\n"


@pytest.fixture
def with_spec(cli):
    def invoke(text, table):
        Path("data.csv").write_text(table, encoding="utf-8")
        Path("spec.yaml").write_text(text, encoding="utf-8")
        result = cli("measure", "data.csv", "--config", "spec.yaml", "--json", "-")
        return result._replace(report=json.loads(result.out) if result.out else None)

    return invoke


@pytest.mark.parametrize("name", ["≥40", "€1169", "Zoë", "한국", "CITTÀ"])
def test_valid_utf8_is_utf8_in_data_and_spec(with_spec, name):
    groups = {name: (1, 3), "B": (2, 3)}
    spec = f'protected: {{group: {{privileged: ["{name}"]}}}}\nprediction: hired'
    assert counts(with_spec(spec, selections(groups).replace("\n", "\r\n", 1))) == groups


@pytest.mark.parametrize(
    ("encoding", "line_end"),
    [("cp1252", "\n"), ("cp1252", "\r\n"), ("mac_roman", "\r"), ("utf-8", "\r"), ("utf-16", "\r")],
)
def test_six_rows_with_one_accent(measure, encoding, line_end):
    groups = {"José": (1, 1), "B": (2, 5)}
    table = selections(groups).replace("\n", line_end)
    assert counts(measure(table.encode(encoding))) == groups


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("padding", range(3))
def test_a_character_at_the_edge_of_the_sample_is_not_cut(measure, encoding, padding):
    rows = [f"{group},{hired},{'€' * 500}\n" for group in "≥≤" for hired in (0, 1)] * 75
    table = f"group,hired,note{'s' * padding}\r\n{''.join(rows)}"
    assert counts(measure(table.encode(encoding))) == {"≥": (75, 150), "≤": (75, 150)}


def test_utf16_without_a_mark_must_be_named(measure):
    table = selections(SAMPLE).encode("utf-16-le")
    assert "utf-16-le" in measure(table).err
    assert counts(measure(table, encoding="utf-16-le")) == SAMPLE


FILTERED = "group,hired,t,site\n" + "A,1,0,Store #1\nB,0,0,Store #1\nA,0,1,Store\nB,1,1,Store\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("keep: {t: != 1}", "YAML drops '!='"),
        ("keep:\n  t: != 1", "YAML drops '!='"),
        ("keep:\n  t: !=1", "YAML drops '!=1'"),
        ("keep: {t: [! 1]}", "YAML drops '!'"),
        ("keep: {site: &other Store}", "YAML drops '&other'"),
        ("keep:\n  t: >0", "quotes"),
        ("keep:\n  t: >1", "quotes"),
        ("keep:\n  site: Store #1", "and a comment"),
        ("count: # of people", "# starts a comment"),
        ("keep: {t: < 1,500}", "reads '500' as a key"),
        ("drop: {site: Store, Depot}", "reads 'Depot' as a key"),
        ("keep: {t:0}", "reads 't:0' as a key"),
        ("drop: {site: NULL}", "the filter on 'site' has no value"),
        ("keep: {t: [1,000]}", "splits 1,000"),
        ("keep: {t: [1,500, 2,500]}", "splits 1,500"),
        ("drop:\n  site:\n  - Store\n  - Depot\n    - Mall", "Indent them alike"),
    ],
)
def test_yaml_never_swallows_part_of_a_value(with_spec, line, cause):
    result = with_spec(SPEC + line + "\n", FILTERED)
    assert result.code == 2
    assert cause in result.err


@pytest.mark.parametrize(
    "line",
    [
        'keep: {t: "!= 1"}',
        "keep: {t: !!str 0}  # real people",
        "keep:  # real people\n  t: 0 #1 is a test",
        "keep: {t: [0,100,200]}",
        "keep: {t: &real 0}\nrationale: *real",
        "drop: &unused\n  site: Store # closed in 2024",
    ],
)
def test_ordinary_yaml_is_left_alone(with_spec, line):
    assert counts(with_spec(SPEC + line, FILTERED)) == {"A": (1, 1), "B": (0, 1)}


@pytest.mark.parametrize("words", [False, True])
@pytest.mark.parametrize(
    "above",
    [
        "",
        "Exported from the HR system\n",
        "Exported in May, confidential\n\n",
        "Exported in May,\n",
        "One, two, three\n",
        "gender,decision\n",
        "Group,Hired\n",
        "Hiring in 2026\ngender,decision\n",
    ],
)
def test_notes_and_headers_above_named_columns_are_not_people(measure, above, words):
    rows = selections(SAMPLE).partition("\n")[2]
    if words:
        rows = rows.replace(",1", ",yes").replace(",0", ",no")
    result = measure(above + rows, "--columns", "group,hired")
    assert counts(result) == SAMPLE
    assert result.report["rows"]["read"] == 200


@pytest.mark.parametrize("first", ["X,1", "X,", "X,NA"])
def test_an_unusual_first_person_is_still_a_person(measure, first):
    rows = selections(SAMPLE, header=first)
    assert measure(rows, "--columns", "group,hired").report["rows"]["read"] == 201


def test_a_first_row_that_lacks_a_cell_is_no_note(measure):
    result = measure(selections(SAMPLE, header="F"), "--columns", "group,hired")
    assert result.code == 2
    assert "line 1" in result.err


@pytest.mark.parametrize("row", [b"Jos\xe9,1,a\n", b"B,1,a\r\n", b"  \nB,1,a\n", b"B,1,a,a\n"])
def test_an_odd_row_where_the_last_thread_starts_loses_no_rows(measure, row):
    two_megabytes = b"group,hired,note\n" + (b"A,1," + b"a" * 95 + b"\n") * 20_000
    result = measure(two_megabytes + row + b"B,0,b\n" * 50)
    if row.count(b",") > 2:
        assert "line 20002: the header has 3 cells" in result.err
    else:
        assert result.report["rows"]["read"] == 20_051
