"""What people do to the catalogue. Each checks permission, writes and audits."""

from typing import IO

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS, OPERATORS, PUBLISHERS
from config.core import audit
from config.core.archives import as_bytes
from config.core.console.uses import uses_of
from config.core.edits import acting_as
from config.core.errors import Conflict, Forbidden, Invalid
from config.core.guard import validate_guarded_address
from skills.contents import files_of, store_version
from skills.finding import find_in_archive, find_skills
from skills.front_matter import SKILL_FILE
from skills.models import Skill, SkillSource, SyncTask
from skills.sources import WRITTEN, ZIP
from skills.syncing import take_findings

AUTHORS = (OPERATORS, INTEGRATORS)
SWITCHERS = (INTEGRATORS, PUBLISHERS)
"""Not a skill's owner: disabling is live, and reaches other people's agents."""


def require_editor(source: SkillSource, actor: Caller) -> None:
    if not source.can_be_edited_by(actor):
        raise Forbidden(_("Only its owner or an integrator can change the source “%s”.") % source)


def check_address(url: str, actor: Caller) -> None:
    """An early word for a form. The guard itself acts on connecting."""
    if url and not actor.has_role(INTEGRATORS):
        try:
            validate_guarded_address(url)
        except ValidationError as error:
            raise ValidationError({"url": error.messages}) from None


@transaction.atomic
def save_source(source: SkillSource, *, actor: Caller) -> None:
    stored = SkillSource.objects.filter(pk=source.pk).first()
    if stored is None:
        source.owner_id = actor.id
    require_editor(source, actor)
    # An integrator who edits something else has not vouched for an operator's address.
    is_vouched_for = stored is None or stored.url != source.url or stored.trusted
    source.trusted = actor.has_role(INTEGRATORS) and is_vouched_for
    with acting_as(actor.username):
        source.save()
    if source.handler.fields:
        request_sync(source.pk, actor=actor)


@transaction.atomic
def request_sync(source_id: int, *, actor: Caller) -> SyncTask:
    """Also "Retry now": a sync that waits becomes due at once."""
    source = _locked(source_id, actor)
    if not source.handler.fields:
        raise Invalid(_("This kind of source cannot be synced."))
    waiting = source.tasks.filter(state__in=[SyncTask.State.PENDING, SyncTask.State.RETRYING])
    if not waiting.update(state=SyncTask.State.PENDING, due_at=timezone.now()):
        source.tasks.create(requested_by=actor.username)
    audit.record("skillsource.sync_requested", source, actor=actor.username)
    return source.tasks.latest("pk")


@transaction.atomic
def purge_source(source_id: int, *, actor: Caller) -> int:
    """Drop the superseded and withdrawn versions that nothing uses, and fetch afresh."""
    source = _locked(source_id, actor)
    # The latest version of a disabled skill stays, or the skill would come back enabled.
    outdated = source.skills.exclude(is_latest=True, listed=True).select_for_update()
    removed = []
    for skill in outdated.order_by("version"):
        is_kept = skill.is_latest and (not skill.enabled or skill.versions().count() > 1)
        if not is_kept and not uses_of(skill):
            removed.append(str(skill))
            skill.delete()
    audit.record("skillsource.purged", source, actor=actor.username, details={"removed": removed})
    if source.handler.fields:
        request_sync(source_id, actor=actor)
    return len(removed)


@transaction.atomic
def set_installed(source_id: int, name: str, *, installed: bool, actor: Caller) -> None:
    source = _locked(source_id, actor)
    if installed and name not in {offer["name"] for offer in source.offers}:
        raise Invalid(_("The marketplace does not offer it."))
    others = [each for each in source.installed_names if each != name]
    source.installed = "\n".join([*others, name] if installed else others)
    with acting_as(actor.username):
        source.save()
    request_sync(source_id, actor=actor)


@transaction.atomic
def set_enabled(skill: Skill, *, enabled: bool, actor: Caller) -> None:
    """For every version, and every agent, from the next load on."""
    actor.require_role(*SWITCHERS)
    SkillSource.objects.select_for_update(no_key=True).get(pk=skill.source_id)
    if skill.versions().exclude(enabled=enabled).update(enabled=enabled):
        audit.record("skill.enabled" if enabled else "skill.disabled", skill, actor=actor.username)


def upload_skills(name: str, archive: IO[bytes], *, actor: Caller) -> SkillSource:
    """The archive becomes all that the source of this name offers."""
    actor.require_role(*AUTHORS)
    try:
        SkillSource._meta.get_field("name").clean(name, None)
    except ValidationError as error:
        raise Invalid(error.messages[0], field="source") from None
    findings = find_in_archive(archive, root_name=name)
    findings.require_a_skill()
    with transaction.atomic():
        source = _own_source(name, ZIP, actor)
        done = {"state": SyncTask.State.DONE, "due_at": None, "attempts": 1}
        take_findings(source.tasks.create(requested_by=actor.username, **done), findings)
    return source


@transaction.atomic
def write_skill(text: str, *, actor: Caller, after: Skill | None = None) -> Skill:
    """A new skill from the text of its SKILL.md, or the version that follows `after`."""
    actor.require_role(*AUTHORS)
    if after:
        source = _locked(after.source_id, actor)
    else:
        source = _own_source(f"{WRITTEN}:{actor.username}", WRITTEN, actor)
    if source.kind != WRITTEN:
        raise Invalid(_("This skill is changed in its source, not here."))
    files = (files_of(after) if after else {}) | {SKILL_FILE: as_bytes(text)}
    findings = find_skills(files, root_name="")
    findings.require_a_skill()
    [found] = findings.skills
    latest = source.skills.filter(name=found.name, is_latest=True).first()
    if latest and latest != after:
        message = _(
            "“%s” already exists, or has changed since you opened it. Edit its latest version."
        )
        raise Conflict(message % found.name)
    return store_version(source, found, actor=actor.username)[0]


def _own_source(name: str, kind: str, actor: Caller) -> SkillSource:
    with acting_as(actor.username):
        source, _is_new = SkillSource.objects.get_or_create(
            name=name, defaults={"kind": kind, "owner_id": actor.id}
        )
    if source.kind != kind:
        raise Conflict(_("The source “%s” is of another kind. Choose another name.") % name)
    return _locked(source.pk, actor)


def _locked(source_id: int, actor: Caller) -> SkillSource:
    source = SkillSource.objects.select_for_update(no_key=True).get(pk=source_id)
    require_editor(source, actor)
    return source
