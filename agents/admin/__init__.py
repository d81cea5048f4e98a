"""The agents' part of the console. To add a tab or a page to an agent, see `pages`."""

from agents.admin import (  # noqa: F401
    access_requests,
    agents,
    alerts,
    approvals,
    attention,
    behaviour,
    budgets,
    business,
    home,
    knowledge,
    language_models,
    publish,
    restrictions,
    review_requests,
    site_webhooks,
    skills,
    subagents,
    switches,
    topology,
    versions,
    webhooks,
    write_guards,
)
from agents.admin.rules import editing, simulator  # noqa: F401
