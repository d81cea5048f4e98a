"""The folder `skills/` of a bundle."""

from collections.abc import Iterable

from django.utils.translation import gettext as _

from agents.bundles.changes import Changes, describe
from agents.bundles.places import Place
from agents.bundles.sections import Part, Section, register
from agents.models import Agent, SkillBinding
from agents.models.skill_binding import MAX_SKILLS
from agents.skills.pins import pinned_rows
from agents.snapshot import Snapshot
from config.core.errors import Problems, TooLarge, about
from skills.contents import files_of, store_version
from skills.finding import Findings, FoundSkill, find_skills
from skills.models import Skill, SkillSource
from skills.sources import BUNDLE


@register
class Skills(Section):
    folder = "skills/"

    def read(self, part: Part, place: Place) -> Findings:
        findings = find_skills(part.files, root_name="")
        if findings.problems:
            raise Problems(findings.problems)
        if len(findings.skills) > MAX_SKILLS:
            raise TooLarge(about(self.folder, _("An agent has at most %d skills.") % MAX_SKILLS))
        if part.files and not findings.skills:
            findings.notes.append(
                about(self.folder, _("It holds no SKILL.md, so there is no skill."))
            )
        return findings

    def apply(self, agent: Agent, content: Findings, place: Place, changes: Changes) -> None:
        changes.notices += content.notes
        for found in content.skills:
            changes.notices += [about(found.folder, warning) for warning in found.warnings]
        set_skills(agent, [_version(agent, found, changes) for found in content.skills], changes)

    def export(self, agent: Agent, snapshot: Snapshot) -> Part:
        return Part(
            files={
                f"{self.folder}{skill.name}/{path}": data
                for skill in pinned_rows(snapshot.skills).values()
                for path, data in files_of(skill).items()
            }
        )


def _version(agent: Agent, found: FoundSkill, changes: Changes) -> Skill:
    """Content that the agent's source already has stays there. Any other is the agent's own."""
    if bound := agent.skill_bindings.filter(skill__name=found.name).first():
        if bound.skill.digest == found.digest:
            return bound.skill
        if equal := bound.skill.versions().filter(digest=found.digest).first():
            return equal
    source, _is_new = SkillSource.objects.get_or_create(
        name=f"{BUNDLE}:{agent.slug}", defaults={"kind": BUNDLE}
    )
    skill, is_new = store_version(source, found, actor=changes.actor.username)
    if is_new:
        changes.made.append(_("Added %s") % describe(skill))
    return skill


def set_skills(agent: Agent, skills: Iterable[Skill], changes: Changes) -> None:
    """Make them the draft's skills, in the fewest writes."""
    rows = {row.skill.name: row for row in agent.skill_bindings.select_related("skill__source")}
    for skill in skills:
        binding = rows.pop(skill.name, SkillBinding(agent=agent))
        changes.save(binding, {"skill": skill})
    for row in rows.values():
        changes.delete(row)
