"""What the gate would say to a call under any snapshot. Nothing is sent or stored."""

from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _

from agents.arguments import BadArguments, check_arguments
from agents.business.live import Declared
from agents.compiled import compile_snapshot
from agents.gate import NO_HISTORY, Decision, History, decide
from agents.live import live_agent, live_tool
from agents.models import Agent
from agents.rules.sign_off import Demand, Mode
from agents.snapshot import Snapshot
from config.accounts.caller import Caller
from config.core.installation import read_live_stamp

BEFORE_THE_GATE = 0
"""The layer of a call that is turned away before the gate sees it."""

_GRANTED = "(every grant)"
# Whoever reviews an agent need not be in its audience, so the call is not made in their name.
_SOMEONE_WITH_ACCESS = Caller(None, "(simulation)", frozenset([_GRANTED]))
_NO_EQUALS: dict[str, Any] = dict.fromkeys(
    ("equal_write_unknown", "equal_write_sent_recently", "equal_write_waiting"), False
)


class Simulation:
    """One snapshot of an agent, with the live facts of this moment.

    `ignore_stops` lifts stop switches and outages, which deny under every version alike and so
    would hide how two versions differ.
    """

    def __init__(self, agent: Agent, snapshot: Snapshot, *, ignore_stops: bool = False) -> None:
        self.tools = compile_snapshot(snapshot).tools
        self._stamp, self._ignore_stops = read_live_stamp(), ignore_stops
        live = live_agent(self._stamp, agent.slug)
        assert live
        stop_reason = None if ignore_stops else live.stop_reason
        self._agent = replace(live, open_to_everyone=True, stop_reason=stop_reason)

    def decide(self, key: str, arguments: dict, history: History = NO_HISTORY) -> Decision:
        pinned = self.tools.get(key)
        if pinned is None:
            return _turned_away(_("This version does not have %s.") % key)
        try:
            check_arguments(pinned.validator, arguments)
        except BadArguments as error:
            return _turned_away(str(error))
        tool = live_tool(self._stamp, key)
        tool = replace(
            tool, declared=tuple(map(_with_every_grant, tool.declared)), restriction=None
        )
        if self._ignore_stops:
            tool = replace(tool, stop_reason=None, available=True)
        return decide(
            pinned,
            agent=self._agent,
            tool=tool,
            caller=_SOMEONE_WITH_ACCESS,
            arguments=arguments,
            # As in a run, only writes have equals.
            history=history if tool.is_write else replace(history, **_NO_EQUALS),
        )


def _with_every_grant(declared: Declared) -> Declared:
    """The agent's scope still applies."""
    return replace(declared, kind=replace(declared.kind, group_grants={_GRANTED: [None]}))


def _turned_away(reason: str) -> Decision:
    return Decision(Demand(Mode.DENY), BEFORE_THE_GATE, reason)
