"""What a snapshot's pins mean for the prompt, for publishing and for a comparison."""

from collections.abc import Iterator, Sequence

from django.utils.translation import gettext as _

from agents.snapshot import SkillPin
from skills.contents import changed_files
from skills.models import Skill

LOAD_SKILL, READ_SKILL_FILE = "load_skill", "read_skill_file"


def pinned_rows(pins: Sequence[SkillPin]) -> dict[SkillPin, Skill]:
    """Those that the catalogue holds with the very content that was pinned."""
    rows = Skill.objects.by_key(pin.key for pin in pins)
    found = ((pin, rows.get(pin.key)) for pin in pins)
    return {pin: row for pin, row in found if row and row.digest == pin.digest}


def skills_prompt(pins: Sequence[SkillPin]) -> str:
    """From the snapshot alone, so that it is the same on every turn and providers can cache it."""
    if not pins:
        return ""
    opening = (
        "You have these skills. When a request matches one, first call "
        f"{LOAD_SKILL} with its name, and follow the instructions that come back."
    )
    return "\n".join([opening, *(f"- {pin.name}: {pin.description}" for pin in pins)])


def skill_problems(pins: Sequence[SkillPin]) -> Iterator[str]:
    rows = pinned_rows(pins)
    for pin in pins:
        if pin not in rows or not rows[pin].listed:
            yield (
                _("The skill %s is no longer in its source. Remove it from the agent.") % pin.label
            )
        elif not rows[pin].enabled:
            yield _("The skill %s is disabled.") % pin.label


def skill_changes(
    old: Sequence[SkillPin], new: Sequence[SkillPin]
) -> Iterator[tuple[str, str | None, str | None, bool]]:
    """Label, before, after, and whether to compare by words. A reviewer sees the changed text."""
    before, after = ({pin.name: pin for pin in pins} for pins in (old, new))
    for name in sorted(before | after):
        was, now = before.get(name), after.get(name)
        if was is None or now is None:
            yield name, _in_words(was), _in_words(now), False
        elif was != now:
            yield name, was.label, now.label, False
            if len(rows := pinned_rows([was, now])) == 2:
                for path, text_before, text_after in changed_files(rows[was], rows[now]):
                    yield f"{name}/{path}", text_before, text_after, True


def _in_words(pin: SkillPin | None) -> str | None:
    return None if pin is None else f"{pin.label}\n{pin.description}"
