"""The kinds of source. A package adds one with an entry point in `countersign.skill_sources`."""

from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any, ClassVar

from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy as _

from config.core.archives import Files
from config.core.errors import Invalid

if TYPE_CHECKING:
    from skills.models import SkillSource

ENTRY_POINT_GROUP = "countersign.skill_sources"
WRITTEN, ZIP, BUNDLE = "written", "zip", "bundle"

_BUILT_IN = {
    "git": "skills.sources.git.Git",
    "s3": "skills.sources.s3.Bucket",
    "marketplace": "skills.sources.marketplace.Marketplace",
    WRITTEN: "skills.sources.Written",
    ZIP: "skills.sources.Uploaded",
    BUNDLE: "skills.sources.Bundled",
}


@dataclass
class Fetched:
    files: Files
    """Each folder with a SKILL.md becomes a skill."""
    notes: list[str] = field(default_factory=list)
    offers: list[dict[str, str]] | None = None
    """From a source that is installed from: the `name` and `description` of each entry."""


class SourceKind:
    label: ClassVar[Any] = _("Not installed")
    fields: ClassVar[tuple[str, ...]] = ()
    """The columns of a source that it uses. A kind with none is never synced."""
    required: ClassVar[tuple[str, ...]] = ()

    def fetch(self, source: "SkillSource") -> Fetched:
        """Raise Unavailable to be tried again later, or any other Refusal to fail."""
        raise Invalid(str(_("This kind of source cannot be synced.")))


class Written(SourceKind):
    label = _("Written here")


class Uploaded(SourceKind):
    label = _("Uploaded zip")


class Bundled(SourceKind):
    label = _("An agent's bundle")


@cache
def source_kinds() -> dict[str, SourceKind]:
    own = {key: import_string(path)() for key, path in _BUILT_IN.items()}
    added = entry_points(group=ENTRY_POINT_GROUP)
    return own | {point.name: point.load()() for point in added if point.name not in own}
