"""Sets of files from outside, read into memory within limits. Nothing is unpacked to disk."""

import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import PureWindowsPath
from typing import IO

from django.utils.translation import gettext as _

from config.core.decoding import decode_text
from config.core.errors import Invalid, TooLarge, about

MAX_TEXT_MB = 1
MB = 1024 * 1024

Files = dict[str, bytes]
"""By path inside the set, with forward slashes."""

Entry = tuple[str, Callable[[], IO[bytes]]]
_LITTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class Limits:
    noun: str
    """What the files make up, for messages."""
    files: int
    megabytes: int

    @property
    def size(self) -> int:
        return self.megabytes * MB

    def too_many(self) -> TooLarge:
        return TooLarge(_("A %(noun)s holds at most %(files)d files.") % vars(self))

    def too_large(self) -> TooLarge:
        return TooLarge(_("A %(noun)s holds at most %(megabytes)d MB.") % vars(self))

    def outside(self, name: str) -> Invalid:
        return Invalid(about(name, _("This is not a file inside the %s.") % self.noun))


def read_zip(archive: IO[bytes], limits: Limits, *, if_damaged: str) -> Files:
    try:
        if archive.seek(0, os.SEEK_END) > limits.size:
            raise limits.too_large()
        with zipfile.ZipFile(archive) as opened:
            return collect(_archive_entries(opened, limits), limits)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError):
        raise Invalid(if_damaged) from None


def collect(entries: Iterable[Entry], limits: Limits) -> Files:
    files: Files = {}
    room = limits.size
    for name, open_file in entries:
        if name in files:
            raise Invalid(about(name, _("The archive holds this file twice.")))
        if len(files) == limits.files:
            raise limits.too_many()
        with open_file() as file:
            files[name] = file.read(room + 1)
        room -= len(files[name])
        if room < 0:
            raise limits.too_large()
    return files


def inside(name: str, limits: Limits) -> PureWindowsPath:
    """The path, unless it leads out of its folder on some system."""
    path = PureWindowsPath(name)  # It takes either kind of slash.
    if path.anchor or ".." in path.parts:
        raise limits.outside(name)
    return path


def as_bytes(text: str) -> bytes:
    """Reading drops one byte-order mark, so text that starts with one gets a second."""
    return text.encode("utf-8-sig" if text.startswith("\ufeff") else "utf-8")


def as_text(name: str, data: bytes) -> str:
    if len(data) > MAX_TEXT_MB * MB:
        raise TooLarge(about(name, _("It is larger than %d MB.") % MAX_TEXT_MB))
    text = decode_text(data)
    if text is None or "\0" in text:
        raise Invalid(about(name, _("This is not text. Save it as UTF-8.")))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def is_litter(name: str) -> bool:
    return name.startswith(".") or name in _LITTER


def write_archive(files: Files) -> bytes:
    """Equal files give equal bytes: the entries carry no time."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writing:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            writing.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def _archive_entries(archive: zipfile.ZipFile, limits: Limits) -> Iterator[Entry]:
    for entry in archive.infolist():
        path = inside(entry.filename, limits)
        if entry.filename.endswith(("/", "\\")) or any(map(is_litter, path.parts)):
            continue
        # Python unpacks the other methods without a bound on memory.
        is_plain = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if entry.flag_bits & 1 or not is_plain:
            advice = _("Zip it again with no password and the usual compression (Deflate).")
            raise Invalid(about(entry.filename, advice))
        if path.parts:
            yield path.as_posix(), partial(archive.open, entry)
