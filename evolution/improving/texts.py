"""The one text that a proposal may change: the agent's instructions, or the body of a skill."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import Max
from django.utils.translation import gettext as _

from agents.business.prompts import reference_problems
from agents.checks import blocking_problems
from agents.drafts import snapshot_draft
from agents.models import Agent, SkillBinding
from agents.models.agent import MAX_PROMPT_LENGTH
from agents.skills.binding import bind_skill, unbind_skill
from agents.skills.pins import pinned_rows
from agents.snapshot import Snapshot
from config.accounts.caller import Caller
from config.core.blobs import store_blob
from config.core.edits import acting_as
from config.core.errors import Invalid, Problems
from config.core.text import tidy
from evolution.models import Proposal
from skills.catalogue import write_skill
from skills.contents import body_of, files_of, skill_text, store_version
from skills.finding import FoundSkill, find_skills
from skills.front_matter import SKILL_FILE, split
from skills.models import TRIAL_SOURCE, Skill, SkillFile, SkillSource
from skills.sources import BUNDLE, WRITTEN


def _skill_in(snapshot: Snapshot, name: str) -> Skill:
    for row in pinned_rows([pin for pin in snapshot.skills if pin.name == name]).values():
        return row
    raise Invalid(_("The agent has no skill “%s”.") % name, field="skill")


def text_in(snapshot: Snapshot, skill: str) -> str:
    return tidy(body_of(_skill_in(snapshot, skill))) if skill else snapshot.prompt


def draft_still_has(agent: Agent, snapshot: Snapshot, skill: str) -> bool:
    """Whether the draft has this snapshot's text."""
    draft = snapshot_draft(agent)
    if not skill:
        return draft.prompt == snapshot.prompt
    was, now = ([pin.digest for pin in s.skills if pin.name == skill] for s in (snapshot, draft))
    return was == now


def _rewritten(skill: Skill, body: str) -> FoundSkill:
    """Its name, its description and its other files stay."""
    front, _body = split(skill_text(skill))
    text = f"{body}\n" if front is None else f"---\n{front}---\n\n{body}\n"
    findings = find_skills(files_of(skill) | {SKILL_FILE: text.encode()}, root_name=skill.name)
    findings.require_a_skill()
    found = findings.skills[0]
    if (found.name, found.description) != (skill.name, skill.description):
        raise Invalid(_("The text would change the skill's name or description."))
    return found


def check_text(snapshot: Snapshot, skill: str, text: str) -> None:
    """Refuse what could not be saved or published."""
    if not text or len(text) > MAX_PROMPT_LENGTH or "\0" in text:
        raise Invalid(_("The text is empty, too long or not plain text."))
    if skill:
        _rewritten(_skill_in(snapshot, skill), text)
        return
    changed = snapshot.model_copy(update={"prompt": text})
    if problems := [*blocking_problems(changed), *reference_problems(changed)]:
        raise Problems(problems)


def _trial_source(proposal: Proposal) -> str:
    return f"{TRIAL_SOURCE}{proposal.pk}"


@contextmanager
def on_trial(proposal: Proposal, text: str) -> Iterator[Snapshot]:
    """The proposal's version with this text. A skill's exists only meanwhile, and unlisted."""
    live = proposal.version.snapshot
    if text == text_in(live, proposal.skill):
        yield live
    elif not proposal.skill:
        yield live.model_copy(update={"prompt": text})
    else:
        trial = _store_for_trial(proposal, _rewritten(_skill_in(live, proposal.skill), text))
        pin = SkillBinding(skill=trial).as_pin()
        pins = tuple(pin if each.name == pin.name else each for each in live.skills)
        try:
            yield live.model_copy(update={"skills": pins})
        finally:
            trial.files.all().delete()  # The row stays, so that no two texts share a number.


@transaction.atomic
def _store_for_trial(proposal: Proposal, found: FoundSkill) -> Skill:
    source, _is_new = SkillSource.objects.get_or_create(
        name=_trial_source(proposal), defaults={"kind": BUNDLE}
    )
    skill = source.skills.create(
        name=found.name,
        version=(source.skills.aggregate(last=Max("version"))["last"] or 0) + 1,
        digest=found.digest,
        description=found.description,
        is_latest=False,
        listed=False,
    )
    SkillFile.objects.bulk_create(
        SkillFile(skill=skill, path=path, blob_id=store_blob(data))
        for path, data in found.files.items()
    )
    return skill


def end_trials(proposal: Proposal) -> None:
    SkillSource.objects.filter(name=_trial_source(proposal)).delete()


def put_into_draft(agent: Agent, skill: str, text: str, actor: Caller) -> None:
    """For a locked agent. A skill that the person cannot edit becomes the agent's own copy."""
    if not skill:
        agent.prompt = text
        with acting_as(actor.username):
            agent.save()
        return
    old = _skill_in(snapshot_draft(agent), skill)
    found, source = _rewritten(old, text), old.source
    if source.kind == WRITTEN and old.is_latest and source.can_be_edited_by(actor):
        new = write_skill(found.files[SKILL_FILE].decode(), actor=actor, after=old)
    else:
        with acting_as(actor.username):
            source, _is_new = SkillSource.objects.get_or_create(
                name=f"{BUNDLE}:{agent.slug}", defaults={"kind": BUNDLE}
            )
        if not old.enabled:  # A copy would escape the switch.
            raise Invalid(_("The skill %s is disabled.") % old)
        new, _is_new = store_version(source, found, actor=actor.username)
    if new.source_id != old.source_id:
        unbind_skill(agent.pk, old, actor=actor)
    bind_skill(agent.pk, new, actor=actor)
