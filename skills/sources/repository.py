"""One commit of a git repository, fetched over HTTP into memory. No git program is run."""

import io
import posixpath
import re
import stat
import zlib
from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

from django.utils.translation import gettext as _
from dulwich.client import AbstractHttpGitClient
from dulwich.errors import (
    ApplyDeltaError,
    ChecksumMismatch,
    FileFormatException,
    GitProtocolError,
    NotTreeError,
)
from dulwich.object_store import MemoryObjectStore, ObjectStoreGraphWalker
from dulwich.objects import Tag

from config.core.archives import Entry, Files, collect, inside, is_litter
from config.core.errors import Invalid, TooLarge, Unavailable, about
from skills.limits import MAX_PATH_LENGTH, source_limits
from skills.sources.pack_sizes import MAX_OBJECTS, check_pack_size
from skills.sources.remote import Remote

_DAMAGED = (ApplyDeltaError, ChecksumMismatch, FileFormatException, GitProtocolError, zlib.error)


class _Client(AbstractHttpGitClient):
    def __init__(self, remote: Remote) -> None:
        super().__init__(remote.url, thin_packs=False, quiet=True)
        self.remote = remote

    def _http_request(
        self, url: str, headers: Any = None, data: Any = None, raise_for_status: bool = True
    ) -> Any:
        body = data if data is None or isinstance(data, bytes) else b"".join(data)
        answer = self.remote.request(url, headers, body)
        if not answer.content_type.startswith("application/x-git-"):
            raise Invalid(_("There is no git repository at this address."))
        content = io.BytesIO(answer.body)
        response = SimpleNamespace(
            content_type=answer.content_type, redirect_location=answer.url, close=content.close
        )
        return response, content.read


class Repository:
    def __init__(self, remote: Remote, ref: str) -> None:
        self.notes: list[str] = []
        store: Any = MemoryObjectStore()  # Its types do not tell one kind of object from another.
        self._store = store
        try:
            found = self._store[self._fetch(remote, ref)]
            while isinstance(found, Tag):
                found = self._store[found.object[1]]
            self._tree = self._store[found.tree]
        except (*_DAMAGED, KeyError, IndexError):
            raise Unavailable(_("The repository did not send the whole commit.")) from None

    def _fetch(self, remote: Remote, ref: str) -> bytes:
        names = [f"refs/heads/{ref}", f"refs/tags/{ref}", ref] if ref else ["HEAD"]
        wanted = [ref.encode()] if re.fullmatch("[0-9a-f]{40}", ref) else []

        def choose(refs: Any, depth: int | None = None) -> Any:
            wanted.extend(refs[name.encode()] for name in names if name.encode() in refs)
            if not wanted:
                raise Invalid(_("The repository has no branch or tag “%s”.") % names[-1])
            return wanted[:1]

        pack, nothing_yet = io.BytesIO(), ObjectStoreGraphWalker([], lambda _commit: [])
        prefixes = [name.encode() for name in names]
        _Client(remote).fetch_pack(
            remote.url, choose, nothing_yet, pack.write, depth=1, ref_prefix=prefixes
        )
        check_pack_size(pack.getbuffer())
        file, commit, _abort = self._store.add_pack()
        file.write(pack.getbuffer())
        commit()
        return wanted[0]

    def read(self, path: str) -> bytes | None:
        mode, found = self._at(path)
        return found.data if stat.S_ISREG(mode) else None

    def has_folder(self, path: str) -> bool:
        return stat.S_ISDIR(self._at(path)[0])

    def files(self, folder: str) -> Files:
        """By their path in the repository."""
        if not self.has_folder(folder):
            raise Invalid(_("The repository has no folder “%s”.") % folder)
        return collect(self._entries(folder), source_limits())

    def _at(self, path: str) -> tuple[int, Any]:
        parts = inside(path.strip("/"), source_limits()).parts
        if not parts:
            return stat.S_IFDIR, self._tree
        try:
            mode, sha = self._tree.lookup_path(self._store.__getitem__, "/".join(parts).encode())
            return mode, self._store[sha]
        except (KeyError, NotTreeError):
            return 0, None

    def _entries(self, folder: str) -> Iterator[Entry]:
        # Folders can share one object, so a tiny repository can list millions of them.
        limits, seen = source_limits(), 0
        top = [part for part in inside(folder.strip("/"), limits).parts if not is_litter(part)]
        waiting = [("/".join(top), self._at(folder)[1])]
        while waiting:
            parent, tree = waiting.pop()
            for raw_name, mode, sha in tree.iteritems():
                name = raw_name.decode(errors="replace")
                path, seen = posixpath.join(parent, name), seen + 1
                if seen > MAX_OBJECTS:
                    raise limits.too_many()
                if len(path) > 4 * MAX_PATH_LENGTH:
                    raise TooLarge(_("A path has at most %d characters.") % MAX_PATH_LENGTH)
                inside(name, limits)
                if is_litter(name):
                    continue
                if stat.S_ISDIR(mode):
                    waiting.append((path, self._store[sha]))
                elif stat.S_ISREG(mode):
                    yield path, partial(io.BytesIO, self._store[sha].data)
                else:
                    self.notes.append(about(path, _("Links and submodules are left out.")))
