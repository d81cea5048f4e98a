"""DOCX, with tracked changes read as accepted.

python-docx opens the file, but its paragraphs leave out insertions, content controls and text
boxes, so the text is taken from its XML.
"""

import io
from collections.abc import Iterator

import docx
from django.utils.translation import gettext as _
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from lxml.etree import _Element as Element

from agents.knowledge.reading.document import Section, table_line

_UNSEEN = {
    *map(qn, ("w:del", "w:moveFrom", "w:pPr", "w:rPr", "w:sdtPr")),
    # A second copy of a text box, for old versions of Word.
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}
_CHARACTERS = {
    qn("w:tab"): "\t",
    qn("w:ptab"): "\t",
    qn("w:br"): "\n",
    qn("w:cr"): "\n",
    qn("w:noBreakHyphen"): "-",
}
_NOTE_MARKS = {qn("w:footnoteReference"), qn("w:endnoteReference")}
_NOTES = {qn("w:footnote"), qn("w:endnote")}


def read_word(data: bytes) -> list[Section]:
    document = docx.Document(io.BytesIO(data))
    main = document.part
    return [
        Section(_("header"), _related_text(main, RELATIONSHIP_TYPE.HEADER)),
        Section("", "\n".join(_lines(document.element.body, main))),
        Section(_("footnotes"), _related_text(main, RELATIONSHIP_TYPE.FOOTNOTES)),
        Section(_("endnotes"), _related_text(main, RELATIONSHIP_TYPE.ENDNOTES)),
        Section(_("footer"), _related_text(main, RELATIONSHIP_TYPE.FOOTER)),
    ]


def _related_text(main: Part, relationship: str) -> str:
    parts = [link.target_part for link in main.rels.values() if link.reltype == relationship]
    texts = ("\n".join(_lines(parse_xml(part.blob), part)) for part in parts)
    return "\n".join(dict.fromkeys(filter(None, texts)))


def _lines(container: Element, part: Part) -> Iterator[str]:
    for child in container:
        if child.tag == qn("w:p"):
            if text := "".join(_pieces(child, part)).strip():
                is_listed = child.find(f"{qn('w:pPr')}/{qn('w:numPr')}") is not None
                yield f"- {text}" if is_listed else text
        elif child.tag == qn("w:tr"):
            is_deleted = child.find(f"{qn('w:trPr')}/{qn('w:del')}") is not None
            if not is_deleted and (line := table_line(_cells(child, part))):
                yield line
        elif child.tag in _NOTES:
            if text := " ".join(_lines(child, part)):
                yield f"[{child.get(qn('w:id'))}] {text}"
        elif child.tag not in _UNSEEN:
            yield from _lines(child, part)


def _cells(row: Element, part: Part) -> Iterator[str]:
    for child in row:
        if child.tag == qn("w:tc"):
            text = "; ".join(_lines(child, part))
            yield f"[{text}]" if child.find(qn("w:tbl")) is not None else text
            yield from [""] * (_count(child.find(f"{qn('w:tcPr')}/{qn('w:gridSpan')}"), 1) - 1)
        elif child.tag == qn("w:trPr"):
            yield from [""] * _count(child.find(qn("w:gridBefore")), 0)
        elif child.tag not in _UNSEEN:
            yield from _cells(child, part)


def _count(setting: Element | None, default: int) -> int:
    return default if setting is None else int(setting.get(qn("w:val"), default))


def _pieces(container: Element, part: Part) -> Iterator[str]:
    for child in container:
        if child.tag in (qn("w:t"), qn("m:t")):
            yield child.text or ""
        elif child.tag in _CHARACTERS:
            yield _CHARACTERS[child.tag]
        elif child.tag in _NOTE_MARKS:
            yield f"[{child.get(qn('w:id'))}]"
        elif child.tag == qn("w:txbxContent"):
            yield "\n".join(["", *_lines(child, part), ""])
        elif child.tag == qn("w:hyperlink"):
            text, link = "".join(_pieces(child, part)), part.rels.get(child.get(qn("r:id")))
            shows_address = link is None or not text or text in link.target_ref
            yield text if shows_address else f"{text} ({link.target_ref})"
        elif child.tag not in _UNSEEN:
            yield from _pieces(child, part)
