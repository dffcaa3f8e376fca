"""Error cells, formulas, merged cells and several sheets, in xlsx and ODS."""

import struct
import zipfile
from pathlib import Path

import pytest
import xlsxwriter

from tests.files import counts, workbook

HEADER = ["group", "hired", "s"]
PEOPLE = [["A", 1, 0.9], ["A", 0, 0.2], ["B", 0, 0.1], ["B", 0, 0.3]]
EXPECTED = {"A": (1, 2), "B": (0, 2)}
SCORED = {"prediction": None, "score": {"column": "s", "threshold": 0.5, "higher_is": "favorable"}}

_ODF = "urn:oasis:names:tc:opendocument:xmlns"
_CALC = "urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"
LINK_TYPES = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE_LINKS = (
    f'<Relationships><Relationship Id="r" Type="{LINK_TYPES}/officeDocument" '
    'Target="xl/workbook.bin"/></Relationships>'
)
# As LibreOffice saves them.
ODS_ERROR = (
    '<table:table-cell table:formula="of:=#REF!" office:value-type="string" '
    'office:string-value="" calcext:value-type="error"><text:p>#REF!</text:p></table:table-cell>'
)
ODS_MERGED = (
    '<table:table-cell office:value-type="string" table:number-rows-spanned="2">'
    "<text:p>B</text:p></table:table-cell>"
)


def ods_cell(value):
    if not isinstance(value, str):
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
    if value.startswith("<"):
        return value
    return (
        f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
    )


def ods(rows):
    """Two empty rows, which the format writes as one, come first."""
    body = "".join(f"<table:table-row>{''.join(map(ods_cell, r))}</table:table-row>" for r in rows)
    with zipfile.ZipFile("book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", f'<manifest xmlns="{_ODF}:manifest:1.0"/>')
        book.writestr(
            "content.xml",
            f'<office:document-content xmlns:office="{_ODF}:office:1.0" xmlns:calcext="{_CALC}" '
            f'xmlns:table="{_ODF}:table:1.0" xmlns:text="{_ODF}:text:1.0"><office:body>'
            '<office:spreadsheet><table:table table:name="Data">'
            '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
            f"{body}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return Path("book.ods")


def by_xlsxwriter(rows, results=()):
    with xlsxwriter.Workbook("written.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        for number, result in enumerate(results, 1):
            sheet.write_formula(number, 1, rows[number][1], value=result)
    return Path("written.xlsx")


def by_openpyxl(rows):
    return workbook(Data=rows)


def test_ods_with_a_merged_cell(measure):
    assert counts(measure(ods([HEADER, *PEOPLE]))) == EXPECTED
    merged = [[ODS_MERGED, 0, 0.1], ["<table:covered-table-cell/>", 0, 0.3]]
    assert counts(measure(ods([HEADER, *PEOPLE[:2], *merged]))) == EXPECTED


@pytest.mark.parametrize(("write", "error"), [(by_openpyxl, "#REF!"), (ods, ODS_ERROR)])
def test_an_error_cell_is_not_blank(measure, write, error):
    book = write([HEADER, *PEOPLE, ["B", 1, error]])
    result = measure(book, **SCORED)
    assert result.code == 2
    assert "'#REF!'" in result.err
    assert counts(measure(book))["B"] == (1, 3)


FORMULAS = [HEADER, *([group, "=C2>0.5", score] for group, _, score in PEOPLE)]


@pytest.mark.parametrize("write", [by_xlsxwriter, by_openpyxl])
def test_formulas_never_calculated_stop_only_a_run_that_needs_them(measure, write):
    result = measure(write(FORMULAS))
    assert result.code == 2
    assert "row 2: column 'hired' holds formulas that were never calculated" in result.err
    assert counts(measure(write(FORMULAS), **SCORED)) == EXPECTED


def test_an_ods_formula_never_calculated(measure):
    book = ods([HEADER, *PEOPLE, ["B", '<table:table-cell table:formula="of:=1"/>', 0.5]])
    assert "row 8: column 'hired' holds formulas that were never" in measure(book).err


def xlsb(rows):
    """The records of [MS-XLSB] that a sheet needs. A tuple is a formula's stored result."""

    def record(kind, body=b""):
        return (
            bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7])
            + bytes([len(body)])
            + body
        )

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    def cell(place, content):
        is_formula = isinstance(content, tuple)
        value = content[0] if is_formula else content
        kinds, body = (
            ((6, 8), text(value)) if isinstance(value, str) else ((5, 9), struct.pack("<d", value))
        )
        return record(
            kinds[is_formula], struct.pack("<II", place, 0) + body + bytes(10 * is_formula)
        )

    sheet = record(148, struct.pack("<4I", 0, len(rows) - 1, 0, 2)) + record(145)
    for number, row in enumerate(rows):
        sheet += record(0, struct.pack("<I", number) + bytes(21))
        sheet += b"".join(cell(*pair) for pair in enumerate(row))
    with zipfile.ZipFile("book.xlsb", "w") as book:
        book.writestr("[Content_Types].xml", "<Types/>")
        book.writestr("_rels/.rels", PACKAGE_LINKS)
        target = 'Target="worksheets/sheet1.bin"'
        link = f'<Relationship Id="r" {target} Type="{LINK_TYPES}/worksheet"/>'
        book.writestr("xl/_rels/workbook.bin.rels", f"<Relationships>{link}</Relationships>")
        listed = record(156, bytes(8) + text("r") + text("Data"))
        book.writestr("xl/workbook.bin", listed + record(144) + record(132))
        book.writestr("xl/worksheets/sheet1.bin", sheet + record(146) + record(130))
    return Path("book.xlsb")


