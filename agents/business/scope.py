"""Whether a call keeps to the agent's scope and the caller's grants. It makes no query."""

from collections.abc import Iterator
from itertools import islice

from django.utils.translation import gettext as _

from agents.business.live import Declared, Reach
from agents.live import LiveAgent, LiveTool
from agents.models.business import MAX_CODE_LENGTH, MAX_LABEL_LENGTH, value_in_words
from agents.rules.fields import EACH, MISSING, steps_of
from config.accounts.caller import Caller

MAX_HINTS = 10

_MISSHAPEN = object()


def out_of_scope(
    agent: LiveAgent, tool: LiveTool, caller: Caller, arguments: object
) -> Iterator[str]:
    """A reason if the tool is closed to the caller, and for each declared argument that denies.

    None of them shows whether a value beyond the caller's reach exists.
    """
    if tool.restriction and not tool.admits(caller):
        reason = _("%s is restricted, and you are not among those who may call it.") % tool.key
        yield _with_way_to_ask(reason) if tool.restriction.requestable else reason
    for declared in tool.declared:
        kind = declared.kind
        scope = agent.scopes.get(kind.name)
        reach = kind.reach(scope, caller.id, caller.groups)
        # Left out, a filter often means "all of them". Plain vocabulary guards nothing.
        is_needed = kind.restricted or scope is not None
        for value in _given(arguments, steps_of(declared.path)):
            is_allowed = not is_needed if value is MISSING else _as_code(value) in reach
            if not is_allowed:
                reason = _reason(declared, value, reach)
                may_ask = kind.requestable and codes_not_granted(declared, caller, arguments)
                yield _with_way_to_ask(reason) if may_ask else reason
                break


def codes_not_granted(declared: Declared, caller: Caller, arguments: object) -> list[str]:
    """Whether they exist or not, and whatever the agent's scope: either would tell of values."""
    reach = declared.kind.reach(None, caller.id, caller.groups)
    codes = map(_as_code, _given(arguments, steps_of(declared.path)))
    return [code for code in codes if code.strip() and not reach.covers(code)]


def _with_way_to_ask(reason: str) -> str:
    return " ".join([reason, _("You can ask for access, under “Your access” in the chat.")])


def _given(value: object, steps: tuple[str, ...]) -> Iterator[object]:
    """Unlike a rule's look-up, it reports an empty list at any depth, as MISSING."""
    if value is None or value is MISSING or value == []:
        yield MISSING
    elif isinstance(value, list) and steps[:1] in ((), (EACH,)):
        for item in value:
            yield from _given(item, steps[1:])
    elif not steps or steps == (EACH,):
        yield value
    elif isinstance(value, dict) and steps[0] != EACH:
        yield from _given(value.get(steps[0]), steps[1:])
        # Some servers ignore the case of names, and would take "Entity" in place of "entity".
        for name in value:
            if name != steps[0] and name.casefold() == steps[0].casefold():
                yield from _given(value[name], steps[1:])
    else:
        yield _MISSHAPEN


def _as_code(value: object) -> str:
    """Empty, which is nobody's code, for all but text and whole numbers."""
    return str(value) if type(value) in (str, int) else ""


def _reason(declared: Declared, value: object, reach: Reach) -> str:
    code = _as_code(value)
    parts = {"path": declared.path, "kind": declared.kind.label, "code": code[:MAX_CODE_LENGTH]}
    if not code.strip():
        problem = _("“%(path)s” must be given, as a code of the kind “%(kind)s”.")
    elif code in reach.values.retired and reach.covers(code):
        problem = _("“%(code)s” in “%(path)s” is a retired value of the kind “%(kind)s”.")
    else:
        problem = _(
            "“%(code)s” in “%(path)s” is not a value of the kind “%(kind)s” "
            "that you may use with this agent."
        )
    return " ".join(filter(None, [problem % parts, _hint(code, reach)]))


def _hint(code: str, reach: Reach) -> str:
    def in_words(codes: list[str]) -> str:
        return ", ".join(value_in_words(each, reach.values.labels[each]) for each in codes)

    similar = reach.values.resembling(code) if 0 < len(code) <= MAX_LABEL_LENGTH else []
    if near := list(islice(filter(reach.__contains__, similar), MAX_HINTS)):
        codes = ", ".join(f"“{each}”" for each in near)
        return _("Codes must match exactly. Did you mean %s?") % codes
    first = list(islice(reach, MAX_HINTS + 1))
    if not first:
        return _("None is open to you here. The kind's owners give grants.")
    return _("You may use: %s.") % in_words(first) if len(first) <= MAX_HINTS else ""
