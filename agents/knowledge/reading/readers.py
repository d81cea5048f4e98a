"""Hands a file to the reader of its format. Runs in the isolated process."""

import io
import zipfile

from django.utils.translation import gettext as _

from agents.knowledge.reading import delimited, web_pages, workbooks
from agents.knowledge.reading.document import (
    Document,
    Section,
    Unreadable,
    storable,
    table_line,
    unsupported,
)
from agents.knowledge.reading.formats import File, Format
from agents.knowledge.reading.isolation import MB
from agents.knowledge.reading.sheets import Sheet

MAX_UNPACKED_MB = 500
MAX_PARTS = 5000
MAX_CHARACTERS = 100_000_000


def read_text(file: File) -> Document:
    sections = [
        Section(storable(section.place), storable(section.text))
        for section in _sections(file)
        if section.text.strip()
    ]
    if not sections:
        raise Unreadable(_("This file holds no text."))
    if sum(len(section.text) for section in sections) > MAX_CHARACTERS:
        raise Unreadable(_("This file holds too much text. Split it into smaller files."))
    return Document(sections)


def read_sheets(file: File) -> list[Sheet]:
    """Empty for a file that is no spreadsheet."""
    match file.format:
        case Format.XLS:
            return workbooks.read_workbook(file.data)
        case Format.PACKAGE:
            package = _open_package(file.data)
            return [] if _is_word(package) else workbooks.read_workbook(file.data, package)
        case Format.HTML_SHEET:
            return [web_pages.read_sheet(file.text)]
        case Format.DELIMITED:
            return [delimited.read_sheet(file.text)]
        case Format.TEXT if delimited.is_tabular(file.text):
            return [delimited.read_sheet(file.text)]
    return []


def _sections(file: File) -> list[Section]:
    # These two readers are slow to import, and a spreadsheet should not wait for them.
    if file.format is Format.PDF:
        from agents.knowledge.reading.pdf import read_pdf

        return read_pdf(file.data)
    if file.format is Format.PACKAGE and _is_word(_open_package(file.data)):
        from agents.knowledge.reading.word import read_word

        return read_word(file.data)
    if file.format in (Format.HTML, Format.HTML_SHEET):
        return [Section("", web_pages.read_page(file.text))]
    return [_sheet_section(sheet) for sheet in read_sheets(file)]


def _sheet_section(sheet: Sheet) -> Section:
    place = _("sheet %s (hidden)") if sheet.is_hidden else _("sheet %s")
    text = "\n".join(filter(None, map(table_line, sheet.rows)))
    return Section(place % sheet.name if sheet.name else "", text)


def _open_package(data: bytes) -> zipfile.ZipFile:
    """A part that lies about its size is stopped by the limit on memory."""
    package = zipfile.ZipFile(io.BytesIO(data))
    parts = package.infolist()
    if len(parts) > MAX_PARTS or sum(part.file_size for part in parts) > MAX_UNPACKED_MB * MB:
        message = _("This file unpacks to more than %(size)d MB or %(count)d parts. Split it up.")
        raise Unreadable(message % {"size": MAX_UNPACKED_MB, "count": MAX_PARTS})
    if not (_is_word(package) or workbooks.WORKBOOK_PART in package.namelist()):
        raise unsupported()
    return package


def _is_word(package: zipfile.ZipFile) -> bool:
    return any(name.startswith("word/document") for name in package.namelist())
