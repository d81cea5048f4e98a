"""What the model was sent in one step of a rehearsal, built again by the engine's own functions."""

from dataclasses import dataclass
from typing import Any

from agents.llm.wire import Message, ModelRequest
from config.core import exact_json
from config.core.installation import read_live_stamp
from config.core.outbound import run_apart
from sessions.engine.activating import activate
from sessions.engine.blocks import session_blocks_after
from sessions.engine.builtins import tools_to_offer
from sessions.engine.context import build_messages
from sessions.engine.prompting import system_prompt
from sessions.middleware.conversation import masker_of
from sessions.middleware.masked_model import masked_request, with_note
from sessions.models import Run


@dataclass(frozen=True, slots=True)
class SentRequest:
    messages: list[Message]
    tools: list[dict[str, Any]]
    """The run's own, less any that cannot be used now."""
    middleware: tuple[str, ...]
    """Its hooks are not run again, so what they changed is missing."""


def request_after(run: Run, last_block_id: int) -> SentRequest:
    owner, stamp = run.session.agent, read_live_stamp()
    active = activate(run, agent_id=owner.pk, slug=owner.slug, version=run.version_key, stamp=stamp)
    active.blocks = session_blocks_after(run.session_id, last_block_id)
    snapshot, prompt = active.agent.snapshot, run_apart(system_prompt(active))
    messages = build_messages(with_note(prompt) if snapshot.masking else prompt, active.blocks)
    request = ModelRequest(messages, tools_to_offer(active.agent, active.blocks), snapshot.model)
    if snapshot.masking:
        later = run.blocks.filter(pk__gt=last_block_id).order_by("pk").values_list("pk", flat=True)
        masker = run_apart(masker_of(active, before_block=later.first()))
        request = masked_request(masker, request)
    tools = exact_json.loads(bytes(request.tools or b"[]"))
    return SentRequest(request.messages, tools, snapshot.middleware)
