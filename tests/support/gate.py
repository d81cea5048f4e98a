"""The gate on its own, with no database."""

from dataclasses import replace

from agents.compiled import compile_snapshot
from agents.gate import NO_HISTORY, decide
from agents.live import LiveAgent, LiveTool
from agents.rules.rule import Rule
from agents.snapshot import ModelChoice, Snapshot, ToolPin
from config.accounts.caller import Caller
from mcp_servers.calls import Endpoint
from mcp_servers.models import Effect, definition_hash

SCHEMA = {"type": "object"}
AGENT = LiveAgent(1, "payments", None, 1, open_to_everyone=True)
TOOL = LiveTool(
    "ledger.pay", "pay", Endpoint("ledger", ""), Effect.WRITE, definition_hash("", SCHEMA)
)


def rule(mode, *when, **fields):
    conditions = [dict(zip(("field", "op", "value", "over"), c, strict=False)) for c in when]
    return Rule(tool="ledger.pay", mode=mode, when=conditions, **fields)


def snapshot(*rules, setting=None, caps=()):
    pin = ToolPin(
        server="ledger", name="pay", description="", input_schema=SCHEMA, approval=setting
    )
    return Snapshot(
        name="Payments",
        prompt="Pay.",
        model=ModelChoice(name="main", max_tokens=1),
        max_steps=1,
        timeout_seconds=1,
        tools=[pin],
        approval_rules=rules,
        caps=caps,
    )


def gate(arguments, *rules, setting=None, caps=(), history=NO_HISTORY, **tool_facts):
    return decide(
        compile_snapshot(snapshot(*rules, setting=setting, caps=caps)).tools["ledger.pay"],
        agent=AGENT,
        tool=replace(TOOL, **tool_facts),
        caller=Caller(1, "requester"),
        arguments=arguments,
        history=history,
    )