@pytest.mark.parametrize("stored", [0, ""])
def test_a_binary_workbook_with_formulas_never_calculated(measure, stored):
    book = xlsb([HEADER, *([group, hired, (stored,)] for group, hired, _ in PEOPLE)])
    result = measure(book, strata=["s"])
    assert (result.code, "column 's' holds only blanks or zeros" in result.err) == (2, True)
    assert counts(measure(book)) == EXPECTED
    book = xlsb([HEADER, *([group, hired, (s,)] for group, hired, s in PEOPLE)])
    assert counts(measure(book, **SCORED)) == EXPECTED


def test_stored_results_and_a_sum_under_the_table_are_fine(measure):
    assert counts(measure(by_xlsxwriter(FORMULAS, results=[1, 0, 0, 0]))) == EXPECTED
    summed = by_xlsxwriter([HEADER, *PEOPLE, ["Total", "=SUM(B2:B5)"]])
    assert counts(measure(summed)) == EXPECTED


@pytest.mark.parametrize("header", [[HEADER], [["gender", "decision", "points"]], []])
def test_rows_that_go_on_in_another_sheet_are_not_left_out(measure, header):
    result = measure(workbook(Jan=[HEADER, *PEOPLE], Feb=[*header, *PEOPLE]))
    assert result.code == 2
    assert "'Jan', 'Feb'" in result.err


def test_a_sheet_that_describes_the_columns_is_no_data(measure):
    legend = [["Column", "Meaning", "Type"], *([name, "Described", "text"] for name in HEADER)]
    result = measure(workbook(Legend=legend, Data=[HEADER, *PEOPLE]))
    assert counts(result) == EXPECTED
    assert "Sheet 'Data' was read, and not 'Legend'." in result.text


@pytest.mark.parametrize("row", [["#REF!", 1, 0.5], ["B", "#DIV/0!", 0.5], ["B", "#NAME?", 0.5]])
def test_an_error_is_no_group_and_no_refusal(measure, row):
    rows = [HEADER, *PEOPLE, row]
    for table in (by_openpyxl(rows), "".join(f"{a},{b},{c}\n" for a, b, c in rows)):
        result = measure(table)
        assert result.code == 2
        assert "which a formula leaves" in result.err


@pytest.mark.parametrize("cell", [0.5, "#DIV/0!"])
def test_mitigate_says_when_a_feature_loses_a_cell(command, cell):
    people = [["AB"[n % 2], int(n % 7 > 2), n % 7 + n % 5 / 2] for n in range(400)]
    result = command(
        "mitigate",
        by_openpyxl([HEADER, *people, ["A", 1, cell]]),
        prediction=None,
        label="hired",
        mitigate={"methods": ["reweighing"], "repeats": 1},
    )
    assert result.report, result.err
    assert ("numbers of 's' was read as missing" in result.text) == (cell != 0.5)
