from django.utils.translation import gettext_lazy as _

from skills.models import SkillSource
from skills.sources import Fetched, SourceKind
from skills.sources.remote import Remote


class Git(SourceKind):
    label = _("Git repository")
    fields = ("url", "ref", "folder", "username", "secret")
    required = ("url",)

    def fetch(self, source: SkillSource) -> Fetched:
        from skills.sources.repository import Repository  # dulwich is slow to import.

        repository = Repository(Remote.of(source), source.ref)
        return Fetched(repository.files(source.folder), repository.notes)
