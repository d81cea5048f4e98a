"""Bringing a source's skills into the catalogue. Nothing here changes or removes a version."""

from django.db import transaction
from django.utils.translation import gettext as _

from config.core.errors import Refusal, Unavailable
from config.core.jobs import JobFailed, NotYet
from skills.contents import store_version
from skills.finding import Findings, find_skills
from skills.models import SkillSource, SyncTask

MAX_NOTES = 600
TASKS_KEPT = 20


def sync(task: SyncTask) -> None:
    source = task.source
    try:
        fetched = source.handler.fetch(source)
        findings = find_skills(fetched.files, root_name=source.name)
        if fetched.offers is None:
            findings.require_a_skill()
    except Refusal as refusal:
        raise JobFailed(refusal.message, final=not isinstance(refusal, Unavailable)) from None
    findings.notes += fetched.notes
    with transaction.atomic():
        rows = SkillSource.objects.filter(pk=source.pk)
        if not rows.filter(revision=source.revision).select_for_update(no_key=True):
            raise NotYet  # It was edited meanwhile.
        rows.update(offers=fetched.offers or [])
        take_findings(task, findings)


def take_findings(task: SyncTask, findings: Findings) -> None:
    """Make them all that the task's source offers. Its row is locked."""
    source, news = task.source, []
    gone = source.skills.filter(listed=True).exclude(name__in=[s.name for s in findings.skills])
    for name in sorted(set(gone.values_list("name", flat=True))):
        news.append(_("No longer in the source: %s.") % name)
    gone.update(listed=False)
    for found in findings.skills:
        skill, is_new = store_version(source, found, actor=task.requested_by)
        if is_new and skill.version > 1:
            news.append(_("%(name)s changed, and is now version %(version)d.") % vars(skill))
    notes = [_("Skills found: %d.") % len(findings.skills), *news, *findings.notes][:MAX_NOTES]
    SyncTask.objects.filter(pk=task.pk).update(notes=notes, problems=findings.problems)
    older = list(source.tasks.values_list("pk", flat=True)[TASKS_KEPT:])
    source.tasks.filter(pk__in=older, due_at=None).delete()
