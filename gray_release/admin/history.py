"""How a release's steps read on its agent's History tab."""

from typing import Any

from django.utils.translation import gettext as _

from config.core.console.history import show_event
from config.core.stored_text import translated


def _started(told: dict[str, Any]) -> str:
    if told["kind"] == "ab_test":
        line = _("Started an A/B test of version %(version)d, at %(percent)d%%") % told
    else:
        line = _("Started a canary of version %(version)d, at %(percent)d%%") % told
    if named := len([*told["users"], *told["groups"], *told["environments"]]):
        line += " " + _("(and for named people, groups or environments: %d)") % named
    return line


def _changed(told: dict[str, Any]) -> str:
    if told["after"].keys() != {"percent"}:
        changes = (f"{name} {told['before'][name]} → {now}" for name, now in told["after"].items())
        line = _("Changed the settings of the release of version %(version)d") % told
        return f"{line}: {'; '.join(changes)}"
    shares = {side: told[side]["percent"] for side in ("before", "after")}
    return _("Took version %(version)d from %(before)d%% to %(after)d%%") % (told | shares)


def _with_evidence(sentence: str, told: dict[str, Any]) -> str:
    return " ".join([sentence % told, *map(translated, told["evidence"])])


show_event("release.started", _started)
show_event("release.changed", _changed)
show_event("release.paused", lambda told: _("Paused the release of version %(version)d") % told)
show_event("release.resumed", lambda told: _("Resumed the release of version %(version)d") % told)
show_event(
    "release.promoted", lambda told: _with_evidence(_("Promoted version %(version)d."), told)
)
show_event(
    "release.rolled_back",
    lambda told: _with_evidence(_("Rolled back the candidate, version %(version)d."), told),
)
