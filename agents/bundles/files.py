"""The files of a bundle, from a folder or a zip archive. Nothing is unpacked to disk."""

import os
import posixpath
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from django.utils.translation import gettext as _

from agents.bundles.places import Place
from config.core.archives import (
    Entry,
    Files,
    Limits,
    collect,
    is_litter,
    read_zip,
)
from config.core.errors import Invalid, TooLarge

MAX_FILES = 2000
MAX_BUNDLE_MB = 50


def _limits() -> Limits:
    return Limits(_("bundle"), MAX_FILES, MAX_BUNDLE_MB)


def read_files(source: Path) -> Files:
    try:
        if source.is_dir():
            return _unwrapped(collect(_folder_entries(source.resolve()), _limits()))
        with source.open("rb") as archive:
            return read_archive(archive)
    except OSError as error:
        raise Invalid(Place(str(error.filename or source)).says(error.strerror)) from None


def read_archive(archive: IO[bytes]) -> Files:
    advice = _("A bundle is a folder or an undamaged zip archive.")
    return _unwrapped(read_zip(archive, _limits(), if_damaged=advice))


def _folder_entries(root: Path) -> Iterator[Entry]:
    for folder, subfolders, names in os.walk(root, onerror=_raise):
        subfolders[:] = sorted(name for name in subfolders if not is_litter(name))
        for path in (Path(folder, name) for name in (*subfolders, *sorted(names))):
            name = path.relative_to(root).as_posix()
            if is_litter(path.name) or (path.is_dir() and not path.is_symlink()):
                continue
            if not (path.is_file() and path.resolve().is_relative_to(root)):
                raise _limits().outside(name)
            yield name, partial(_open_bytes, path)


def _open_bytes(path: Path) -> IO[bytes]:
    return path.open("rb")


def _raise(error: OSError) -> None:
    raise error


def _unwrapped(files: Files) -> Files:
    """Zipping a folder puts its name before every path."""
    wrapping = posixpath.commonpath([posixpath.dirname(name) for name in files] or [""])
    return {name.removeprefix(f"{wrapping}/"): data for name, data in files.items()}


def bundle_too_large() -> TooLarge:
    return _limits().too_large()
