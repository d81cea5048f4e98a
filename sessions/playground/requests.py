"""What the model was sent in one step of a rehearsal, built again by the engine's own functions."""

from dataclasses import dataclass
from typing import Any

from agents.compiled import VersionKey
from config.core import exact_json
from config.core.installation import read_live_stamp
from sessions.engine.activating import activate
from sessions.engine.blocks import session_blocks_after
from sessions.engine.builtins import tools_to_offer
from sessions.engine.context import Message, build_messages
from sessions.models import Run


@dataclass(frozen=True, slots=True)
class SentRequest:
    messages: list[Message]
    tools: list[dict[str, Any]]
    """The run's own, less any that cannot be used now."""


def request_after(run: Run, last_block_id: int) -> SentRequest:
    version = VersionKey(run.version.pk, run.version.digest) if run.version else None
    owner, stamp = run.session.agent, read_live_stamp()
    agent = activate(run, agent_id=owner.pk, slug=owner.slug, version=version, stamp=stamp).agent
    blocks = session_blocks_after(run.session_id, last_block_id)
    tools = tools_to_offer(agent, blocks)
    return SentRequest(
        build_messages(agent.system_prompt, blocks), exact_json.loads(bytes(tools or b"[]"))
    )
