"""Facts about a write, read from the system of record as its requester.

A transaction never waits on another system. One that lacks facts gives up with FactsWanted, and
is made again once they have been read.
"""

import asyncio
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

from django.utils.translation import gettext as _

from agents.arguments import BadArguments, argument_validator, check_arguments
from agents.compiled import CompiledTool
from agents.gate import decide
from agents.live import LiveAgent, LiveTool, live_tool
from agents.rules.fields import MISSING, values_at
from agents.rules.schemas import SchemaField, schema_fields
from agents.rules.sign_off import Mode
from agents.tool_requests import send, tool_request
from config.accounts.caller import Caller
from config.core import exact_json
from config.core.database import in_database
from config.core.identity import Signer, live_signer
from mcp_servers.calls import Outcome
from mcp_servers.lookups import Fact, LookupSpec
from sessions.batches.values import fill
from sessions.engine.staging import Stage
from sessions.models import ToolCall
from sessions.tracing.notes import now_ms, timed

Result = TypeVar("Result")

READS_AT_ONCE = 8
GIVE_UP_AFTER = 16
"""Failures of a server in a row. Thousands of rows must not each wait for their time-out."""
MAX_FACT_LENGTH = 2000


@dataclass(frozen=True, slots=True)
class _Read:
    tool: LiveTool
    arguments: dict[str, Any]
    caller: Caller
    signer: Signer


@dataclass(frozen=True, slots=True)
class _Answer:
    record: Any = None
    problem: str = ""
    may_pass: bool = False
    """The problem is with the server or our access to it, and says nothing about the record."""


class FactsWanted(Exception):
    pass


class Facts:
    """The reads of one proposal or one sending. Equal ones are made once."""

    def __init__(self, stage: Stage | None = None) -> None:
        self._stage = stage
        self._answers: dict[bytes, _Answer] = {}
        self._wanted: dict[bytes, _Read] = {}
        self.rounds: list[dict[str, Any]] = []
        """For the trace."""

    async def around(self, transaction: Callable[..., Result], *arguments: Any) -> Result:
        while True:
            try:
                return await in_database(transaction, *arguments, self)
            except FactsWanted:
                await self._read_wanted()

    def of(
        self, calls: Sequence[ToolCall], agent: LiveAgent, caller: Caller, stamp: uuid.UUID
    ) -> list[list[dict[str, Any]]]:
        """For each call, in the form that it stores. Raises FactsWanted."""
        found = [
            [
                fact
                for spec in live_tool(stamp, call.tool).lookups
                for fact in _pick(spec, self._answer(spec, call, agent, caller, stamp))
            ]
            for call in calls
        ]
        if self._wanted:
            raise FactsWanted
        return found

    def may_be_read_later(self, facts: Sequence[dict[str, Any]]) -> bool:
        """Whether that holds for each binding one of these that could not be read."""
        passing = {answer.problem for answer in self._answers.values() if answer.may_pass}
        return all(f["problem"] in passing for f in facts if f["binding"] and "problem" in f)

    def _answer(
        self, spec: LookupSpec, call: ToolCall, agent: LiveAgent, caller: Caller, stamp: uuid.UUID
    ) -> _Answer:
        given = {name: values_at(call.arguments, path) for name, path in spec.arguments.items()}
        values = {name: found[0] for name, found in given.items() if found and found != [MISSING]}
        key = exact_json.encode([spec.tool, values])
        if key not in self._answers and key not in self._wanted:
            tool, (pin, fields) = live_tool(stamp, spec.tool), _as_pinned(stamp, spec.tool)
            arguments = fill(values, fields)
            if problem := _why_not_to_read(pin, tool, agent, caller, arguments):
                is_off = not tool.available or tool.stop_reason is not None
                self._answers[key] = _Answer(problem=problem, may_pass=is_off)
            else:
                self._wanted[key] = _Read(tool, arguments, caller, live_signer(stamp))
        return self._answers.get(key, _Answer())

    async def _read_wanted(self) -> None:
        failures, last = 0, _Answer()

        async def read_on() -> None:
            nonlocal failures, last
            while self._wanted:
                key, read = self._wanted.popitem()
                if failures >= GIVE_UP_AFTER:
                    self._answers[key] = last
                    continue
                self._answers[key], is_down = await _ask(read, self._stage)
                failures, last = failures + 1 if is_down else 0, self._answers[key]

        started, wanted = now_ms(), dict(self._wanted)
        await asyncio.gather(*(read_on() for _reader in range(READS_AT_ONCE)))
        names = sorted({read.tool.key for read in wanted.values()})
        problems = sum(bool(self._answers[key].problem) for key in wanted)
        self.rounds.append(timed(started, names=names, reads=len(wanted), problems=problems))


