"""What a candidate may not do without approval, whatever its rules say."""

from collections.abc import Callable, Iterator, Set

from django.utils.translation import gettext as _

from agents.live import LiveTool
from agents.snapshot import Snapshot


def canary_cautions(
    tool: LiveTool, candidate: Snapshot, stable: Snapshot, loaded_skills: Callable[[], Set[str]]
) -> Iterator[str]:
    old_skills = {pin.digest for pin in stable.skills}
    new_skills = {pin.digest for pin in candidate.skills} - old_skills
    if tool.is_write:
        yield _("This version is on trial, so its writes need approval.")
    elif tool.key not in stable.reachable_tools:
        yield _("This version is on trial, and %s is new in it.") % tool.key
    elif new_skills and not new_skills.isdisjoint(loaded_skills()):
        yield _("This version is on trial, and has loaded a skill that is new in it.")
