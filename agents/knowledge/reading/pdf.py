import io
import re

from django.utils.translation import gettext as _
from pypdf import PageObject, PasswordType, PdfReader

from agents.knowledge.reading.document import Section, Unreadable, damaged, password_protected

MAX_PAGES = 2000
_STAMP_LENGTH = 25
"""A scanner adds this much text to a picture of a page: its name, a date or a page number."""
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})


def read_pdf(data: bytes) -> list[Section]:
    # pypdf would recover what it can, and the missing pages would go unnoticed.
    if b"%%EOF" not in data.rstrip(b"\0 \r\n")[-4096:]:
        raise damaged()
    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and reader.decrypt("") == PasswordType.NOT_DECRYPTED:
        raise password_protected()
    if len(reader.pages) > MAX_PAGES:
        raise Unreadable(_("This PDF has more than %d pages. Split it up.") % MAX_PAGES)

    sections, has_text = [], False
    for number, page in enumerate(reader.pages, start=1):
        text = _page_text(page)
        if len(text) <= _STAMP_LENGTH and page.images.keys():
            note = _("(This page is a picture or a scan, which is not read.)")
            text = f"{text}\n{note}".strip()
        else:
            has_text = has_text or bool(text)
        sections.append(Section(_("page %d") % number, text))
    fields = _filled_fields(reader)
    if not (has_text or fields):
        raise Unreadable(
            _("This PDF has no text: it looks scanned. Run text recognition (OCR) on it first.")
        )
    return [*sections, Section(_("form fields"), fields)]


def _page_text(page: PageObject) -> str:
    lines = page.extract_text().translate(_LIGATURES).splitlines()
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in lines)).strip()


def _filled_fields(reader: PdfReader) -> str:
    """What is typed into a form is not part of any page's text."""
    fields = reader.get_form_text_fields(full_qualified_name=True)
    return "\n".join(f"{name}: {value}" for name, value in fields.items() if value)
