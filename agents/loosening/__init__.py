"""Whether a change of version loosens approval. It does, unless it is provably as strict.

The proof is cautious: it may call a harmless change looser, and never the other way round.
"""

from collections.abc import Mapping

from django.utils.translation import gettext as _

from agents.live import live_tool
from agents.loosening.earlier_versions import last_in_reach, last_live_with
from agents.loosening.labels import new_labels
from agents.loosening.policy import Policy, loosenings_of_tool
from agents.loosening.replacements import loosenings_of_replacement, replacements
from agents.loosening.subagents import loosenings_for_subagents, loosenings_through_subagents
from agents.models import Agent
from agents.snapshot import Snapshot
from config.core.installation import read_live_stamp
from mcp_servers.models import Effect, Tool


def loosenings(old: Snapshot | None, new: Snapshot, agent: Agent | None = None) -> list[str]:
    """A sentence for each way in which `new` may let more through. `old` is None at first.

    Give the `agent` when `old` is its live version. A tool that comes back is then compared with
    how it was last live, or dropping it and binding it again would shed its rules unseen.
    """
    tools = Tool.objects.by_key(new.reachable_tools)
    effects = {key: tool.effect for key, tool in tools.items()}
    absent = {pin.key for pin in new.tools} - {pin.key for pin in (old.tools if old else ())}
    returning = [tool for key, tool in tools.items() if key in absent]
    last_live = last_live_with(returning, agent) if agent and returning else {}
    found: list[str] = []
    succeeding = set()
    for before, after in replacements(old, new) if old else ():
        was, now = (live_tool(read_live_stamp(), pin.key) for pin in (before, after))
        found += loosenings_of_replacement(was, now, old, new)
        # Only a like-for-like tool inherits what was waived. Any other is a new tool as well.
        if (was.effect, before.input_schema) == (now.effect, after.input_schema):
            succeeding.add(after.key)
    others = tuple(pin for pin in new.tools if pin.key not in succeeding or pin.key in last_live)
    found += loosenings_given(old, new.model_copy(update={"tools": others}), effects, last_live)
    found = list(dict.fromkeys(found))
    for key, earlier in last_in_reach(old, new, agent).items():
        for sentence in loosenings_for_subagents(key, earlier, new, effects):
            if sentence not in found:
                found.append(_("For sub-agents: %s") % sentence)
    found += new_labels(old, new)
    return [
        *found,
        *(sentence for _key, sentence in loosenings_through_subagents(old, new, effects)),
    ]


def loosenings_given(
    old: Snapshot | None,
    new: Snapshot,
    effects: Mapping[str, str],
    last_live: Mapping[str, Snapshot] | None = None,
) -> list[str]:
    found: list[str] = []
    for pin in new.tools:
        effect = effects.get(pin.key, Effect.UNCLASSIFIED)
        before = (last_live or {}).get(pin.key, old)
        found += loosenings_of_tool(
            pin.key, Policy.of(before, pin.key, effect), Policy.of(new, pin.key, effect)
        )
    return found
