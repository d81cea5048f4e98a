"""`{{objects.NAME}}` in an agent's instructions or standing notes: the values its user may use."""

import re
import uuid
from collections.abc import Iterator
from dataclasses import replace

from django.utils.translation import gettext as _

from agents.business.live import Reach, groups_with_grants, live_kind, scopes_of
from agents.compiled import CompiledAgent
from agents.models import ObjectKind
from agents.models.business import KIND_NAME
from agents.snapshot import Snapshot
from config.core import exact_json

MAX_REFERENCES = 20
MAX_LISTED = 200
MAX_LIST_LENGTH = 8000

_REFERENCE = re.compile(r"\{\{ *objects\.([^{}\n]{0,100}?) *\}\}")


def own_words(snapshot: Snapshot) -> str:
    """What the system prompt starts with. The rest, such as skills' descriptions, is others'."""
    return "\n\n".join(filter(None, [snapshot.prompt, snapshot.standing_notes]))


def kinds_named(text: str) -> list[str]:
    return _REFERENCE.findall(text)


def reference_problems(snapshot: Snapshot) -> Iterator[str]:
    names = kinds_named(own_words(snapshot))
    if len(names) > MAX_REFERENCES:
        yield _("The instructions can refer to business objects up to %d times.") % MAX_REFERENCES
    elif names:
        known = ObjectKind.objects.filter(name__in=names).values_list("name", flat=True)
        for name in sorted({*names} - {*known}):
            yield _("The instructions refer to “%s”, which is no kind of business object.") % name


def with_values(
    agent: CompiledAgent, stamp: uuid.UUID, *, agent_id: int, user_id: int
) -> CompiledAgent:
    if "{{" not in agent.system_prompt:
        return agent

    def listed(reference: re.Match[str]) -> str:
        kind = live_kind(stamp, reference[1]) if re.fullmatch(KIND_NAME, reference[1]) else None
        if kind is None:
            return "(none)"
        scope = scopes_of(stamp, agent_id).get(kind.name)
        return _listed(kind.reach(scope, user_id, groups_with_grants(stamp).get(user_id, ())))

    words = own_words(agent.snapshot)
    expanded = _REFERENCE.sub(listed, words, count=MAX_REFERENCES)
    return replace(agent, system_prompt=expanded + agent.system_prompt.removeprefix(words))


def _listed(reach: Reach) -> str:
    """As JSON, from code to label, so that a label from another system reads as data."""
    labels: dict[str, str] = {}
    room = MAX_LIST_LENGTH
    for code in reach:
        label = reach.values.labels[code]
        room -= len(code) + len(label) + len('"":"",')
        if room < 0 or len(labels) == MAX_LISTED:
            return f"{exact_json.dumps(labels)} (only the first {len(labels)}; there are more)"
        labels[code] = label or code
    return exact_json.dumps(labels) if labels else "(none)"
