"""Small files of each format, and short ways to ask about their tables."""

import io

import openpyxl
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from agents.knowledge.tables import prepare_tables
from agents.knowledge.tables.query import TableSource, run_query

PICTURE = b"BI /W 1 /H 1 /BPC 8 /CS /G ID \x80 EI"


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def workbook(*, merges=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merges:
            sheet.merge_cells(cells)
    return saved(book)


def pdf(*pages, password=None):
    """A page is a line of text, or PICTURE."""
    writer = PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    for content in pages:
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")] = _dictionary({"/Font": {"/F1": font}})
        stream = DecodedStreamObject()
        is_text = isinstance(content, str)
        stream.set_data(
            f"BT /F1 12 Tf 50 700 Td ({content}) Tj ET".encode() if is_text else content
        )
        page.replace_contents(stream)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()


def _dictionary(entries):
    return DictionaryObject(
        {
            NameObject(key): _dictionary(value) if isinstance(value, dict) else NameObject(value)
            for key, value in entries.items()
        }
    )


def table_of(content, name="bill.csv"):
    [table] = prepare_tables(content.encode() if isinstance(content, str) else content, name)
    return table


def sources(*tables):
    return {each.name: TableSource(each.name, lambda each=each: each.content) for each in tables}


def ask(sql, *tables):
    return run_query(sql, sources(*tables)).rows


def notes(table):
    return "\n".join(table.notes)
