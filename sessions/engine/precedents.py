"""What earlier calls mean for new ones. However many are asked about, it takes a few queries."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from datetime import timedelta
from decimal import Decimal
from functools import cached_property

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.gate import History
from agents.live import LiveTool
from agents.rules.caps import CapSpec
from agents.rules.fields import exact_sum
from sessions.approvals.business_keys import MADE, has_whole_key, keyed_calls
from sessions.approvals.lineage import is_of_or_below
from sessions.models import Run, ToolCall

State = ToolCall.State

DUPLICATE_WINDOW = timedelta(hours=24)
UNSENT = {State.PENDING, State.APPROVED}


class Precedents:
    """For calls that are being proposed, or for one that is about to be sent."""

    def __init__(self, calls: Sequence[ToolCall], with_own_amounts: Container[object] = ()) -> None:
        """`with_own_amounts` has the ids of batches whose amounts are no table's cells."""
        self._calls, self._with_own_amounts = calls, with_own_amounts
        # Of two twins, the later one carries the warning.
        self._unsent = set() if calls and calls[0].state == State.APPROVED else UNSENT
        self._used: dict[tuple[int, str, str], Decimal] = {}

    def history_of(
        self, call: ToolCall, tool: LiveTool, agent_id: int, caps: Sequence[CapSpec]
    ) -> History:
        """`caps` are that agent's."""
        is_write = call.is_write or tool.is_write
        equal = self._equal[call.fingerprint] if is_write else set()
        keyed = self._keyed[call.business_key] if call.business_key else set()
        cautions = list(_cautions(call, tool, keyed))
        if is_write and call.batch_id in self._with_own_amounts:
            cautions.append(_("The agent wrote or computed the amounts of this batch."))
        return History(
            equal_write_unknown=State.UNKNOWN in equal | keyed,
            equal_write_sent_recently=bool(equal - UNSENT) and not keyed,
            equal_write_waiting=bool(equal & UNSENT) and not keyed,
            used_today={cap.field: self._used_today(agent_id, cap) for cap in caps},
            cautions=tuple(cautions),
            facts=call.fact_values,
            batch=call.batch_figures,
        )

    def add(self, call: ToolCall) -> None:
        """A call that has just passed the gate is a precedent for the next."""
        if call.is_write and call.state in UNSENT:
            self._equal[call.fingerprint].add(call.state)
            if call.business_key:
                self._keyed[call.business_key].add(call.state)

    @cached_property
    def _equal(self) -> defaultdict[str, set[str]]:
        recent = Q(sent_at__gte=timezone.now() - DUPLICATE_WINDOW)
        recent |= Q(state__in=[State.UNKNOWN, *self._unsent])
        equal = ToolCall.objects.filter(recent, is_write=True).exclude(ToolCall.NEVER_LEFT)
        return self._states_by("fingerprint", equal)

    @cached_property
    def _keyed(self) -> defaultdict[str, set[str]]:
        states = [*MADE, State.UNKNOWN, *self._unsent]
        return self._states_by("business_key", keyed_calls().filter(state__in=states))

    def _states_by(self, column: str, rows: QuerySet[ToolCall]) -> defaultdict[str, set[str]]:
        wanted = {getattr(call, column) for call in self._calls}
        found = defaultdict(set)
        alike = rows.filter(**{f"{column}__in": wanted})
        for value, state in alike.values_list(column, "state").distinct():
            found[value].add(state)
        return found

    def _used_today(self, agent_id: int, cap: CapSpec) -> Decimal:
        key = agent_id, cap.tool, cap.field
        if key not in self._used:
            self._used[key] = _sent_today(agent_id, cap)
        return self._used[key]


class NoPrecedents(Precedents):
    """For a staged run, whose result must not depend on what was really sent today."""

    def _states_by(self, column: str, rows: QuerySet[ToolCall]) -> defaultdict[str, set[str]]:
        return defaultdict(set)

    def _used_today(self, agent_id: int, cap: CapSpec) -> Decimal:
        return Decimal(0)


def _cautions(call: ToolCall, tool: LiveTool, keyed: set[str]) -> Iterator[str]:
    key = _(" and ").join(tool.business_key) or _("business key")
    if not keyed.isdisjoint(MADE):
        yield _("A write with the same %s has already been made.") % key
    elif keyed:
        yield _("A write with the same %s is waiting to be sent.") % key
    if call.business_key and not has_whole_key(call.arguments, tool.business_key):
        yield _("Without %s, a duplicate cannot be recognised.") % key
    if any("value" not in fact for fact in call.facts or ()):
        yield _("Some facts could not be read.")
    if call.earlier_cases:
        yield _("An earlier call on this subject was rejected.")
    if call.changed_facts_token:
        yield _("Binding facts have changed since it was proposed.")


def _sent_today(agent_id: int, cap: CapSpec) -> Decimal:
    """Whatever may have happened counts. Only a call that surely failed gives its share back."""
    midnight = timezone.localtime(timezone=timezone.get_default_timezone()).replace(
        hour=0, minute=0, second=0, microsecond=0
    )
    sent = ToolCall.objects.filter(
        tool=cap.tool,
        sent_at__gte=midnight,
        state__in=[State.SENDING, State.SUCCEEDED, State.UNKNOWN],
        rehearsal=False,
    )
    own, delegated = sent.filter(agent=agent_id), sent.filter(_handed_down_by(agent_id))
    calls = [own, delegated.exclude(agent=agent_id)]
    if not cap.field:
        return Decimal(sum(some.count() for some in calls))
    arguments = [each for some in calls for each in some.values_list("arguments", flat=True)]
    return exact_sum([cap.share_of(each) or Decimal(0) for each in arguments])


def _handed_down_by(agent_id: int) -> Q:
    """Or a sub-agent would be a way round its parent's cap."""
    return Q(
        run__in=Run.objects.filter(is_of_or_below([agent_id]), root__isnull=False).values("pk")
    )
