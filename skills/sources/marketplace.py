"""A `marketplace.json`: a list of entries, of which the installed ones are fetched."""

import io
import posixpath
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from pydantic import BaseModel, Field
from yarl import URL

from config.core.archives import Entry, as_text, collect
from config.core.checking import parse_body
from config.core.errors import Invalid, Refusal, about
from config.core.validators import validate_http_address
from skills.front_matter import as_name
from skills.limits import source_limits
from skills.models import SkillSource
from skills.sources import Fetched, SourceKind
from skills.sources.remote import Remote

if TYPE_CHECKING:
    from skills.sources.repository import Repository

INDEX = "marketplace.json"


class Offer(BaseModel):
    name: str = Field(max_length=200, pattern=r"^[^\s\x00]([^\x00-\x1f]*[^\s\x00])?$")
    description: str = ""
    source: str | dict[str, Any] = "./"
    skills: list[str] | str = Field([], max_length=500)


class Index(BaseModel):
    plugins: list[Offer] = Field(max_length=2000)
    metadata: dict[str, Any] = {}


class Marketplace(SourceKind):
    label = gettext_lazy("Marketplace")
    fields = ("url", "ref", "username", "secret")
    required = ("url",)

    def fetch(self, source: SkillSource) -> Fetched:
        market = _Market(source)
        files = collect(market.entries(source.installed_names), source_limits())
        offers = [offer.model_dump(include={"name", "description"}) for offer in market.offers]
        return Fetched(files, market.notes, offers)


class _Market:
    def __init__(self, source: SkillSource) -> None:
        self.remote, self.notes = Remote.of(source), list[str]()
        self.home: Repository | None = None
        if URL(source.url).path.endswith(".json"):
            data: bytes | None = self.remote.request(source.url).body
        else:
            self.home = _repository(self.remote, source.ref)
            data = self.home.read(f".claude-plugin/{INDEX}") or self.home.read(INDEX)
        if data is None:
            raise Invalid(_("The repository has no marketplace.json."))
        try:
            index = parse_body(Index, as_text(INDEX, data).encode())
        except Refusal as refusal:
            raise Invalid(about(INDEX, refusal.detail)) from None
        self.offers, self.root = index.plugins, str(index.metadata.get("pluginRoot", ""))

    def entries(self, installed: list[str]) -> Iterator[Entry]:
        offers = {offer.name: offer for offer in self.offers}
        for name in installed:
            if name not in offers:
                self.notes.append(about(name, _("The marketplace does not offer it.")))
                continue
            try:
                for path, data in self._files(offers[name]).items():
                    yield f"{as_name(name) or 'entry'}/{path}", partial(io.BytesIO, data)
            except Refusal as refusal:
                raise type(refusal)(about(name, refusal.message)) from None

    def _files(self, offer: Offer) -> dict[str, bytes]:
        repository, folder = self._place(offer)
        listed = [offer.skills] if isinstance(offer.skills, str) else offer.skills
        usual = "skills" if repository.has_folder(posixpath.join(folder, "skills")) else ""
        files: dict[str, bytes] = {}
        for path in listed or [usual]:
            files |= repository.files(posixpath.join(folder, path))
            if sum(map(len, files.values())) > source_limits().size:
                raise source_limits().too_large()
        self.notes += repository.notes
        repository.notes.clear()
        return files

    def _place(self, offer: Offer) -> tuple["Repository", str]:
        where = offer.source
        if isinstance(where, str):
            if self.home is None:
                raise Invalid(_("It lies beside the index. Give the repository's address instead."))
            return self.home, where if where.startswith(".") else posixpath.join(self.root, where)
        on_github = where.get("source") == "github"
        url = f"https://github.com/{where.get('repo')}.git" if on_github else str(where.get("url"))
        try:
            validate_http_address(url)
        except ValidationError:
            raise Invalid(_("Only git repositories over http(s) can be installed.")) from None
        ref = str(where.get("sha") or where.get("ref") or "")
        return _repository(self.remote.elsewhere(url), ref), str(where.get("path") or "")


def _repository(remote: Remote, ref: str) -> "Repository":
    from skills.sources.repository import Repository  # dulwich is slow to import.

    return Repository(remote, ref)
