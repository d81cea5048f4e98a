"""What a file is. Names mislead: a bank's .xls is often tab-separated text or a web page."""

import logging
import re
import threading
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import PurePath
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from agents.knowledge.reading.document import (
    Unreadable,
    damaged,
    password_protected,
    storable,
    unsupported,
)
from agents.knowledge.reading.isolation import (
    MB,
    Crashed,
    Limits,
    OutOfMemory,
    OutOfTime,
    run_isolated,
)
from config.core.decoding import decode_text

logger = logging.getLogger(__name__)

LIMITS = Limits(seconds=120, memory_mb=2048, places=threading.Semaphore(2))

_SHEET_SUFFIXES = {".csv", ".tsv", ".tab", ".xls", ".xlsx"}
_MARKDOWN_SUFFIXES = {".md", ".markdown"}
_PDF = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_IMAGES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*")
_HTML = re.compile(r"<(?:!doctype html|html|head|body|meta|table|style|div)[\s>]", re.IGNORECASE)
_CONTROL = re.compile("[\0-\x08\x0e-\x19\x1c-\x1f]")


class Format(Enum):
    PDF = auto()
    PACKAGE = auto()
    """A zip archive, as DOCX and XLSX are."""
    XLS = auto()
    HTML = auto()
    HTML_SHEET = auto()
    DELIMITED = auto()
    MARKDOWN = auto()
    TEXT = auto()


@dataclass(frozen=True)
class File:
    format: Format
    data: bytes = b""
    text: str = ""
    """Takes the place of the data in the formats that are text."""


def identify(data: bytes, name: str) -> File:
    if len(data) > settings.MAX_UPLOAD_BYTES:
        raise Unreadable(_("This file is larger than %d MB.") % (settings.MAX_UPLOAD_BYTES // MB))
    if data.startswith(b"PK\x03\x04"):
        return File(Format.PACKAGE, data)
    if data.startswith(_OLD_OFFICE):
        return _old_office_file(data)
    suffix = PurePath(name).suffix.lower()
    if _PDF.match(data) or (suffix == ".pdf" and b"%PDF-" in data[:1024]):
        return File(Format.PDF, data)
    if data.startswith(_IMAGES):
        raise Unreadable(_("This is an image. Text in images is not read."))
    text = _text_of(data)
    return File(_text_format(text, suffix), text=text)


def read_isolated(function: str, *arguments: object) -> Any:
    try:
        return run_isolated(function, *arguments, limits=LIMITS)
    except OutOfTime:
        message = _("Reading this file takes more than %d seconds. Split it into smaller files.")
        raise Unreadable(message % LIMITS.seconds) from None
    except OutOfMemory:
        message = _("Reading this file takes more than %d MB of memory. Split it up.")
        raise Unreadable(message % LIMITS.memory_mb) from None
    except Crashed as crash:
        # The readers fail on broken files in too many ways to list.
        logger.info("A file could not be read: %s", crash)
        raise damaged() from None


def _old_office_file(data: bytes) -> File:
    """The container names its parts in UTF-16. An encrypted DOCX or XLSX comes in one too."""
    if "EncryptedPackage".encode("utf-16-le") in data:
        raise password_protected()
    if "WordDocument".encode("utf-16-le") in data and "Workbook".encode("utf-16-le") not in data:
        raise Unreadable(_("This is in Word's old format. Save it as DOCX."))
    return File(Format.XLS, data)


def _text_of(data: bytes) -> str:
    text = decode_text(data)
    if text is None or len(_CONTROL.findall(text[:4000])) > 2 + len(text[:4000]) // 20:
        raise unsupported()
    # Old exports end with a DOS end-of-file mark, or are padded with zeros.
    text = text.lstrip("\ufeff").rstrip("\x1a\0")
    if not text.strip():
        raise Unreadable(_("This file is empty."))
    return storable(text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n"))


def _text_format(text: str, suffix: str) -> Format:
    if suffix in _MARKDOWN_SUFFIXES:
        return Format.MARKDOWN
    start = text[:4000].lstrip()
    is_markup, is_sheet = start.startswith("<"), suffix in _SHEET_SUFFIXES
    if start.startswith("{\\rtf"):
        raise Unreadable(_("This is a rich text (RTF) file. Save it as DOCX."))
    if is_markup and _HTML.search(start) and "<Workbook" not in start:
        return Format.HTML_SHEET if is_sheet else Format.HTML
    if is_sheet and start.startswith(("<?xml", "<Workbook", "MIME-Version:")):
        raise Unreadable(_("This is an XML or web archive export. Open it and save it as XLSX."))
    if suffix in (".html", ".htm"):
        return Format.HTML
    return Format.DELIMITED if is_sheet else Format.TEXT
