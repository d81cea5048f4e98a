"""A version's files: storing them, reading them and comparing them."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from config.core import audit
from config.core.archives import Files, as_text
from config.core.blobs import read_blob, store_blob
from config.core.errors import Refusal
from skills.finding import FoundSkill
from skills.front_matter import SKILL_FILE, split
from skills.models import Skill, SkillFile, SkillSource, is_script

MAX_COMPARED_FILES = 20


def store_version(source: SkillSource, found: FoundSkill, *, actor: str) -> tuple[Skill, bool]:
    """The latest version, and whether it is new. Call it in a transaction, one at a time."""
    versions = source.skills.filter(name=found.name)
    latest = versions.order_by("-version").first()
    versions.filter(listed=False).update(listed=True)
    if latest and latest.digest == found.digest:
        return latest, False
    versions.update(is_latest=False)
    skill = source.skills.create(
        name=found.name,
        version=latest.version + 1 if latest else 1,
        enabled=latest.enabled if latest else True,
        digest=found.digest,
        description=found.description,
        warnings=list(found.warnings),
        has_scripts=any(map(is_script, found.files)),
    )
    SkillFile.objects.bulk_create(
        SkillFile(skill=skill, path=path, blob_id=store_blob(data))
        for path, data in found.files.items()
    )
    audit.record("skill.added", skill, actor=actor, details={"digest": skill.digest})
    return skill, True


def digests_of(skill: Skill) -> dict[str, str]:
    """Each file's blob, by its path."""
    return dict(skill.files.values_list("path", "blob"))


def files_of(skill: Skill) -> Files:
    return {path: bytes(data) for path, data in skill.files.values_list("path", "blob__data")}


def text_of(digest: str) -> str | None:
    """None for a file that is no text, or too large to be read as text."""
    try:
        return as_text("", read_blob(digest))
    except Refusal:
        return None


def skill_text(skill: Skill) -> str:
    return text_of(skill.files.get(path=SKILL_FILE).blob_id) or ""


def body_of(skill: Skill) -> str:
    return split(skill_text(skill))[1]


def changed_files(old: Skill, new: Skill) -> Iterator[tuple[str, str | None, str | None]]:
    """Path, text before and text after. None where the file is absent."""
    before, after = digests_of(old), digests_of(new)
    paths = sorted(before | after, key=lambda path: (path != SKILL_FILE, path))
    for index, path in enumerate(p for p in paths if before.get(p) != after.get(p)):
        in_full = index < MAX_COMPARED_FILES
        yield path, _shown(before.get(path), in_full), _shown(after.get(path), in_full)


def _shown(digest: str | None, in_full: bool) -> str | None:
    if digest is None:
        return None
    text = text_of(digest) if in_full else None
    return _("(Not shown. Its hash starts with %s.)") % digest[:12] if text is None else text
