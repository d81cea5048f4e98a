"""Set-up that a test does not care to click through."""

from django.contrib.auth.models import Group

from agents.models import Agent, ApprovalRule, CatalogueRule, LanguageModel
from agents.publishing import publish_agent
from config.accounts.caller import Caller
from config.accounts.models import User
from mcp_servers.discovery import discover_tools
from mcp_servers.lookups import Fact
from mcp_servers.models import Effect, McpServer, Tool

TRUSTED = Caller.command("(tests)")


def group(name):
    return Group.objects.get_or_create(name=name)[0]


def person(username, *groups, **fields):
    user = User.objects.filter(username=username).first()
    user = user or User.objects.create_user(username, **fields)
    user.groups.add(*map(group, groups))
    return user


def change(row, **values):
    row.refresh_from_db()
    for name, value in values.items():
        setattr(row, name, value)
    row.save()
    return row


def add_server(url, name="ledger"):
    """A server in the catalogue, each of its tools with the effect that it claims."""
    server = McpServer.objects.create(name=name, url=url)
    discover_tools(server, actor=TRUSTED)
    for row in server.tools.all():
        change(row, effect=Effect.READ if row.read_only_hint else Effect.WRITE)
    return server


def tool(key):
    server, _, name = key.partition(".")
    return Tool.objects.get(server__name=server, name=name)


def add_model(api_base, name="main", **fields):
    return LanguageModel.objects.create(
        name=name, api_base=api_base, **{"model": "openai/fake", **fields}
    )


def draft_agent(model, *servers, slug="payments", **fields):
    defaults = {"name": slug.title(), "prompt": "You pay suppliers.", "open_to_everyone": True}
    # A summary in the background would take a reply that a test has queued for its run.
    defaults["compaction"] = {"enabled": False}
    agent = Agent.objects.create(slug=slug, model=model, **defaults | fields)
    for row in Tool.objects.filter(server__in=servers):
        agent.tool_bindings.create(tool=row)
    return agent


def publish(agent):
    return publish_agent(agent.pk, actor=TRUSTED)


def add_rule(agent, mode, *when, key="ledger.pay", approvers=None, escalate_to=None, **fields):
    """Each of `when` is (field, op, value). With no agent, the rule goes in the catalogue."""
    fields |= {
        "tool": tool(key),
        "mode": mode,
        "conditions": [dict(zip(("field", "op", "value", "over"), c, strict=False)) for c in when],
        "approvers": approvers and group(approvers),
        "escalate_to": escalate_to and group(escalate_to),
    }
    if agent is None:
        return CatalogueRule.objects.create(**fields)
    return ApprovalRule.objects.create(agent=agent, **fields)


def add_lookup(write, read, *facts, **arguments):
    """`facts` are names. `arguments` fill the read's from the write's."""
    listed = [Fact(name=name).model_dump() for name in facts or ["balance"]]
    return write.fact_lookups.create(lookup=read, arguments=arguments, facts=listed)
