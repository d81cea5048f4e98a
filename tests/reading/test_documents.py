import io
import zipfile

import docx
import openpyxl
import pytest
from django.core.management import CommandError, call_command
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from agents.knowledge.reading import Section, Unreadable, read_document
from agents.knowledge.tables import prepare_tables
from tests.reading.samples import PICTURE, ask, pdf, saved, table_of, workbook


def text_of(data, name):
    return read_document(data, name).text


def test_a_pdf_is_read_by_page_and_names_its_scanned_pages():
    data = pdf("Invoice INV-77 for 279.84", PICTURE, password="")
    assert read_document(data, "misnamed.txt").sections == [
        Section("page 1", "Invoice INV-77 for 279.84"),
        Section("page 2", "(This page is a picture or a scan, which is not read.)"),
    ]


def test_a_word_file_is_read_with_its_changes_accepted():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Travel policy"
    link = document.part.relate_to(
        "https://example.com/form", docx.opc.constants.RELATIONSHIP_TYPE.HYPERLINK, True
    )
    paragraph = document.add_paragraph("The limit is ")._p
    for xml in (
        "<w:del %s><w:r><w:delText>500</w:delText></w:r></w:del>",
        "<w:moveFrom %s><w:r><w:t>600</w:t></w:r></w:moveFrom>",
        "<w:ins %s><w:r><w:t>800, see </w:t></w:r></w:ins>",
        f'<w:hyperlink %s r:id="{link}"><w:r><w:t>the form</w:t></w:r></w:hyperlink>',
    ):
        paragraph.append(parse_xml(xml % nsdecls("w", "r")))
    table = document.add_table(2, 2)
    table.cell(0, 0).text = "Hotel"
    inner = table.cell(0, 1).add_table(1, 2)
    inner.cell(0, 0).text, inner.cell(0, 1).text = "B&B", "90"
    table.cell(1, 0).text = "Deleted row"
    table.rows[1]._tr.get_or_add_trPr().append(parse_xml(f"<w:del {nsdecls('w')}/>"))

    assert read_document(saved(document), "policy.docx").sections == [
        Section("header", "Travel policy"),
        Section(
            "", "The limit is 800, see the form (https://example.com/form)\nHotel | [B&B | 90]"
        ),
    ]
    assert prepare_tables(saved(document), "policy.xlsx") == []


def test_a_web_page_gives_only_what_it_shows():
    page = """<!DOCTYPE html><meta charset="gbk"><style>p {color: red}</style>
        <h1>Fees &amp; 费用</h1><script>alert(1)</script><p hidden>unseen</p><p>One<br>two
        <table><tr><th>Zone<th>Note<th>Fee<tr><td rowspan=2>A<td><td>4.50<tr><td>far<td>6</table>"""
    assert text_of(page.encode(), "fees") == (
        "Fees & 费用\nOne\ntwo\nZone | Note | Fee\nA |  | 4.50\n | far | 6"
    )


def test_a_workbook_is_read_by_sheet_with_figures_as_it_shows_them():
    data = workbook(Rates=[["Fee", 274.65999999999997, 12553.0, 1e-7]], Empty=[], More=[["x"]])
    assert text_of(data, "rates.csv") == (
        "[sheet Rates]\nFee | 274.66 | 12553 | 0.0000001\n\n[sheet More]\nx"
    )


def test_codes_reach_the_text_and_the_table_as_written():
    data = b"account,region,amount,ref\n00420,NA,10.50,6200001234567890123\n"
    written = ["00420", "NA", "10.50", "6200001234567890123"]
    assert text_of(data, "bill.csv").splitlines()[1] == " | ".join(written)
    assert [str(value) for value in ask("FROM bill", table_of(data))[0]] == [*written, "2"]


@pytest.mark.parametrize("text", ["£5", "Supplier,Amount\nBeta,€5099\nAcme,€8385"])
def test_short_utf_8_is_not_taken_for_another_encoding(text):
    assert text_of(text.encode(), "note.txt") == text


@pytest.mark.parametrize("encoding", ["gbk", "utf-8-sig", "utf-16"])
def test_encodings_give_the_same_text_and_columns(encoding):
    data = "科目,金额\r\n应收账款,1200.50\r\n".encode(encoding)
    assert text_of(data, "账单.csv") == "科目 | 金额\n应收账款 | 1200.50"
    assert ask("SELECT 科目, 金额::TEXT FROM 账单", table_of(data, "账单.csv")) == [
        ("应收账款", "1200.50")
    ]


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (b"INV\0-77", "a.txt"),
        ("Köln,ref\n1,INV\0-77".encode(), "a.csv"),
        (workbook(Sheet=[["INV_x0000_-77"]]), "a.xlsx"),
        (pdf("INV\\000-77"), "a.pdf"),
    ],
    ids=["text", "csv", "xlsx", "pdf"],
)
def test_nul_is_replaced(data, name):
    assert "INV\ufffd-77" in text_of(data, name)


def archive(name, megabytes):
    file = io.BytesIO()
    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package,
        package.open(name, "w") as part,
    ):
        for _ in range(megabytes):
            part.write(bytes(1024 * 1024))
    return file.getvalue()


def with_a_far_cell():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    return saved(book)


OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)
REFUSALS = {
    "scan": (lambda: pdf(PICTURE, PICTURE), "looks scanned"),
    "locked pdf": (lambda: pdf("Salaries", password="secret"), "password-protected"),
    "locked office": (
        lambda: OFFICE_CONTAINER + "EncryptedPackage".encode("utf-16-le"),
        "password",
    ),
    "cut pdf": (lambda: pdf("Invoice")[:-40], "cut short"),
    "cut xlsx": (lambda: workbook(Sheet=[["a"]])[:-200], "cut short"),
    "cut xls": (lambda: OFFICE_CONTAINER, "cut short"),
    "bomb": (lambda: archive("word/document.xml", 501), "unpacks to more than 500 MB"),
    "other zip": (lambda: archive("notes.txt", 0), "cannot be read"),
    "far cell": (with_a_far_cell, "stray cells"),
    "binary": (lambda: bytes(range(256)) * 8, "cannot be read"),
    "empty": (lambda: b" \n", "empty"),
    "open quote": (lambda: b'a,b\n"Acme,1\nBolt,2\n', "Line 2 opens a quotation mark"),
}


@pytest.mark.parametrize(("make", "message"), REFUSALS.values(), ids=REFUSALS)
def test_a_file_that_cannot_be_read_says_why(make, message):
    with pytest.raises(Unreadable, match=message):
        read_document(make(), "file.xls")


def test_a_file_over_the_upload_limit_is_refused(settings):
    settings.MAX_UPLOAD_BYTES = 1024 * 1024
    with pytest.raises(Unreadable, match="larger than 1 MB"):
        read_document(b"a" * (1024 * 1024 + 1), "a.txt")


def test_the_command_prints_text_or_tables_and_names_a_bad_file(tmp_path, capsys):
    path = tmp_path / "bill.csv"
    path.write_text("Item;Amount\nFuel;1,50\n")
    call_command("extract_text", str(path))
    assert capsys.readouterr().out == "Item | Amount\nFuel | 1,50\n"
    call_command("extract_text", str(path), "--tables")
    assert "amount DECIMAL(38,2)" in capsys.readouterr().out
    with pytest.raises(CommandError, match=r"gone\.pdf: No such file"):
        call_command("extract_text", str(tmp_path / "gone.pdf"))
