"""An agent's card, for the version that one caller gets."""

import uuid
from typing import Any

from a2a import types
from a2a.server.request_handlers.response_helpers import agent_card_to_dict

from agents.live import LiveAgent
from config.accounts.caller import Caller
from gray_release.assignment import assign
from sessions.files.pictures import SIGNATURES

JSON, TEXT = "application/json", "text/plain"
_OFFICE = "application/vnd.openxmlformats-officedocument"
_DOCUMENTS = [
    "text/csv",
    "application/pdf",
    f"{_OFFICE}.spreadsheetml.sheet",
    f"{_OFFICE}.wordprocessingml.document",
]


def card_for(agent: LiveAgent, caller: Caller, stamp: uuid.UUID, origin: str) -> dict[str, Any]:
    assigned = assign(agent, caller, stamp)
    agent, snapshot = assigned.agent, assigned.snapshot
    description = snapshot.description or snapshot.name
    url = f"{origin}/api/v1/agents/{agent.slug}/a2a"
    itself = types.AgentSkill(
        id=agent.slug,
        name=snapshot.name,
        description=description,
        tags=["agent"],
        examples=snapshot.starter_prompts,
    )
    skills = [
        types.AgentSkill(id=pin.label, name=pin.name, description=pin.description, tags=["skill"])
        for pin in snapshot.skills
    ]
    bearer = types.HTTPAuthSecurityScheme(scheme="bearer", description="A Countersign API token.")
    card = types.AgentCard(
        name=snapshot.name,
        description=description,
        version=str(agent.version_number),
        supported_interfaces=[
            types.AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version=version)
            for version in ("1.0", "0.3")
        ],
        capabilities=types.AgentCapabilities(streaming=True, push_notifications=False),
        security_schemes={"bearer": types.SecurityScheme(http_auth_security_scheme=bearer)},
        security_requirements=[types.SecurityRequirement(schemes={"bearer": types.StringList()})],
        default_input_modes=[TEXT, JSON, *_DOCUMENTS, *SIGNATURES],
        default_output_modes=[TEXT, JSON],
        skills=[itself, *skills],
    )
    return agent_card_to_dict(card)