@lru_cache(maxsize=256)
def _as_pinned(stamp: uuid.UUID, key: str) -> tuple[CompiledTool, dict[str, SchemaField]]:
    """No version pins a lookup, so it is held to the definition that an integrator accepted."""
    tool = live_tool(stamp, key)
    validator = argument_validator(tool.input_schema)
    pin = CompiledTool(key, key, tool.accepted_hash, {}, validator, None, (), ())
    return pin, schema_fields(tool.input_schema)


def _why_not_to_read(
    pin: CompiledTool, tool: LiveTool, agent: LiveAgent, caller: Caller, arguments: dict[str, Any]
) -> str:
    decision = decide(pin, agent=agent, tool=tool, caller=caller, arguments=arguments)
    if decision.mode != Mode.NONE:
        return decision.reason
    try:
        check_arguments(pin.validator, arguments)
    except BadArguments as error:
        return str(error)
    return ""


async def _ask(read: _Read, stage: Stage | None) -> tuple[_Answer, bool]:
    """With whether the fault was the server's."""
    request = tool_request(read.tool, read.arguments, read.caller, read.signer, uuid.uuid4())
    sending = stage.answer(request, is_lookup=True) if stage else send(request)
    try:
        reply = await asyncio.wait_for(sending, read.tool.timeout_seconds)
    except TimeoutError:
        return _Answer(problem=_("%s did not answer in time.") % read.tool.key, may_pass=True), True
    if reply.outcome is not Outcome.SUCCEEDED:
        problem = f"{read.tool.key}: {reply.text[:300]}"
        is_down = reply.outcome is not Outcome.REFUSED
        return _Answer(problem=problem, may_pass=is_down or reply.is_forbidden), is_down
    try:
        return _Answer(exact_json.loads(reply.text)), False
    except ValueError:
        return _Answer(
            problem=_("%s did not answer with JSON.") % read.tool.key, may_pass=True
        ), False


def _pick(spec: LookupSpec, answer: _Answer) -> list[dict[str, Any]]:
    return [
        {"name": fact.name, "label": fact.label or fact.name, "binding": fact.binding}
        | (
            {"problem": answer.problem}
            if answer.problem
            else _value(fact, answer.record, spec.tool)
        )
        for fact in spec.facts
    ]


def _value(fact: Fact, record: Any, tool: str) -> dict[str, Any]:
    path = fact.path or fact.name
    values = values_at(record, path)
    rows = record.get("rows") if isinstance(record, dict) else record
    if values == [MISSING] and isinstance(rows, list):
        values = [value for row in rows for value in values_at(row, path)]
    parts = {"tool": tool, "path": path, "count": len(values)}
    if len(values) != 1:
        return {"problem": _("%(tool)s found %(count)d records, not one.") % parts}
    if values[0] is MISSING:
        return {"problem": _("The answer of %(tool)s has no “%(path)s”.") % parts}
    if fact.binding and _is_empty(values[0]):
        return {"problem": _("In the answer of %(tool)s, “%(path)s” is empty.") % parts}
    if len(exact_json.encode(values[0])) > MAX_FACT_LENGTH:
        return {"problem": _("“%(path)s” of %(tool)s is too long for a card.") % parts}
    return {"value": values[0]}


def _is_empty(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else value in (None, [], {})


def unread_binding_fact(facts: Sequence[dict[str, Any]]) -> str:
    """Why a call cannot go ahead, if a fact that approval is bound to is not known."""
    for fact in facts:
        if fact["binding"] and "problem" in fact:
            message = _("The call was not sent: “%(label)s” could not be checked. %(problem)s")
            return message % fact
    return ""


def take_in(call: ToolCall, facts: list[dict[str, Any]]) -> bool:
    """Put facts that were read again on the call. True if a binding one is not as it was shown."""
    shown, has_changed = {fact["name"]: fact for fact in call.facts or ()}, False
    for fact in facts:
        before = shown.get(fact["name"], {})
        values = (before.get("value", "(not shown)"), fact.get("value"))
        if fact["binding"] and exact_json.canonical(values[0]) != exact_json.canonical(values[1]):
            fact["was"], has_changed = before.get("value"), True
        elif "was" in before:
            fact["was"] = before["was"]
    call.facts = facts or None
    return has_changed
