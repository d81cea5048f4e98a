"""The files of a bundle, from a folder or a zip archive. Nothing is unpacked to disk."""

import io
import os
import posixpath
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO

from charset_normalizer import from_bytes
from django.utils.translation import gettext as _

from agents.bundles.places import Place
from config.core.errors import Invalid, TooLarge

MAX_FILES = 2000
MAX_BUNDLE_MB = 50
MAX_TEXT_MB = 1
MB = 1024 * 1024

Files = dict[str, bytes]
"""By path inside the bundle, with forward slashes."""

_Entry = tuple[str, Callable[[], IO[bytes]]]
_LITTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"}


def read_files(source: Path) -> Files:
    try:
        if source.is_dir():
            return _collect(_folder_entries(source.resolve()))
        with source.open("rb") as archive:
            return read_archive(archive)
    except OSError as error:
        raise Invalid(Place(str(error.filename or source)).says(error.strerror)) from None


def read_archive(archive: IO[bytes]) -> Files:
    try:
        if archive.seek(0, os.SEEK_END) > MAX_BUNDLE_MB * MB:
            raise bundle_too_large()
        with zipfile.ZipFile(archive) as opened:
            return _collect(_archive_entries(opened))
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError):
        raise Invalid(_("A bundle is a folder or an undamaged zip archive.")) from None


def write_archive(files: Files) -> bytes:
    """Equal files give equal bytes: the entries carry no time."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writing:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            writing.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def as_bytes(text: str) -> bytes:
    """Reading drops one byte-order mark, so text that starts with one gets a second."""
    return text.encode("utf-8-sig" if text.startswith("\ufeff") else "utf-8")


def as_text(name: str, data: bytes) -> str:
    if len(data) > MAX_TEXT_MB * MB:
        raise TooLarge(Place(name).says(_("It is larger than %d MB.") % MAX_TEXT_MB))
    text = _decoded(data)
    if text is None or "\0" in text:
        raise Invalid(Place(name).says(_("This is not text. Save it as UTF-8.")))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decoded(data: bytes) -> str | None:
    # Valid UTF-8 is not put to a guess, which takes unusual text for another encoding.
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    match = from_bytes(data, cp_isolation=["utf_16", "gb18030", "cp1252"]).best()
    return None if match is None else str(match)


def is_litter(name: str) -> bool:
    return name.startswith(".") or name in _LITTER


def _folder_entries(root: Path) -> Iterator[_Entry]:
    for folder, subfolders, names in os.walk(root, onerror=_raise):
        subfolders[:] = sorted(name for name in subfolders if not is_litter(name))
        for path in (Path(folder, name) for name in (*subfolders, *sorted(names))):
            name = path.relative_to(root).as_posix()
            if is_litter(path.name) or (path.is_dir() and not path.is_symlink()):
                continue
            if not (path.is_file() and path.resolve().is_relative_to(root)):
                raise _outside(name)
            yield name, partial(_open_bytes, path)


def _open_bytes(path: Path) -> IO[bytes]:
    return path.open("rb")


def _raise(error: OSError) -> None:
    raise error


def _archive_entries(archive: zipfile.ZipFile) -> Iterator[_Entry]:
    for entry in archive.infolist():
        path = PureWindowsPath(entry.filename)  # It takes either kind of slash.
        if path.anchor or ".." in path.parts:
            raise _outside(entry.filename)
        if entry.filename.endswith(("/", "\\")) or any(map(is_litter, path.parts)):
            continue
        # Python unpacks the other methods without a bound on memory.
        is_plain = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if entry.flag_bits & 1 or not is_plain:
            advice = _("Zip it again with no password and the usual compression (Deflate).")
            raise Invalid(Place(entry.filename).says(advice))
        if path.parts:
            yield path.as_posix(), partial(archive.open, entry)


def _collect(entries: Iterable[_Entry]) -> Files:
    files: Files = {}
    room = MAX_BUNDLE_MB * MB
    for name, open_file in entries:
        if name in files:
            raise Invalid(Place(name).says(_("The archive holds this file twice.")))
        if len(files) == MAX_FILES:
            raise TooLarge(_("A bundle holds at most %d files.") % MAX_FILES)
        with open_file() as file:
            files[name] = file.read(room + 1)
        room -= len(files[name])
        if room < 0:
            raise bundle_too_large()
    return _unwrapped(files)


def _unwrapped(files: Files) -> Files:
    """Zipping a folder puts its name before every path."""
    wrapping = posixpath.commonpath([posixpath.dirname(name) for name in files] or [""])
    return {name.removeprefix(f"{wrapping}/"): data for name, data in files.items()}


def _outside(name: str) -> Invalid:
    return Invalid(Place(name).says(_("This is not a file inside the bundle.")))


def bundle_too_large() -> TooLarge:
    return TooLarge(_("A bundle holds at most %d MB.") % MAX_BUNDLE_MB)
